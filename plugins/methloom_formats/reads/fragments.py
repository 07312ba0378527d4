"""Filtering reads, and bringing mates together whatever the file's order."""

from collections import OrderedDict
from collections.abc import Iterator
from itertools import compress, islice
from operator import attrgetter
from typing import NamedTuple

import numpy as np
import pysam
from numpy.typing import NDArray
from pysam import AlignedSegment

from methloom.core.errors import InputError
from methloom.core.readers import Source
from methloom.genome.alignments import without_mate_suffix
from methloom.genome.intervals import Integers

UNMAPPED, FAILED, DUPLICATE = "unmapped read", "read that failed quality control", "duplicate read"
POORLY_MAPPED = "read of low mapping quality"
NOT_PRIMARY = {
    UNMAPPED: pysam.FUNMAP,
    "secondary or supplementary alignment": pysam.FSECONDARY | pysam.FSUPPLEMENTARY,
}
MAX_MATE_DISTANCE = 1000  # mates that start further apart are too short to overlap
MAX_WAITING = 1_000_000


class Batch(NamedTuple):
    """Reads to count. Mates that may overlap are neighbours, read 1 first."""

    reads: list[AlignedSegment]
    fragments: Integers
    """(reads,): a number that only such mates share."""
    flags: Integers


def field(reads: list[AlignedSegment], name: str) -> Integers:
    return np.fromiter(map(attrgetter(name), reads), np.int64, len(reads))


def batches(
    reads: Iterator[AlignedSegment], order: str, size: int, min_quality: int, source: Source
) -> Iterator[Batch]:
    """`order` is the header's SO. A read that is filtered still releases its mate."""
    waiting: OrderedDict[str, AlignedSegment] = OrderedDict()
    while batch := list(islice(reads, size)):
        flags = field(batch, "flag")
        primary = _passing(flags, NOT_PRIMARY, source)
        paired = primary & (flags & (pysam.FPAIRED | pysam.FMUNMAP) == pysam.FPAIRED)
        if paired.any():
            distance = field(batch, "reference_start") - field(batch, "next_reference_start")
            paired &= abs(distance) <= MAX_MATE_DISTANCE
        mates = _mates(list(compress(batch, paired.tolist())), waiting)
        alone = [
            *compress(batch, (primary & ~paired).tolist()),
            *_given_up(waiting, batch[-1], order),
        ]
        if len(waiting) > MAX_WAITING:
            cause = f"over {MAX_WAITING:,} reads are far from their mates. Run `samtools sort`."
            raise InputError(cause, source.path)
        yield _filtered(mates, alone, min_quality, source)
    while alone := [waiting.popitem()[1] for _ in range(min(size, len(waiting)))]:
        yield _filtered([], alone, min_quality, source)


def _mates(
    reads: list[AlignedSegment], waiting: OrderedDict[str, AlignedSegment]
) -> list[AlignedSegment]:
    mates: list[AlignedSegment] = []
    names = list(map(attrgetter("query_name"), reads))
    if "/" in "".join(names):
        names = list(map(without_mate_suffix, names))
    for name, read in zip(names, reads, strict=True):
        if (mate := waiting.pop(name, None)) is None:
            waiting[name] = read
        else:
            mates += (read, mate) if read.is_read1 else (mate, read)
    return mates


def _given_up(
    waiting: OrderedDict[str, AlignedSegment], latest: AlignedSegment, order: str
) -> Iterator[AlignedSegment]:
    """In a sorted file, the reads whose mates can no longer come."""
    place = latest.reference_id, latest.reference_start
    while waiting and order in ("coordinate", "queryname"):
        oldest = next(iter(waiting.values()))
        if order == "queryname" and len(waiting) == 1:
            return
        if order == "coordinate" and (oldest.reference_id, oldest.next_reference_start) >= place:
            return
        yield waiting.popitem(last=False)[1]


def _filtered(
    mates: list[AlignedSegment], alone: list[AlignedSegment], min_quality: int, source: Source
) -> Batch:
    reads = mates + alone
    fragments = np.arange(len(reads))
    fragments[1 : len(mates) : 2] -= 1
    flags = field(reads, "flag")
    kept = _passing(flags, {FAILED: pysam.FQCFAIL}, source)
    if not source.reading.keep_duplicates:
        kept &= _passing(flags * kept, {DUPLICATE: pysam.FDUP}, source)
    if min_quality:
        poor = kept & (field(reads, "mapping_quality") < min_quality)
        source.dropped[POORLY_MAPPED] += int(poor.sum())
        kept &= ~poor
    return Batch(list(compress(reads, kept.tolist())), fragments[kept], flags[kept])


def _passing(flags: Integers, reasons: dict[str, int], source: Source) -> NDArray[np.bool_]:
    passing = np.ones(len(flags), bool)
    for reason, bits in reasons.items():
        failing = passing & (flags & bits != 0)
        source.dropped[reason] += int(failing.sum())
        passing &= ~failing
    return passing
