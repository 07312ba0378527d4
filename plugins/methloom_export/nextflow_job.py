"""`stage nextflow` and `stage sample`: check a pipeline's inputs, and plan its tasks."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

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

PlannedFile = dict[str, str]
UNCHANGED = "unchanged"
ROUTES = (*CONVERTERS, UNCHANGED)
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

    def run(self, job: Job) -> Result:
        given = read_yaml(self.settings)
        layers: list[Layer] = [given, {"samples": SHEET, "out": self.out}]
        with FrontEnd.of(given).wording_errors():
            resolved = configure(self.command, layers, job.registry).resolved()
            rows, warnings = self._rows(job)
            planned = [self._files(row, job) for row in rows]
        for converter in ROUTES:
            staged = [_staged(row, x, converter) for row, x in zip(rows, planned, strict=True)]
            write_sheet(staged, self.out / f"{converter}.tsv")
        files = {file["id"]: file for each in planned for file in each.values()}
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

    def _files(self, row: Row, job: Job) -> dict[str, PlannedFile]:
        """By column."""
        from methloom.core.readers import Reader

        reader = job.registry.get(Reader, row["format"].casefold()).name if row["format"] else ""
        paths = {column: row[column].replace("\\", "/") for column in self.file_columns()}
        return {
            column: {"id": _safe_name(path, reader), "path": path, "format": reader}
            for column, path in paths.items()
            if path
        }


class StageSample(Stage):
    """Say which command a study's files go through, by one of them. The pipelines call this."""

    name = "stage sample"

    file: Path = setting(help="One sample's file.")
    format: str | None = setting(default=None, help="Its cell in the sheet's `format` column.")
    reference: Path | None = setting(default=None, help="The genome, as FASTA.")

    def run(self, job: Job) -> Result:
        converter = self._converter(job)
        self.out.mkdir(parents=True)
        (self.out / "converter.txt").write_text(converter)
        return Result(self.out, f"The files go through: {converter}")

    def _converter(self, job: Job) -> str:
        from methloom.calls.assay import file_assay
        from methloom.calls.recognition import read_head
        from methloom.core.readers import CountReader, Reader

        head, format = read_head(self.file), self.format or ""
        if (
            self.command == "dmr"
            and file_assay(head, job.registry, format, self.reference) == "capture"
        ):
            return "count"
        readers = job.registry.all(Reader)
        fitting = (
            [readers[format]] if format else [x for x in readers.values() if x().recognises(head)]
        )
        # Levels and states have no counts to import. `import` explains a file that nothing fits.
        has_counts = not fitting or any(issubclass(each, CountReader) for each in fitting)
        return "import" if has_counts else UNCHANGED


def _staged(row: Row, files: dict[str, PlannedFile], converter: str) -> Row:
    """The row with the names that its files have once they have been through `converter`."""
    names = {column: file["id"] + CONVERTERS.get(converter, "") for column, file in files.items()}
    cells = {**row.cells, **names}
    if converter == "import":
        cells.pop("format", None)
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
