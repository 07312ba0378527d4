"""Size factors that depend on a bin's abundance and, where that is known, its CpG density.

Depth scales all of a sample's reads, but capture efficiency scales only the methylated ones. So
two samples' ratio in rich bins is not their ratio in the background.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from methloom.bins.study import Mask, Track
from methloom.compiled.jit import jit
from methloom.core.emissions import Floats
from methloom.genome.intervals import Integers, moving_sum

Levels = NDArray[np.uint8]
"""(covariates, bins): values on a logarithmic scale of LEVELS steps. Abundance comes first."""

REACH, REGIONAL_REACH = 3, 30  # bins on either side, over which covariates are averaged
TILE = 2 * REACH + 1
LEVELS, LEVELS_PER_LOG = 256, 16
LEVEL_VALUES = np.exp(np.arange(LEVELS) / LEVELS_PER_LOG - 6)
STRATA, STRATUM_READS = 16, 3000  # reads of an average sample


class Stretch(NamedTuple):
    """Some bins of a study, in chains between `bounds`."""

    counts: Track
    """(samples, bins)"""
    copies: Track | None
    """(samples, bins): relative copy number, unless it is 1 throughout."""
    densities: Levels
    bounds: Integers
    is_background: Mask | None = None
    """(bins,), if the study has such bins and the stretch is for fitting."""

    def library_totals(self) -> tuple[Floats, Floats]:
        """Each sample's reads at the usual copy number: in all bins, and in the background."""
        counts = self.counts if self.copies is None else self.counts / self.copies
        background = counts if self.is_background is None else counts[:, self.is_background]
        return counts.sum(axis=1, dtype=float) + 0.5, background.sum(axis=1, dtype=float) + 0.5


def density_levels(cpgs: Track | None, bins: slice) -> Levels:
    """CpG density within a fragment's reach, and regionally, where it stands for GC content."""
    if cpgs is None:
        return np.empty((0, bins.stop - bins.start), np.uint8)
    values = cpgs[bins] + np.float32(0.1)
    return np.array([_levels(values, reach) for reach in (REACH, REGIONAL_REACH)])


def _levels(values: Track, reach: int) -> Levels:
    relative = moving_sum(values, reach) / np.float32((2 * reach + 1) * LEVEL_VALUES[0])
    levels = np.log(relative.clip(min=1)) * LEVELS_PER_LOG + 0.5
    return np.asarray(levels.clip(max=LEVELS - 1), np.uint8)


@dataclass(frozen=True)
class SizeFactors:
    """A sample's factor in a bin is its depth times one value of each covariate's curve."""

    depth: Floats
    """(samples,), with a geometric mean of 1."""
    curves: Track
    """(covariates, samples, LEVELS)"""

    @classmethod
    def constant(cls, depth: Floats, stretch: Stretch) -> SizeFactors:
        curves = np.ones((1 + len(stretch.densities), len(depth), LEVELS), np.float32)
        return cls(depth / np.exp(np.log(depth).mean()), curves)

    @property
    def by_abundance(self) -> Track:
        """(samples, LEVELS)"""
        return np.asarray(self.depth[:, None] * self.curves[0], np.float32)

    def levels(self, stretch: Stretch) -> Levels:
        depth = self.depth.astype(np.float32)
        copies = stretch.copies
        exposure = depth.sum() if copies is None else np.einsum("s,st", depth, copies)
        abundance = stretch.counts.sum(axis=0) / exposure
        return np.vstack([_levels(abundance, REACH), stretch.densities])

    def exposure(self, stretch: Stretch, levels: Levels) -> Track:
        """(samples, bins): the expected counts, up to a factor for each bin."""
        factors = np.ones_like(stretch.counts) if stretch.copies is None else stretch.copies.copy()
        for curve, level in zip([self.by_abundance, *self.curves[1:]], levels, strict=True):
            _scale_by_level(factors, level, curve)
        return factors

    def refitted(self, stretch: Stretch, levels: Levels, same: Floats) -> SizeFactors:
        """One round of backfitting, on the bins where the groups are probably the `same`."""
        sizes = replace(self, curves=self.curves.copy())
        reads = stretch.counts.sum(axis=0)
        # Without damping, a few towering peaks would decide.
        weights = same / np.sqrt(LEVEL_VALUES.clip(min=1))[levels[0]]
        reads_each = reads.sum(dtype=float) / len(self.depth)
        strata = int(np.clip(reads_each // STRATUM_READS, 1, STRATA))
        for curve, level in zip(sizes.curves, levels, strict=True):
            exposure = sizes.exposure(stretch, levels)
            observed = _sums_by_level(stretch.counts, level, weights)
            expected = _sums_by_level(exposure, level, weights * reads / exposure.sum(axis=0))
            curve[:] = _smooth_ratio(observed, expected / curve, strata)
        return sizes

    def within_groups(self, stretch: Stretch, levels: Levels, membership: Integers) -> SizeFactors:
        """Each group refitted on its own, where no difference between groups can mislead."""
        curves = self.curves.copy()
        for group in np.unique(membership):
            members = membership == group
            copies = None if stretch.copies is None else stretch.copies[members]
            part = stretch._replace(counts=stretch.counts[members], copies=copies)
            own = SizeFactors(self.depth[members], np.ascontiguousarray(curves[:, members]))
            curves[:, members] = own.refitted(part, levels, np.ones(levels.shape[1])).curves
        return replace(self, curves=curves)


@jit
def _scale_by_level(values: Track, level: Levels, factors: Track) -> None:
    """values *= factors[:, level]"""
    for sample in range(len(values)):
        for t in range(len(level)):
            values[sample, t] *= factors[sample, level[t]]


@jit
def _sums_by_level(values: Track, level: Levels, weights: Floats) -> Floats:
    """(samples, LEVELS): the weighted sum of the values at each level."""
    sums = np.zeros((len(values), LEVELS))
    for sample in range(len(values)):
        for t in range(len(level)):
            sums[sample, level[t]] += values[sample, t] * weights[t]
    return sums


def _smooth_ratio(observed: Floats, expected: Floats, strata: int) -> Floats:
    """(samples, LEVELS): the ratio in strata that hold equal shares of the reads, interpolated."""
    reads, steps = observed.sum(axis=0) + 1e-9, np.arange(LEVELS)
    edges = np.unique(np.searchsorted(reads.cumsum(), np.arange(strata) / strata * reads.sum()))
    centres = np.add.reduceat(reads * steps, edges) / np.add.reduceat(reads, edges)
    logs = np.log(np.add.reduceat([observed, expected], edges, axis=-1) + 0.5)
    ratios = logs[0] - logs[1]
    return np.exp([np.interp(steps, centres, row) for row in ratios - ratios.mean(axis=0)])
