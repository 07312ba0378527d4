"""Filtering reads, and bringing mates together whatever the file's order."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from methloom.compiled.jit import jit
from methloom.core.errors import InputError
from methloom.core.readers import Source
from methloom.genome import bam
from methloom.genome.bam import CONTIG, FLAG, MAPQ, MATE_START, NAME, PAIRED, START, Records
from methloom.genome.intervals import Integers

UNMAPPED, FAILED, DUPLICATE = "unmapped read", "read that failed quality control", "duplicate read"
POORLY_MAPPED = "read of low mapping quality"
NOT_PRIMARY = {
    UNMAPPED: bam.UNMAPPED,
    "secondary or supplementary alignment": bam.SECONDARY | bam.SUPPLEMENTARY,
}
MAX_MATE_DISTANCE = 1000  # mates that start further apart are too short to overlap
MAX_WAITING = 1_000_000
BATCH_READS = 20_000
NO_MATE, ANY_ORDER = -1, "unsorted"


class Batch(NamedTuple):
    """Reads to count. Mates that may overlap are neighbours, read 1 first."""

    reads: Records
    fragments: Integers
    """(reads,): a number that only such mates share."""


def batches(
    records: Iterable[Records], order: str, min_quality: int, source: Source
) -> Iterator[Batch]:
    """`order` is the header's SO. A read that is filtered still releases its mate."""
    strays: list[Records] = []  # reads whose mates were not in their piece
    count = waiting = 0
    for reads in _pieces(records):
        batch, lone = _paired_up(reads, ANY_ORDER, source)
        yield _filtered(batch, min_quality, source)
        if len(lone.offsets):
            strays.append(Records.joined([lone]))
            count += len(lone.offsets)
        # Those that wait on are copied each time, so no fewer new ones are gathered.
        if count >= max(2 * waiting, BATCH_READS):
            batch, lone = _paired_up(Records.joined(strays), order, source)
            yield _filtered(batch, min_quality, source)
            strays = [Records.joined([lone])]
            count = waiting = len(lone.offsets)
        if waiting > MAX_WAITING:
            cause = f"over {MAX_WAITING:,} reads are far from their mates. Run `samtools sort`."
            raise InputError(cause, source.path)
    if count:
        yield _filtered(_paired_up(Records.joined(strays), None, source)[0], min_quality, source)


def _pieces(records: Iterable[Records]) -> Iterator[Records]:
    for each in records:
        for first in range(0, len(each.offsets), BATCH_READS):
            yield each.take(slice(first, first + BATCH_READS))


def _paired_up(reads: Records, order: str | None, source: Source) -> tuple[Batch, Records]:
    """The reads that are ready, and those whose mates may still come. No `order` ends the file."""
    fields, flags = reads.fields.T, reads.fields[:, FLAG].copy()
    primary = _passing(flags, NOT_PRIMARY, source)
    paired = primary & (flags & (PAIRED | bam.MATE_UNMAPPED) == PAIRED)
    paired &= abs(fields[START] - fields[MATE_START]) <= MAX_MATE_DISTANCE
    mates = _mates(fields[NAME], np.flatnonzero(paired))
    waits = paired & (mates == NO_MATE) & (order is not None)
    if order == "coordinate":
        waits &= (fields[CONTIG] == fields[CONTIG, -1]) & (fields[MATE_START] >= fields[START, -1])
    elif order == "queryname":
        waits &= fields[NAME] == fields[NAME, -1]
    later = np.flatnonzero((mates != NO_MATE) & (mates < np.arange(len(mates))))
    pairs = np.where(flags[later] & bam.FIRST_MATE, [later, mates[later]], [mates[later], later])
    ready = np.append(pairs.T, np.flatnonzero(primary & (mates == NO_MATE) & ~waits))
    fragments = np.arange(len(ready))
    fragments[1 : pairs.size : 2] -= 1
    return Batch(reads.take(ready), fragments), reads.take(np.flatnonzero(waits))


@jit
def _mates(names: Integers, candidates: Integers) -> Integers:
    """For each read, the other of its name, by a hash table with linear probing."""
    mates, bits = np.full(len(names), NO_MATE), 1
    while 1 << bits < 2 * len(candidates):
        bits += 1
    table, last_slot = np.full(1 << bits, NO_MATE), (1 << bits) - 1
    for read in candidates:
        slot = names[read] >> 64 - bits & last_slot
        while table[slot] != NO_MATE and names[table[slot]] != names[read]:
            slot = slot + 1 & last_slot
        if table[slot] != NO_MATE and mates[table[slot]] == NO_MATE:
            mates[read], mates[table[slot]] = table[slot], read
        else:
            table[slot] = read
    return mates


def _filtered(batch: Batch, min_quality: int, source: Source) -> Batch:
    flags = batch.reads.fields[:, FLAG].copy()
    kept = _passing(flags, {FAILED: bam.FAILED}, source)
    if not source.reading.keep_duplicates:
        kept &= _passing(flags * kept, {DUPLICATE: bam.DUPLICATE}, source)
    poor = kept & (batch.reads.fields[:, MAPQ] < min_quality)
    source.dropped[POORLY_MAPPED] += int(poor.sum())
    if (kept := kept & ~poor).all():
        return batch
    return Batch(batch.reads.take(np.flatnonzero(kept)), batch.fragments[kept])


def _passing(flags: Integers, reasons: dict[str, int], source: Source) -> NDArray[np.bool_]:
    passing = np.ones(len(flags), bool)
    for reason, bits in reasons.items():
        failing = passing & (flags & bits != 0)
        source.dropped[reason] += int(np.count_nonzero(failing))
        passing &= ~failing
    return passing
