"""What the figures need beyond the result tables."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from methloom.bins.packed import BLOCK_BINS, blocks_of
from methloom.bins.study import CaptureStudy
from methloom.core.dmr import DmrCalls
from methloom.report.folder import write_figure_data
from methloom_dmr.study.components import log_profiles, principal_components

TOP_REGIONS = 6
FEWEST_FLANK_BINS, MOST_COLUMNS = 12, 150


def write_report_data(study: CaptureStudy, comparisons: Sequence[DmrCalls], folder: Path) -> None:
    grid = study.grid
    contigs = {"chrom": list(grid.lengths), "length": list(grid.lengths.values())}
    write_figure_data(folder, "contigs", pl.DataFrame(contigs))
    scores, shares = principal_components(log_profiles(study))
    components = {
        "sample": np.tile([sample.name for sample in study.samples], 2),
        "component": np.repeat([1, 2], len(scores)),
        "share": np.repeat(shares[:2], len(scores)),
        "score": scores[:, :2].T.ravel(),
    }
    write_figure_data(folder, "components", pl.DataFrame(components))
    signals, before = [], 0
    for calls in comparisons:
        for region in calls.regions.order[:TOP_REGIONS].tolist():
            signals.append(_signal_around(study, calls, region).with_columns(dmr=before + region))
        before += len(calls.regions.first)
    if signals:
        write_figure_data(folder, "top_regions", pl.concat(signals))


def _signal_around(study: CaptureStudy, calls: DmrCalls, region: int) -> pl.DataFrame:
    """Each sample's mean count per bin, in even steps across a region and its flanks."""
    grid, first, stop = study.grid, calls.regions.first[region], calls.regions.stop[region]
    run = np.searchsorted(grid.bounds, first, side="right") - 1
    flank = max(stop - first, FEWEST_FLANK_BINS)
    low, high = max(first - flank, grid.bounds[run]), min(stop + flank, grid.bounds[run + 1])
    blocks = blocks_of(len(grid))[low // BLOCK_BINS : (high - 1) // BLOCK_BINS + 1]
    counts = np.hstack(
        [study.counts(bins)[:, max(low - bins.start, 0) : high - bins.start] for bins in blocks]
    )
    edges = np.append(np.arange(low, high, -((low - high) // MOST_COLUMNS)), high)
    means = np.add.reduceat(counts, edges[:-1] - low, axis=1, dtype=float) / np.diff(edges)
    samples = len(study.samples)
    return pl.DataFrame(
        {
            "dmr": region,
            "sample": np.repeat([sample.name for sample in study.samples], len(edges) - 1),
            "start": np.tile(grid.locate(edges[:-1])[1], samples),
            "end": np.tile(grid.locate(edges[1:] - 1)[2], samples),
            "count": means.ravel(),
        }
    )
