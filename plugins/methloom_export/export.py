"""What every `export` subcommand does with the files that it generates."""

import re
from abc import abstractmethod
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path

from methloom.core.analysis import Analysis, Job, Result
from methloom.core.errors import InputError
from methloom.core.registry import Registry
from methloom.core.settings import Declaration, setting
from methloom.storage.outputs import whole_file
from methloom_export.staging import Stage

SET_BY_WRAPPERS = {"out", "overwrite", "threads", "report", "resume", "checkpoint_seconds"}
SHARING_WORK = {"chain", "part", "parts", "combine", "tree_only", "inferred_tree"}
"""With these, a pipeline spreads `lineage` and `compare` over tasks."""
HIDDEN = {
    "lineage": SHARING_WORK,
    "compare": SHARING_WORK,
    "import": {"preset", "seed"},
    "count": {"preset", "seed"},
    "tree": {"preset"},
    "simulate bisulfite": {"preset"},
    "simulate capture": {"preset"},
    "simulate cells": {"preset"},
}


class Export(Analysis):
    overwrite: bool = setting(default=True, help="Replace earlier versions of the generated files.")

    @abstractmethod
    def files(self, registry: Registry) -> dict[str, str]:
        """Each file's text, by its path below `out`."""

    def run(self, job: Job) -> Result:
        files = {self.out / name: text for name, text in self.files(job.registry).items()}
        for path in files:
            if path.exists() and not self.overwrite:
                raise InputError("already exists. Choose another --out, or add --overwrite.", path)
        for path, text in files.items():
            with whole_file(path) as draft:
                draft.write_text(text, encoding="utf-8")
        written = f"{len(files)} files" if len(files) > 1 else next(iter(files)).name
        return Result(self.out, f"Wrote {written} in {self.out}")


def configurable_analyses(registry: Registry) -> dict[str, type[Analysis]]:
    analyses = registry.all(Analysis).items()
    return {name: each for name, each in analyses if not issubclass(each, Export | Stage)}


def users_settings(analysis: type[Analysis]) -> list[Declaration]:
    """What a wrapper leaves to its user, the analysis's own settings first."""
    common = {each.key for each in Analysis.declarations()}
    hidden = SET_BY_WRAPPERS | HIDDEN.get(analysis.name, set())
    settings = [each for each in analysis.declarations() if each.key not in hidden]
    return sorted(settings, key=lambda each: each.key in common)


def shipped(folder: str, patterns: Iterable[str]) -> dict[str, str]:
    """The wrappers' files that no setting affects. In a checkout, `folder` is a link to them."""
    root = Path(__file__).parent / folder
    paths = sorted(path for pattern in patterns for path in root.glob(pattern))
    return {str(path.relative_to(root)): path.read_text(encoding="utf-8") for path in paths}


def rendered(template: str, /, **values: object) -> str:
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    templates = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    return templates.get_template(f"{template}.jinja").render(values, version=version("methloom"))


def identifier(command: str) -> str:
    """As it stands in the names of tools, macros and processes."""
    return re.sub(r"\W", "_", command)
