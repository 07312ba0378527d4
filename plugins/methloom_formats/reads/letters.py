"""What each base of a read says: from an XM tag, from MM and ML tags, or as a converted base.

All three give Bismark's letters, one for each stored base: Z for a methylated cytosine, z for an
unmethylated one, and X or H, x or h where the cytosine is known not to be in a CpG.
"""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from pysam import AlignedSegment

from methloom.core.readers import Reading
from methloom.inputs.reference import C, G

Letters = tuple[str, bool]
"""A read's letters, none if it has no calls, and whether they are of the reverse strand."""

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


class Caller(NamedTuple):
    letters: Callable[[AlignedSegment], Letters]
    min_mapping_quality: int
    knows_context: bool
    """Whether Z and z occur only in CpGs; if not, the reference must say."""
    converted: bool


def caller_for(first: Sequence[AlignedSegment], reading: Reading, has_reference: bool) -> Caller:
    """The first reads of a file show which kind it is."""
    if any(_text(read, "XM") and _text(read, "XG") in STRAND_TAGS["XG"] for read in first):
        return Caller(_from_xm, 0, knows_context=True, converted=True)
    if any(_modifications(read) for read in first):
        return Caller(
            lambda read: _from_mm(read, reading, only_cpg=not has_reference),
            10,
            knows_context=not has_reference,
            converted=False,
        )
    tag = next(
        (tag for tag in STRAND_TAGS if any(_strand(read, tag) is not None for read in first)), None
    )
    return Caller(
        lambda read: _from_bases(read, tag, reading.min_base_quality),
        10,
        knows_context=False,
        converted=True,
    )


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


def _from_xm(read: AlignedSegment) -> Letters:
    return _text(read, "XM"), _text(read, "XG") == "GA"


def _from_bases(read: AlignedSegment, tag: str | None, min_quality: int) -> Letters:
    """Without a tag the library is taken as directional: read 1 lies on the converted strand."""
    reverse = _strand(read, tag) if tag else read.is_reverse != read.is_read2
    if reverse is None:
        return "", False
    letters = (read.query_sequence or "").encode().translate(CONVERSION[reverse])
    if (qualities := read.query_qualities) and min(qualities) < min_quality:
        good = np.frombuffer(qualities, np.uint8) >= min_quality
        letters = np.where(good, np.frombuffer(letters, np.uint8), NO_CALL).tobytes()
    return letters.decode(), reverse


def _from_mm(read: AlignedSegment, reading: Reading, only_cpg: bool) -> Letters:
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
