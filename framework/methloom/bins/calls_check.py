"""Checking what a DMR caller returns, before tables are made of it."""

from collections.abc import Iterator

import numpy as np

from methloom.bins.study import DmrStudy
from methloom.core.dmr import DmrCalls
from methloom.core.errors import PluginError


def check_calls(caller: str, calls: DmrCalls, study: DmrStudy) -> None:
    for fault in _faults(calls, study):
        raise PluginError(caller, fault)


def _faults(calls: DmrCalls, study: DmrStudy) -> Iterator[str]:
    regions, bins = calls.regions, len(study.grid)
    if (np.shape(calls.signal), np.shape(calls.probability)) != ((2, bins), (bins,)):
        yield "`signal` must be (2, bins), and `probability` (bins,)"
    if len({len(column) for column in vars(regions).values() if column is not None}) > 1:
        yield "the arrays of its regions differ in length"
    first, stop = regions.first, regions.stop
    if (first.dtype.kind, stop.dtype.kind, regions.is_hyper.dtype.kind) != ("i", "i", "b"):
        yield "`first` and `stop` must be integers, and `is_hyper` booleans"
    contigs = np.searchsorted(study.grid.contig_bounds, [first, stop - 1], "right")
    if not np.all((first >= 0) & (stop > first) & (stop <= bins) & (contigs[0] == contigs[1])):
        yield "each region must hold at least one bin, and lie within one contig"
    is_wide = np.zeros(len(first), bool) if regions.is_wide is None else regions.is_wide
    overlap = any(np.any(first[each][1:] < stop[each][:-1]) for each in (is_wide, ~is_wide))
    if overlap or np.any(np.diff(first) < 0):
        yield "its regions must be in the genome's order, and may not overlap"
    if np.any((regions.q_value < 0) | (regions.q_value > 1)):
        yield "q-values must lie between 0 and 1, or be NaN"
