"""Finding CpG islands in a genome, by the definition of Gardiner-Garden and Frommer (1987)."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from methloom.compiled.jit import inline, inner, jit
from methloom.core.errors import InputError
from methloom.genome.reference import Bases, C, G, sequences
from methloom.genome.regions import Region

MIN_LENGTH = 200


def find_islands(path: Path) -> list[Region]:
    """Stretches of 200 bp or more with GC over 50% and observed/expected CpG over 0.6."""
    islands = [
        Region(chrom, start, end)
        for chrom, sequence in sequences(path)
        for start, end in islands_in(sequence)
    ]
    if not islands:
        raise InputError("has no CpG island. Give the regions to analyse with --regions.", path)
    return islands


def islands_in(sequence: Bases) -> Iterator[tuple[int, int]]:
    """Unions of overlapping 200 bp windows that qualify, each cut until it does as a whole."""
    spans = np.empty((len(sequence) // MIN_LENGTH, 2), np.int64)
    return map(tuple, spans[: _search(sequence, spans)].tolist())


@inline
def _qualifies(length: int, c: int, g: int, cpg: int) -> bool:
    # Expected CpGs are c * g / length. Floats, since that product can pass 64 bits.
    return 2 * (c + g) > length and 5.0 * cpg * length > 3.0 * c * g


@inline
def _is_cpg(sequence: Bases, at: int) -> bool:
    return bool((sequence[at] == C) & (sequence[at + 1] == G))


@inner
def _content(sequence: Bases, start: int, end: int) -> tuple[int, int, int]:
    c, g, cpg = 0, 0, 0
    for at in range(start, end):
        c += sequence[at] == C
        g += sequence[at] == G
        cpg += at + 1 < end and _is_cpg(sequence, at)
    return c, g, cpg


@inner
def _shortened(sequence: Bases, first: int, end: int) -> tuple[int, int]:
    """Take a base off both ends until the rest qualifies; failing that, keep the first window."""
    start = first
    c, g, cpg = _content(sequence, start, end)
    while not _qualifies(end - start, c, g, cpg):
        if end - start < MIN_LENGTH + 2:
            return first, first + MIN_LENGTH
        c -= int(sequence[start] == C) + int(sequence[end - 1] == C)
        g -= int(sequence[start] == G) + int(sequence[end - 1] == G)
        cpg -= int(_is_cpg(sequence, start)) + int(_is_cpg(sequence, end - 2))
        start, end = start + 1, end - 1
    return start, end


@jit
def _search(sequence: Bases, spans: NDArray[np.int64]) -> int:
    """Fill `spans` (islands, 2) and return how many there are."""
    if len(sequence) < MIN_LENGTH:
        return 0
    found = 0
    c, g, cpg = _content(sequence, 0, MIN_LENGTH)
    for end in range(MIN_LENGTH, len(sequence) + 1):
        start = end - MIN_LENGTH
        if _qualifies(MIN_LENGTH, c, g, cpg):
            if found == 0 or start >= spans[found - 1, 1]:
                spans[found, 0] = start
                found += 1
            spans[found - 1, 1] = end
        if end < len(sequence):
            c += int(sequence[end] == C) - int(sequence[start] == C)
            g += int(sequence[end] == G) - int(sequence[start] == G)
            cpg += int(_is_cpg(sequence, end - 1)) - int(_is_cpg(sequence, start))
    for i in range(found):
        spans[i, 0], spans[i, 1] = _shortened(sequence, spans[i, 0], spans[i, 1])
    return found
