"""Letters from MM and ML tags (SAM tags specification, section 1.7)."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pysam import AlignedSegment

from methloom.calls.tables.modifications import HYDROXYMETHYL, METHYL, ONLY_SUMMED
from methloom.core.errors import InputError
from methloom.core.readers import Source
from methloom.genome.alignments import text_tag
from methloom.genome.bam import REVERSE, Bytes, Records
from methloom.genome.intervals import Integers
from methloom.genome.reference import C, G
from methloom_formats.reads.letters import (
    METHYLATED,
    NO_CALL,
    OPPOSITE_METHYLATED,
    OPPOSITE_UNMETHYLATED,
    UNCERTAIN,
    UNMETHYLATED,
    Caller,
    Letters,
    has_flag,
)
from methloom_formats.reads.modified_reads import ModifiedRead, modified_reads

NO_LETTERS = np.zeros(0, np.uint8)
ENTRY = re.compile(r"([ACGTUN])([-+])([A-Za-z]+|\d+)([.?]?)((?:,\d{1,9})*+),?")
SUMMED = ("C", "N")
OF_CYTOSINE = ("C+", "G-", "N+", "N-")
STRANDS = {"+": (C, METHYLATED, UNMETHYLATED), "-": (G, OPPOSITE_METHYLATED, OPPOSITE_UNMETHYLATED)}
"""The base that a cytosine of each strand shows as, in the read as sequenced, and its letters."""


class Entry(NamedTuple):
    """One code's calls at one strand's cytosines."""

    strand: str
    code: str
    skipped_are_unmodified: bool
    offsets: Integers
    probabilities: NDArray[np.float64]


def modifications(read: AlignedSegment) -> str:
    return text_tag(read, "MM") or text_tag(read, "Mm")


@dataclass(frozen=True)
class ModificationTags(Caller):
    source: Source

    is_converted = False

    @property
    def knows_context(self) -> bool:
        return self.source.reference is None

    def check_codes(self, reads: list[AlignedSegment]) -> None:
        """Refuse reads in which the wanted modification was not looked for."""
        found = {each[:3] for read in reads for each in ENTRY.findall(modifications(read))}
        codes = {c for b, s, text in found if b + s in OF_CYTOSINE for c in _codes(text)}
        if codes.isdisjoint(self._deciding()):
            shown = ", ".join(sorted(map("".join, found))) or "none"
            cause = ONLY_SUMMED if codes.intersection(SUMMED) else "its MM tags have no 5mC calls"
            raise InputError(f"{cause}. Its codes are: {shown}.", self.source.path)

    def _deciding(self) -> tuple[str, ...]:
        """The codes without which a cytosine has no call."""
        return METHYL if self.source.reading.modification == "5mC" else METHYL + SUMMED

    def letters(self, reads: Records) -> Letters:
        texts = list(map(self._text, modified_reads(reads)))
        lengths = np.array(list(map(len, texts)), np.int64)
        text = np.concatenate([NO_LETTERS, *texts])
        return Letters(text, lengths.cumsum() - lengths, lengths, has_flag(reads, REVERSE))

    def _text(self, read: ModifiedRead | None) -> Bytes:
        if read is None:
            return NO_LETTERS
        try:
            entries, bases = list(_entries(read)), read.bases
        except IndexError, ValueError:
            return NO_LETTERS
        starts_cpg = np.r_[False, (bases[:-1] == C) & (bases[1:] == G), False]
        letters = np.full(len(bases), NO_CALL, np.uint8)
        strands = {entry.strand for entry in entries if entry.code in self._deciding()}
        for strand in strands:
            base, methylated, unmethylated = STRANDS[strand]
            own = [entry for entry in entries if entry.strand == strand]
            at, probability = self._calls(own, bases == base)
            in_cpg = starts_cpg[at + (base == C)]
            found = np.where(probability > 0.5, methylated, unmethylated)
            if self.knows_context:
                others = np.where(probability > 0.5, *b"Hh") if base == C else NO_CALL
                found = np.where(in_cpg, found, others)
            certainty = np.maximum(probability, 1 - probability)
            is_certain = certainty >= self.source.reading.min_call_probability
            letters[at] = np.where(is_certain, found, np.where(in_cpg, UNCERTAIN, NO_CALL))
        return letters[:: -1 if read.is_reverse else 1] if strands else NO_LETTERS

    def _calls(
        self, entries: list[Entry], cytosines: NDArray[np.bool_]
    ) -> tuple[Integers, NDArray[np.float64]]:
        """The cytosines that have a call, and the probability that each is methylated."""
        probability, called = np.zeros(len(cytosines)), np.zeros(len(cytosines), bool)
        for entry in entries:
            if entry.code in self._deciding():
                called[slice(None) if entry.skipped_are_unmodified else entry.offsets] = True
            elif entry.code not in HYDROXYMETHYL or self.source.reading.modification == "5mC":
                continue
            probability[entry.offsets] += entry.probabilities
        at = np.flatnonzero(called & cytosines)
        return at, probability[at]


def _codes(text: str) -> list[str]:
    return [text] if text.isdecimal() else list(text)


def _entries(read: ModifiedRead) -> Iterator[Entry]:
    """Raises `IndexError` or `ValueError` if the tags do not fit the bases or each other."""
    bases, scaled, used = read.bases, read.scaled, 0
    for text in filter(None, read.modifications.split(";")):
        if not (entry := ENTRY.fullmatch(text)):
            raise ValueError
        base, strand, codes, mode, skips = entry.groups()
        shape = skips.count(","), len(_codes(codes))
        first, used = used, used + shape[0] * shape[1]
        if base + strand in OF_CYTOSINE:
            counted = np.arange(len(bases)) if base == "N" else np.flatnonzero(bases == ord(base))
            offsets = counted[np.cumsum(np.fromstring(skips[1:], np.int64, sep=",") + 1) - 1]
            # Without ML, every listed call is certain.
            likely = np.ones(shape) if scaled is None else (scaled[first:used] + 0.5) / 256
            for code, column in zip(_codes(codes), likely.reshape(shape).T, strict=True):
                yield Entry(strand, code, mode != "?", offsets, column)
    if scaled is not None and used != len(scaled):
        raise ValueError
