"""`stage nextflow`: check a pipeline's sheet and settings, and say how to scatter the work."""

import json
from pathlib import Path
from typing import Literal

from methloom.core.analysis import Job, Result, configure
from methloom.core.configuration import Layer
from methloom.core.settings import setting
from methloom.core.yaml_file import read_yaml
from methloom_export.staging import CONVERTERS, SHEET, Stage, safe_name


class StageNextflow(Stage):
    """List the files of a sample sheet in plan.json. The Nextflow pipelines call this."""

    name = "stage nextflow"

    samples: Path = setting(help="The sample sheet. Its files need not be at hand.")
    settings: Path = setting(help="The analysis's settings, as YAML.")
    converter: Literal["import", "count"] | None = setting(
        default=None, help="The command that each file will pass through."
    )

    def run(self, job: Job) -> Result:
        from methloom.core.readers import Reader

        layers: list[Layer] = [read_yaml(self.settings), {"samples": SHEET, "out": self.out}]
        resolved = configure(self.command, layers, job.registry).resolved()
        files, rows = {}, []
        for row in self.rows_of(self.samples, job):
            cells = dict(row.cells)
            format = cells.pop("format", "") if self.converter == "import" else ""
            reader = job.registry.get(Reader, format).name if format else ""
            for column in self.file_columns():
                if path := row[column].replace("\\", "/"):
                    # Not by position, so that adding a sample leaves the others' tasks cached.
                    name = safe_name(Path(path).name.partition(".")[0], f"{reader} {path}")
                    files[name] = {"id": name, "path": path, "format": reader}
                    cells[column] = name + CONVERTERS.get(self.converter or "", "")
            rows.append(cells)
        self.out.mkdir(parents=True)
        self.write_sheet(rows)
        chains = (resolved.get("sampler") or {}).get("chains", 0)
        plan = {"files": [*files.values()], "chains": chains}
        (self.out / "plan.json").write_text(json.dumps(plan))
        return Result(self.out, f"Listed {len(files):,} files in {self.out / 'plan.json'}")
