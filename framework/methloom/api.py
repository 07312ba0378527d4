"""The analyses, from Python. Keywords are the keys of the YAML configuration."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from methloom.core.analysis import Display, Result, configure, execute
from methloom.core.registry import Registry
from methloom.core.yaml_file import read_yaml

if TYPE_CHECKING:
    import polars as pl


def run(config: str | PathLike[str] | None = None, **settings: Any) -> Result:
    """Run any analysis from a YAML file, from keywords, or from both; keywords win."""
    registry = Registry.installed()
    layers = [read_yaml(Path(config))] if config else []
    analysis = configure(settings.pop("analysis", None), [*layers, settings], registry)
    return execute(analysis, registry, Display())


def lineage(**settings: Any) -> Result:
    """Infer branch lengths and island-wide events along a cell-lineage tree."""
    return run(analysis="lineage", **settings)


def simulate_lineage(**settings: Any) -> Result:
    """Write a simulated lineage study as ordinary input files, with its truth."""
    return run(analysis="simulate lineage", **settings)


def dmr(**settings: Any) -> Result:
    """Find regions that differ between two groups of MBD-seq or MeDIP-seq samples."""
    return run(analysis="dmr", **settings)


def count(**settings: Any) -> Result:
    """Count one sample's capture reads into a compact file of bins."""
    return run(analysis="count", **settings)


def simulate_capture(**settings: Any) -> Result:
    """Write a capture study simulated from BIMMER's model, with its truth."""
    return run(analysis="simulate capture", **settings)


def import_sample(**settings: Any) -> Result:
    """Turn one sample's methylation calls or reads into compact CpG counts."""
    return run(analysis="import", **settings)


def read_counts(
    file: str | PathLike[str], format: str | None = None, **settings: Any
) -> "pl.DataFrame":
    """One sample's chrom, position, methylated and depth by CpG. Takes `reference`, `reading`."""
    from methloom.core.configuration import build
    from methloom.inputs.lineage import ReadingInputs
    from methloom.inputs.sample import counts_table

    registry = Registry.installed()
    return counts_table(Path(file), format, build(ReadingInputs, settings, registry), registry)
