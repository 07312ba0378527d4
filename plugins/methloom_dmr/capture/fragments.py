"""The one counting function: each fragment adds 1 to the bin of its midpoint."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from methloom.bins.grid import Grid
from methloom.bins.packed import PackedCounts
from methloom.compiled.jit import inner, jit
from methloom.core.errors import InputError
from methloom.genome.bam import (
    CONTIG,
    DUPLICATE,
    END,
    FAILED,
    FLAG,
    MAPQ,
    MATE_START,
    MATE_UNMAPPED,
    NAME,
    PAIRED,
    PROPER,
    REVERSE,
    SECOND_MATE,
    SECONDARY,
    START,
    SUPPLEMENTARY,
    TEMPLATE_LENGTH,
    UNMAPPED,
)
from methloom.genome.intervals import Integers
from methloom_dmr.capture.sample import BinCounts
from methloom_dmr.counting_rules import CountingRules

REASONS = (
    "unmapped",
    "secondary or supplementary",
    "failed quality checks",
    "duplicate",
    "low mapping quality",
    "second read of a fragment",
)
COUNTED = len(REASONS)
FEWEST_SLOTS = 1 << 16


def count_fragments(
    batches: Iterable[Integers], lengths: dict[str, int], rules: CountingRules, path: Path
) -> BinCounts:
    """Batches are (reads, FIELDS). CONTIG is an index into `lengths`, in any order."""
    grid = Grid.covering(lengths, rules.bin_size)
    first_bins = dict(zip(grid.contigs, grid.contig_bounds.tolist(), strict=False))
    contigs = np.array([(first_bins.get(name, 0), length) for name, length in lengths.items()])
    counts, fates = np.zeros(len(grid), np.uint32), np.zeros(COUNTED + 1, np.int64)
    # A hash table, at most half full, of the pairs that have shown one mate so far.
    waiting, held = np.zeros(FEWEST_SLOTS, np.int64), 0
    settings = rules.bin_size, rules.fragment_length, rules.min_mapq, rules.keep_duplicates
    for reads in batches if len(grid) else ():
        while 2 * (held + len(reads)) > len(waiting):
            waiting = _doubled(waiting)
        held += _count(reads, contigs, *settings, waiting, counts, fates)
    dropped = +Counter(dict(zip(REASONS, fates.tolist(), strict=False)))
    if not fates[COUNTED]:
        why = ", ".join(f"{count:,} {reason}" for reason, count in dropped.items())
        raise InputError(f"has no aligned read to count{f' ({why})' if why else ''}", path)
    return BinCounts(grid, PackedCounts.of(counts), dropped)


@jit
def _count(
    reads: Integers,
    contigs: Integers,
    bin_size: int,
    fragment_length: int,
    min_mapq: int,
    keep_duplicates: bool,
    waiting: Integers,
    counts: NDArray[np.uint32],
    fates: Integers,
) -> int:
    """Returns by how many the names in `waiting` have grown."""
    grown = 0
    for index in range(len(reads)):
        read = reads[index]
        flag, contig = read[FLAG], read[CONTIG]
        is_proper = flag & (PAIRED | PROPER | MATE_UNMAPPED) == PAIRED | PROPER
        is_proper &= read[TEMPLATE_LENGTH] != 0
        has_mate = flag & (PAIRED | MATE_UNMAPPED) == PAIRED
        faults = (  # in the order of REASONS
            flag & UNMAPPED != 0 or not (0 <= contig < len(contigs) and contigs[contig, 1] > 0),
            flag & (SECONDARY | SUPPLEMENTARY) != 0,
            flag & FAILED != 0,
            flag & DUPLICATE != 0 and not keep_duplicates,
            read[MAPQ] < min_mapq,
            has_mate and not is_proper and flag & SECOND_MATE != 0,
        )
        fate = 0
        while fate < COUNTED and not faults[fate]:
            fate += 1
        # Either mate of a proper pair locates it, so the first to pass counts and the other not.
        if fate == COUNTED and is_proper:
            met = _meets_its_mate(read[NAME], waiting)
            fate, grown = fate - met, grown + 1 - 2 * met
        fates[fate] += 1
        if fate == COUNTED:
            if is_proper:
                middle = min(read[START], read[MATE_START]) + abs(read[TEMPLATE_LENGTH]) // 2
            elif flag & REVERSE:
                middle = read[END] - 1 - fragment_length // 2
            else:
                middle = read[START] + fragment_length // 2
            middle = min(max(middle, 0), contigs[contig, 1] - 1)
            counts[contigs[contig, 0] + middle // bin_size] += 1
    return grown


@inner
def _meets_its_mate(name: int, waiting: Integers) -> bool:
    """Strike the name from the table, or else add it. A taken slot passes a name on to the next."""
    name, mask = name | 1, len(waiting) - 1
    slot = (name >> 20) & mask
    while waiting[slot] and waiting[slot] != name:
        slot = (slot + 1) & mask
    if not waiting[slot]:
        waiting[slot] = name
        return False
    later = (slot + 1) & mask
    while waiting[later]:
        passed_over = (later - (waiting[later] >> 20)) & mask
        if passed_over >= (later - slot) & mask:
            waiting[slot], slot = waiting[later], later
        later = (later + 1) & mask
    waiting[slot] = 0
    return True


@jit
def _doubled(waiting: Integers) -> Integers:
    larger = np.zeros(2 * len(waiting), np.int64)
    for name in waiting:
        if name:
            _meets_its_mate(name, larger)
    return larger
