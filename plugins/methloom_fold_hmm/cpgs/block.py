"""A block of CpGs, and the reads seen and expected in its windows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from methloom.core.dmr import Mask, Track
from methloom.core.emissions import Floats
from methloom.genome.intervals import Integers, moving_sum
from methloom_fold_hmm.cpgs.counts import MethylatedCounts, log_odds_of
from methloom_fold_hmm.design import Design
from methloom_fold_hmm.noise import OUTLYING, TYPICAL_LENGTH, WindowNoise
from methloom_fold_hmm.regression import Regression
from methloom_fold_hmm.windows import BinBlock, sums_between

FLANK_CPGS, FLANK_PRIOR_READS = 4, 4.0
LOCAL_REACH = 3
SPREAD_TILES = 3  # on either side of a window
SPREAD_PRIOR_DF = 2.0  # the weight of the usual spread
STRATA = np.array([-5, -4, -3, -2, -1, 0, 0.75, 1.25, 1.75, 2.25, 3, 4])
"""The centres of strata of log odds."""
OFFSET_PRIOR_READS = 50.0


class CpgReads(NamedTuple):
    """Some CpGs of a study, in chains between `bounds`."""

    counts: Track
    """(samples, CpGs)"""
    totals: Track
    places: Integers
    bounds: Integers


class SampleOffsets(NamedTuple):
    """How far each sample's log odds lie from its group's, all over the genome.

    They depend on the level: failed conversion shows in unmethylated CpGs, and little in others.
    """

    by_stratum: Floats
    """(samples, STRATA)"""

    def at(self, log_odds: Floats) -> Floats:
        return np.array([np.interp(log_odds, STRATA, each) for each in self.by_stratum])

    def refitted(
        self, windows: MethylatedCounts, regression: Regression, design: Design
    ) -> SampleOffsets:
        """From windows that allow for these offsets."""
        strata = np.searchsorted((STRATA[1:] + STRATA[:-1]) / 2, windows.abundance)
        members = (strata[:, None] == np.arange(len(STRATA))).astype(float)
        seen, fitted, totals = (
            np.einsum("sw,wk->sk", each, members)
            for each in (windows.counts, regression.fit(windows, design).means, windows.totals)
        )
        seen, fitted = (
            log_odds_of(each + OFFSET_PRIOR_READS, totals + 2 * OFFSET_PRIOR_READS)
            for each in (seen, fitted)
        )
        return SampleOffsets(self.by_stratum + seen - fitted)


@dataclass(frozen=True)
class CpgBlock(BinBlock[MethylatedCounts]):
    reads: CpgReads
    counts: Track
    """(samples, CpGs): the working counts."""
    totals: Track
    level: Track
    """(CpGs,): of all samples."""
    local_log_odds: Track
    """(CpGs,): of all samples, at each CpG and its neighbours."""
    offsets: SampleOffsets
    spreads: Floats | None = None
    """(2, tiles + 1): running sums of squared residuals and of their degrees of freedom."""

    @classmethod
    def of(cls, reads: CpgReads, counts: Track, totals: Track, offsets: SampleOffsets) -> CpgBlock:
        methylated, covering = counts.sum(axis=0), totals.sum(axis=0)
        level = (methylated + np.float32(1e-3)) / (covering + np.float32(2e-3))
        methylated, covering = (moving_sum(each, LOCAL_REACH) for each in (methylated, covering))
        local = np.log((methylated + 0.5) / (covering - methylated + 0.5))
        return cls(reads, counts, totals, level, local, offsets)

    def with_spreads(self, noise: WindowNoise, design: Design) -> CpgBlock:
        """`noise` is that of windows as long as the tiles."""
        tiles = self._tiles
        weights = noise.regression.weights(tiles, tiles.expected)
        effects = (tiles.counts - tiles.expected) / tiles.slopes(tiles.expected)
        residuals, leverage, _ = design.project(effects, weights)
        dfs = np.sum((1 - leverage) * tiles.present, axis=0)
        squares = np.sum(weights * residuals**2, axis=0) / noise.scale(tiles.abundance)
        sums = np.array([np.minimum(squares, OUTLYING * dfs), dfs])
        return replace(self, spreads=np.cumulative_sum(sums, axis=1, include_initial=True))

    @cached_property
    def _tiles(self) -> MethylatedCounts:
        first = np.arange(0, len(self.level), TYPICAL_LENGTH)
        edges = np.column_stack([first, np.append(first[1:], len(self.level))])
        return self._with_offsets(sums_between(self.counts, self.totals, self.level, edges)[0])

    @property
    def bounds(self) -> Integers:
        return self.reads.bounds

    @property
    def samples(self) -> int:
        return len(self.totals)

    @property
    def support(self) -> Track:
        """A CpG that is all or nothing, or that few samples cover, shows little of the noise."""
        others = (np.count_nonzero(self.totals, axis=0) - 1).clip(min=0)
        return np.asarray(others**2 / np.cosh(self.local_log_odds / 2) ** 2, np.float32)

    def windows(self, first: Integers, stop: Integers) -> MethylatedCounts:
        edges = self.flanked(first, stop, FLANK_CPGS)
        left, inside, right = sums_between(self.counts, self.totals, self.level, edges)
        windows, flanks = (self._with_offsets(each) for each in (inside, left + right))
        seen, expected = (
            log_odds_of(each + FLANK_PRIOR_READS, flanks.totals + 2 * FLANK_PRIOR_READS)
            for each in (flanks.counts, flanks.expected)
        )
        spread = (
            windows.spread if self.spreads is None else _spread_around(self.spreads, first, stop)
        )
        return replace(windows, flank_excess=seen - expected, spread=spread)

    def _with_offsets(self, sums: Floats) -> MethylatedCounts:
        windows = MethylatedCounts.of(sums)
        return windows.shifted(self.offsets.at(windows.abundance))

    @cached_property
    def weighted_counts(self) -> Track:
        """The reads' own shares of the working totals, so that a level is one that they show."""
        return np.asarray(self.reads.counts / self.reads.totals.clip(min=1) * self.totals)

    def sums(self, first: Integers, stop: Integers) -> Floats:
        """Methylated reads seen and expected, and the totals."""
        counts, edges = self.weighted_counts, np.column_stack([first, stop])
        level = counts.sum(axis=0) / self.totals.sum(axis=0).clip(min=1e-6)
        return np.asarray(sums_between(counts, self.totals, level, edges)[0])

    def signal(self, members: Mask) -> Track:
        counts, totals = (
            np.einsum("gs,st", members.astype(np.float32), each)
            for each in (self.weighted_counts, self.totals)
        )
        return np.asarray(counts / np.where(totals > 0, totals, np.nan))


def _spread_around(spreads: Floats, first: Integers, stop: Integers) -> Floats:
    before, after = first // TYPICAL_LENGTH, -(-stop // TYPICAL_LENGTH)
    edges = np.array([before - SPREAD_TILES, before, after, after + SPREAD_TILES])
    sums = np.diff(spreads.take(edges, axis=1, mode="clip"), axis=1)
    squares, dfs = sums[:, 0] + sums[:, 2] + SPREAD_PRIOR_DF
    return np.asarray(squares / dfs)[None]
