"""Size factors that depend on abundance.

Depth scales all of a sample's reads, but capture efficiency scales only the methylated ones. So
two samples' ratio in rich bins is not their ratio in the background.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from methloom.bins.packed import Counts
from methloom.bins.study import Mask, Track
from methloom.core.emissions import Floats
from methloom.intervals.runs import Integers, moving_sum

REACH = 3  # abundance is averaged over this many bins on either side
TILE = 2 * REACH + 1
LEVELS, LEVELS_PER_LOG = 256, 16
LEVEL_ABUNDANCE = np.exp(np.arange(LEVELS) / LEVELS_PER_LOG - 6)
STRATA, STRATUM_READS = 16, 3000  # reads of an average sample


class Stretch(NamedTuple):
    """Some consecutive bins of a study."""

    counts: Counts
    """(samples, bins)"""
    copies: Track | None
    """(samples, bins): relative copy number, if there are input libraries."""
    bounds: Integers


@dataclass(frozen=True)
class SizeFactors:
    depth: Floats
    """(samples,)"""
    by_level: Track
    """(samples, LEVELS)"""

    @classmethod
    def constant(cls, depth: Floats) -> "SizeFactors":
        depth = depth / np.exp(np.log(depth).mean())
        return cls(depth, np.repeat(depth[:, None], LEVELS, axis=1).astype(np.float32))

    def levels(self, stretch: Stretch) -> NDArray[np.uint8]:
        """Each bin's abundance in the pooled samples, as an index of LEVEL_ABUNDANCE."""
        totals = stretch.counts.sum(axis=0, dtype=np.float32)
        depth = self.depth.astype(np.float32)[:, None]
        exposure = (depth if stretch.copies is None else depth * stretch.copies).sum(axis=0)
        abundance = moving_sum(totals / exposure, REACH) / np.float32(TILE * LEVEL_ABUNDANCE[0])
        levels = np.log(abundance.clip(min=1)) * LEVELS_PER_LOG + 0.5
        return levels.clip(max=LEVELS - 1).astype(np.uint8)

    def exposure(self, stretch: Stretch, levels: NDArray[np.uint8]) -> Track:
        """(samples, bins): the expected counts, up to a factor for each bin."""
        factors = self.by_level.take(levels, axis=1)
        return factors if stretch.copies is None else factors * stretch.copies

    def refitted(self, stretch: Stretch, levels: NDArray[np.uint8], same: Floats) -> "SizeFactors":
        """Each sample's share of the reads in strata of abundance, where the groups are `same`."""
        totals = np.bincount(levels, stretch.counts.sum(axis=0) * same, LEVELS)
        observed = np.array([np.bincount(levels, row * same, LEVELS) for row in stretch.counts])
        exposure = self.exposure(stretch, levels)
        pooled = same * stretch.counts.sum(axis=0) / exposure.sum(axis=0)
        expected = np.array([np.bincount(levels, row * pooled, LEVELS) for row in exposure])

        damping = 1 / np.sqrt(LEVEL_ABUNDANCE.clip(min=1))  # or a few towering peaks would decide
        mass = np.cumsum(totals * damping)
        count = np.clip(totals.sum() // (len(self.depth) * STRATUM_READS), 1, STRATA)
        edges = np.unique(np.searchsorted(mass, np.arange(count) / count * mass[-1]))

        def by_stratum(values: Floats) -> Floats:
            return np.add.reduceat(values * damping, edges, axis=-1) + 0.5

        centres = by_stratum(totals * np.arange(LEVELS)) / by_stratum(totals)
        logs = np.log(by_stratum(observed) / by_stratum(expected / self.by_level))
        logs -= logs.mean(axis=0)
        curves = [np.interp(np.arange(LEVELS), centres, row) for row in logs]
        return replace(self, by_level=np.exp(curves).astype(np.float32))

    def centred(self, stretch: Stretch, levels: NDArray[np.uint8], is_case: Mask) -> "SizeFactors":
        """Move the groups' commonest ratio to 1. A one-sided change shifts the mean, not the mode."""
        scaled = stretch.counts / self.exposure(stretch, levels)
        tiles = np.add.reduceat(scaled, np.arange(0, scaled.shape[1], TILE), axis=1)
        control, case = tiles[~is_case].mean(axis=0), tiles[is_case].mean(axis=0)
        richer = np.maximum(control, case)
        rich = richer >= np.quantile(richer[richer > 0], 0.75)
        ratios = np.sort(np.log((case[rich] + 0.5) / (control[rich] + 0.5)))
        span = len(ratios) // 3
        densest = np.argmin(ratios[span:] - ratios[: len(ratios) - span])
        shift = ratios[densest : densest + span + 1].mean() * (is_case - is_case.mean())
        return replace(self, by_level=self.by_level * np.exp(shift[:, None], dtype=np.float32))
