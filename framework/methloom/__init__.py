"""DNA methylation dynamics: lineage inference and differentially methylated regions."""

from methloom.api import (
    count,
    dmr,
    import_sample,
    lineage,
    read_counts,
    run,
    simulate_capture,
    simulate_lineage,
)
from methloom.core.errors import InputError, MethloomError, PluginError
from methloom.core.registry import hookimpl

__all__ = [
    "InputError",
    "MethloomError",
    "PluginError",
    "count",
    "dmr",
    "hookimpl",
    "import_sample",
    "lineage",
    "read_counts",
    "run",
    "simulate_capture",
    "simulate_lineage",
]
