"""Copy number, as the stretches of bins where a sample departs from the usual."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from methloom.core.emissions import Floats
from methloom.genome.intervals import Integers

LEAST_RATIO = 0.05
"""Even a homozygous deletion keeps some reads, from normal cells and wrong alignments."""


class Segments(NamedTuple):
    """One item for each segment in every array. A sample's segments do not overlap."""

    sample: Integers
    first: Integers
    stop: Integers
    ratio: Floats
    """Copies, relative to the usual number."""

    @classmethod
    def joined(cls, parts: Iterable[Segments]) -> Segments:
        empty = np.zeros(0, np.int64)
        columns = zip((empty, empty, empty, np.zeros(0)), *parts, strict=True)
        return cls._make(map(np.concatenate, columns))

    def subset(self, which: Integers | NDArray[np.bool_]) -> Segments:
        return Segments._make(column[which] for column in self)

    def within(self, bins: slice, samples: int) -> NDArray[np.float32] | None:
        """(samples, bins): the ratios, or None if all are 1."""
        these = self.subset((self.first < bins.stop) & (self.stop > bins.start))
        if not len(these.ratio):
            return None
        copies = np.ones((samples, bins.stop - bins.start), np.float32)
        for sample, first, stop, ratio in zip(*these, strict=True):
            copies[sample, max(first - bins.start, 0) : stop - bins.start] = ratio
        return copies
