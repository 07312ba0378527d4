"""From a file of reads to counts at CpGs. A fragment counts once at each."""

import gc
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain

import numpy as np
from pysam import AlignedSegment, AlignmentFile

from methloom.calls.conversion import AFTER_G, NOME_NOTE, Contexts, Share
from methloom.calls.sites import keys_of
from methloom.core.errors import InputError
from methloom.core.readers import Cytosines, Source
from methloom.genome.alignments import first_reads, open_alignments
from methloom.genome.intervals import Integers
from methloom.genome.losses import loss_of
from methloom_formats.reads.calls import (
    ReadCalls,
    after_g,
    at_ignored_ends,
    once_per_fragment,
    placed,
)
from methloom_formats.reads.chemistry import is_inverted
from methloom_formats.reads.context import Context
from methloom_formats.reads.fragments import (
    DUPLICATE,
    FAILED,
    POORLY_MAPPED,
    UNMAPPED,
    Batch,
    batches,
)
from methloom_formats.reads.library import caller_for
from methloom_formats.reads.tally import Tally

BATCH_BASES = 200_000
FIRST_SAMPLED, SAMPLED_EVERY = 10, 50
"""The batches whose cytosines outside CpGs are counted too."""
PLENTY_OF_CYTOSINES = 2_000_000  # after which unconverted reads need not be read to their end
UNFIT, UNCERTAIN = "read with no calls that fit its alignment", "call that is too uncertain"
UNKNOWN_CHROMOSOME = "call on a chromosome not in the reference"
READ_LOSSES = {
    UNMAPPED: "unmapped",
    FAILED: "failing quality control",
    DUPLICATE: "duplicates (for RRBS and amplicons, set reading.keep_duplicates=true)",
    POORLY_MAPPED: "of low mapping quality (see reading.min_mapping_quality)",
    UNFIT: "having no calls that fit their alignment",
}
NOTHING = np.empty(0, np.int64)
NO_ROWS = Cytosines((), NOTHING, NOTHING, NOTHING.astype("i1"), NOTHING, NOTHING, NOTHING > 0, True)


def pile_up(source: Source) -> Iterator[Cytosines]:
    with open_alignments(source.path, source.reference) as file, _older_objects_frozen():
        chroms, first = file.references, first_reads(file)
        pileup = Pileup(first, file, source)
        for number, batch in enumerate(pileup.batches(chain(first, file), source)):
            pileup.add(batch, sampled=number < FIRST_SAMPLED or not number % SAMPLED_EVERY)
            # Nothing is known yet, but the caller may want to stop.
            yield NO_ROWS
    yield from pileup.tally.rows(chroms, inverted=pileup.conclude())


class Pileup:
    def __init__(self, first: list[AlignedSegment], file: AlignmentFile, source: Source) -> None:
        self.source, self.tally, self.contexts = source, Tally(), Contexts()
        self.caller, self.context = caller_for(first, file, source)
        self.reads = self.cytosines = self.calls = 0
        sorting = re.match(r"@HD.*\tSO:(\w+)", str(file.header))
        self._order = sorting[1] if sorting else ""
        lengths = [read.query_length for read in first]
        self._size = BATCH_BASES // max(50, sum(lengths) // max(1, len(lengths))) + 1
        self.is_nome = source.reading.chemistry == "nome"
        if source.reading.chemistry == "auto":
            trial, unrecorded = Contexts(), replace(source, dropped=Counter())
            for batch in self.batches(iter(first), unrecorded):
                self._cpg_calls(batch, trial, unrecorded)
            self.is_nome = trial.is_nome()
        if self.is_nome:
            source.notes.add(NOME_NOTE)
        self._gpcs = Context(file, source) if self.is_nome and source.reference else None

    def batches(self, reads: Iterator[AlignedSegment], source: Source) -> Iterator[Batch]:
        least = source.reading.min_mapping_quality
        least = self.caller.min_mapping_quality if least is None else least
        return batches(reads, self._order, self._size, least, source)

    def add(self, batch: Batch, sampled: bool) -> None:
        calls, lengths = self._cpg_calls(batch, self.contexts if sampled else None, self.source)
        if self.is_nome:
            if self._gpcs:
                labelled = self._gpcs.in_gpc(calls)
            else:
                labelled, known = after_g(calls, lengths, batch, self.caller)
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
        self, batch: Batch, contexts: Contexts | None, source: Source
    ) -> tuple[ReadCalls, Integers]:
        """With the reads' lengths. Calls of every context are added to `contexts`."""
        letters = self.caller.letters(batch.reads)
        calls, lengths, uncertain = placed(batch.reads, letters, all_contexts=contexts is not None)
        source.dropped.update({UNFIT: int((lengths == 0).sum()), UNCERTAIN: uncertain})
        in_cpg = self.context.in_cpg(calls) if self.context else calls.in_cpg
        if self.context:
            unknown = self.context.is_unknown(calls)
            source.dropped[UNKNOWN_CHROMOSOME] += int(unknown.sum())
            self.cytosines += len(unknown) * (source is self.source)
        if contexts:
            follows_g, outside = after_g(calls, lengths, batch, self.caller)
            outside &= ~in_cpg & (self.context.at_cytosine(calls) if self.context else True)
            contexts.cpg.add(calls.methylated[in_cpg])
            contexts.gpc.add(calls.methylated[outside & follows_g])
            contexts.other.add(calls.methylated[outside & ~follows_g])
        calls = calls if in_cpg.all() else calls.where(in_cpg)
        ignored = at_ignored_ends(calls, lengths, batch, self.caller, source.reading)
        source.dropped["call at an ignored end of its read"] += int(ignored.sum())
        return calls.where(~ignored) if ignored.any() else calls, lengths

    def _outside(self) -> Share:
        """The calls that show conversion."""
        return self.contexts.other + (Share() if self.is_nome else self.contexts.gpc)

    def conclude(self) -> bool:
        """Record what the file showed. Returns whether C means unmethylated."""
        source, contexts, dropped = self.source, self.contexts, self.source.dropped
        lost = {words: dropped[reason] for reason, words in READ_LOSSES.items()}
        source.losses.update(loss_of("Reads", lost, self.reads + sum(lost.values())))
        lost = {"on chromosomes that the reference lacks": dropped[UNKNOWN_CHROMOSOME]}
        source.losses.update(loss_of("ReadCalls", lost, self.cytosines))
        lost = {"too uncertain (see reading.min_call_probability)": dropped[UNCERTAIN]}
        source.losses.update(loss_of("ReadCalls", lost, self.calls + dropped[UNCERTAIN]))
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


@contextmanager
def _older_objects_frozen() -> Iterator[None]:
    """Batches of reads keep waking the garbage collector, which would scan all else each time."""
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()
