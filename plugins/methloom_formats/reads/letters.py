"""What each base of a read says: from an XM tag, from MM and ML tags, or as a converted base.

All three give Bismark's letters, one for each stored base: Z for a methylated cytosine, z for an
unmethylated one, and X or H, x or h where the cytosine is known not to be in a CpG.
"""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import repeat
from typing import NamedTuple, cast

import numpy as np
from pysam import AlignedSegment

from methloom.core.readers import Reading
from methloom.inputs.reference import C, G

Reads = Sequence[AlignedSegment]

METHYLATED, UNMETHYLATED, NO_CALL = b"Zz."
# Without a '?', bases that the MM tag skips are unmodified (SAM tags specification, 1.7).
SKIPPED_ARE_UNMODIFIED = re.compile(r"(^|;)C(\+[a-z]*m[a-z]*|\+C)\.?([,;]|$)")
# By strand, since the reverse strand's C and T are stored as G and A.
CONVERSION = [
    bytes({kept: METHYLATED, converted: UNMETHYLATED}.get(base, NO_CALL) for base in range(256))
    for kept, converted in (b"CT", b"GA")
]
# Where aligners record the converted strand: tag -> (forward, reverse) start of its value.
STRAND_TAGS = {"XG": ("CT", "GA"), "YD": ("f", "r"), "ZS": ("+", "-"), "XO": ("+", "-")}


class Letters(NamedTuple):
    """For each read: its letters, or none, and whether they are of the reverse strand."""

    texts: list[str]
    reverse: list[bool]


class Caller(NamedTuple):
    letters: Callable[[Reads], Letters]
    min_mapping_quality: int
    knows_context: bool
    """Whether Z and z occur only in CpGs; if not, the reference must say."""
    converted: bool


def caller_for(first: Reads, reading: Reading, has_reference: bool) -> Caller:
    """The first reads of a file show which kind it is."""
    if any(_text(read, "XM") and _text(read, "XG") in STRAND_TAGS["XG"] for read in first):
        return Caller(_from_xm, 0, knows_context=True, converted=True)
    if any(map(_modifications, first)):
        from_mm = partial(_from_mm, reading=reading, only_cpg=not has_reference)
        return Caller(partial(_one_by_one, from_mm), 10, not has_reference, converted=False)
    tags = (tag for tag in STRAND_TAGS if any(_strand(read, tag) is not None for read in first))
    from_bases = partial(_from_bases, tag=next(tags, None), min_quality=reading.min_base_quality)
    return Caller(partial(_one_by_one, from_bases), 10, knows_context=False, converted=True)


def _one_by_one(letters_of: Callable[[AlignedSegment], tuple[str, bool]], reads: Reads) -> Letters:
    letters = Letters([], [])
    for text, reverse in map(letters_of, reads):
        letters.texts.append(text)
        letters.reverse.append(reverse)
    return letters


def _texts(reads: Reads, tag: str) -> list[str]:
    """`_text` of each read, at half the cost when all have the tag."""
    with suppress(KeyError):
        values = list(map(AlignedSegment.get_tag, reads, repeat(tag.encode())))  # type: ignore[arg-type]
        if set(map(type, values)) == {str}:
            return cast(list[str], values)
    return [_text(read, tag) for read in reads]


def _text(read: AlignedSegment, tag: str) -> str:
    """Aligners reuse tag names, often for numbers: Bowtie's XM counts mismatches."""
    try:
        value = read.get_tag(tag)
    except KeyError:
        return ""
    return value if isinstance(value, str) else ""


def _strand(read: AlignedSegment, tag: str) -> bool | None:
    value = _text(read, tag)
    return value.startswith(STRAND_TAGS[tag][1]) if value.startswith(STRAND_TAGS[tag]) else None


def _modifications(read: AlignedSegment) -> str:
    return _text(read, "MM") or _text(read, "Mm")


def _from_xm(reads: Reads) -> Letters:
    return Letters(_texts(reads, "XM"), [genome == "GA" for genome in _texts(reads, "XG")])


def _from_bases(read: AlignedSegment, tag: str | None, min_quality: int) -> tuple[str, bool]:
    """Without a tag the library is taken as directional: read 1 lies on the converted strand."""
    reverse = _strand(read, tag) if tag else read.is_reverse != read.is_read2
    if reverse is None:
        return "", False
    letters = (read.query_sequence or "").encode().translate(CONVERSION[reverse])
    qualities = bytes(read.query_qualities or b"")
    if len(qualities.translate(None, bytes(range(min_quality)))) < len(qualities):
        good = np.frombuffer(qualities, np.uint8) >= min_quality
        letters = np.where(good, np.frombuffer(letters, np.uint8), NO_CALL).tobytes()
    return letters.decode(), reverse


def _from_mm(read: AlignedSegment, reading: Reading, only_cpg: bool) -> tuple[str, bool]:
    tag, reverse = _modifications(read), read.is_reverse
    bases = np.frombuffer((read.query_sequence or "").encode(), np.uint8)
    # Hard clipping leaves the tag counting bases that are gone, unless MN says it was updated.
    stale = "H" in (read.cigarstring or "") and not read.has_tag("MN")
    modified = read.modified_bases if tag and len(bases) and not stale else None
    if modified is None or "C+" not in tag:
        return "", reverse

    probability = np.zeros(len(bases))
    called = (bases == (G if reverse else C)) & bool(SKIPPED_ARE_UNMODIFIED.search(tag))
    for code in "m" if reading.modification == "5mC" else "mhC":
        if listed := modified.get(("C", int(reverse), code)):
            at, quality = np.array(listed).T
            probability[at] += np.where(quality < 0, 1, (quality + 0.5) / 256)  # no ML: certain
            called[at] |= code != "h"
    called &= np.maximum(probability, 1 - probability) >= reading.min_call_probability
    if only_cpg:
        cpg = np.r_[False, (bases[:-1] == C) & (bases[1:] == G), False]
        called &= cpg[:-1] if reverse else cpg[1:]
    letters = np.where(called, np.where(probability > 0.5, METHYLATED, UNMETHYLATED), NO_CALL)
    return letters.astype(np.uint8).tobytes().decode(), reverse
