"""What the rows of a BED file are, judged from all of them: reads, fragments or bins."""

from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl

from methloom.core.errors import InputError
from methloom.text.cells import is_number

NARROWEST_BIN = 10
HIGHEST_MAPQ = 255
LOWEST_BEST_MAPQ = 20  # any aligner gives its best reads more; an edit distance stays below
FEWEST_OF_ONE_STRAND = 10
SURELY_TILED = 100_000  # rows, after which reading them as bins checks the rest


class BedSurvey:
    """Batches have chrom, start and end, and perhaps a score and a strand, as text."""

    def __init__(self, batches: Iterable[pl.DataFrame], *, may_be_bins: bool = False) -> None:
        self.lengths: dict[str, int] = {}
        """How far the rows reach on each contig."""
        self.rows = self.touching = self._overlapping = self.stranded = self._reverse = 0
        self._widest = 1
        self._steps = np.zeros(2, np.int64)
        """The greatest common divisor of the starts, counted from 0 and from 1."""
        self._scores = np.zeros(HIGHEST_MAPQ + 2, np.int64)
        """How many rows have each mapping quality; last, how many have any other score."""
        for batch in batches:
            self._add(batch)
            if may_be_bins and self.rows > SURELY_TILED and self.is_tiled():
                break

    def _add(self, batch: pl.DataFrame) -> None:
        for chrom, reach in batch.group_by("chrom").agg(pl.col("end").max()).iter_rows():
            self.lengths[chrom] = max(reach, self.lengths.get(chrom, 0))
        start, end = (batch[name].to_numpy().astype(np.int64) for name in ("start", "end"))
        self.rows += len(batch)
        gaps = start[1:] - end[:-1]
        self.touching += int(np.count_nonzero((gaps == 0) | (gaps == 1)))
        same_contig = (batch["chrom"][1:] == batch["chrom"][:-1]).to_numpy()
        self._overlapping += int(
            np.count_nonzero(same_contig & (gaps < 0) & (end[1:] > start[:-1]))
        )
        self._widest = max(self._widest, int((end - start).max()))
        if self._steps.max() != 1:
            self._steps = np.gcd(self._steps, [np.gcd.reduce(start), np.gcd.reduce(start - 1)])
        if "strand" in batch.columns:
            self.stranded += int(batch["strand"].is_in(["+", "-"]).sum())
            self._reverse += int((batch["strand"] == "-").sum())
        if "score" in batch.columns:
            scores = mapping_qualities(batch).fill_null(HIGHEST_MAPQ + 1).to_numpy()
            self._scores += np.bincount(scores, minlength=len(self._scores))

    def is_tiled(self) -> bool:
        return self.rows > 2 and self.touching > self.rows / 2

    def is_on_a_lattice(self, *, has_further_number: bool) -> bool:
        """Bins with gaps, in any order, or sliding windows. Reads start anywhere."""
        is_aligned = not (self._steps % [self._widest, self._widest + 1]).all()
        if self.stranded:  # some tools fill the column with +
            has_counts = has_further_number or (
                np.count_nonzero(self._scores) > 2 and not self._best_score_is_commonest()
            )
            is_filler = not self._reverse and self.rows >= FEWEST_OF_ONE_STRAND
            return bool(is_filler and has_counts and is_aligned and not self._overlapping)
        if is_aligned and not self._overlapping:
            return True
        return int(self._steps.max()) >= NARROWEST_BIN and not self._best_score_is_commonest()

    def could_be_fragments(self) -> bool:
        """Regions with counts never overlap, and most do not have the highest count."""
        if np.count_nonzero(self._scores[:-1]) <= 1 and not self._scores[-1]:
            return True
        return bool(self._overlapping or self._best_score_is_commonest())

    def has_mapping_qualities(self) -> bool:
        """Scores that are all alike only fill the column."""
        seen = np.flatnonzero(self._scores)
        return len(seen) > 1 and bool(LOWEST_BEST_MAPQ <= seen[-1] <= HIGHEST_MAPQ)

    def _best_score_is_commonest(self) -> bool:
        seen = np.flatnonzero(self._scores[:-1])
        return bool(len(seen) and seen[-1] == self._scores.argmax() >= LOWEST_BEST_MAPQ)


def mapping_qualities(batch: pl.DataFrame) -> pl.Series:
    """Null where a score cannot be one."""
    return batch["score"].cast(pl.UInt8, strict=False).cast(pl.Int64)


def count_column(table: list[list[str]], path: Path) -> int:
    """Which column of one sample's bins has its counts, going by the first rows."""
    columns = list(zip(*table, strict=False))
    numeric = [at for at in range(3, len(columns)) if is_number(columns[at][0])]
    if not numeric:
        raise InputError("holds bins, but no column of counts", path)
    if len(numeric) > 3 and all(map(_ends_as_bedtools_coverage, table)):
        return len(columns) - 4
    last_stretch = [at for at in numeric if all(map(is_number, table[0][at : numeric[-1]]))]
    first, *others = last_stretch
    if others and (_counts_up(columns[first]) or (first == 4 and len(set(columns[4])) == 1)):
        first, *others = others  # it was the bin's number, or a score that only fills its column
    if others:
        raise InputError(
            f"has {1 + len(others)} columns of numbers, where one sample has one. For several "
            "samples, add a header of chrom, start, end and their names, and give it as --counts.",
            path,
        )
    return first


def _ends_as_bedtools_coverage(cells: list[str]) -> bool:
    """Its columns are the count, the bases covered, the bin's width and their ratio."""
    numbers = cells[1], cells[2], cells[-2], cells[-1]
    if not all(map(is_number, numbers)):
        return False
    start, end, width, ratio = map(float, numbers)
    return width == end - start and ratio <= 1


def _counts_up(cells: tuple[str, ...]) -> bool:
    numbers = [float(cell) for cell in cells if is_number(cell)]
    return sum(b == a + 1 for a, b in pairwise(numbers)) > 0.8 * len(cells) - 1
