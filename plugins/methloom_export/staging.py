"""What the `stage` subcommands share: sheets whose files a workflow engine puts elsewhere."""

import csv
import hashlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from methloom.core.analysis import Analysis, Job
from methloom.core.errors import InputError
from methloom.core.settings import setting

if TYPE_CHECKING:
    from methloom.text.sheet import Row

SHEET = "samples.tsv"
ALONG_A_TREE = ("lineage", "compare")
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

        # A title that resembles a known one is refused, so no analysis gets another's columns.
        known = {"dmr": DMR_COLUMNS, **dict.fromkeys(ALONG_A_TREE, LINEAGE_COLUMNS)}
        columns = known.get(self.command, ("file", "format"))
        silent = Job(job.registry)  # the analysis itself will remark on unused columns
        rows = read_sheet(sheet, silent, optional=columns, lanes=self.command == "dmr").rows
        return sorted(rows, key=lambda row: row.line)


def numbered(cells: Iterable[Mapping[str, str]], sheet: str) -> list[Row]:
    """The rows of a sheet that the user did not write."""
    from methloom.text.sheet import Row

    if not (rows := [Row(Path(sheet), line, each) for line, each in enumerate(cells, start=2)]):
        raise InputError("there are no samples")
    return rows


def write_sheet(rows: Sequence[Row], path: Path) -> None:
    """Blank lines keep each row on the line that it had, so that messages give the user's."""
    columns = dict.fromkeys(["sample", *(column for row in rows for column in row.cells)])
    placed = [(rows[0].line - 1, {x: x for x in columns}), *((x.line, x.cells) for x in rows)]
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, columns, delimiter="\t", lineterminator="\n")
        next_line = 1
        for line, cells in placed:
            file.write("\n" * (line - next_line))
            writer.writerow(cells)
            next_line = line + 1 + sum(cell.count("\n") for cell in cells.values())


def digest(identity: str) -> str:
    return hashlib.sha256(identity.encode()).hexdigest()[:12]


def takes_samples(analysis: type[Analysis]) -> bool:
    """Whether it has a sample sheet, whose `file` column the wrappers then fill."""
    return any(each.key == "samples" and each.type is Path for each in analysis.declarations())
