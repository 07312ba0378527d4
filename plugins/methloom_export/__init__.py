"""Files generated from the installed plugins' settings, and the commands that wrappers call."""

from methloom import hookimpl
from methloom.core.settings import Plugin
from methloom_export.galaxy import ExportGalaxy
from methloom_export.galaxy_job import StageGalaxy
from methloom_export.manual import ExportDocs
from methloom_export.nextflow_job import StageNextflow, StageSample
from methloom_export.nextflow_pipelines import ExportNextflow
from methloom_export.python_api import ExportPython
from methloom_export.schemas import ExportSchemas


@hookimpl
def methloom_plugins() -> list[type[Plugin]]:
    return [
        ExportDocs,
        ExportGalaxy,
        ExportNextflow,
        ExportPython,
        ExportSchemas,
        StageGalaxy,
        StageNextflow,
        StageSample,
    ]
