"""`export python`"""

from pathlib import Path
from textwrap import fill
from typing import Any, Literal, get_args, get_origin

from methloom.catalogue import is_group
from methloom.core.analysis import Analysis
from methloom.core.registry import Registry
from methloom.core.settings import Declaration, Plugin, is_a, setting
from methloom.results import result_type
from methloom_export.export import Export, configurable_analyses

HEADER = '''"""Each analysis is a function of `methloom`, as in `methloom.lineage(...)`."""

# `make generated` writes this file from the settings.
# fmt: off
# ruff: noqa: E501
# mypy: disable-error-code="empty-body"

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from methloom.api import File, Table, runs
from methloom.core.analysis import Result
from methloom.results import {results}

__all__ = {names}
'''
NOT_TABLES = {"out", "file", "reference", "tree", "combine", "inferred_tree"}
WIDTH = 100


class ExportPython(Export):
    """Write the typed signatures of the Python functions."""

    name = "export python"
    hidden = True

    out: Path = setting(default="framework/methloom/api", help="Folder for analyses.py.")

    def files(self, registry: Registry) -> dict[str, str]:
        analyses = {
            "import_sample" if name == "import" else name.replace(" ", "_").replace("-", "_"): each
            for name, each in configurable_analyses(registry).items()
            if name != "demo" and not each.hidden
        }
        functions = [_function(name, each, registry) for name, each in analyses.items()]
        results = {result_type(each).__name__ for each in analyses.values()} - {"Result"}
        header = HEADER.format(names=sorted(analyses), results=", ".join(sorted(results)))
        return {"analyses.py": "\n\n".join([header, *functions])}


def _function(name: str, analysis: type[Analysis], registry: Registry) -> str:
    common = {each.key for each in Analysis.declarations()}
    settings = sorted(analysis.declarations(), key=lambda x: (not x.required, x.key in common))
    lines = [
        f'@runs("{analysis.name}")',
        f"def {name}(",
        "    *,",
        *(f"    {_parameter(each, registry)}," for each in settings),
        f") -> {result_type(analysis).__name__}:",
        f'    """{analysis.summary()}',
        "",
        "    Args:",
        *(_described(each) for each in settings),
        '    """',
    ]
    return "\n".join(lines) + "\n"


def _parameter(declared: Declaration, registry: Registry) -> str:
    annotation = _annotation(declared.key, declared.type, registry)
    if declared.required:
        return f"{declared.key}: {annotation}"
    default = None if is_group(declared.type) else declared.default
    return f"{declared.key}: {annotation}{' | None' * (default is None)} = {default!r}"


def _annotation(key: str, value_type: Any, registry: Registry) -> str:
    if get_origin(value_type) is Literal:
        return f"Literal{list(get_args(value_type))}"
    if get_origin(value_type) is tuple:
        return f"Sequence[{_annotation(key, get_args(value_type)[0], registry)}]"
    if is_a(value_type, Plugin):  # any text may name a plugin that is installed later
        return f"Literal{list(registry.all(value_type))} | str | Mapping[str, Any]"
    if is_group(value_type):
        return "Mapping[str, Any]"
    if value_type is Path:
        return "File" if key in NOT_TABLES else "Table"
    return str(value_type.__name__)


def _described(declared: Declaration) -> str:
    text = f"{declared.key}: {declared.help}"
    if is_a(declared.type, Plugin):
        text += " A name, or a dict of `name` and its settings."
    elif is_group(declared.type):
        text += f" Keys: {', '.join(each.key for each in declared.type.declarations())}."
    return fill(
        text, WIDTH, initial_indent=" " * 8, subsequent_indent=" " * 12, break_on_hyphens=False
    )
