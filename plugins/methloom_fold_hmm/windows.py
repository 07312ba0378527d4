"""What the tests need of an assay: a block of bins, and the counts in its windows.

The tests are generalised linear models. An *effect* is on the scale of their link: the log of a
count's mean for captured reads, and the log odds of methylation at CpGs.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from methloom.compiled.jit import jit
from methloom.core.dmr import Mask, Track
from methloom.core.emissions import Floats, Parameters
from methloom.genome.intervals import Integers


@dataclass(frozen=True)
class WindowCounts[Family = Any](ABC):
    """Arrays are (samples, windows)."""

    counts: Floats
    expected: Floats
    """Each bin's count, shared out between the samples as if nothing differed."""
    flank_excess: Floats
    """The shrunken effect that each sample shows just outside the window."""

    def subset(self, which: Integers | Mask | slice) -> Self:
        return replace(self, **{f.name: getattr(self, f.name)[:, which] for f in fields(self)})

    def shifted(self, effects: Floats) -> Self:
        return replace(self, expected=self.means(effects))

    @property
    @abstractmethod
    def abundance(self) -> Floats:
        """(windows,): what the noise depends on, as log reads or as the log odds of methylation."""

    @property
    def nearby_spread(self) -> Floats | float:
        """(windows,): how much replicates differ around each, relative to the usual."""
        return 1.0

    @property
    @abstractmethod
    def present(self) -> Mask | bool:
        """Whether a sample says anything of a window."""

    @abstractmethod
    def means(self, effects: Floats) -> Floats:
        """The mean counts, given effects beyond what is `expected`."""

    @abstractmethod
    def effects(self, means: Floats) -> Floats:
        """The inverse of `means`."""

    @abstractmethod
    def slopes(self, means: Floats) -> Floats:
        """The derivative of `means`."""

    @abstractmethod
    def padded(self, counts: Floats, reads: float) -> Floats:
        """With a pseudo-count of `reads`, shared out by depth, so that effects are finite."""

    @abstractmethod
    def pooled(self, counts: Floats) -> Floats:
        """The counts, shared out alike between the samples."""

    @abstractmethod
    def smoothed(self, counts: Floats) -> Floats:
        """Each count with half a read more, on each side that has a limit."""

    @abstractmethod
    def within_limits(self, means: Floats, fitted: Floats) -> Floats:
        """The means, but at most half way from the `fitted` ones to a limit."""

    @abstractmethod
    def fit(self, family: Family, means: Floats, weights: Floats) -> Parameters: ...

    @abstractmethod
    def log_likelihood(self, family: Family, means: Floats, parameters: Parameters) -> Floats:
        """The means may lie at a limit."""

    @abstractmethod
    def variance(self, family: Family, means: Floats, parameters: Parameters) -> Floats: ...


class BinBlock[W: WindowCounts = WindowCounts](ABC):
    """Some bins of a study, normalised, in chains between `bounds`."""

    @property
    @abstractmethod
    def bounds(self) -> Integers: ...

    @property
    @abstractmethod
    def samples(self) -> int: ...

    @property
    @abstractmethod
    def support(self) -> Track:
        """(bins,): how much data each has. Windows to learn the noise from are picked by it."""

    @abstractmethod
    def windows(self, first: Integers, stop: Integers) -> W: ...

    @abstractmethod
    def sums(self, first: Integers, stop: Integers) -> Floats:
        """(3, samples, spans): what a region is measured from. Parts of a region add up."""

    @abstractmethod
    def signal(self, members: Mask) -> Track:
        """(groups, bins), for (groups, samples) of members."""

    @cached_property
    def support_before(self) -> Floats:
        return np.append(0, self.support).cumsum(dtype=float)

    def flanked(self, first: Integers, stop: Integers, reach: int) -> Integers:
        """(windows, 4): the edges of each window and its flanks, which stay within its chain."""
        chain = np.searchsorted(self.bounds, [first, stop - 1], side="right")
        before = np.maximum(first - reach, self.bounds[chain[0] - 1])
        after = np.minimum(stop + reach, self.bounds[chain[1]])
        return np.column_stack([before, first, stop, after])


@jit
def sums_between(counts: Track, exposure: Track, rate: Track, edges: Integers) -> Floats:
    """(parts, 3, samples, windows): counts, exposure * rate and exposure between the edges."""
    windows, parts = len(edges), edges.shape[1] - 1
    sums = np.empty((parts, 3, len(counts), windows))
    for sample in range(len(counts)):
        for window in range(windows):
            for part in range(parts):
                observed = expected = exposed = 0.0
                for t in range(edges[window, part], edges[window, part + 1]):
                    observed += counts[sample, t]
                    expected += exposure[sample, t] * rate[t]
                    exposed += exposure[sample, t]
                sums[part, 0, sample, window] = observed
                sums[part, 1, sample, window] = expected
                sums[part, 2, sample, window] = exposed
    return sums
