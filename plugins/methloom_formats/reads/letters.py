"""What each base of a read says, in Bismark's letters: from an XM tag, or as a converted base.

There is one letter for each stored base: Z for a cytosine that is methylated or reads as C, z for
one that is not, and X or H, x or h where the cytosine is known not to be in a CpG. To these we add
Y and y, for a cytosine on the other strand, and q for a call that is too uncertain.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import repeat
from typing import ClassVar, NamedTuple, cast

import numpy as np
from pysam import AlignedSegment

from methloom.genome.alignments import STRAND_TAGS, text_tag

Reads = Sequence[AlignedSegment]

METHYLATED, UNMETHYLATED, NO_CALL, UNCERTAIN = b"Zz.q"
OPPOSITE_METHYLATED, OPPOSITE_UNMETHYLATED = b"Yy"
# By strand, since the reverse strand's C and T are stored as G and A.
CONVERSION = [
    bytes({kept: METHYLATED, converted: UNMETHYLATED}.get(base, NO_CALL) for base in range(256))
    for kept, converted in (b"CT", b"GA")
]


class Letters(NamedTuple):
    """For each read: its letters, or none, and whether they are of the reverse strand."""

    texts: list[str]
    reverse: list[bool]


class Caller(ABC):
    min_mapping_quality: ClassVar[int] = 10
    is_converted: ClassVar[bool] = True

    @property
    def knows_context(self) -> bool:
        """Whether Z and z occur only in CpGs; if not, the reference must say."""
        return False

    @abstractmethod
    def letters(self, reads: Reads) -> Letters: ...

    def bases(self, read: AlignedSegment) -> str:
        """Along the genome's forward strand."""
        return read.query_sequence or ""

    def are_backwards(self, reads: Reads) -> list[bool]:
        """Whether each read was sequenced from its last stored base to its first."""
        return [read.is_reverse for read in reads]


class XmTags(Caller):
    min_mapping_quality = 0

    @property
    def knows_context(self) -> bool:
        return True

    def letters(self, reads: Reads) -> Letters:
        return Letters(_texts(reads, "XM"), [genome == "GA" for genome in _texts(reads, "XG")])

    def are_backwards(self, reads: Reads) -> list[bool]:
        """Bismark flags a single read by its original strand, also if it is of the complement."""
        tags = zip(reads, _texts(reads, "XR"), _texts(reads, "XG"), strict=True)
        return [own != genome if own else read.is_reverse for read, own, genome in tags]


def _texts(reads: Reads, tag: str) -> list[str]:
    """`text_tag` of each read, at half the cost when all have the tag."""
    with suppress(KeyError):
        values = list(map(AlignedSegment.get_tag, reads, repeat(tag.encode())))  # type: ignore[arg-type]
        if set(map(type, values)) == {str}:
            return cast(list[str], values)
    return [text_tag(read, tag) for read in reads]


@dataclass(frozen=True)
class Bases(Caller):
    """C or T on the converted strand. Without a tag, that is the strand of read 1."""

    min_quality: int
    tag: str | None = None
    as_sequenced: bool = False
    """Whether reverse reads are stored without reversing them, as DNMTools and old abismal do."""
    flipped: bool = False
    """Whether the converted strand is the other one, as in PBAT."""

    def letters(self, reads: Reads) -> Letters:
        return self.on_strands(reads, self.strands(reads))

    def strands(self, reads: Reads) -> list[bool | None]:
        """Whether each read is of the reverse strand; None if its tag does not say."""
        if not self.tag:
            return [read.is_reverse ^ read.is_read2 ^ self.flipped for read in reads]
        meaning = {
            start[0]: bool(at) ^ self.flipped for at, start in enumerate(STRAND_TAGS[self.tag])
        }
        strands = [meaning.get(value[:1]) for value in _texts(reads, self.tag)]
        if self.tag != "CV":
            return strands
        pairs = zip(strands, reads, strict=True)
        return [None if a_rich is None else a_rich ^ read.is_reverse for a_rich, read in pairs]

    def on_strands(self, reads: Reads, strands: Sequence[bool | None]) -> Letters:
        return Letters(list(map(self._text, reads, strands, strict=True)), list(map(bool, strands)))

    def bases(self, read: AlignedSegment) -> str:
        return (read.get_forward_sequence() if self.as_sequenced else read.query_sequence) or ""

    def _text(self, read: AlignedSegment, reverse: bool | None) -> str:
        if reverse is None:
            return ""
        letters = self.bases(read).encode().translate(CONVERSION[reverse])
        qualities = bytes(read.query_qualities or b"")
        if len(qualities.translate(None, bytes(range(self.min_quality)))) < len(qualities):
            good = np.frombuffer(qualities, np.uint8) >= self.min_quality
            good = good[::-1] if self.as_sequenced and read.is_reverse else good
            letters = np.where(good, np.frombuffer(letters, np.uint8), NO_CALL).tobytes()
        return letters.decode()
