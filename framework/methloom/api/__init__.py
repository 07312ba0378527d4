"""Running and loading analyses from Python. Keywords are the keys of the YAML configuration."""

from collections.abc import Callable
from functools import wraps
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, cast
from warnings import warn

from methloom.core.analysis import Analysis, Display, Job, Result, configure, execute
from methloom.core.errors import InputError
from methloom.core.registry import Registry
from methloom.core.yaml_file import read_yaml
from methloom.forking import fork_safe
from methloom.report.reporting import Reporting
from methloom.results import Results, results_of
from methloom.text.frames import frames_as_files

if TYPE_CHECKING:
    import polars as pl


class PandasFrame(Protocol):
    def to_csv(self, *args: Any, **options: Any) -> Any: ...


type File = str | PathLike[str]
type Table = File | pl.DataFrame | PandasFrame


@fork_safe
def run(config: File | None = None, **settings: Any) -> Result:
    """Run any analysis from a YAML file, from keywords, or from both; keywords win."""
    registry = Registry.installed()
    layers = [read_yaml(Path(config))] if config else []
    name = settings.pop("analysis", None)
    with frames_as_files(settings) as keywords:
        analysis = configure(name, [*layers, keywords], registry)
        result = execute(analysis, registry, Display())
    if not isinstance(analysis, Reporting):
        return result
    from methloom.report.folder import RunFolder

    return results_of(type(analysis), result, RunFolder.finished(result.out))


@fork_safe
def load(out: File) -> Results:
    """The results in the folder of an earlier run of an analysis that has a report."""
    from methloom.report.folder import RunFolder

    folder = RunFolder.finished(Path(out).absolute())
    analysis = Registry.installed().get(Analysis, folder.settings["analysis"])
    if not issubclass(analysis, Reporting):
        raise InputError(f"is from '{analysis.name}', which has no results to load", folder.path)
    report = analysis.describe(folder)
    summary = "\n".join([*report.answer, report.verdict.headline])
    result = Result(folder.path, summary, folder.record.get("converged", True))
    return results_of(analysis, result, folder)


def runs[F: Callable[..., Result]](analysis: str) -> Callable[[F], F]:
    """Give a signature its body. Only the keywords given are passed on, so presets still apply."""

    def decorate(signature: F) -> F:
        return cast(F, wraps(signature)(lambda **settings: run(analysis=analysis, **settings)))

    return decorate


@fork_safe
def read_counts(file: File, format: str | None = None, **settings: Any) -> pl.DataFrame:
    """One sample's chrom, position, methylated and depth by CpG. Takes `reference`, `reading`."""
    from methloom.calls.sample import counts_table
    from methloom.core.configuration import build
    from methloom.core.readers import ReadingInputs

    job = Job(Registry.installed())
    table = counts_table(Path(file), format, build(ReadingInputs, settings, job.registry), job)
    for message in job.warnings:  # there is no run.json to hold them
        warn(message, stacklevel=3)
    return table
