"""Files generated from the installed plugins' settings."""

from methloom import hookimpl
from methloom.core.settings import Plugin
from methloom_export.manual import ExportDocs
from methloom_export.schemas import ExportSchemas


@hookimpl
def methloom_plugins() -> list[type[Plugin]]:
    return [ExportDocs, ExportSchemas]
