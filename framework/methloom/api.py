"""The analyses, from Python. Keywords are the keys of the YAML configuration."""

from os import PathLike
from pathlib import Path
from typing import Any

from methloom.core.analysis import Display, Result, configure, execute
from methloom.core.registry import Registry
from methloom.core.yaml_file import read_yaml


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
