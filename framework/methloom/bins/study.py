"""What a DMR caller is given, what it returns, and its interface."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from methloom.bins.grid import Grid
from methloom.bins.packed import Counts, PackedCounts, blocks_of, stacked
from methloom.bins.segments import Segments
from methloom.core.analysis import Job
from methloom.core.emissions import EmissionFamily, Floats
from methloom.core.settings import Plugin
from methloom.genome.intervals import Integers, count_before, members, moving_sum
from methloom.threads import in_threads

Mask = NDArray[np.bool_]
Track = NDArray[np.float32]

SAMPLED_BLOCKS = 8
CPG_REACH = 200
"""A captured fragment's midpoint may lie this many bases from its CpGs."""


class Spans(NamedTuple):
    """Stretches of bins."""

    first: Integers
    stop: Integers

    def overlaps(self, regions: Regions | Spans) -> tuple[Integers, Integers]:
        """The index of the span and of the region, for each pair that shares a bin.

        The regions must be in order, and apart.
        """
        low = np.searchsorted(regions.stop, self.first, side="right")
        high = np.where(self.stop > self.first, np.searchsorted(regions.first, self.stop), low)
        return np.repeat(np.arange(len(low)), high - low), members(low, high)[0]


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
    case_group: int = 1
    """For a case, an index into the study's `groups`."""


@dataclass(frozen=True)
class CaptureStudy:
    """Groups of samples, sorted by name, on one grid."""

    grid: Grid
    groups: tuple[str, ...]
    """The names of the control group, and then of each group of cases."""
    samples: tuple[CaptureSample, ...]
    usable: Mask
    """(bins,): false where a bin is blacklisted or far from any CpG."""
    bounds: Integers
    """Where chains of bins break: at contigs, gaps and the edges of blacklisted stretches."""
    inputs: dict[str, PackedCounts] = field(default_factory=dict)
    """Libraries sequenced without capture."""
    cpgs: Track | None = None
    """(bins,): the number of CpGs, if known. A table may give fractions."""
    covariates: dict[str, Floats] = field(default_factory=dict)
    """What to allow for besides the blocks: by name, (samples, columns) of a design matrix."""
    excluded: Mask | None = None
    """(bins,): those unusable bins whose reads say nothing of copy number either."""
    segments: Segments | None = None
    """Copy number that the user gave. Where a sample's is known to be usual, its ratio is 1."""
    targets: Spans | None = None
    """The user's own regions, to be tested as they stand. They may overlap."""

    @property
    def is_case(self) -> Mask:
        return np.array([sample.is_case for sample in self.samples])

    @property
    def membership(self) -> Integers:
        """Each sample's index into `groups`."""
        return np.array([sample.is_case * sample.case_group for sample in self.samples])

    def against_control(self, group: int) -> CaptureStudy:
        """The study of two groups: the controls, and one group of cases."""
        kept = np.flatnonzero(np.isin(self.membership, (0, group)))
        segments = self.segments
        if segments is not None:
            segments = segments.subset(np.isin(segments.sample, kept))
            segments = segments._replace(sample=np.searchsorted(kept, segments.sample))
        return replace(
            self,
            groups=(self.groups[0], self.groups[group]),
            samples=tuple(replace(self.samples[index], case_group=1) for index in kept),
            covariates={name: columns[kept] for name, columns in self.covariates.items()},
            segments=segments,
        )

    def sampled_blocks(self) -> list[slice]:
        """A few blocks from all over the genome."""
        blocks = blocks_of(len(self.grid))
        step = -(-len(blocks) // SAMPLED_BLOCKS)
        return blocks[step // 2 :: step]

    def usable_in(self, spans: Spans) -> Integers:
        """The number of usable bins in each span."""
        before = count_before(self.usable)
        return np.asarray(before[spans.stop] - before[spans.first], np.int64)

    def fragment_cpgs(self, bins: slice) -> Track:
        """CpGs per bin as a fragment meets them: a mean over its reach, weighted by nearness."""
        assert self.cpgs is not None
        reach = CPG_REACH // self.grid.width
        cpgs, weights = self.cpgs[bins], (reach + 1.0 - np.arange(reach + 1)) ** 2
        boxes = -np.diff(weights, append=0)
        total = sum(np.float32(box) * moving_sum(cpgs, half) for half, box in enumerate(boxes))
        return np.asarray(total / (2 * weights.sum() - weights[0]), np.float32)

    def background_counts(self, bins: slice) -> Counts:
        """Like `counts`, but with the reads far from any CpG, which follow only the copies."""
        counts = stacked((sample.counts for sample in self.samples), bins)
        return counts if self.excluded is None else counts * ~self.excluded[bins]

    def counts(self, bins: slice) -> Counts:
        """(samples, bins) in one block, with zeros in unusable bins."""
        return stacked((sample.counts for sample in self.samples), bins) * self.usable[bins]

    def bounds_within(self, bins: slice) -> Integers:
        """The bounds in a stretch of bins, with both its ends, counted from its start."""
        low, high = np.searchsorted(self.bounds, [bins.start + 1, bins.stop])
        return np.concatenate([[0], self.bounds[low:high] - bins.start, [bins.stop - bins.start]])

    def map_blocks[R](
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

    def subset(self, which: Mask) -> Regions:
        return Regions(**{name: column[which] for name, column in vars(self).items()})

    @property
    def order(self) -> Integers:
        """The regions' indices, the most convincing first."""
        return np.lexsort((-self.score, np.nan_to_num(self.q_value)))


class Measures(NamedTuple):
    """What the samples show in each of some regions. All is NaN in a region without reads."""

    scaled: Floats
    """(samples, regions): normalised reads per bin."""
    means: Floats
    """(2, regions): those of a control and of a case that are alike in all covariates."""
    interval: Floats
    """(2, regions): 95% limits of the log2 fold change, for a region that was fixed beforehand."""
    p_value: Floats
    """Likewise for a region that was fixed beforehand."""
    carriers: Floats
    """How many of the cases differ from the controls."""

    def subset(self, which: Mask) -> Measures:
        return Measures._make(each[..., which] for each in self)

    @property
    def log2_fold(self) -> Floats:
        return np.asarray(np.log2(self.means[1] / self.means[0]))


@dataclass(frozen=True)
class DmrCalls:
    """Of one group of cases against the controls."""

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
    measures: Measures | None = None
    """Of the `regions`, from a caller that normalises the samples."""
    target_measures: Measures | None = None
    """Of the study's `targets`."""
    copy_number: Segments | None = None
    """What the caller allowed for."""


class DmrCaller(Plugin):
    """A method that finds the regions where two groups differ."""

    kind = "DMR caller"

    @abstractmethod
    def call(
        self, study: CaptureStudy, family: EmissionFamily, fdr: float, seed: int, job: Job
    ) -> DmrCalls:
        """The regions that pass `fdr` or, where there are no q-values, all that are probable.

        The study has two groups.
        """

    def call_each(
        self, study: CaptureStudy, family: EmissionFamily, fdr: float, seed: int, job: Job
    ) -> list[DmrCalls]:
        """For each group of cases. Override this to fit all groups at once."""
        pairs = map(study.against_control, range(1, len(study.groups)))
        return [self.call(pair, family, fdr, seed, job) for pair in pairs]
