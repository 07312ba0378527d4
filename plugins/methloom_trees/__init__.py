"""Trees and clones from methylation."""

from methloom import hookimpl
from methloom.core.settings import Plugin


@hookimpl
def methloom_plugins() -> list[type[Plugin]]:
    return []
