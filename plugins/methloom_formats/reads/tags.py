"""Finding tags in BAM records (SAM specification, section 4.2.4)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from methloom.compiled.jit import inline, jit
from methloom.genome.bam import Bytes, Records, parts_of, unsigned
from methloom.genome.intervals import Integers

LETTER, TEXT, HEX, ARRAY = b"AZHB"
SIZE_OF = dict(zip(b"AcCsSiIf", (1, 1, 1, 2, 2, 4, 4, 4), strict=True))
SIZES = np.array([SIZE_OF.get(kind, 0) for kind in range(256)])
"""The bytes of a number, by its type's letter."""
EACH_BYTE = 0x0101010101010101
TOP_BITS = -0x7F7F7F7F7F7F7F80  # 0x80 in each byte


class Tag(NamedTuple):
    """One tag of each read. Its value is `data[start:stop]`; a read without it has the kind 0."""

    kinds: Integers
    starts: Integers
    stops: Integers

    def text_lengths(self) -> Integers:
        """Aligners reuse tag names, often for numbers: Bowtie's XM counts mismatches."""
        return np.where(self.kinds == TEXT, self.stops - self.starts, 0)

    def begins_with(self, letter: str, data: Bytes) -> NDArray[np.bool_]:
        return np.asarray(
            ((self.kinds == TEXT) | (self.kinds == LETTER)) & (data[self.starts] == ord(letter))
        )


def tags_of(reads: Records, *names: str) -> list[Tag]:
    codes = np.frombuffer("".join(names).encode(), "<u2").astype(np.int64)
    return [Tag(*each) for each in _find(reads.data, reads.offsets, codes)]


@jit
def _find(data: Bytes, offsets: Integers, codes: Integers) -> Integers:
    found = np.zeros((len(codes), 3, len(offsets)), np.int64)
    for read, offset in enumerate(offsets):
        parts = parts_of(data, offset)
        at, lacking = parts.tags, len(codes)
        while lacking and at + 3 < parts.end:
            code, kind, start = unsigned(data, at, 2), data[at + 2], at + 3
            stop, at = _value_end(data, kind, start, parts.end)
            for index in range(len(codes)):
                if codes[index] == code and at <= parts.end:
                    found[index, 0, read], found[index, 1, read], found[index, 2, read] = (
                        kind,
                        start,
                        stop,
                    )
                    lacking -= 1
    return found


@inline
def _value_end(data: Bytes, kind: int, at: int, end: int) -> tuple[int, int]:
    """And where the next tag starts. In a damaged record that lies past the `end`."""
    if kind in (TEXT, HEX):
        while at + 8 <= end and not _has_zero_byte(unsigned(data, at, 8)):
            at += 8
        while at < end and data[at]:
            at += 1
        return at, at + 1
    size = SIZES[kind]
    if kind == ARRAY and at + 5 <= end:
        size = 5 + SIZES[data[at]] * unsigned(data, at + 1, 4)
    return at + size, at + size if size else end + 1


@inline
def _has_zero_byte(word: int) -> bool:
    return (word - EACH_BYTE) & ~word & TOP_BITS != 0
