"""Called states, to the islands and sites of a study."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from methloom.calls.counts import check_size, counts_in_windows
from methloom.calls.windows import EXCLUDED, Windows
from methloom.core.analysis import Job
from methloom.core.data import MISSING_STATE, CalledStates, Islands, Locus
from methloom.core.errors import InputError, suggestion
from methloom.core.readers import UNSTRANDED, Cytosines, Source, StateCalls
from methloom.genome.contigs import contig_key, contig_order
from methloom.genome.regions import Region, region_names

Called = Mapping[str, tuple[Source, StateCalls]]
"""By sample."""


def states_in_windows(
    called: Called, windows: Windows, job: Job
) -> tuple[Islands, list[CalledStates]]:
    """States with coordinates go the way of counts, each as that many methylated of one read."""
    streams = []
    for sample, (source, calls) in called.items():
        assert calls.chroms is not None and calls.positions is not None
        streams.append((source, map(_as_rows, [calls], [sample], strict=True)))
    islands, counts = counts_in_windows(streams, windows, job)
    for (source, _), sample_counts in zip(streams, counts, strict=True):
        if sample_counts.depth.max() > 1:
            cause = "gives the two strands of a CpG a state each. Give one row for each CpG."
            raise InputError(cause, source.path)
    states = (np.where(each.depth, each.methylated.astype("i1"), MISSING_STATE) for each in counts)
    return islands, list(map(CalledStates, states))


def _as_rows(calls: StateCalls, sample: str) -> Cytosines:
    assert calls.chroms is not None and calls.positions is not None
    index = {chrom: index for index, chrom in enumerate(dict.fromkeys(calls.chroms))}
    contigs = np.fromiter(map(index.__getitem__, calls.chroms), np.int64)
    states = calls.states[sample].astype(np.int64)
    strands = np.full(len(states), UNSTRANDED, np.int8)
    depth = (states != MISSING_STATE).astype(np.int64)
    return Cytosines(list(index), contigs, calls.positions, strands, states, depth)


def states_by_island(
    called: Called,
    regions: tuple[Path, Sequence[Region]] | None,
    excluded: Sequence[str],
    job: Job,
) -> tuple[Islands, list[CalledStates]]:
    """For files that say which island a CpG is in. A file that does not is one island."""
    source, calls = next(iter(called.values()))
    states = {sample: each.states[sample] for sample, (_, each) in called.items()}
    sites = len(next(iter(states.values())))
    check_size(sites, len(states))
    for sample, (other_source, other) in called.items():
        if other is not calls and (len(states[sample]) != sites or not _alike(other, calls)):
            cause = f"does not have the same islands and CpGs as {source.path.name}"
            raise InputError(cause, other_source.path)

    labels: Sequence[str | int] = calls.islands or ["all"] * sites
    order = sorted(set(labels), key=lambda label: contig_order(str(label)))
    index = {label: index for index, label in enumerate(order)}
    island_of = np.fromiter(map(index.__getitem__, labels), np.int64)
    names = [label if isinstance(label, str) else f"island{label + 1}" for label in order]
    loci = None
    if regions:
        names, loci = _located(order, *regions, job)

    used = np.any([each != MISSING_STATE for each in states.values()], axis=0)
    dropped = job.dropped[source.path.name]
    dropped["CpG with no state in any sample"] += int(np.count_nonzero(~used))
    if excluded:
        chroms = [loci[island].chrom for island in island_of] if loci else calls.chroms
        wanted = _not_excluded(chroms, excluded, source.path)
        dropped[EXCLUDED] += int(np.count_nonzero(used & ~wanted))
        used &= wanted
    if not used.any():
        raise InputError("no CpG that is left has a state", source.path)
    rows = np.flatnonzero(used)[np.argsort(island_of[used], kind="stable")]
    kept, sizes = np.unique(island_of[rows], return_counts=True)
    dropped["region with no covered CpG"] += len(names) - len(kept)
    islands = Islands(
        names=tuple(names[island] for island in kept),
        offsets=np.r_[0, np.cumsum(sizes)],
        loci=tuple(loci[island] for island in kept) if loci else None,
        positions=rows if calls.positions is None else calls.positions[rows],
    )
    return islands, [CalledStates(each[rows]) for each in states.values()]


def _alike(one: StateCalls, other: StateCalls) -> bool:
    same_places = np.array_equal(one.positions, other.positions)  # type: ignore[arg-type]
    return same_places and (one.islands, one.chroms) == (other.islands, other.chroms)


def _located(
    labels: Sequence[str | int], path: Path, regions: Sequence[Region], job: Job
) -> tuple[list[str], list[Locus]]:
    """Islands with names are looked up by name; those with only numbers, by their order."""
    names = region_names(regions)
    if isinstance(labels[0], int):
        if not len(labels) == len(set(names)) == len(regions):
            raise InputError(
                f"has {len(set(names)):,} distinct regions, but the state files have "
                f"{len(labels):,} islands. State files need no --regions.",
                path,
            )
        job.note(f"The lines of the state files were matched to those of {path.name}, in order.")
        return names, [Locus(*region[:3]) for region in regions]
    by_name = dict(zip(names, regions, strict=True))
    for label in map(str, labels):
        if label not in by_name:
            raise InputError(f"has no island '{label}'. {suggestion(label, by_name)}", path)
    return list(map(str, labels)), [Locus(*by_name[str(label)][:3]) for label in labels]


def _not_excluded(
    chroms: Sequence[str] | None, excluded: Sequence[str], path: Path
) -> NDArray[np.bool_]:
    if chroms is None:
        raise InputError("names no chromosomes, so none can be left out. Add --regions.", path)
    keys = set(map(contig_key, excluded))
    wanted = {chrom: contig_key(chrom) not in keys for chrom in set(chroms)}
    return np.fromiter(map(wanted.__getitem__, chroms), bool)
