"""Walking along alignments, to find where each letter of a call lies."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from methloom.compiled.jit import inline, jit, jit_in_place
from methloom.genome.bam import (
    CONSUMES_REFERENCE,
    CONTIG,
    START,
    Bytes,
    Records,
    parts_of,
    unsigned,
)
from methloom.genome.intervals import Integers
from methloom_formats.reads.letters import OPPOSITE_UNMETHYLATED, UNMETHYLATED, Letters
from methloom_formats.reads.tags import ARRAY, EACH_BYTE, TOP_BITS, tags_of

CONSUMES_READ = 0b110010011  # a bit for each CIGAR operation: M, I, S, = and X
MOST_OPERATIONS = 65_535  # a longer CIGAR is kept in the tag CG
LOWER_CASE = 0x20
X, H = b"xh"
NEARBY = 64  # CpGs around the last one, where a sorted file's next read starts


class CpgIndex(NamedTuple):
    positions: NDArray[np.uint32]
    """Of every CpG's C, ascending within each contig."""
    bounds: Integers
    """(contigs of the file, 2): each one's part of `positions`."""


NO_CPGS = CpgIndex(np.zeros(0, np.uint32), np.zeros((0, 2), np.int64))


def walk(
    reads: Records, letters: Letters, all_contexts: bool, cpgs: CpgIndex | None
) -> tuple[Integers, Integers]:
    """(3, calls): the read, the offset in it and the position; and each read's usable length."""
    cigars = _cigars(reads.data, reads.offsets)
    if letters.lengths.max(initial=0) > MOST_OPERATIONS // 2:
        (long,) = tags_of(reads, "CG")
        is_long = (long.kinds == ARRAY) & (reads.data[long.starts] == ord("I"))
        cigars[is_long] = np.column_stack([long.starts + 5, long.stops])[is_long]
    calls, lengths = np.empty((3, letters.lengths.sum()), np.int64), letters.lengths.copy()
    given = reads.data, reads.fields, cigars, *letters._replace(lengths=lengths)
    return calls[:, : _walk(*given, all_contexts, *(cpgs or NO_CPGS), calls)], lengths


@jit
def _cigars(data: Bytes, offsets: Integers) -> Integers:
    cigars = np.empty((len(offsets), 2), np.int64)
    for read, offset in enumerate(offsets):
        cigars[read, 0], cigars[read, 1] = parts_of(data, offset)[:2]
    return cigars


@jit_in_place
def _walk(
    data: Bytes,
    fields: Integers,
    cigars: Integers,
    text: Bytes,
    starts: Integers,
    lengths: Integers,
    reverse: NDArray[np.bool_],
    all_contexts: bool,
    cpgs: NDArray[np.uint32],
    bounds: Integers,
    calls: Integers,
) -> int:
    """Fill `calls`, and return how many there are. Lengths that do not fit become 0."""
    count = cpg = 0
    for read in range(len(fields)):
        operations = range(cigars[read, 0], cigars[read, 1], 4)
        stored = 0
        for place in operations:
            stored += (unsigned(data, place, 4) >> 4) * (CONSUMES_READ >> (data[place] & 15) & 1)
        if stored != lengths[read]:
            lengths[read] = 0
            continue
        letters, offset, position = text[starts[read] :], 0, fields[read, START]
        contig = fields[read, CONTIG]
        for place in operations:
            size, kind = unsigned(data, place, 4) >> 4, data[place] & 15
            in_read, in_genome = CONSUMES_READ >> kind & 1, CONSUMES_REFERENCE >> kind & 1
            shift, at, stop = position - offset, offset, offset + size * in_read * in_genome
            offset, position = offset + size * in_read, position + size * in_genome
            if not len(bounds):
                at = _next_call(letters, at, stop, all_contexts)
                while at < stop:
                    calls[0, count], calls[1, count], calls[2, count] = read, at, at + shift
                    count, at = count + 1, _next_call(letters, at + 1, stop, all_contexts)
            elif at < stop and 0 <= contig < len(bounds):
                to_offset, last = reverse[read] - shift, bounds[contig, 1]
                cpg = _first_from(cpgs, bounds[contig, 0], last, cpg, at - to_offset)
                for later in range(cpg, last):
                    at = cpgs[later] + to_offset
                    if at >= stop:
                        break
                    calls[0, count], calls[1, count], calls[2, count] = read, at, at + shift
                    count += letters[at] | LOWER_CASE == UNMETHYLATED
    return count


@inline
def _next_call(letters: Bytes, at: int, stop: int, all_contexts: bool) -> int:
    while at < stop:
        # Eight letters at once: in lower case, only y and z reach 0x80 when 7 is added.
        if not all_contexts and at + 8 <= stop:
            high = (unsigned(letters, at, 8) | LOWER_CASE * EACH_BYTE) + 7 * EACH_BYTE & TOP_BITS
            if not high:
                at += 8
                continue
            at += ((high & -high) - 1 >> 7 & EACH_BYTE) * EACH_BYTE >> 56  # to the first of them
        kind = letters[at] | LOWER_CASE
        if OPPOSITE_UNMETHYLATED <= kind <= UNMETHYLATED or (all_contexts and kind in (X, H)):
            break
        at += 1
    return at


@inline
def _first_from(cpgs: NDArray[np.uint32], low: int, high: int, hint: int, position: int) -> int:
    """By bisection, the first index from `low` to `high` whose CpG is at `position` or later."""
    if (
        low <= hint - NEARBY
        and hint + NEARBY < high
        and cpgs[hint - NEARBY] < position <= cpgs[hint + NEARBY]
    ):
        low, high = hint - NEARBY, hint + NEARBY
    size = high - low
    while size > 0:
        half = size >> 1
        low += (size - half) * (cpgs[low + half] < position)
        size = half
    return low
