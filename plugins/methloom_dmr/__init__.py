"""Comparing groups of samples with any DMR caller, and the commands that prepare for it."""

from methloom import hookimpl
from methloom.core.settings import Plugin
from methloom_dmr.analysis import Dmr
from methloom_dmr.count import Count
from methloom_dmr.settings import AutomaticEmission
from methloom_dmr.simulate import SimulateBisulfite


@hookimpl
def methloom_plugins() -> list[type[Plugin]]:
    return [AutomaticEmission, Count, Dmr, SimulateBisulfite]
