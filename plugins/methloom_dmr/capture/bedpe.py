"""BEDPE, as rows of BED: a fragment for a pair that lies together, and else one read."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from methloom.core.errors import InputError
from methloom.text.cells import MAX_POSITION, whole_number
from methloom_dmr.capture.columns import Columns

LONGEST_FRAGMENT = 2000  # BEDPE does not say whether a pair is proper
PLACES = {"chrom": 0, "start": 1, "end": 2, "chrom2": 3, "start2": 4, "end2": 5}
FURTHER_PLACES = {"score": 7, "strand": 8, "strand2": 9}
COORDINATES = ["start", "end", "start2", "end2"]


def is_bedpe(cells: list[str]) -> bool:
    """An unmapped mate is written as `. -1 -1`."""
    if len(cells) < 6 or not all(whole_number(cells[i].lstrip("-")) is not None for i in (4, 5)):
        return False
    if cells[0] == "." or cells[3:5] == [".", "-1"] or {"+", "-"} & set(cells[8:10]):
        return True
    # Two samples' counts in named bins look alike, and three samples' on a chromosome called 1.
    start, end = (whole_number(cell) or 0 for cell in cells[4:6])
    return cells[3] == cells[0] and end > start >= (whole_number(cells[1]) or 0) - LONGEST_FRAGMENT


@dataclass(frozen=True)
class Pairs:
    path: Path
    first_line: int
    width: int

    def batches(self) -> Iterator[pl.DataFrame]:
        places = PLACES | {name: at for name, at in FURTHER_PLACES.items() if at < self.width}
        low, high = pl.min_horizontal("start", "start2"), pl.max_horizontal("end", "end2")
        together = (pl.col("chrom") == pl.col("chrom2")) & (high - low <= LONGEST_FRAGMENT)

        def of_mapped_mate(name: str) -> pl.Expr:
            return pl.when(pl.col("start") >= 0).then(name).otherwise(f"{name}2")

        for batch in Columns(self.path, self.first_line, places, {}, {}).batches():
            numbers = pl.col(COORDINATES).cast(pl.Float64, strict=False)
            batch = batch.with_columns(numbers.cast(pl.Int64, strict=False))
            valid = pl.col(COORDINATES).is_between(-1, MAX_POSITION).fill_null(False)
            if not batch.select(pl.all_horizontal(valid).all()).item():
                raise InputError("is BEDPE, but a start or an end is not a position", self.path)
            if "strand2" not in places:
                batch = batch.with_columns(strand=pl.lit("."), strand2=pl.lit("."))
            batch = batch.filter(high > 0).with_columns(
                chrom=of_mapped_mate("chrom"),
                start=pl.when(together).then(low).otherwise(of_mapped_mate("start")),
                end=pl.when(together).then(high).otherwise(of_mapped_mate("end")),
                strand=pl.when(together).then(pl.lit(".")).otherwise(of_mapped_mate("strand")),
            )
            if len(batch):
                yield batch
