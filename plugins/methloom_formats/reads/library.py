"""What kind of reads a file has, and which strand each shows, going by its first reads."""

from dataclasses import dataclass, replace

import numpy as np
from pysam import AlignedSegment, AlignmentFile

from methloom.calls.tables.modifications import meaning_note
from methloom.core.readers import Source
from methloom.genome.alignments import STRAND_TAGS, strand_tag, text_tag
from methloom.genome.bam import UNMAPPED, Records
from methloom.genome.intervals import Integers
from methloom_formats.reads.calls import placed
from methloom_formats.reads.context import ReferenceContext
from methloom_formats.reads.letters import (
    FORWARD_STRAND,
    REVERSE_STRAND,
    Caller,
    ConvertedBases,
    Letters,
    Mask,
    XmTags,
    has_flag,
)
from methloom_formats.reads.modification_tags import ModificationTags, modifications

CLEAR_MARGIN = 3  # conversions more on one strand than on the other
STRAY_SHARE = 0.01


def caller_for(
    first: list[AlignedSegment], records: Records, file: AlignmentFile, source: Source
) -> tuple[Caller, ReferenceContext | None]:
    """The context is there whenever the caller does not know it."""
    if any(text_tag(read, "XM") and text_tag(read, "XG") in STRAND_TAGS["XG"] for read in first):
        return XmTags(), None
    if any(map(modifications, first)):
        caller = ModificationTags(source)
        caller.check_codes(first)
        source.notes.add(meaning_note(source))
        if caller.knows_context:
            source.notes.add("Without --reference, each long read's own bases gave its CpGs.")
        return caller, None if caller.knows_context else ReferenceContext(file, source)
    context = ReferenceContext(file, source)
    mapped = [read for read in first if not read.is_unmapped]
    stated = ConvertedBases(source.reading.min_base_quality, strand_tag(mapped))
    return _checked(
        stated, records.take(np.flatnonzero(~has_flag(records, UNMAPPED))), context, source
    ), context


def _checked(
    bases: ConvertedBases, reads: Records, context: ReferenceContext, source: Source
) -> Caller:
    """Tags and flags are believed so far as the reads' conversions bear them out."""
    if bases.tag == "CV":
        ways = bases, replace(bases, as_sequenced=True)
        bases = max(ways, key=lambda way: _counts_by_strand(way, reads, context)[:, 1].sum())
    votes = _votes(bases, reads, context)
    agreement = (votes * bases.strands(reads))[np.abs(votes) >= CLEAR_MARGIN]
    against = np.count_nonzero(agreement < 0) / max(1, int(np.count_nonzero(agreement)))
    if against <= STRAY_SHARE:
        return bases
    source.notes.add(
        "The converted strand is not always that of read 1, as in PBAT and non-directional "
        "libraries. It was found from the reads' own bases."
    )
    bases = replace(bases, flipped=bool(against > 0.5))
    return bases if against >= 1 - STRAY_SHARE else EitherStrand(bases, context)


@dataclass(frozen=True)
class EitherStrand(Caller):
    """Each read is of the strand on which it has more conversions."""

    stated: ConvertedBases
    context: ReferenceContext

    def letters(self, reads: Records) -> Letters:
        votes = _votes(self.stated, reads, self.context)
        return self.stated.on_strands(
            reads, np.where(votes, np.sign(votes), self.stated.strands(reads))
        )

    def are_turned(self, reads: Records) -> Mask:
        return self.stated.are_turned(reads)


def _votes(bases: ConvertedBases, reads: Records, context: ReferenceContext) -> Integers:
    """Each read's conversions on the reverse strand, less those on the forward strand."""
    forward, reverse = _counts_by_strand(bases, reads, context)[:, 0]
    return np.asarray(reverse - forward)


def _counts_by_strand(bases: ConvertedBases, reads: Records, context: ReferenceContext) -> Integers:
    """(strand, converted or kept, read): the calls at cytosines, were the read of that strand."""
    by_strand, count = [], len(reads.offsets)
    for strand in FORWARD_STRAND, REVERSE_STRAND:
        calls, _ = placed(reads, bases.on_strands(reads, np.full(count, strand)), False)
        cells = (calls.methylated * count + calls.reads)[context.at_cytosine(calls)]
        by_strand.append(np.bincount(cells, minlength=2 * count).reshape(2, count))
    return np.array(by_strand)
