"""What the `stage` subcommands share: sheets whose files a workflow engine puts elsewhere."""

import csv
import hashlib
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from methloom.core.analysis import Analysis, Job
from methloom.core.settings import setting

if TYPE_CHECKING:
    from methloom.text.sheet import Row

SHEET = "samples.tsv"
CONVERTERS = {"import": ".cpg", "count": ".bins"}
"""The commands that take one sample, and the suffixes that the wrappers give their outputs."""


class Stage(Analysis):
    """A wrapper's first step. It lets users' text travel in files, and never through a shell."""

    hidden: ClassVar[bool] = True

    out: Path = setting(help="A new folder for the staged files.")
    command: str = setting(help="The analysis that the files are for.")

    def file_columns(self) -> tuple[str, ...]:
        return ("file", "input") if self.command == "dmr" else ("file",)

    def rows_of(self, sheet: Path, job: Job) -> list[Row]:
        """In the sheet's order."""
        from methloom.text.sheet import DMR_COLUMNS, LINEAGE_COLUMNS, read_sheet

        columns = DMR_COLUMNS if self.command == "dmr" else LINEAGE_COLUMNS
        silent = Job(job.registry)  # the analysis itself will remark on unused columns
        rows = read_sheet(sheet, silent, optional=columns, lanes=self.command == "dmr").rows
        return sorted(rows, key=lambda row: row.line)

    def write_sheet(self, rows: Iterable[Mapping[str, str]]) -> None:
        rows = list(rows)
        columns = dict.fromkeys(["sample", *(column for row in rows for column in row)])
        with (self.out / SHEET).open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, columns, delimiter="\t", lineterminator="\n")
            writer.writeheader()
            writer.writerows(rows)


def safe_name(label: str, identity: str) -> str:
    """A file name that recalls `label`, differs by `identity`, and needs no quoting anywhere."""
    words = "_".join(re.findall(r"[A-Za-z0-9]+", label))[:40] or "sample"
    return f"{words}-{hashlib.sha256(identity.encode()).hexdigest()[:8]}"


def takes_samples(analysis: type[Analysis]) -> bool:
    """Whether it has a sample sheet, whose `file` column the wrappers then fill."""
    return any(each.key == "samples" and each.type is Path for each in analysis.declarations())
