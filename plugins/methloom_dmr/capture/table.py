"""Count tables: chrom, start, end, and a column of counts for each sample."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import polars as pl

from methloom.bins.grid import Grid
from methloom.bins.packed import BLOCK_BINS, PackedCounts, pack_block
from methloom.core.analysis import Job
from methloom.core.errors import InputError, suggestion
from methloom.genome.losses import listed
from methloom.genome.regions import named_columns
from methloom.text.cells import column_key, delimiter_of, is_number, split
from methloom.text.opening import lines
from methloom.text.sheet import MAX_TITLE_LINES, name_key
from methloom_dmr.capture.columns import LOCUS, Columns
from methloom_dmr.capture.tiling import Tiling

CPG_TITLES = ("cpg", "cpgs", "cpg_density")
AROUND_A_NAME = re.compile(r"^.*/|(\.(bam|cram))?([._]counts)?$")
"""What deepTools, featureCounts, QSEA and MEDIPS leave around a sample's name."""
BIN_TITLES = ("", "name", "id", "geneid", "strand", "width", "length", "cf")


class CountTable(NamedTuple):
    grid: Grid
    counts: list[PackedCounts]
    """The columns asked for, in that order."""
    cpgs: PackedCounts | None
    """100 times the CpGs in each bin, if a further column has one of the CPG_TITLES."""


def read_count_table(path: Path, samples: Sequence[str], job: Job) -> CountTable:
    line, titles, places = _header(path)
    places += [_column_of(sample, titles, path, line) for sample in samples]
    keys = {column_key(title): place for place, title in enumerate(titles) if place not in places}
    places += [keys[key] for key in CPG_TITLES if key in keys][:1]
    if unused := [titles[at] for key, at in keys.items() if key not in CPG_TITLES + BIN_TITLES]:
        job.note(f"Columns of {path.name} that are not used: {listed(unused)}.")
    grid, columns, dropped = read_bins(path, line + 1, places, titles, (str(len(samples)),))
    job.dropped[path.name] += dropped
    for reason, rows in dropped.items():
        job.note(f"Rows of {path.name} left out, as a {reason}: {rows:,}.")
    return CountTable(grid, columns[: len(samples)], next(iter(columns[len(samples) :]), None))


def _header(path: Path) -> tuple[int, list[str], list[int]]:
    """Its line, a title for each column, and the columns of chrom, start and end."""
    head = [(line, _cells(text)) for line, text in islice(lines(path), MAX_TITLE_LINES)]
    for (line, titles), (_, row) in zip(head, [*head[1:], (0, [])], strict=True):
        if len(row) == len(titles) + 1:  # R gives its column of row names no title
            titles = ["", *titles]
        if columns := named_columns(titles):
            return line, titles, [place for place in columns[:3] if place is not None]
        for place, cell in enumerate(row[:2]):
            has_counts = any(map(is_number, row[place + 1 :]))  # a date looks like a bin's name
            if re.fullmatch(LOCUS, cell) and len(row) == len(titles) and has_counts:
                return line, titles, [place] * 3
    raise InputError(
        "needs a header of chrom, start, end and the samples' names, over MBD-seq or "
        "MeDIP-seq counts in bins. Per-CpG calls go in the sheet's 'file' column, as for "
        "`methloom lineage`.",
        path,
    )


def _cells(line: str) -> list[str]:
    """Titles may hold spaces, and deepTools puts them in single quotes."""
    cells = split(line.lstrip("#"), "\t" if line.startswith("\t") else delimiter_of(line))
    return [cell[1:-1] if len(cell) > 2 and cell[0] == cell[-1] == "'" else cell for cell in cells]


def _column_of(sample: str, titles: list[str], path: Path, line: int) -> int:
    names = [name_key(title) for title in titles]
    if name_key(sample) not in names:
        names = [AROUND_A_NAME.sub("", name) for name in names]
    if (copies := names.count(name_key(sample))) > 1:
        raise InputError(f"there are {copies} columns '{sample}'", path, line)
    if not copies:
        raise InputError(f"there is no column '{sample}'. {suggestion(sample, titles)}", path)
    return names.index(name_key(sample))


def read_bins(
    path: Path,
    first_line: int,
    places: Sequence[int],
    titles: Sequence[str] = (),
    hundredths: tuple[str, ...] = (),
    joined: bool = False,
) -> tuple[Grid, list[PackedCounts], Counter[str]]:
    """The grid, the counts, and the rows left out.

    `places` are the indices of the columns chrom, start and end, and then of the counts. The first
    three are the same where a bin's name gives its place. `joined` is as in `Tiling.grid`.
    """
    chrom, start, end, *counts = places
    numbers = {} if start == chrom else {"start": start, "end": end}
    numbers |= {str(n): place for n, place in enumerate(counts)}
    fractional = tuple(name for name in hundredths if name in numbers)
    columns = Columns(
        path, first_line, {"chrom": chrom}, numbers, dict(enumerate(titles)), fractional
    )
    tiling = Tiling(path)
    packed: list[list[bytes]] = [[] for _ in counts]

    def pack(rows: pl.DataFrame) -> None:
        for blocks, column in zip(packed, rows, strict=True):
            blocks.append(pack_block(column.to_numpy()))

    held = pl.DataFrame()
    for batch in columns.batches():
        batch = columns.located(batch) if start == chrom else batch
        tiling.add(batch)
        held = pl.concat([held, batch.drop("chrom", "start", "end")])
        while len(held) >= BLOCK_BINS:
            pack(held[:BLOCK_BINS])
            held = held[BLOCK_BINS:]
    if len(held):
        pack(held)
    if not tiling.rows:
        raise InputError("has a header but no bins", path)
    grid, rows = tiling.grid(joined)
    samples = [PackedCounts(tuple(blocks)) for blocks in packed]
    packed.clear()
    if rows is not None:
        for index, sample in enumerate(samples):
            samples[index] = PackedCounts.of(sample.whole()[rows])
    return grid, samples, +tiling.dropped
