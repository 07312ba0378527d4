"""Observed and expected reads in any windows of a stretch."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from methloom.bins.packed import Counts
from methloom.bins.study import Track
from methloom.compiled.jit import jit
from methloom.core.emissions import Floats
from methloom.intervals.runs import Integers

FLANK_BINS, FLANK_PRIOR_READS = 3, 8.0


class Windows(NamedTuple):
    """Each is (samples, windows)."""

    counts: Floats
    expected: Floats
    """Each bin's reads, shared out between the samples as if nothing differed."""
    flank_excess: Floats
    """The shrunken log ratio of observed to expected reads just outside the window."""

    def subset(self, which: Integers | slice) -> "Windows":
        return Windows(*(each[:, which] for each in self))


@dataclass(frozen=True)
class RunningSums:
    sums: Floats
    """(2, samples, bins + 1): the observed and the expected reads before each bin."""
    bounds: Integers

    @classmethod
    def of(cls, counts: Counts, exposure: Track, bounds: Integers) -> "RunningSums":
        reads = counts.sum(axis=0, dtype=np.float32)
        sums = np.zeros((2, len(counts), len(reads) + 1))
        _accumulate(
            counts.astype(np.float32), exposure, (reads + 1e-3) / exposure.sum(axis=0), sums
        )
        return cls(sums, bounds)

    def windows(self, first: Integers, stop: Integers) -> Windows:
        chain = np.searchsorted(self.bounds, [first, stop - 1], side="right")
        before = np.maximum(first - FLANK_BINS, self.bounds[chain[0] - 1])
        after = np.minimum(stop + FLANK_BINS, self.bounds[chain[1]])
        inside = self.sums[..., stop] - self.sums[..., first]
        flanks = self.sums[..., after] - self.sums[..., before] - inside + FLANK_PRIOR_READS
        return Windows(inside[0], inside[1], np.log(flanks[0] / flanks[1]))


@jit
def _accumulate(counts: Track, exposure: Track, affinity: Track, sums: Floats) -> None:
    for sample in range(len(counts)):
        observed = expected = 0.0
        for t in range(len(affinity)):
            observed += counts[sample, t]
            expected += exposure[sample, t] * affinity[t]
            sums[0, sample, t + 1], sums[1, sample, t + 1] = observed, expected
