"""Size factors that depend on a bin's abundance and, where that is known, its CpG density.

Depth scales all of a sample's reads, but capture efficiency scales only the methylated ones. So
two samples' ratio in rich bins is not their ratio in the background.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from methloom.compiled.jit import jit
from methloom.core.dmr import Mask, Track
from methloom.core.emissions import Floats
from methloom.genome.intervals import Integers, moving_sum

Grades = NDArray[np.uint8]
"""(covariates, bins): logs, rounded to GRADES steps to index a table. Abundance comes first."""

REACH, REGIONAL_REACH = 3, 30  # bins on either side, over which covariates are averaged
TILE = 2 * REACH + 1
GRADES, GRADES_PER_LOG = 256, 16
GRADE_VALUES = np.exp(np.arange(GRADES) / GRADES_PER_LOG - 6)
STRATA, STRATUM_READS = 16, 3000  # reads of an average sample


class CaptureReads(NamedTuple):
    """Some bins of a study, in chains between `bounds`."""

    counts: Track
    """(samples, bins)"""
    copies: Track | None
    """(samples, bins): relative copy number, unless it is 1 throughout."""
    densities: Grades
    bounds: Integers
    is_background: Mask | None = None
    """(bins,), if the study has such bins and these reads are for fitting."""

    def library_totals(self) -> tuple[Floats, Floats]:
        """Each sample's reads at the usual copy number: in all bins, and in the background."""
        counts = self.counts if self.copies is None else self.counts / self.copies
        background = counts if self.is_background is None else counts[:, self.is_background]
        return counts.sum(axis=1, dtype=float) + 0.5, background.sum(axis=1, dtype=float) + 0.5


def density_grades(cpgs: Track | None, bins: slice) -> Grades:
    """CpG density within a fragment's reach, and regionally, where it stands for GC content."""
    if cpgs is None:
        return np.empty((0, bins.stop - bins.start), np.uint8)
    values = cpgs[bins] + np.float32(0.1)
    return np.array([_grades(values, reach) for reach in (REACH, REGIONAL_REACH)])


def _grades(values: Track, reach: int) -> Grades:
    relative = moving_sum(values, reach) / np.float32((2 * reach + 1) * GRADE_VALUES[0])
    grades = np.log(relative.clip(min=1)) * GRADES_PER_LOG + 0.5
    return np.asarray(grades.clip(max=GRADES - 1), np.uint8)


@dataclass(frozen=True)
class SizeFactors:
    """A sample's factor in a bin is its depth times one value of each covariate's curve."""

    depth: Floats
    """(samples,), with a geometric mean of 1."""
    curves: Track
    """(covariates, samples, GRADES)"""

    @classmethod
    def constant(cls, depth: Floats, stretch: CaptureReads) -> SizeFactors:
        curves = np.ones((1 + len(stretch.densities), len(depth), GRADES), np.float32)
        return cls(depth / np.exp(np.log(depth).mean()), curves)

    @property
    def by_abundance(self) -> Track:
        """(samples, GRADES)"""
        return np.asarray(self.depth[:, None] * self.curves[0], np.float32)

    def grades(self, stretch: CaptureReads) -> Grades:
        depth = self.depth.astype(np.float32)
        copies = stretch.copies
        exposure = depth.sum() if copies is None else np.einsum("s,st", depth, copies)
        abundance = stretch.counts.sum(axis=0) / exposure
        return np.vstack([_grades(abundance, REACH), stretch.densities])

    def exposure(self, stretch: CaptureReads, grades: Grades) -> Track:
        """(samples, bins): the expected counts, up to a factor for each bin."""
        factors = np.ones_like(stretch.counts) if stretch.copies is None else stretch.copies.copy()
        for curve, grade in zip([self.by_abundance, *self.curves[1:]], grades, strict=True):
            _scale_by_grade(factors, grade, curve)
        return factors

    def refitted(self, stretch: CaptureReads, grades: Grades, same: Floats) -> SizeFactors:
        """One round of backfitting, on the bins where the groups are probably the `same`."""
        sizes = replace(self, curves=self.curves.copy())
        reads = stretch.counts.sum(axis=0)
        # Without damping, a few towering peaks would decide.
        weights = same / np.sqrt(GRADE_VALUES.clip(min=1))[grades[0]]
        reads_each = reads.sum(dtype=float) / len(self.depth)
        strata = int(np.clip(reads_each // STRATUM_READS, 1, STRATA))
        for curve, grade in zip(sizes.curves, grades, strict=True):
            exposure = sizes.exposure(stretch, grades)
            observed = _sums_by_grade(stretch.counts, grade, weights)
            expected = _sums_by_grade(exposure, grade, weights * reads / exposure.sum(axis=0))
            curve[:] = _smooth_ratio(observed, expected / curve, strata)
        return sizes

    def within_groups(
        self, stretch: CaptureReads, grades: Grades, membership: Integers
    ) -> SizeFactors:
        """Each group refitted on its own, where no difference between groups can mislead."""
        curves = self.curves.copy()
        for group in np.unique(membership):
            members = membership == group
            copies = None if stretch.copies is None else stretch.copies[members]
            part = stretch._replace(counts=stretch.counts[members], copies=copies)
            own = SizeFactors(self.depth[members], np.ascontiguousarray(curves[:, members]))
            curves[:, members] = own.refitted(part, grades, np.ones(grades.shape[1])).curves
        return replace(self, curves=curves)


@jit
def _scale_by_grade(values: Track, grade: Grades, factors: Track) -> None:
    """values *= factors[:, grade]"""
    for sample in range(len(values)):
        for t in range(len(grade)):
            values[sample, t] *= factors[sample, grade[t]]


@jit
def _sums_by_grade(values: Track, grade: Grades, weights: Floats) -> Floats:
    """(samples, GRADES): the weighted sum of the values at each grade."""
    sums = np.zeros((len(values), GRADES))
    for sample in range(len(values)):
        for t in range(len(grade)):
            sums[sample, grade[t]] += values[sample, t] * weights[t]
    return sums


def _smooth_ratio(observed: Floats, expected: Floats, strata: int) -> Floats:
    """(samples, GRADES): the ratio in strata that hold equal shares of the reads, interpolated."""
    reads, steps = observed.sum(axis=0) + 1e-9, np.arange(GRADES)
    edges = np.unique(np.searchsorted(reads.cumsum(), np.arange(strata) / strata * reads.sum()))
    centres = np.add.reduceat(reads * steps, edges) / np.add.reduceat(reads, edges)
    logs = np.log(np.add.reduceat([observed, expected], edges, axis=-1) + 0.5)
    ratios = logs[0] - logs[1]
    return np.exp([np.interp(steps, centres, row) for row in ratios - ratios.mean(axis=0)])
