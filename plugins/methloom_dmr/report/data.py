"""What the figures need beyond the result tables."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from methloom.bins.grid import Grid
from methloom.core.dmr import DmrCalls, Regions
from methloom.report.folder import write_figure_data
from methloom_dmr.loading import profiles
from methloom_dmr.readout import Readout
from methloom_dmr.study.components import principal_components

TOP_REGIONS, TOP_WIDE_REGIONS = 6, 2
FEWEST_FLANK_BINS = 12


def write_report_data(readout: Readout, comparisons: Sequence[DmrCalls], folder: Path) -> None:
    study = readout.study
    grid = study.grid
    contigs = {"chrom": list(grid.lengths), "length": list(grid.lengths.values())}
    write_figure_data(folder, "contigs", pl.DataFrame(contigs))
    scores, shares = principal_components(profiles(study))
    components = {
        "sample": np.tile([sample.name for sample in study.samples], 2),
        "component": np.repeat([1, 2], len(scores)),
        "share": np.repeat(shares[:2], len(scores)),
        "score": scores[:, :2].T.ravel(),
    }
    write_figure_data(folder, "components", pl.DataFrame(components))
    signals, before = [], 0
    for calls in comparisons:
        for region in _shown(calls.regions):
            signals.append(
                _signal_around(readout, calls.regions, region).with_columns(dmr=before + region)
            )
        before += len(calls.regions.first)
    if signals:
        write_figure_data(folder, "top_regions", pl.concat(signals))


def _shown(regions: Regions) -> list[int]:
    """The best in order, with a few of each scale if there are both."""
    order = regions.order
    if regions.is_wide is not None:
        is_wide = regions.is_wide[order]
        wide = max(min(TOP_WIDE_REGIONS, int(is_wide.sum())), TOP_REGIONS - int(np.sum(~is_wide)))
        order = order[
            np.where(is_wide, is_wide.cumsum() <= wide, np.cumsum(~is_wide) <= TOP_REGIONS - wide)
        ]
    return list(map(int, order[:TOP_REGIONS]))


def _signal_around(readout: Readout, regions: Regions, region: int) -> pl.DataFrame:
    """Each sample's mean count or level, in even steps across a region and its flanks."""
    study, first, stop = readout.study, regions.first[region], regions.stop[region]
    grid = study.grid
    bounds = grid.bounds if isinstance(grid, Grid) else grid.contig_bounds
    run = np.searchsorted(bounds, first, side="right") - 1
    flank = max(stop - first, FEWEST_FLANK_BINS)
    low, high = max(first - flank, bounds[run]), min(stop + flank, bounds[run + 1])
    edges = np.append(np.arange(low, high, -((low - high) // readout.figure_steps)), high)
    samples = len(study.samples)
    return pl.DataFrame(
        {
            "dmr": region,
            "sample": np.repeat([sample.name for sample in study.samples], len(edges) - 1),
            "start": np.tile(grid.locate(edges[:-1])[1], samples),
            "end": np.tile(grid.locate(edges[1:] - 1)[2], samples),
            "count": readout.heights(edges).ravel(),
        }
    )
