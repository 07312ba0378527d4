"""`stage nextflow`: check a pipeline's sheet and settings, and say how to scatter the work."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from methloom.core.analysis import Job, Result, configure
from methloom.core.configuration import Layer
from methloom.core.errors import InputError
from methloom.core.front_end import FrontEnd
from methloom.core.settings import setting
from methloom.core.yaml_file import read_yaml
from methloom_export.sample_names import group_of, joined, without_endings
from methloom_export.staging import CONVERTERS, SHEET, Stage, digest, numbered, write_sheet

if TYPE_CHECKING:
    from methloom.text.sheet import Row

METHYLSEQ_CALLS = ("methylation_coverage/*.cov.gz", "*.bismark.cov.gz", "*_CpG.bedGraph")
"""Where nf-core/methylseq leaves the calls of Bismark or MethylDackel. The first match counts."""


class StageNextflow(Stage):
    """List a study's files in plan.json. The Nextflow pipelines call this."""

    name = "stage nextflow"

    samples: Path | None = setting(
        default=None, help="The sample sheet. Its files need not be at hand."
    )
    methylseq: Path | None = setting(
        default=None, help="A results folder of nf-core/methylseq, which has the files."
    )
    settings: Path = setting(help="The analysis's settings, as YAML.")
    converter: Literal["import", "count"] | None = setting(
        default=None, help="The command that each file will pass through."
    )

    def run(self, job: Job) -> Result:
        given = read_yaml(self.settings)
        layers: list[Layer] = [given, {"samples": SHEET, "out": self.out}]
        files: dict[str, dict[str, str]] = {}
        with FrontEnd.of(given).wording_errors():
            resolved = configure(self.command, layers, job.registry).resolved()
            rows, warnings = self._rows(job)
            rows = [self._staged(row, files, job) for row in rows]
        write_sheet(rows, self.out / SHEET)
        plan = {
            "files": [*files.values()],
            "chains": (resolved.get("sampler") or {}).get("chains", 0),
            "has_parents": "parent" in rows[0].cells,
            "warnings": warnings,
        }
        (self.out / "plan.json").write_text(json.dumps(plan))
        return Result(self.out, f"Listed {len(files):,} files in {self.out / 'plan.json'}")

    def _rows(self, job: Job) -> tuple[list[Row], list[str]]:
        """The sheet's rows, and warnings."""
        rows = self.rows_of(self.samples, job) if self.samples else []
        if not self.methylseq:
            return rows, []
        files = _calls_in(self.methylseq)
        if rows:
            return joined(rows, files, self.file_columns(), "the methylseq folder has no sample")
        return numbered(self._one_for_each(files), SHEET), []

    def _one_for_each(self, files: dict[str, str]) -> Iterator[dict[str, str]]:
        for name, sample in without_endings([*files]).items():
            group = {"group": group_of(sample)} if self.command == "dmr" else {}
            yield {"sample": sample, **group, "file": files[name]}

    def _staged(self, row: Row, files: dict[str, dict[str, str]], job: Job) -> Row:
        """The row with the names that its files will have. They are added to `files`."""
        from methloom.core.readers import Reader

        cells = dict(row.cells)
        format = cells.pop("format", "") if self.converter == "import" else ""
        reader = job.registry.get(Reader, format).name if format else ""
        for column in self.file_columns():
            if path := row[column].replace("\\", "/"):
                name = _safe_name(path, reader)
                files[name] = {"id": name, "path": path, "format": reader}
                cells[column] = name + CONVERTERS.get(self.converter or "", "")
        return replace(row, cells=cells)


def _calls_in(folder: Path) -> dict[str, str]:
    """Paths below the folder, by the files' names."""
    found = next(filter(None, (sorted(folder.rglob(each)) for each in METHYLSEQ_CALLS)), None)
    if not found:
        wanted = " or ".join(METHYLSEQ_CALLS[1:])
        raise InputError(f"is no results folder of nf-core/methylseq: it has no {wanted}", folder)
    files: dict[str, str] = {}
    for path in found:
        below = str(path.relative_to(folder))
        if (first := files.setdefault(path.name, below)) != below:
            raise InputError(f"has one sample twice: '{first}' and '{below}'", folder)
    return files


def _safe_name(path: str, reader: str) -> str:
    """It needs no quoting, and does not depend on other samples, so their tasks stay cached."""
    words = "_".join(re.findall(r"[A-Za-z0-9]+", Path(path).name.partition(".")[0]))[:40]
    return f"{words or 'sample'}-{digest(f'{reader} {path}')}"
