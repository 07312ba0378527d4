"""Regions: BED, UCSC's cpgIslandExt, a GRanges table, or any table that names its columns."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from methloom.core.analysis import Job
from methloom.core.errors import InputError
from methloom.text.cells import column_key, coordinate, rows, whole_number

CHROM_TITLES = ("chrom", "chr", "chromosome", "seqnames", "seqname", "contig")
TITLES = (
    CHROM_TITLES,
    ("start", "chromstart", "window_start", "begin"),
    ("end", "chromend", "window_end", "stop"),
    ("name", "island", "id"),
)
BED_COLUMNS = (0, 1, 2, 3)
GRANGES_TITLES = ["seqnames", "start", "end", "width", "strand"]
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
    titles: list[str] = []
    for line, cells in rows(path):
        if not regions:
            if all(whole_number(cell) is None for cell in cells[1:4]):
                if named_columns(cells):
                    titles = cells
                    continue
                # Below a header, only a row of units has no digit.
                if not (titles and re.search(r"\d", "".join(cells))):
                    continue
            if len(cells) == len(titles) + 1 and whole_number("".join(cells[1:2])) is None:
                titles = ["", *titles]  # R gives its column of row names no title
            columns = named_columns(titles) or _usual_columns(cells)
            origin = origin_of(titles, cells)
        chrom, start, end, name = (
            "" if i is None or i >= len(cells) else cells[i] for i in columns
        )
        if not (chrom and start and end):
            raise InputError("expected BED: a chromosome, a start and an end", path, line)
        span = coordinate(start, path, line) - origin, coordinate(end, path, line)
        if span[0] < 0:
            raise InputError("starts at 0, but a GRanges table counts from 1", path, line)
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


def origin_of(titles: list[str], first_row: list[str]) -> int:
    """1 for a GRanges table, known by its width or else by its titles; 0 for all others."""
    keys = list(map(column_key, titles)) or (GRANGES_TITLES if _is_bare_granges(first_row) else [])
    row = dict(zip(keys, map(whole_number, first_row), strict=False))
    start, end, width = map(row.get, ("start", "end", "width"))
    if start is not None and end is not None and width in (end - start, end - start + 1):
        return int(width != end - start)
    return int("seqnames" in keys)


def _is_bare_granges(cells: list[str]) -> bool:
    """BED has a score in its fifth column, and a strand only in its sixth."""
    return len(cells) > 4 and whole_number(cells[3]) is not None and cells[4] in ("+", "-", "*")


def _usual_columns(cells: list[str]) -> tuple[int | None, ...]:
    if _is_bare_granges(cells):
        return 0, 1, 2, None
    return UCSC_COLUMNS if _has_bin_column(cells) else BED_COLUMNS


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
