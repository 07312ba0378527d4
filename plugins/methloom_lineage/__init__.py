"""The `lineage` and `compare` analyses."""

from methloom import hookimpl
from methloom.core.settings import Plugin
from methloom_lineage.analysis import Lineage
from methloom_lineage.comparison.analysis import Compare


@hookimpl
def methloom_plugins() -> list[type[Plugin]]:
    return [Compare, Lineage]
