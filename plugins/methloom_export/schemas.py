"""`export schemas`"""

import json
from pathlib import Path

from methloom.core.registry import Registry
from methloom.core.schema import analysis_schema
from methloom.core.settings import setting
from methloom_export.export import Export, configurable_analyses


class ExportSchemas(Export):
    """Write the JSON Schema of each analysis's YAML configuration."""

    name = "export schemas"

    out: Path = setting(default="schemas", help="Folder for the schemas.")

    def files(self, registry: Registry) -> dict[str, str]:
        files = {}
        for name, analysis in configurable_analyses(registry).items():
            text = json.dumps(analysis_schema(analysis, registry), indent=2)
            files[f"{name.replace(' ', '-')}.schema.json"] = text + "\n"
        return files
