"""From any reader's rows to covered cytosines of CpGs, checked against the reference if given."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from methloom.calls.conversion import (
    POORLY_CONVERTED,
    READ_ANYWAY,
    UNCONVERTED,
    Contexts,
    Share,
)
from methloom.calls.gpc_rows import without_labelled_rows
from methloom.core.errors import InputError
from methloom.core.readers import Cytosines, Source
from methloom.genome.losses import LARGE_SHARE
from methloom.genome.reference import shared_reference

OTHER_CONTEXT, NO_CPG = "not in CpG context", "no CpG in the reference"
UNKNOWN_CHROMOSOME = "chromosome not in the reference"
ENOUGH_CALLS = 1000


def cpg_rows(pieces: Iterable[Cytosines], source: Source) -> Iterator[Cytosines]:
    """With a reference, every row that comes out has a strand."""
    check = _ReferenceCheck(source) if source.reference else None
    contexts, kept, is_converted = Contexts(), 0, True
    for rows in without_labelled_rows(pieces, source):
        is_converted = rows.is_converted
        if rows.in_cpg is not None and not rows.in_cpg.all():
            contexts.other.add(rows.methylated * ~rows.in_cpg, rows.depth * ~rows.in_cpg)
            rows = source.keep(rows, rows.in_cpg, OTHER_CONTEXT)
        elif rows.in_cpg is None and not check:
            source.notes.add("Without --reference, rows that name no context were taken as CpGs.")
        rows = source.keep(rows, rows.depth > 0, "no reads")
        if check:
            rows = check.placed(rows)
        if len(rows.depth):
            kept += len(rows.depth)
            contexts.cpg.add(rows.methylated, rows.depth)
            yield rows
    if check:
        check.conclude(kept)
        # A few such rows are variants that make a CpG, and say nothing of conversion.
        contexts.other += check.outside if check.outside.calls > contexts.cpg.calls else Share()
    if not kept:
        reasons = "".join(f"; {reason}: {rows:,}" for reason, rows in (+source.dropped).items())
        raise InputError(f"has no covered CpG{reasons}", source.path)
    others = source.dropped[OTHER_CONTEXT] + source.dropped[NO_CPG]
    if others >= LARGE_SHARE * (kept + others):
        source.notes.add("Rows outside CpGs were left out.")
    if is_converted:
        # A table that names its contexts is a bisulfite caller's; any other may be of any assay.
        most_kept = POORLY_CONVERTED if source.dropped[OTHER_CONTEXT] else UNCONVERTED
        _judge_conversion(contexts, most_kept, source)


def _judge_conversion(contexts: Contexts, most_kept: float, source: Source) -> None:
    outside = contexts.other
    source.facts.update(outside.facts())
    is_sure = outside.calls > max(ENOUGH_CALLS, contexts.cpg.calls)
    if is_sure and outside.value > most_kept and source.reading.chemistry != "bisulfite":
        remedy = (
            "This looks like TAPS or 5-base that was called as bisulfite: give the reads instead."
            if contexts.is_taps()
            else f"The library was not converted, or the columns are exchanged. {READ_ANYWAY}"
        )
        cause = f"{outside.value:.0%} of its calls outside CpGs are methylated. {remedy}"
        raise InputError(cause, source.path)


class _ReferenceCheck:
    """Tells a few variants, and CHG or CHH rows, from a wrong assembly or offset.

    Rows weigh as their reads do, since sequencing errors make many rows of one read each.
    """

    def __init__(self, source: Source) -> None:
        assert source.reference
        self.source, self.reference = source, shared_reference(source.reference)
        self.chroms: dict[str, None] = {}
        self.outside = Share()
        """Cytosines outside CpGs."""
        self.reads = self.off_cpg = self.off_cytosine = 0

    def placed(self, rows: Cytosines) -> Cytosines:
        self.chroms.update(dict.fromkeys(rows.chroms))
        indices = self.reference.contigs.indices(rows.chroms)
        known = indices[rows.contigs] >= 0
        rows = self.source.keep(rows, known, UNKNOWN_CHROMOSOME)
        forward, reverse = self.reference.strands_of(rows)
        missed = ~(forward | reverse)
        cytosine = self.reference.has_cytosine(
            indices[rows.contigs[missed]], rows.positions[missed]
        )
        self.reads += int(rows.depth.sum())
        self.off_cpg += int(rows.depth[missed].sum())
        self.off_cytosine += int(rows.depth[missed][~cytosine].sum())
        self.outside.add(rows.methylated[missed][cytosine], rows.depth[missed][cytosine])
        rows = replace(rows, strands=reverse.astype(np.int8))
        return self.source.keep(rows, ~missed, NO_CPG)

    def conclude(self, kept: int) -> None:
        name = self.reference.path.name
        if self.chroms:
            self.reference.contigs.require_overlap(self.chroms, self.source.path, name)
        if any(chrom in self.reference.contigs.respelled for chrom in self.chroms):
            self.source.notes.add(f"Chromosome names were matched to their spelling in {name}.")
        if lost := self.source.dropped[UNKNOWN_CHROMOSOME]:
            title = f"Rows left out, on chromosomes that {name} lacks"
            self.source.losses[title] = lost / (lost + kept + self.source.dropped[NO_CPG])
        # A file of all contexts misses CpGs often, but hardly ever misses a C.
        misplaced = self.off_cpg > 0.2 * self.reads and self.off_cytosine > 0.1 * self.off_cpg
        if misplaced or self.off_cpg > 0.995 * self.reads:
            raise InputError(
                f"{self.off_cpg / self.reads:.0%} of its calls are at no CpG of {name}. Either "
                "that is another assembly, or the positions are off by one: check the format.",
                self.source.path,
            )
