"""A stretch with its size factors applied, and the reads seen and expected in its windows."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from methloom.bins.study import Track
from methloom.compiled.jit import jit
from methloom.core.emissions import Floats
from methloom.genome.intervals import Integers
from methloom_fold_hmm.normalisation import Levels, SizeFactors, Stretch

FLANK_BINS, FLANK_PRIOR_READS = 3, 8.0


class Windows(NamedTuple):
    """Each is (samples, windows)."""

    counts: Floats
    expected: Floats
    """Each bin's reads, shared out between the samples as if nothing differed."""
    flank_excess: Floats
    """The shrunken log ratio of observed to expected reads just outside the window."""

    def subset(self, which: Integers | slice) -> Windows:
        return Windows(*(each[:, which] for each in self))


@dataclass(frozen=True)
class Scaled:
    stretch: Stretch
    levels: Levels
    exposure: Track
    counts: Track

    @classmethod
    def of(cls, stretch: Stretch, sizes: SizeFactors) -> Scaled:
        levels = sizes.levels(stretch)
        exposure = sizes.exposure(stretch, levels)
        return cls(stretch, levels, exposure, stretch.counts / exposure)

    @cached_property
    def affinity(self) -> Track:
        """(bins,): reads per unit of exposure."""
        return np.asarray((self.stretch.counts.sum(axis=0) + 1e-3) / self.exposure.sum(axis=0))

    def windows(self, first: Integers, stop: Integers) -> Windows:
        bounds = self.stretch.bounds
        chain = np.searchsorted(bounds, [first, stop - 1], side="right")
        before = np.maximum(first - FLANK_BINS, bounds[chain[0] - 1])
        after = np.minimum(stop + FLANK_BINS, bounds[chain[1]])
        edges = np.column_stack([before, first, stop, after])
        left, inside, right = _sums(self.stretch.counts, self.exposure, self.affinity, edges)
        flanks = left + right + FLANK_PRIOR_READS
        return Windows(inside[0], inside[1], np.log(flanks[0] / flanks[1]))


@jit
def _sums(counts: Track, exposure: Track, affinity: Track, edges: Integers) -> Floats:
    """(parts, 2, samples, windows): observed and expected reads between each window's edges."""
    windows, parts = len(edges), edges.shape[1] - 1
    sums = np.empty((parts, 2, len(counts), windows))
    for sample in range(len(counts)):
        for window in range(windows):
            for part in range(parts):
                observed = expected = 0.0
                for t in range(edges[window, part], edges[window, part + 1]):
                    observed += counts[sample, t]
                    expected += exposure[sample, t] * affinity[t]
                sums[part, 0, sample, window] = observed
                sums[part, 1, sample, window] = expected
    return sums
