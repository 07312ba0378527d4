"""Samples that have levels and no reads, joined on one list of sites.

A site is a CpG, a probe or a region. Files are joined by place if all have places, else by name.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from methloom.calls.counts import check_size
from methloom.calls.manifest import Manifest
from methloom.calls.sites import AMBIGUOUS, NO_CPG, POSITION_BITS, Observed, Pairing, keys_of
from methloom.calls.sources import Opened, by_file
from methloom.calls.windows import EXCLUDED, OUTSIDE, Windows
from methloom.core.analysis import Job
from methloom.core.data import MISSING_STATE, Islands, Levels
from methloom.core.errors import InputError
from methloom.core.readers import (
    FORWARD,
    UNSTRANDED,
    LevelReader,
    LevelRows,
    Places,
    ReadingInputs,
    Source,
    StateCalls,
    StateReader,
)
from methloom.genome.contigs import contig_key, contig_order
from methloom.threads import in_threads

Indices = NDArray[np.int64]
OTHER_PROBE = re.compile(r"rs\d+(_\w+)?$|ch\.|ctl_|nv-")
"""Illumina's probes of variants, of cytosines outside CpGs, and its controls."""
UNUSED = -1


@dataclass(frozen=True)
class JoinedLevels:
    """Sites with `places` are in the genome's order; others are in the order of their names."""

    count: int
    places: Places | None
    names: Sequence[str] | None
    """Only where there are no places, and the files name their rows."""
    rows: Mapping[str, tuple[Indices, NDArray[np.float32]]]
    """By sample: the site, or `UNUSED`, and the level of each row of its file."""

    def covered(self, sample: str) -> tuple[Indices, NDArray[np.float32]]:
        """The sites at which a sample has a level, in order, and those levels.

        The two strands of a CpG, or several probes of one, give their mean.
        """
        sites, levels = self.rows[sample]
        known = np.flatnonzero((sites != UNUSED) & ~np.isnan(levels))
        known = known[np.argsort(sites[known], kind="stable")]
        firsts = np.flatnonzero(np.diff(sites[known], prepend=UNUSED))
        means = np.add.reduceat(levels[known], firsts) / np.diff(firsts, append=len(known))
        return sites[known[firsts]], means.astype(np.float32)

    def dense(self, sample: str) -> NDArray[np.float32]:
        """(sites,), with NaN where the sample has no level."""
        sites, levels = self.covered(sample)
        everywhere = np.full(self.count, np.nan, np.float32)
        everywhere[sites] = levels
        return everywhere


class _File(NamedTuple):
    source: Source
    rows: LevelRows
    used: NDArray[np.bool_]

    def leave_out(self, unwanted: NDArray[np.bool_], reason: str) -> None:
        self.source.dropped[reason] += int(np.count_nonzero(self.used & unwanted))
        self.used[unwanted] = False
        if not self.used.any():
            raise InputError(f"has no row left; the last were lost as: {reason}", self.source.path)


def joined_levels(
    opened: Opened, inputs: ReadingInputs, job: Job, excluded: Sequence[str] = ()
) -> JoinedLevels:
    """`excluded` are chromosomes to leave out. Called states count as the levels 0, 0.5 and 1."""
    manifest = Manifest(inputs.manifest, job) if inputs.manifest else None
    files = in_threads(
        lambda samples: _read(opened, samples, manifest), by_file(opened), job, "Reading samples"
    )
    places, names = None, None
    if all(file.rows.places for file in files):
        places, sites = _join_by_place(files, excluded, job)
        count = len(places.starts)
    elif excluded:
        raise InputError(
            "the levels have no positions, so no chromosome can be left out. Add --manifest."
        )
    else:
        names, sites = _join_by_name(files)
        count = len(sites[0]) if names is None else len(names)
    rows = {
        sample: (each, levels)
        for file, each in zip(files, sites, strict=True)
        for sample, levels in file.rows.levels.items()
    }
    return JoinedLevels(count, places, names, {sample: rows[sample] for sample in opened})


def levels_in_windows(
    joined: JoinedLevels, opened: Opened, windows: Windows
) -> tuple[Islands, list[Levels]]:
    """A site belongs to the window that holds its start, if some sample has a level there."""
    places, source = joined.places, next(iter(opened.values()))[0]
    assert places
    windows.contigs.require_overlap(places.chroms, source.path, windows.path.name)
    keys = keys_of(windows.contigs.indices(places.chroms)[places.contigs], places.starts)
    inside, is_covered = windows.contain(keys), np.zeros(joined.count, bool)
    for sample in opened:
        is_covered[joined.covered(sample)[0]] = True
    source.dropped[OUTSIDE] += int(np.count_nonzero(~inside))
    if not len(sites := np.flatnonzero(inside & is_covered)):
        raise InputError(
            "no level lies in these regions. Are they of the same assembly?", windows.path
        )
    check_size(len(sites), len(opened))
    sites = sites[np.argsort(keys[sites])]
    return windows.islands(keys[sites]), [Levels(joined.dense(sample)[sites]) for sample in opened]


def _read(opened: Opened, samples: Sequence[str], manifest: Manifest | None) -> _File:
    source, reader = opened[samples[0]]
    assert isinstance(reader, LevelReader | StateReader)
    read = reader.read(source, samples)
    rows = _as_levels(read) if isinstance(read, StateCalls) else read
    if manifest and rows.names and not rows.places:
        rows = replace(rows, places=manifest.places(rows.names))
    file = _File(source, rows, np.ones(len(rows.levels[samples[0]]), bool))
    if rows.names:
        is_other = np.array([bool(OTHER_PROBE.match(name)) for name in rows.names])
        file.leave_out(is_other, "probe of no CpG")
    if rows.places:
        is_unplaced = rows.places.starts < 0
        source.losses["Rows left out, as they have no position"] = is_unplaced[file.used].mean()
        file.leave_out(is_unplaced, "not in the manifest" if manifest else "no position")
    return file


def _as_levels(calls: StateCalls) -> LevelRows:
    levels = {
        sample: np.where(states == MISSING_STATE, np.nan, states / 2).astype(np.float32)
        for sample, states in calls.states.items()
    }
    if calls.chroms is None or calls.positions is None:
        return LevelRows(levels)
    chroms, contigs = np.unique(calls.chroms, return_inverse=True)
    places = Places(chroms.tolist(), contigs, calls.positions, calls.positions + 1)
    return LevelRows(levels, None, places)


def _join_by_place(
    files: Sequence[_File], excluded: Sequence[str], job: Job
) -> tuple[Places, list[Indices]]:
    """A row of one base may be either strand of a CpG, and is paired as counts are."""
    all_places = [file.rows.places for file in files if file.rows.places]
    spelling: dict[str, str] = {}
    for chrom in sorted(
        {each for places in all_places for each in places.chroms}, key=contig_order
    ):
        spelling.setdefault(contig_key(chrom), chrom)
    index = {key: index for index, key in enumerate(spelling)}
    unwanted = [index.get(contig_key(chrom), UNUSED) for chrom in excluded]
    observed, no_reads = [], np.empty(0, np.uint8)
    for file, places in zip(files, all_places, strict=True):
        contigs = np.array([index[contig_key(chrom)] for chrom in places.chroms])[places.contigs]
        file.leave_out(np.isin(contigs, unwanted), EXCLUDED)
        keys = keys_of(contigs, places.starts)[file.used]
        if not file.rows.names and len(np.unique(keys)) < len(keys):
            raise InputError("has two rows that start at one position", file.source.path)
        strands = np.where(places.ends - places.starts > 1, FORWARD, UNSTRANDED).astype(np.int8)
        observed.append(Observed(keys, strands[file.used], no_reads, no_reads))
    pairing = Pairing(observed, files[0].source.reading, job)
    contigs, starts = np.divmod(pairing.cpgs, 1 << POSITION_BITS)
    ends, sites = starts + 2, []
    for file, places, rows in zip(files, all_places, observed, strict=True):
        cpgs = np.zeros(len(file.used), np.int64)
        cpgs[file.used] = pairing.cpgs_of(rows)
        file.leave_out(cpgs == NO_CPG, AMBIGUOUS)
        sites.append(np.where(file.used, np.searchsorted(pairing.cpgs, cpgs), UNUSED))
        np.maximum.at(ends, sites[-1][file.used], places.ends[file.used])
    return Places(list(spelling.values()), contigs, starts, ends), sites


def _join_by_name(files: Sequence[_File]) -> tuple[list[str] | None, list[Indices]]:
    """Files that name no rows are taken to have the same ones, if they have equally many."""
    sizes = {len(file.used) for file in files}
    if len(sizes) == 1 and not any(file.rows.names or file.rows.places for file in files):
        return None, [np.arange(sizes.pop())] * len(files)
    labels = []
    for file in files:
        if file.rows.names is None:
            cause = "does not name its rows, so it cannot be joined to files that have no positions"
            raise InputError(cause, file.source.path)
        labels.append(pl.Series(file.rows.names))
        if len(repeated := labels[-1].filter(labels[-1].is_duplicated())):
            raise InputError(f"has two rows called '{repeated[0]}'", file.source.path)
    used = [each.filter(file.used) for file, each in zip(files, labels, strict=True)]
    names = pl.concat(used).unique().sort()
    return names.to_list(), [
        np.where(file.used, names.search_sorted(each).cast(pl.Int64).to_numpy(), UNUSED)
        for file, each in zip(files, labels, strict=True)
    ]
