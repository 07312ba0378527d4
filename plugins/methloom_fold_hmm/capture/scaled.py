"""A block of captured reads with its size factors, and the counts in its windows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from methloom.core.dmr import Mask, Track
from methloom.core.emissions import EmissionFamily, Floats, Parameters
from methloom.genome.intervals import Integers, sums_over
from methloom_fold_hmm.capture.normalisation import CaptureReads, Grades
from methloom_fold_hmm.windows import BinBlock, WindowCounts, sums_between

FLANK_BINS, FLANK_PRIOR_READS = 3, 8.0
TINY_MEAN = 1e-9


@dataclass(frozen=True)
class CapturedCounts(WindowCounts[EmissionFamily]):
    """An effect is a log fold change."""

    @classmethod
    def as_expected(cls, means: Floats) -> CapturedCounts:
        return cls(means, means, np.zeros_like(means))

    @property
    def abundance(self) -> Floats:
        return np.asarray(np.log1p(self.counts.sum(axis=0)))

    @property
    def present(self) -> bool:
        return True

    def means(self, effects: Floats) -> Floats:
        return self.expected * np.exp(effects)

    def effects(self, means: Floats) -> Floats:
        return np.log(means / self.expected)

    def slopes(self, means: Floats) -> Floats:
        return means

    def padded(self, counts: Floats, reads: float) -> Floats:
        return np.asarray(counts + reads * self.expected / self.expected.mean(axis=0))

    def pooled(self, counts: Floats) -> Floats:
        return np.asarray(self.expected * (counts.sum(axis=0) / self.expected.sum(axis=0)))

    def smoothed(self, counts: Floats) -> Floats:
        return counts + 0.5

    def within_limits(self, means: Floats, fitted: Floats) -> Floats:
        return np.maximum(means, fitted / 2)

    def fit(self, family: EmissionFamily, means: Floats, weights: Floats) -> Parameters:
        return family.fit(self.counts, means, weights)

    def log_likelihood(
        self, family: EmissionFamily, means: Floats, parameters: Parameters
    ) -> Floats:
        return family.log_likelihood(self.counts, means + TINY_MEAN, parameters)

    def variance(self, family: EmissionFamily, means: Floats, parameters: Parameters) -> Floats:
        return family.variance(means, parameters)


@dataclass(frozen=True)
class CaptureBlock(BinBlock[CapturedCounts]):
    stretch: CaptureReads
    grades: Grades
    exposure: Track

    @cached_property
    def counts(self) -> Track:
        """(samples, bins): reads per unit of exposure."""
        return self.stretch.counts / self.exposure

    @cached_property
    def affinity(self) -> Track:
        """(bins,): the same, pooled."""
        return np.asarray((self.support + 1e-3) / self.exposure.sum(axis=0))

    @property
    def bounds(self) -> Integers:
        return self.stretch.bounds

    @property
    def samples(self) -> int:
        return len(self.exposure)

    @property
    def support(self) -> Track:
        return np.asarray(self.stretch.counts.sum(axis=0))

    def windows(self, first: Integers, stop: Integers) -> CapturedCounts:
        edges = self.flanked(first, stop, FLANK_BINS)
        left, inside, right = sums_between(self.stretch.counts, self.exposure, self.affinity, edges)
        flanks = left[:2] + right[:2] + FLANK_PRIOR_READS
        return CapturedCounts(inside[0], inside[1], np.log(flanks[0] / flanks[1]))

    def sums(self, first: Integers, stop: Integers) -> Floats:
        """Reads seen, expected if nothing differed, and expected per unit of exposure."""
        edges = np.column_stack([first, stop])
        sums: Floats = sums_between(self.stretch.counts, self.exposure, self.affinity, edges)[0]
        sums[2] = sums_over(self.affinity, first, stop)
        return sums

    def signal(self, members: Mask) -> Track:
        shares = members / members.sum(axis=1)[:, None]
        return np.asarray(np.einsum("gs,st", shares.astype(np.float32), self.counts))
