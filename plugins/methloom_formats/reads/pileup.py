"""From a file of reads to counts at CpGs. A fragment counts once at each."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
from pysam import AlignedSegment, AlignmentFile

from methloom.calls.conversion import AFTER_G, NOME_NOTE, Contexts, Share
from methloom.calls.sites import keys_of
from methloom.core.errors import InputError
from methloom.core.readers import Cytosines, Source
from methloom.genome.alignments import open_alignments
from methloom.genome.bam import CONTIG, Records
from methloom.genome.intervals import Integers
from methloom.genome.losses import loss_of
from methloom.text.opening import TRUNCATED
from methloom_formats.reads.calls import (
    ReadCalls,
    after_g,
    at_ignored_ends,
    once_per_fragment,
    placed,
)
from methloom_formats.reads.chemistry import is_inverted
from methloom_formats.reads.context import ReferenceContext
from methloom_formats.reads.fragments import (
    DUPLICATE,
    FAILED,
    POORLY_MAPPED,
    UNMAPPED,
    Batch,
    batches,
)
from methloom_formats.reads.letters import UNCERTAIN
from methloom_formats.reads.library import caller_for
from methloom_formats.reads.records import first_and_all
from methloom_formats.reads.tally import Tally

FIRST_SAMPLED, SAMPLED_EVERY = 2, 200
"""The batches whose cytosines outside CpGs are counted too."""
PLENTY_OF_CYTOSINES = 2_000_000  # after which unconverted reads need not be read to their end
UNFIT, TOO_UNCERTAIN = "read with no calls that fit its alignment", "call that is too uncertain"
UNKNOWN_CHROMOSOME = "read on a chromosome not in the reference"
READ_LOSSES = {
    UNMAPPED: "unmapped",
    FAILED: "failing quality control",
    DUPLICATE: "duplicates (for RRBS and amplicons, set reading.keep_duplicates=true)",
    POORLY_MAPPED: "of low mapping quality (see reading.min_mapping_quality)",
    UNKNOWN_CHROMOSOME: "lying on chromosomes that the reference lacks",
    UNFIT: "having no calls that fit their alignment",
}
NOTHING = np.empty(0, np.int64)
NO_ROWS = Cytosines((), NOTHING, NOTHING, NOTHING.astype("i1"), NOTHING, NOTHING, NOTHING > 0, True)


def pile_up(source: Source) -> Iterator[Cytosines]:
    with open_alignments(source.path, source.reference) as file:
        chroms, (first, first_records, records) = file.references, first_and_all(file, source)
        pileup = Pileup(first, first_records, file, source)
        for number, batch in enumerate(pileup.batches(records, source)):
            pileup.add(batch, sampled=number < FIRST_SAMPLED or not number % SAMPLED_EVERY)
            # Nothing is known yet, but the caller may want to stop.
            yield NO_ROWS
    yield from pileup.tally.rows(chroms, inverted=pileup.conclude())


class Pileup:
    def __init__(
        self, first: list[AlignedSegment], records: Records, file: AlignmentFile, source: Source
    ) -> None:
        self.source, self.tally, self.contexts = source, Tally(), Contexts()
        self.caller, self.context = caller_for(first, records, file, source)
        self.reads = self.calls = 0
        sorting = re.match(r"@HD.*\tSO:(\w+)", str(file.header))
        self._order, self._contigs = sorting[1] if sorting else "", file.nreferences
        self.is_nome = source.reading.chemistry == "nome"
        if source.reading.chemistry == "auto":
            trial, unrecorded = Contexts(), replace(source, dropped=Counter())
            for batch in self.batches([records], unrecorded):
                self._cpg_calls(batch.reads, trial, unrecorded)
            self.is_nome = trial.is_nome()
        if self.is_nome:
            source.notes.add(NOME_NOTE)
        self._gpcs = ReferenceContext(file, source) if self.is_nome and source.reference else None

    def batches(self, reads: Iterable[Records], source: Source) -> Iterator[Batch]:
        least = source.reading.min_mapping_quality
        least = self.caller.min_mapping_quality if least is None else least
        return batches(reads, self._order, least, source)

    def add(self, batch: Batch, sampled: bool) -> None:
        calls, lengths = self._cpg_calls(
            batch.reads, self.contexts if sampled else None, self.source
        )
        if self.is_nome:
            if self._gpcs:
                labelled = self._gpcs.in_gpc(calls)
            else:
                labelled, known = after_g(calls, lengths, batch.reads, self.caller)
                labelled |= ~known
            self.source.dropped[f"call {AFTER_G}"] += int(labelled.sum())
            calls = calls.where(~labelled)
        calls = once_per_fragment(calls, batch)
        self.tally.add(keys_of(calls.contigs, calls.positions - calls.reverse), calls.methylated)
        self.reads += int(np.count_nonzero(lengths))
        self.calls += len(calls.reads)
        if sampled and self.caller.is_converted and self.contexts.other.calls > PLENTY_OF_CYTOSINES:
            is_inverted(self.contexts, self._outside(), self.caller, self.source)

    def _cpg_calls(
        self, reads: Records, contexts: Contexts | None, source: Source
    ) -> tuple[ReadCalls, Integers]:
        """With the reads' lengths. Calls of every context are added to `contexts`."""
        if reads.fields[:, CONTIG].max(initial=0) >= self._contigs:
            raise InputError(TRUNCATED, source.path)
        letters, context = self.caller.letters(reads), self.context
        # Converted bases say nothing of their context, so only the reference's CpGs are visited.
        cpgs = context.cpgs if context and self.caller.is_converted and not contexts else None
        calls, lengths = placed(reads, letters, contexts is not None, cpgs)
        source.dropped[UNFIT] += int(np.count_nonzero(lengths == 0))
        if not self.caller.is_converted:
            source.dropped[TOO_UNCERTAIN] += int(np.count_nonzero(letters.text == UNCERTAIN))
        if context:
            unknown = context.is_unknown(reads)
            source.dropped[UNKNOWN_CHROMOSOME] += int(np.count_nonzero(lengths[unknown]))
            lengths[unknown] = 0
        in_cpg = context.in_cpg(calls) if context and not cpgs else calls.in_cpg
        if contexts:
            follows_g, outside = after_g(calls, lengths, reads, self.caller)
            outside &= ~in_cpg & (self.context.at_cytosine(calls) if self.context else True)
            contexts.cpg.add(calls.methylated[in_cpg])
            contexts.gpc.add(calls.methylated[outside & follows_g])
            contexts.other.add(calls.methylated[outside & ~follows_g])
        calls = calls.where(in_cpg)
        ignored = at_ignored_ends(calls, lengths, reads, self.caller, source.reading)
        source.dropped["call at an ignored end of its read"] += int(ignored.sum())
        return calls.where(~ignored), lengths

    def _outside(self) -> Share:
        """The calls that show conversion."""
        return self.contexts.other + (Share() if self.is_nome else self.contexts.gpc)

    def conclude(self) -> bool:
        """Record what the file showed. Returns whether C means unmethylated."""
        source, contexts, dropped = self.source, self.contexts, self.source.dropped
        lost = {words: dropped[reason] for reason, words in READ_LOSSES.items()}
        source.losses.update(loss_of("Reads", lost, self.reads + sum(lost.values())))
        lost = {"too uncertain (see reading.min_call_probability)": dropped[TOO_UNCERTAIN]}
        source.losses.update(loss_of("Calls", lost, self.calls + dropped[TOO_UNCERTAIN]))
        if source.reading.chemistry == "auto" and contexts.is_nome() and not self.is_nome:
            raise InputError(
                "has GpCs methylated, as NOMe-seq leaves them, though not in its first reads. Set "
                "reading.chemistry=nome.",
                source.path,
            )
        if not self.caller.is_converted:
            return False
        outside = self._outside()
        if inverted := is_inverted(contexts, outside, self.caller, source):
            source.notes.add(
                f"{source.path.name} was read as TAPS or 5-base, where a methylated C reads as T. "
                f"Its conversion rate outside CpGs, ideally 0, is {1 - outside.value:.1%}."
            )
        elif outside.calls:
            source.facts.update(outside.facts())
        else:
            source.notes.add("Reads with no cytosine outside CpGs give no conversion rate.")
        return inverted
