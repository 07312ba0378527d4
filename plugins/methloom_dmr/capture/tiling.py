"""From the places of a table's rows to a grid of bins."""

from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from methloom.bins.grid import Grid
from methloom.calls.assay import WIDEST_CPG
from methloom.core.errors import InputError
from methloom.genome.contigs import contig_order
from methloom.genome.intervals import Integers, members
from methloom_dmr.capture.bed_survey import NARROWEST_BIN
from methloom_dmr.capture.sample import WRONG_ASSAY

MOST_SHORT_BINS = 0.05
SHORT = "bin shorter than the others"


class Stretches(NamedTuple):
    """Rows of one width that follow on, each array (stretches,)."""

    contig: Integers
    start: Integers
    end: Integers
    rows: Integers
    width: Integers
    first_row: Integers

    def at(self, index: Integers) -> Stretches:
        return Stretches(*(array[index] for array in self))


class Tiling:
    """Takes a table's batches of chrom, start and end, in any order."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.rows = 0
        self.dropped: Counter[str] = Counter()
        self._contigs: dict[str, int] = {}
        self._parts: list[Stretches] = []

    def add(self, batch: pl.DataFrame) -> None:
        names, repeats = batch["chrom"].rle().struct.unnest()[["value", "len"]]
        indices = [self._contigs.setdefault(name, len(self._contigs)) for name in names]
        contig = np.repeat(indices, repeats)
        start, end = (batch[name].to_numpy().astype(np.int64) for name in ("start", "end"))
        width, gaps = end - start, start[1:] - end[:-1]
        # A table that includes both ends, as in 101 to 200, has 1 between its bins.
        usual_gap = int(np.count_nonzero(gaps == 1) > np.count_nonzero(gaps == 0))
        follows = (gaps == usual_gap) & (contig[1:] == contig[:-1]) & (width[1:] == width[:-1])
        first = np.flatnonzero(np.append(True, ~follows))
        stop = np.append(first[1:], len(batch))
        places = contig[first], start[first], end[stop - 1]
        self._parts.append(Stretches(*places, stop - first, width[first], self.rows + first))
        self.rows += len(batch)

    def grid(self, joined: bool) -> tuple[Grid, Integers | None]:
        """The grid, and the row of each of its bins unless the rows are just those, in order.

        If `joined`, a row may stand for several bins of one count, as in a bedGraph.
        """
        contigs = sorted(self._contigs, key=contig_order)
        rank = np.argsort([self._contigs[name] for name in contigs])
        table = Stretches(*map(np.concatenate, zip(*self._parts, strict=True)))
        self._parts.clear()
        table = table._replace(contig=rank[table.contig])
        table = table.at(np.lexsort((table.start, table.contig)))
        if table.width.max() <= WIDEST_CPG:
            raise InputError(WRONG_ASSAY, self.path)
        table = _half_open(table)
        is_last = np.append(table.contig[1:] != table.contig[:-1], True)

        def refuse(found: Integers, fault: str) -> None:
            if len(found):
                raise InputError(
                    f"the bin at {contigs[table.contig[found[0]]]}:{table.start[found[0]]} "
                    f"{fault}. Count in bins of one width that do not overlap, or give the reads.",
                    self.path,
                )

        refuse(np.flatnonzero(table.width <= 0), "has no width")
        spans, gaps = table.end - table.start, np.append(table.start[1:] - table.end[:-1], 0)
        refuse(np.flatnonzero(~is_last & (gaps < 0)), "overlaps the next bin, or is given twice")
        width = int(table.width.max())
        is_inner = ~is_last | (table.rows > 1)
        uneven = (table.width < width) & is_inner
        if joined and (step := _joined_bins(table, is_inner)):
            width, uneven = step, np.zeros_like(uneven)
        short = int(table.rows[uneven].sum())
        faulty = (spans != table.rows * table.width) | uneven & (
            short > MOST_SHORT_BINS * self.rows
        )
        refuse(np.flatnonzero(faulty), f"is not {width} bp wide like the widest")
        self.dropped[SHORT] = short
        table = table.at(np.flatnonzero(~uneven))

        last = np.append((np.diff(table.contig) != 0) | (table.start[1:] > table.end[:-1]), True)
        first = np.roll(last, 1)
        kept, run_contigs = np.unique(table.contig[first], return_inverse=True)
        runs = np.column_stack([run_contigs, table.start[first], table.end[last]])
        grid = Grid(width, tuple(contigs[index] for index in kept), runs)
        if len(grid) == self.rows and not short and (np.diff(table.first_row) > 0).all():
            return grid, None
        rows = members(table.first_row, table.first_row + table.rows)[0]
        return grid, np.repeat(rows, np.repeat(-(-table.width // width), table.rows))


def _half_open(table: Stretches) -> Stretches:
    """Bins that include both ends count from 1, unless the first of them starts at 0."""
    widest = int(table.width.max())
    within = table.end - table.start - table.rows * table.width
    between = (table.start[1:] - table.end[:-1] == 1) & (np.diff(table.contig) == 0)
    apart_by_one = within.sum() + np.count_nonzero(between) >= table.rows.sum() / 2
    if not (apart_by_one or np.all(table.start % (widest + 1) == 1)):
        return table
    if table.start.min() == 0 or np.all(table.start % (widest + 1) == 0):
        return table._replace(end=table.end + 1, width=table.width + 1)
    return table._replace(start=table.start - 1, width=table.width + 1)


def _joined_bins(table: Stretches, is_inner: NDArray[np.bool_]) -> int:
    """The width of the bins, if some rows join several of them; else 0."""
    widths, rows = table.width[is_inner], table.rows[is_inner]
    narrower = rows[widths < table.width.max()].sum()
    step = int(np.gcd.reduce(np.append(table.start, widths)))
    return step if step >= NARROWEST_BIN and narrower > MOST_SHORT_BINS * rows.sum() else 0
