"""What the figures need beyond the result tables."""

from pathlib import Path

import numpy as np
import polars as pl

from methloom.bins.packed import BLOCK_BINS, blocks_of
from methloom.bins.study import Calls, CaptureStudy
from methloom.report.folder import write_figure_data

TOP_REGIONS = 6
FEWEST_FLANK_BINS, MOST_COLUMNS = 12, 150


def write_report_data(study: CaptureStudy, calls: Calls, folder: Path) -> None:
    grid = study.grid
    contigs = {"chrom": list(grid.lengths), "length": list(grid.lengths.values())}
    write_figure_data(folder, "contigs", pl.DataFrame(contigs))
    best = np.argsort(-calls.regions.score, kind="stable")[:TOP_REGIONS].tolist()
    if best:
        signals = [_signal_around(study, calls, region) for region in best]
        write_figure_data(folder, "top_regions", pl.concat(signals))


def _signal_around(study: CaptureStudy, calls: Calls, region: int) -> pl.DataFrame:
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
