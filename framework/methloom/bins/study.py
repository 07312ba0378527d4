"""What a DMR caller is given, what it returns, and its interface."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from methloom.bins.grid import Grid
from methloom.bins.packed import Counts, PackedCounts, blocks_of, stacked
from methloom.core.analysis import Job
from methloom.core.emissions import EmissionFamily, Floats
from methloom.core.settings import Plugin
from methloom.intervals import Integers
from methloom.threads import in_threads

Mask = NDArray[np.bool_]
Track = NDArray[np.float32]
R = TypeVar("R")


@dataclass(frozen=True)
class CaptureSample:
    name: str
    is_case: bool
    counts: PackedCounts
    block: str | None = None
    """Its pair or batch."""
    input: str | None = None
    """A key of the study's `inputs`."""
    size_factor: float | None = None


@dataclass(frozen=True)
class CaptureStudy:
    """Two groups of samples, sorted by name, on one grid."""

    grid: Grid
    groups: tuple[str, str]
    """The names of the control and case groups."""
    samples: tuple[CaptureSample, ...]
    usable: Mask
    """(bins,): false where a bin is blacklisted or far from any CpG."""
    bounds: Integers
    """Where chains of bins break: at contigs, gaps and the edges of blacklisted stretches."""
    inputs: dict[str, PackedCounts] = field(default_factory=dict)
    """Libraries sequenced without capture."""
    cpgs: Track | None = None
    """(bins,): the number of CpGs, if known. A table may give fractions."""

    @property
    def is_case(self) -> Mask:
        return np.array([sample.is_case for sample in self.samples])

    def counts(self, bins: slice) -> Counts:
        """(samples, bins) in one block, with zeros in unusable bins."""
        return stacked((sample.counts for sample in self.samples), bins) * self.usable[bins]

    def bounds_within(self, bins: slice) -> Integers:
        """The bounds in a stretch of bins, with both its ends, counted from its start."""
        low, high = np.searchsorted(self.bounds, [bins.start + 1, bins.stop])
        return np.concatenate([[0], self.bounds[low:high] - bins.start, [bins.stop - bins.start]])

    def map_blocks(
        self, work: Callable[[slice], R], job: Job, description: str | None = None
    ) -> list[R]:
        """The result of `work` on each block of bins, in order. A description shows progress."""
        blocks = blocks_of(len(self.grid))
        bytes_each = blocks[0].stop * (300 + 24 * len(self.samples))
        return in_threads(work, blocks, job, description, bytes_each)


@dataclass(frozen=True)
class Regions:
    """Stretches of bins in genome order, with one item for each in every array."""

    first: Integers
    stop: Integers
    is_hyper: Mask
    log2_fold: Floats
    score: Floats
    """Higher is more convincing."""
    q_value: Floats
    """NaN where the caller can give none."""


@dataclass(frozen=True)
class Calls:
    regions: Regions
    signal: Track
    """(2, bins): the mean count of the control and case samples, as the caller scales them."""
    probability: Track
    """(bins,): the posterior probability that the groups differ."""
    parameters: dict[str, float]
    sample_facts: dict[str, Floats] = field(default_factory=dict)
    """Further columns of the table of samples."""
    methylated: Mask | None = None
    """(2, bins): each group's state, for a model that has one."""


class DmrCaller(Plugin):
    """A method that finds the regions where two groups differ."""

    kind = "DMR caller"

    @abstractmethod
    def call(
        self, study: CaptureStudy, family: EmissionFamily, fdr: float, seed: int, job: Job
    ) -> Calls:
        """The regions that pass `fdr` or, where there are no q-values, all that are probable."""
