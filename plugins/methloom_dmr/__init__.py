"""The commands for capture data: counting reads, and comparing two groups with any DMR caller."""

from methloom import hookimpl
from methloom.core.settings import Plugin
from methloom_dmr.analysis import Dmr
from methloom_dmr.count import Count


@hookimpl
def methloom_plugins() -> list[type[Plugin]]:
    return [Count, Dmr]
