"""DNA methylation dynamics: lineage inference and differentially methylated regions."""

from methloom.api import analyses, load, read_counts, run
from methloom.api.analyses import *  # noqa: F403 (one function for each analysis)
from methloom.core.errors import InputError, MethloomError, PluginError
from methloom.core.registry import hookimpl

__all__ = ["InputError", "MethloomError", "PluginError", "hookimpl", "load", "read_counts", "run"]
__all__ += analyses.__all__
