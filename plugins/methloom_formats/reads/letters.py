"""What each base of a read says, in Bismark's letters: from an XM tag, or as a converted base.

There is one letter for each stored base: Z for a cytosine that is methylated or reads as C, z for
one that is not, and X or H, x or h where the cytosine is known not to be in a CpG. To these we add
Y and y, for a cytosine on the other strand, and q for a call that is too uncertain.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from methloom.compiled.jit import inline, jit
from methloom.genome.alignments import STRAND_TAGS
from methloom.genome.bam import FLAG, REVERSE, SECOND_MATE, Bytes, Records, parts_of, unsigned
from methloom.genome.intervals import Integers
from methloom_formats.reads.tags import tags_of

Mask = NDArray[np.bool_]

METHYLATED, UNMETHYLATED, NO_CALL, UNCERTAIN = b"Zz.q"
OPPOSITE_METHYLATED, OPPOSITE_UNMETHYLATED = b"Yy"
BASE_CODES = b"=ACMGRSVTWYHKDBN"
"""BAM stores a base as its index here."""
A_CODE, C_CODE, G_CODE, T_CODE = map(BASE_CODES.index, b"ACGT")
FORWARD_STRAND, UNKNOWN_STRAND, REVERSE_STRAND = -1, 0, 1


class Letters(NamedTuple):
    """Read r has the letters `text[starts[r]:][:lengths[r]]`, which may be none."""

    text: Bytes
    starts: Integers
    lengths: Integers
    reverse: Mask
    """Whether they are of the reverse strand."""


def has_flag(reads: Records, flag: int) -> Mask:
    return np.asarray(reads.fields[:, FLAG] & flag > 0)


@inline
def base_code(data: Bytes, bases: int, at: int) -> int:
    """Of a read whose bases start at `bases`. A byte holds two, the first in its high half."""
    return unsigned(data, bases + (at >> 1), 1) >> 4 * (~at & 1) & 15


class Caller(ABC):
    """One way to get letters out of reads."""

    min_mapping_quality: ClassVar[int] = 10
    is_converted: ClassVar[bool] = True

    @property
    def knows_context(self) -> bool:
        """Whether Z and z occur only in CpGs; if not, the reference must say."""
        return False

    @abstractmethod
    def letters(self, reads: Records) -> Letters: ...

    def are_turned(self, reads: Records) -> Mask:
        """Whether each read is stored as the complement of the genome's forward strand."""
        return np.zeros(len(reads.offsets), bool)

    def are_backwards(self, reads: Records) -> Mask:
        """Whether each read was sequenced from its last stored base to its first."""
        return has_flag(reads, REVERSE)


class XmTags(Caller):
    min_mapping_quality = 0

    @property
    def knows_context(self) -> bool:
        return True

    def letters(self, reads: Records) -> Letters:
        calls, genome = tags_of(reads, "XM", "XG")
        return Letters(
            reads.data, calls.starts, calls.text_lengths(), genome.begins_with("G", reads.data)
        )

    def are_backwards(self, reads: Records) -> Mask:
        """Bismark flags a single read by its original strand, also if it is of the complement."""
        own, genome = tags_of(reads, "XR", "XG")
        differ = own.begins_with("G", reads.data) != genome.begins_with("G", reads.data)
        return np.where(own.text_lengths() > 0, differ, has_flag(reads, REVERSE))


@dataclass(frozen=True)
class ConvertedBases(Caller):
    """C or T on the converted strand. Without a tag, that is the strand of read 1."""

    min_quality: int
    tag: str | None = None
    as_sequenced: bool = False
    """Whether reverse reads are stored without reversing them, as DNMTools and old abismal do."""
    flipped: bool = False
    """Whether the converted strand is the other one, as in PBAT."""

    def letters(self, reads: Records) -> Letters:
        return self.on_strands(reads, self.strands(reads))

    def are_turned(self, reads: Records) -> Mask:
        return has_flag(reads, REVERSE) & self.as_sequenced

    def strands(self, reads: Records) -> Integers:
        """Each read's converted strand, which is unknown if its tag does not say."""
        turn = np.where(has_flag(reads, REVERSE) ^ self.flipped, -1, 1)
        if not self.tag:
            return np.where(has_flag(reads, SECOND_MATE), REVERSE_STRAND, FORWARD_STRAND) * turn
        (tag,) = tags_of(reads, self.tag)
        forward, reverse = (tag.begins_with(each[0], reads.data) for each in STRAND_TAGS[self.tag])
        strands = reverse.astype(np.int64) - forward
        return np.asarray(strands * (turn if self.tag == "CV" else -1 if self.flipped else 1))

    def on_strands(self, reads: Records, strands: Integers) -> Letters:
        turned = self.are_turned(reads)
        text, bounds = _converted(reads.data, reads.offsets, strands, turned, self.min_quality)
        return Letters(text, bounds[:-1], np.diff(bounds), strands == REVERSE_STRAND)


@jit
def _converted(
    data: Bytes, offsets: Integers, strands: Integers, turned: Mask, min_quality: int
) -> tuple[Bytes, Integers]:
    """All reads' letters, and their bounds."""
    bounds = np.zeros(len(offsets) + 1, np.int64)
    for read, offset in enumerate(offsets):
        length = parts_of(data, offset).length * (strands[read] != UNKNOWN_STRAND)
        bounds[read + 1] = bounds[read] + length
    text = np.empty(bounds[-1] + 1, np.uint8)  # an odd length has half a byte to spare
    for read, offset in enumerate(offsets):
        parts, length = parts_of(data, offset), bounds[read + 1] - bounds[read]
        bases, qualities, letters = (
            data[parts.bases :],
            data[parts.qualities :],
            text[bounds[read] :],
        )
        for pair in range(length + 1 >> 1):
            letters[2 * pair], letters[2 * pair + 1] = bases[pair] >> 4, bases[pair] & 15
        # The reverse strand's C and T are stored as G and A.
        shows_g = (strands[read] == REVERSE_STRAND) != turned[read]
        kept, converted = (
            np.uint8(G_CODE if shows_g else C_CODE),
            np.uint8(A_CODE if shows_g else T_CODE),
        )
        for at in range(length):
            letter = (
                METHYLATED
                if letters[at] == kept
                else UNMETHYLATED
                if letters[at] == converted
                else NO_CALL
            )
            letters[at] = letter if qualities[at] >= np.uint8(min_quality) else NO_CALL
        if turned[read]:
            letters[:length] = letters[:length][::-1].copy()
    return text, bounds
