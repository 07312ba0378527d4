"""Each read's bases and its MM and ML tags, out of BAM records."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from methloom.compiled.jit import jit
from methloom.genome.bam import REVERSE, Bytes, Records, parts_of
from methloom_formats.reads.letters import BASE_CODES, base_code, has_flag
from methloom_formats.reads.tags import ARRAY, TEXT, Tag, tags_of

BASES = np.frombuffer(BASE_CODES, np.uint8)
COMPLEMENTS = np.frombuffer(BASE_CODES.translate(bytes.maketrans(b"ACGT", b"TGCA")), np.uint8)
HARD_CLIP = 5


class ModifiedRead(NamedTuple):
    bases: Bytes
    """As sequenced."""
    is_reverse: bool
    modifications: str
    scaled: Bytes | None
    """The probabilities, in 256ths."""


def modified_reads(reads: Records) -> Iterator[ModifiedRead | None]:
    """None for a read whose tags count other bases than it has."""
    data, (*tags, stated) = reads.data, tags_of(reads, "MM", "Mm", "ML", "Ml", "MN")
    texts, arrays = (Tag(*np.where(new.kinds > 0, new, old)) for new, old in (tags[:2], tags[2:]))
    for read, is_reverse in enumerate(has_flag(reads, REVERSE).tolist()):
        bases, is_clipped = _as_sequenced(data, reads.offsets[read], is_reverse)
        text, array, length = (
            data[each.starts[read] : each.stops[read]] for each in (texts, arrays, stated)
        )
        # Hard clipping leaves the tag counting bases that are gone, unless MN says it was updated.
        fits = int.from_bytes(length, "little") == len(bases) if len(length) else not is_clipped
        if not fits or texts.kinds[read] != TEXT or arrays.kinds[read] not in (0, ARRAY):
            yield None
        else:
            scaled = array[5:] if len(array) else None
            yield ModifiedRead(bases, is_reverse, text.tobytes().decode(errors="replace"), scaled)


@jit
def _as_sequenced(data: Bytes, offset: int, is_reverse: bool) -> tuple[Bytes, bool]:
    """And whether the read is hard-clipped."""
    parts = parts_of(data, offset)
    bases, is_clipped = np.empty(parts.length, np.uint8), False
    for at in range(parts.length):
        code = base_code(data, parts.bases, at)
        if is_reverse:
            bases[parts.length - 1 - at] = COMPLEMENTS[code]
        else:
            bases[at] = BASES[code]
    for place in range(parts.cigar, parts.bases, 4):
        is_clipped |= data[place] & 15 == HARD_CLIP
    return bases, is_clipped
