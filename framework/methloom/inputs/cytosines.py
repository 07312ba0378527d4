"""From any reader's rows to covered cytosines of CpGs, checked against the reference if given."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from methloom.core.errors import InputError
from methloom.core.readers import FORWARD, REVERSE, Cytosines, Source
from methloom.inputs.reference import Reference, shared_reference


def cpg_rows(pieces: Iterable[Cytosines], source: Source) -> Iterator[Cytosines]:
    """With a reference, every row that comes out has a strand."""
    check = _ReferenceCheck(source) if source.reference else None
    kept = 0
    for rows in pieces:
        if rows.in_cpg is not None:
            rows = keep(rows, rows.in_cpg, "not in CpG context", source)
        elif not check:
            source.notes.add("Without --reference, rows that name no context were taken as CpGs.")
        rows = keep(rows, rows.depth > 0, "no reads", source)
        if check:
            rows = check.placed(rows)
        if len(rows.depth):
            kept += len(rows.depth)
            yield rows
    if check:
        check.conclude()
    if not kept:
        reasons = "".join(f"; {reason}: {rows:,}" for reason, rows in (+source.dropped).items())
        raise InputError(f"has no covered CpG{reasons}", source.path)


def keep(rows: Cytosines, wanted: NDArray[np.bool_], otherwise: str, source: Source) -> Cytosines:
    """The wanted rows. The others are counted as dropped, with `otherwise` as the reason."""
    source.dropped[otherwise] += len(wanted) - int(np.count_nonzero(wanted))
    return rows.where(wanted)


def strands_in(
    reference: Reference, rows: Cytosines
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Which rows are the C of a CpG, and which are its G."""
    contigs = reference.contigs.indices(rows.chroms)[rows.contigs]
    return (
        reference.starts_cpg(contigs, rows.positions) & (rows.strands != REVERSE),
        reference.starts_cpg(contigs, rows.positions - 1) & (rows.strands != FORWARD),
    )


class _ReferenceCheck:
    """Tells a few variants, and CHG or CHH rows, from a wrong assembly or offset.

    Rows weigh as their reads do, since sequencing errors make many rows of one read each.
    """

    def __init__(self, source: Source) -> None:
        assert source.reference
        self.source, self.reference = source, shared_reference(source.reference)
        self.chroms: dict[str, None] = {}
        self.reads = self.off_cpg = self.off_cytosine = 0

    def placed(self, rows: Cytosines) -> Cytosines:
        self.chroms.update(dict.fromkeys(rows.chroms))
        indices = self.reference.contigs.indices(rows.chroms)
        known = indices[rows.contigs] >= 0
        rows = keep(rows, known, "chromosome not in the reference", self.source)
        forward, reverse = strands_in(self.reference, rows)
        missed = ~(forward | reverse)
        cytosine = self.reference.has_cytosine(
            indices[rows.contigs[missed]], rows.positions[missed]
        )
        self.reads += rows.depth.sum()
        self.off_cpg += rows.depth[missed].sum()
        self.off_cytosine += rows.depth[missed][~cytosine].sum()
        rows = replace(rows, strands=reverse.astype(np.int8))
        return keep(rows, ~missed, "no CpG in the reference", self.source)

    def conclude(self) -> None:
        name = self.reference.path.name
        if self.chroms:
            self.reference.contigs.require_overlap(self.chroms, self.source.path, name)
        if any(chrom in self.reference.contigs.respelled for chrom in self.chroms):
            self.source.notes.add(f"Chromosome names were matched to their spelling in {name}.")
        # A file of all contexts misses CpGs often, but hardly ever misses a C.
        misplaced = self.off_cpg > 0.2 * self.reads and self.off_cytosine > 0.1 * self.off_cpg
        if misplaced or self.off_cpg > 0.995 * self.reads:
            raise InputError(
                f"{self.off_cpg / self.reads:.0%} of its calls are at no CpG of {name}. Either "
                "that is another assembly, or the positions are off by one: check the format.",
                self.source.path,
            )
