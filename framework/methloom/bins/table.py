"""Count tables: chrom, start, end, and a column of counts for each sample."""

from collections.abc import Sequence
from itertools import dropwhile, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from methloom.bins.columns import Columns
from methloom.bins.grid import Grid
from methloom.bins.packed import BLOCK_BINS, PackedCounts, pack_block
from methloom.bins.sample import WRONG_ASSAY
from methloom.core.errors import InputError, suggestion
from methloom.inputs.cells import column_key, delimited, split
from methloom.inputs.contigs import contig_order
from methloom.inputs.regions import named_columns
from methloom.inputs.sheet import MAX_TITLE_LINES, name_key
from methloom.inputs.text import lines
from methloom.intervals import Integers, members

WIDEST_CPG = 2
CPG_TITLES = ("cpg", "cpgs")


class CountTable(NamedTuple):
    grid: Grid
    counts: list[PackedCounts]
    """The columns asked for, in that order."""
    cpgs: PackedCounts | None
    """100 times the CpGs in each bin, if a further column has one of the CPG_TITLES."""


def read_count_table(path: Path, samples: Sequence[str]) -> CountTable:
    head = [(line, _cells(text)) for line, text in islice(lines(path), MAX_TITLE_LINES)]
    head = list(dropwhile(lambda row: not named_columns(row[1]), head))
    if not head:
        raise InputError(
            "needs a header of chrom, start, end and the samples' names, over MBD-seq or "
            "MeDIP-seq counts in bins. For per-CpG calls, see `methloom lineage`.",
            path,
        )
    line, titles = head[0]
    places = [place for place in (named_columns(titles) or ())[:3] if place is not None]
    names = [name_key(title) for title in titles]
    for sample in samples:
        if (copies := names.count(name_key(sample))) > 1:
            raise InputError(f"there are {copies} columns '{sample}'", path, line)
        if not copies:
            raise InputError(f"there is no column '{sample}'. {suggestion(sample, titles)}", path)
        places.append(names.index(name_key(sample)))
    keys = {column_key(title): place for place, title in enumerate(titles) if place not in places}
    places += [keys[key] for key in CPG_TITLES if key in keys][:1]
    if any(len(cells) == len(titles) + 1 for _, cells in head[1:2]):
        # R gives its column of row names no title.
        places, titles = [place + 1 for place in places], ["", *titles]
    grid, columns = read_bins(path, line + 1, places, titles, hundredths=(str(len(samples)),))
    return CountTable(grid, columns[: len(samples)], next(iter(columns[len(samples) :]), None))


def _cells(line: str) -> list[str]:
    """Titles may hold spaces, and deepTools puts them in single quotes."""
    cuts = [delimited(line.lstrip("#"), delimiter) for delimiter in "\t;,"]
    cells = next((cut for cut in cuts if len(cut) > 3), split(line.lstrip("#")))
    return [cell[1:-1] if len(cell) > 2 and cell[0] == cell[-1] == "'" else cell for cell in cells]


def read_bins(
    path: Path,
    first_line: int,
    places: Sequence[int],
    titles: Sequence[str] = (),
    hundredths: tuple[str, ...] = (),
) -> tuple[Grid, list[PackedCounts]]:
    """`places` are the indices of the columns chrom, start and end, and then of the counts."""
    chrom, start, end, *counts = places
    numbers = {"start": start, "end": end, **{str(n): place for n, place in enumerate(counts)}}
    fractional = tuple(name for name in hundredths if name in numbers)
    columns = Columns(
        path, first_line, {"chrom": chrom}, numbers, dict(enumerate(titles)), fractional
    )
    contigs: dict[str, int] = {}
    stretches = []
    packed: list[list[bytes]] = [[] for _ in counts]

    def pack(rows: pl.DataFrame) -> None:
        for blocks, column in zip(packed, rows, strict=True):
            blocks.append(pack_block(column.to_numpy()))

    held = pl.DataFrame()
    for batch in columns.batches():
        stretches.append(_stretches(batch, contigs))
        held = pl.concat([held, batch.drop("chrom", "start", "end")])
        while len(held) >= BLOCK_BINS:
            pack(held[:BLOCK_BINS])
            held = held[BLOCK_BINS:]
    if len(held):
        pack(held)
    if not contigs:
        raise InputError("has a header but no bins", path)
    grid, rows = _grid(np.concatenate(stretches), list(contigs), path)
    samples = [PackedCounts(tuple(blocks)) for blocks in packed]
    packed.clear()
    if rows is not None:
        for index, sample in enumerate(samples):
            samples[index] = PackedCounts.of(sample.whole()[rows])
    return grid, samples


def _stretches(batch: pl.DataFrame, contigs: dict[str, int]) -> Integers:
    """(contig, start, end, rows, width) of each stretch of rows that follow on at one width."""
    names, repeats = batch["chrom"].rle().struct.unnest()[["value", "len"]]
    contig = np.repeat([contigs.setdefault(name, len(contigs)) for name in names], repeats)
    start, end = (batch[name].to_numpy().astype(np.int64) for name in ("start", "end"))
    width = end - start
    # A table that counts from 1 has the same bins, such as 101 to 200, with 1 between them.
    from_one = (start % (width.clip(min=0) + 1) == 1) & (width > WIDEST_CPG)
    follows = (start[1:] - end[:-1] == from_one[1:]) & (contig[1:] == contig[:-1])
    first = np.flatnonzero(np.append(True, ~follows | (width[1:] != width[:-1])))
    stop = np.append(first[1:], len(batch))
    return np.column_stack([contig[first], start[first], end[stop - 1], stop - first, width[first]])


def _grid(stretches: Integers, names: list[str], path: Path) -> tuple[Grid, Integers | None]:
    """The grid, and the row of each of its bins unless the rows are in its order."""
    contigs = sorted(names, key=contig_order)
    rank = {name: index for index, name in enumerate(contigs)}
    stretches[:, 0] = np.array([rank[name] for name in names])[stretches[:, 0]]
    order = np.lexsort((stretches[:, 1], stretches[:, 0]))
    row_stops = np.cumsum(stretches[:, 3])[order]
    contig, start, end, rows, widths = stretches[order].T
    width = int(widths.max())
    if width <= WIDEST_CPG:
        raise InputError(WRONG_ASSAY, path)
    if np.all(start % (width + 1) == 1):
        start, widths, width = start - 1, widths + 1, width + 1

    same_contig = np.append(contig[1:] == contig[:-1], False)
    gaps = np.append(start[1:] - end[:-1], 0)
    too_narrow = (widths < width) & (same_contig | (rows > 1))
    faults = {
        "has no width": widths <= 0,
        "overlaps the next bin, or is given twice": same_contig & (gaps < 0),
        f"is not {width} bp wide like the widest": too_narrow | (end - start != rows * widths),
    }
    for fault, found in faults.items():
        if found.any():
            at = found.argmax()
            raise InputError(
                f"the bin at {contigs[contig[at]]}:{start[at]} {fault}. Counts must be in bins of "
                "one width that do not overlap.",
                path,
            )
    last = ~same_contig | (gaps > 0)
    first = np.roll(last, 1)
    grid = Grid(width, tuple(contigs), np.column_stack([contig[first], start[first], end[last]]))
    in_order = np.array_equal(order, np.arange(len(order)))
    return grid, None if in_order else members(row_stops - rows, row_stops)[0]
