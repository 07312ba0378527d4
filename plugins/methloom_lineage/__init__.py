"""The `lineage` analysis."""

from methloom import hookimpl
from methloom.core.settings import Plugin
from methloom_lineage.analysis import Lineage


@hookimpl
def methloom_plugins() -> list[type[Plugin]]:
    return [Lineage]
