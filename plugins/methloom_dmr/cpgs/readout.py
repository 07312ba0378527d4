"""A per-CpG study's results, as levels and their differences."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from methloom.bins.study import CpgStudy, Spans
from methloom.core.analysis import Job
from methloom.core.dmr import Measures, Regions, Track
from methloom.core.emissions import Floats
from methloom.genome.intervals import Integers, sums_over
from methloom_dmr.cpgs.windows import sampled_reads, window_levels
from methloom_dmr.readout import Readout, TableColumns, sums_in_steps


@dataclass(frozen=True)
class CpgReadout(Readout):
    figure_steps = 45

    study: CpgStudy

    def means(self, signal: Track, spans: Spans) -> Floats:
        known = sums_over(~np.isnan(signal), *spans)
        return sums_over(np.nan_to_num(signal), *spans) / np.where(known, known, np.nan)

    def effect_columns(
        self, regions: Regions, means: Floats, measures: Measures | None
    ) -> TableColumns:
        return _differences(means, measures.interval if measures else np.nan * means)

    def interval_columns(self, measures: Measures) -> TableColumns:
        return _differences(measures.means, measures.interval)

    def mean_columns(self, means: Floats) -> TableColumns:
        return {"control_level": means[0], "case_level": means[1]}

    def size_columns(self, regions: Regions) -> TableColumns:
        is_wide = np.zeros(len(regions.first), bool) if regions.is_wide is None else regions.is_wide
        return {
            "cpgs": self.study.usable_in(Spans(regions.first, regions.stop)),
            "scale": pl.Series(np.where(is_wide, "wide", "sharp"), dtype=pl.String),
        }

    def tracks(self, signal: Track) -> dict[str, Callable[[], Track]]:
        return {"level": signal.view}

    def sample_columns(self, job: Job) -> tuple[TableColumns, Floats]:
        study = self.study

        def sums(bins: slice) -> Floats:
            totals = study.totals(bins)
            levels = np.divide(study.counts(bins), totals.clip(min=1), dtype=np.float32)
            return np.array(
                [each.sum(axis=1, dtype=float) for each in (totals, totals > 0, levels)]
            )

        reads, cpgs, levels = np.sum(study.map_blocks(sums, job, "Comparing samples"), axis=0)
        depth = {"reads": reads.astype(np.int64), "depth": reads / cpgs.clip(min=1)}
        columns = {"cpgs": cpgs.astype(np.int64), **(depth if study.has_reads else {})}
        correlations = _correlations(window_levels(sampled_reads(study)))
        return {**columns, "mean_level": levels / cpgs.clip(min=1)}, correlations

    def heights(self, edges: Integers) -> Floats:
        counts, totals = (
            sums_in_steps(each, edges, len(self.study.grid))
            for each in (self.study.counts, self.study.totals)
        )
        return counts / np.where(totals > 0, totals, np.nan)


def _differences(means: Floats, interval: Floats) -> TableColumns:
    limits = {"difference_low": interval[0], "difference_high": interval[1]}
    return {"difference": means[1] - means[0], **limits}


def _correlations(levels: Floats) -> Floats:
    """Of each pair of samples, in the windows that both cover."""
    known, values = (~np.isnan(levels)).astype(float), np.nan_to_num(levels)
    windows, sums, squares = (
        np.einsum("iw,jw", each, known) for each in (known, values, values**2)
    )
    covariances = np.einsum("iw,jw", values, values) - sums * sums.T / windows.clip(min=1)
    variances = (squares - sums**2 / windows.clip(min=1)).clip(min=1e-9)
    return np.asarray(covariances / np.sqrt(variances * variances.T))
