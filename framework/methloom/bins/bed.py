"""One sample in BED: either its reads, or its counts in bins."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import dropwhile, islice, pairwise
from pathlib import Path

import numpy as np
import polars as pl

from methloom.bins.columns import Columns
from methloom.bins.fragments import (
    CONTIG,
    END,
    FIELDS,
    FLAG,
    MAPQ,
    PAIRED,
    REVERSE,
    SECOND_MATE,
    START,
    count_fragments,
)
from methloom.bins.rules import CountingRules
from methloom.bins.sample import WRONG_ASSAY, BinCounts
from methloom.bins.table import WIDEST_CPG, read_bins
from methloom.core.errors import InputError
from methloom.inputs.cells import rows, whole_number
from methloom.intervals import Integers

SAMPLED_LINES = 50
STRANDS = ("+", "-", ".")
UNKNOWN_MAPQ = 255


def read_bed(path: Path, rules: CountingRules) -> BinCounts:
    head = list(dropwhile(lambda row: not _span(row[1]), islice(rows(path), SAMPLED_LINES)))
    spans = [span for _, cells in head if (span := _span(cells))]
    if not spans:
        raise InputError(
            "is not BAM, CRAM, BED or a file from `methloom count`. This command needs aligned "
            "MBD-seq or MeDIP-seq reads; for per-CpG calls, see `methloom lineage`.",
            path,
        )
    if all(end - start <= WIDEST_CPG for start, end in spans):
        raise InputError(WRONG_ASSAY, path)
    first_line, cells = head[0]
    tiled = len(spans) > 2 and all(0 <= b[0] - a[1] <= 1 for a, b in pairwise(spans))
    has_strand = len(cells) > 5 and cells[5] in STRANDS
    ends_in_number = len(cells) > 3 and cells[-1].replace(".", "", 1).isdecimal()
    if ends_in_number and (tiled or len(cells) == 4):
        grid, (counts,) = read_bins(path, first_line, [0, 1, 2, len(cells) - 1])
        return BinCounts(grid, counts)
    if len(cells) > 5 and not has_strand:
        cause = "is neither reads, with a strand in column 6, nor bins with a count in the last"
        raise InputError(cause, path, first_line)
    texts = {"chrom": 0, "name": 3, "strand": 5} if has_strand else {"chrom": 0}
    return _count_reads(Columns(path, first_line, texts, {"start": 1, "end": 2}, {}), rules)


def _span(cells: list[str]) -> tuple[int, int] | None:
    start, end = (whole_number(cell) for cell in [*cells, "", ""][1:3])
    return None if start is None or end is None or end < start else (start, end)


def _count_reads(columns: Columns, rules: CountingRules) -> BinCounts:
    """BED gives no contig's length, so a first pass finds how far the reads reach."""
    lengths: dict[str, int] = {}
    for batch in columns.batches():
        for chrom, end in batch.group_by("chrom").agg(pl.col("end").max()).iter_rows():
            lengths[chrom] = max(end, lengths.get(chrom, 0))
    counted = count_fragments(_reads(columns, list(lengths), rules), lengths, rules, columns.path)
    return replace(counted, open_ended=True)


def _reads(columns: Columns, contigs: list[str], rules: CountingRules) -> Iterator[Integers]:
    contig_type = pl.Enum(contigs)
    for batch in columns.batches():
        reads = np.zeros((len(batch), FIELDS), np.int64)
        reads[:, CONTIG] = batch["chrom"].cast(contig_type).to_physical()
        reads[:, START], reads[:, END], reads[:, MAPQ] = batch["start"], batch["end"], UNKNOWN_MAPQ
        strandless = np.ones(len(batch), bool)
        if "strand" in batch.columns:
            strandless = (batch["strand"] == ".").to_numpy()
            reads[:, FLAG] = (batch["strand"] == "-").to_numpy() * REVERSE
            # bedtools names the mates of a pair NAME/1 and NAME/2.
            reads[:, FLAG] |= batch["name"].str.ends_with("/2").to_numpy() * (PAIRED | SECOND_MATE)
        # An interval without a strand is a whole fragment: it becomes a read of the same midpoint.
        middles = (reads[strandless, START] + reads[strandless, END]) // 2
        reads[strandless, START] = middles - rules.fragment_length // 2
        yield reads
