"""From the letters of a batch of reads to their places in the genome."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from methloom.compiled.jit import jit
from methloom.core.readers import Reading
from methloom.genome.bam import CONTIG, REVERSE, SECOND_MATE, Bytes, Records, parts_of
from methloom.genome.intervals import Integers
from methloom.text.cells import MAX_POSITION
from methloom_formats.reads.fragments import Batch
from methloom_formats.reads.letters import (
    C_CODE,
    G_CODE,
    OPPOSITE_UNMETHYLATED,
    Caller,
    Letters,
    base_code,
    has_flag,
)
from methloom_formats.reads.walking import LOWER_CASE, CpgIndex, walk


class ReadCalls(NamedTuple):
    """Cytosines of a batch's reads; each array is (calls,)."""

    reads: Integers
    offsets: Integers
    """Among the read's stored bases."""
    contigs: Integers
    positions: Integers
    reverse: NDArray[np.bool_]
    methylated: NDArray[np.bool_]
    in_cpg: NDArray[np.bool_]
    """So far as the letters know."""

    def where(self, keep: NDArray[np.bool_]) -> ReadCalls:
        if keep.all():
            return self
        indices = np.flatnonzero(keep)
        return ReadCalls(*(array[indices] for array in self))  # type: ignore[arg-type]


def placed(
    reads: Records, letters: Letters, all_contexts: bool, cpgs: CpgIndex | None = None
) -> tuple[ReadCalls, Integers]:
    """The calls in CpGs or in unknown contexts; with `all_contexts`, the others too; with `cpgs`,
    only those there. Then each read's length, or 0 where its letters do not fit its alignment."""
    (of, offsets, positions), lengths = walk(reads, letters, all_contexts, cpgs)
    found = letters.text[letters.starts[of] + offsets]
    kinds, contigs = found | LOWER_CASE, reads.fields[of, CONTIG]
    reverse = letters.reverse[of] ^ (kinds == OPPOSITE_UNMETHYLATED)
    calls = ReadCalls(
        of, offsets, contigs, positions, reverse, found != kinds, kinds >= OPPOSITE_UNMETHYLATED
    )
    on_genome = (contigs >= 0) & (positions >= reverse) & (positions <= MAX_POSITION)
    return calls.where(on_genome), lengths


def at_ignored_ends(
    calls: ReadCalls, lengths: Integers, reads: Records, caller: Caller, reading: Reading
) -> NDArray[np.bool_]:
    second, backwards = has_flag(reads, SECOND_MATE), has_flag(reads, REVERSE)
    if reading.ignore or reading.ignore_3prime:
        backwards = caller.are_backwards(reads)
    leading = np.where(second, reading.ignore_r2, reading.ignore)
    trailing = np.where(second, reading.ignore_3prime_r2, reading.ignore_3prime)
    first, last = np.where(backwards, [trailing, leading], [leading, trailing])
    return np.asarray(
        (calls.offsets < first[calls.reads]) | (calls.offsets >= (lengths - last)[calls.reads])
    )


def after_g(
    calls: ReadCalls, lengths: Integers, reads: Records, caller: Caller
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Whether each cytosine follows a G in its read, and whether the read has that base at all.

    Conversion changes no G of the cytosine's own strand.
    """
    before, sizes = calls.offsets + np.where(calls.reverse, 1, -1), lengths[calls.reads]
    turned = caller.are_turned(reads)[calls.reads]
    codes = _base_codes(
        reads.data, reads.offsets[calls.reads], np.where(turned, sizes - 1 - before, before)
    )
    known = (before >= 0) & (before < sizes)
    return known & (codes == np.where(calls.reverse ^ turned, C_CODE, G_CODE)), known


@jit
def _base_codes(data: Bytes, records: Integers, offsets: Integers) -> Integers:
    """0 where a read has no such base."""
    codes = np.zeros(len(records), np.int64)
    for index, at in enumerate(offsets):
        parts = parts_of(data, records[index])
        if 0 <= at < parts.length:
            codes[index] = base_code(data, parts.bases, at)
    return codes


def once_per_fragment(calls: ReadCalls, batch: Batch) -> ReadCalls:
    """Where mates overlap, read 1 decides, as in Bismark. A duplex read counts on both strands."""
    return calls.where(
        _not_repeated(batch.fragments[calls.reads], calls.positions - calls.reverse, calls.reads)
    )


@jit
def _not_repeated(fragments: Integers, cpgs: Integers, reads: Integers) -> NDArray[np.bool_]:
    """A fragment's calls are together: those of read 1 in order, and then those of read 2."""
    kept, earlier = np.ones(len(cpgs), np.bool_), 0
    for call in range(1, len(cpgs)):
        if fragments[call] != fragments[call - 1]:
            earlier = call
        while reads[earlier] != reads[call] and cpgs[earlier] < cpgs[call]:
            earlier += 1
        kept[call] = reads[earlier] == reads[call] or cpgs[earlier] != cpgs[call]
    return kept
