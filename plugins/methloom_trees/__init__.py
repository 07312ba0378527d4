"""Trees and clones from methylation."""

from methloom import hookimpl
from methloom.core.settings import Plugin
from methloom_trees.analysis import TreeCommand
from methloom_trees.builder import CovarianceBuilder


@hookimpl
def methloom_plugins() -> list[type[Plugin]]:
    return [TreeCommand, CovarianceBuilder]
