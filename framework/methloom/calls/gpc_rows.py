"""Finding NOMe-seq in a per-cytosine table, and leaving out the rows that its label spoils."""

from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from methloom.calls.conversion import AFTER_G, NOME_NOTE, Contexts, Share
from methloom.core.errors import InputError
from methloom.core.readers import FORWARD, REVERSE, Cytosines, Source
from methloom.genome.reference import Reference, shared_reference

ENOUGH_CALLS, MOST_PIECES = 100_000, 32
BACKGROUND = 0.01
"""With less methylated outside CpGs, GpCs need no look."""


def without_labelled_rows(pieces: Iterable[Cytosines], source: Source) -> Iterator[Cytosines]:
    pieces, first = iter(pieces), []
    reference = shared_reference(source.reference) if source.reference else None
    outside: list[NDArray[np.bool_]] = []
    share = Share()
    for rows in pieces:
        first.append(rows)
        outside.append(mask := _outside_cpgs(rows, reference))
        share.add(rows.methylated[mask], rows.depth[mask])
        if not mask.any() or share.calls > ENOUGH_CALLS or len(first) == MOST_PIECES:
            break
    is_nome = source.reading.chemistry == "nome"
    if source.reading.chemistry == "auto" and share.value > BACKGROUND:
        contexts = Contexts()
        for rows, mask in zip(first, outside, strict=True):
            after_g = _in_gpc(rows, reference) if reference else _follows_other_strand(rows)
            for each, wanted in (contexts.gpc, mask & after_g), (contexts.other, mask & ~after_g):
                each.add(rows.methylated[wanted], rows.depth[wanted])
        is_nome = contexts.is_nome()
    if not is_nome or not first or first[0].is_screened:
        yield from chain(first, pieces)
        return
    if not reference:
        raise InputError(
            "has GpCs methylated, as NOMe-seq leaves them. Give --reference, so that calls in GCG "
            "can be left out.",
            source.path,
        )
    source.notes.add(NOME_NOTE)
    for rows in chain(first, pieces):
        labelled = _in_gpc(rows, reference)
        if (rows.strands == FORWARD).all():  # a row may hold both strands
            labelled |= _in_gpc(rows, reference, 1) & ~_outside_cpgs(rows, reference)
        yield source.keep(rows, ~labelled, AFTER_G)


def _outside_cpgs(rows: Cytosines, reference: Reference | None) -> NDArray[np.bool_]:
    if rows.in_cpg is not None or not reference:
        return np.zeros(len(rows.depth), bool) if rows.in_cpg is None else ~rows.in_cpg
    contigs = reference.contigs.indices(rows.chroms)[rows.contigs]
    in_cpg = np.logical_or(*reference.strands_of(rows))
    return reference.has_cytosine(contigs, rows.positions) & ~in_cpg


def _in_gpc(rows: Cytosines, reference: Reference, shift: int = 0) -> NDArray[np.bool_]:
    contigs = reference.contigs.indices(rows.chroms)[rows.contigs]
    return reference.in_gpc(contigs, rows.positions + shift)


def _follows_other_strand(rows: Cytosines) -> NDArray[np.bool_]:
    """In a sorted table of all cytosines, a GpC is a reverse row and then a forward one."""
    starts = (rows.strands[:-1] == REVERSE) & (rows.strands[1:] == FORWARD)
    starts &= np.diff(rows.positions) == 1
    found = np.zeros(len(rows.depth), bool)
    found[1:] = starts
    found[:-1] |= starts
    return found
