"""DNA methylation dynamics: lineage inference and differentially methylated regions."""

from methloom.api import lineage, run, simulate_lineage
from methloom.core.errors import InputError, MethloomError, PluginError
from methloom.core.registry import hookimpl

__all__ = [
    "InputError",
    "MethloomError",
    "PluginError",
    "hookimpl",
    "lineage",
    "run",
    "simulate_lineage",
]
