"""Regions: BED with 3 to 12 columns, UCSC's cpgIslandExt, or a table that names its columns."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from methloom.core.analysis import Job
from methloom.core.errors import InputError
from methloom.inputs.cells import column_key, coordinate, rows, whole_number

CHROM_TITLES = ("chrom", "chr", "chromosome", "seqnames", "contig")
TITLES = (
    CHROM_TITLES,
    ("start", "chromstart"),
    ("end", "chromend", "stop"),
    ("name", "island", "id"),
)
BED_COLUMNS = (0, 1, 2, 3)
UCSC_COLUMNS = (1, 2, 3, 4)  # after the `bin` column


class Region(NamedTuple):
    """0-based and half-open. The name is "" if the file gives none."""

    chrom: str
    start: int
    end: int
    name: str = ""


def read_regions(path: Path, job: Job) -> list[Region]:
    """The regions as the file has them: in its order, overlaps included."""
    job.inputs.append(path)
    regions: list[Region] = []
    columns: tuple[int | None, ...] | None = None
    for line, cells in rows(path):
        if not regions and not any(whole_number(cell) is not None for cell in cells[1:3]):
            columns = named_columns(cells) or columns
            continue
        columns = columns or (UCSC_COLUMNS if _has_bin_column(cells) else BED_COLUMNS)
        chrom, start, end, name = (
            "" if i is None or i >= len(cells) else cells[i] for i in columns
        )
        if not (chrom and start and end):
            raise InputError("expected BED: a chromosome, a start and an end", path, line)
        span = coordinate(start, path, line), coordinate(end, path, line)
        if span[1] < span[0]:
            raise InputError(f"the end, {end}, is before the start, {start}", path, line)
        regions.append(Region(chrom, *span, "" if name == "." else name))
    if not regions:
        raise InputError("holds no regions. Expected BED: chromosome, start and end.", path)
    return regions


def named_columns(titles: list[str]) -> tuple[int | None, ...] | None:
    """Where a header has chrom, start, end and perhaps a name; None if it is no such header."""
    keys = [column_key(title) for title in titles]
    found = [next((keys.index(each) for each in names if each in keys), None) for names in TITLES]
    return None if None in found[:3] else tuple(found)


def _has_bin_column(cells: list[str]) -> bool:
    """UCSC dumps start with a number, and have their coordinates one column later than BED."""
    numbers = [whole_number(cell) is not None for cell in cells[:5]]
    return (
        len(numbers) == 5
        and numbers[0] & numbers[2] & numbers[3]
        and (not numbers[1] or cells[4].startswith("CpG"))
    )


def region_names(regions: Sequence[Region]) -> list[str]:
    """The file's names if each is unique; else coordinates, for all."""
    names = [region.name for region in regions]
    if all(names) and len(set(names)) == len(names):
        return names
    return [f"{region.chrom}:{region.start}-{region.end}" for region in regions]
