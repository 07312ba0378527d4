"""The analyses, from Python. Keywords are the keys of the YAML configuration."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast
from warnings import warn

from methloom.core.analysis import Analysis, Display, Job, Result, configure, execute
from methloom.core.errors import InputError
from methloom.core.registry import Registry
from methloom.core.yaml_file import read_yaml
from methloom.forking import fork_safe
from methloom.report.reporting import Reporting
from methloom.text.frames import frames_as_files

if TYPE_CHECKING:
    import polars as pl

    from methloom.results import CompareResults, DmrResults, LineageResults, Results


@fork_safe
def run(config: str | PathLike[str] | None = None, **settings: Any) -> Result:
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
    from methloom.results import results_of

    return results_of(type(analysis), result, RunFolder.finished(result.out))


@fork_safe
def load(out: str | PathLike[str]) -> Results:
    """The results in the folder of an earlier `lineage`, `compare` or `dmr` run."""
    from methloom.report.folder import RunFolder
    from methloom.results import results_of

    folder = RunFolder.finished(Path(out).absolute())
    analysis = Registry.installed().get(Analysis, folder.settings["analysis"])
    if not issubclass(analysis, Reporting):
        raise InputError(f"is from '{analysis.name}', which has no results to load", folder.path)
    report = analysis.describe(folder)
    summary = "\n".join([*report.answer, report.verdict.headline])
    result = Result(folder.path, summary, folder.record.get("converged", True))
    return results_of(analysis, result, folder)


def lineage(**settings: Any) -> LineageResults:
    """Infer branch lengths and island-wide events along a cell-lineage tree."""
    return cast("LineageResults", run(analysis="lineage", **settings))


def compare(**settings: Any) -> CompareResults:
    """Fit several models to one lineage study, and rank them on held-out CpGs."""
    return cast("CompareResults", run(analysis="compare", **settings))


def simulate_lineage(**settings: Any) -> Result:
    """Write a simulated lineage study as ordinary input files, with its truth."""
    return run(analysis="simulate lineage", **settings)


def dmr(**settings: Any) -> DmrResults:
    """Find regions that differ between two groups of MBD-seq or MeDIP-seq samples."""
    return cast("DmrResults", run(analysis="dmr", **settings))


def count(**settings: Any) -> Result:
    """Count one sample's capture reads into a compact file of bins."""
    return run(analysis="count", **settings)


def simulate_capture(**settings: Any) -> Result:
    """Write a capture study simulated from BIMMER's model, with its truth."""
    return run(analysis="simulate capture", **settings)


def import_sample(**settings: Any) -> Result:
    """Turn one sample's methylation calls or reads into compact CpG counts."""
    return run(analysis="import", **settings)


@fork_safe
def read_counts(
    file: str | PathLike[str], format: str | None = None, **settings: Any
) -> pl.DataFrame:
    """One sample's chrom, position, methylated and depth by CpG. Takes `reference`, `reading`."""
    from methloom.calls.sample import counts_table
    from methloom.core.configuration import build
    from methloom.core.readers import ReadingInputs

    job = Job(Registry.installed())
    table = counts_table(Path(file), format, build(ReadingInputs, settings, job.registry), job)
    for message in job.warnings:  # there is no run.json to hold them
        warn(message, stacklevel=3)
    return table
