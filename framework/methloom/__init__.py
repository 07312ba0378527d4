"""DNA methylation dynamics: lineage inference and differentially methylated regions."""

from methloom.api import (
    compare,
    count,
    dmr,
    import_sample,
    lineage,
    load,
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
    "compare",
    "count",
    "dmr",
    "hookimpl",
    "import_sample",
    "lineage",
    "load",
    "read_counts",
    "run",
    "simulate_capture",
    "simulate_lineage",
]
