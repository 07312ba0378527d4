"""What a DMR caller is given: a study of captured reads in bins, or of calls at CpGs."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from methloom.bins.grid import Bins, CpgGrid, Grid
from methloom.bins.packed import Counts, PackedCounts, blocks_of, stacked
from methloom.bins.segments import Segments
from methloom.core.analysis import Job
from methloom.core.dmr import Assay, DmrCaller, DmrCalls, Mask, Regions, Track
from methloom.core.emissions import Floats
from methloom.genome.intervals import Integers, count_before, members, moving_sum
from methloom.threads import in_threads

# A caller's author may take its interface from here too, beside the studies.
__all__ = [
    "CaptureCalls",
    "CaptureSample",
    "CaptureStudy",
    "CpgSample",
    "CpgStudy",
    "DmrCaller",
    "DmrCalls",
    "DmrSample",
    "DmrStudy",
    "Regions",
    "Spans",
]

SAMPLED_BLOCKS = 8
CPG_REACH = 200
"""A captured fragment's midpoint may lie this many bases from its CpGs."""
LEVEL_TOTAL = 1000
"""A level without reads is held as a count out of this total."""


class Spans(NamedTuple):
    """Stretches of bins."""

    first: Integers
    stop: Integers

    def in_block(self, bins: slice) -> Spans:
        """Cut to a block, and counted from its start. A span outside it becomes empty."""
        return Spans._make(np.clip(each, bins.start, bins.stop) - bins.start for each in self)

    def overlaps(self, regions: Regions | Spans) -> tuple[Integers, Integers]:
        """The index of the span and of the region, for each pair that shares a bin.

        The regions must be in order. Only wide ones may overlap others.
        """
        if isinstance(regions, Regions) and regions.is_wide is not None:
            scales = map(np.flatnonzero, (regions.is_wide, ~regions.is_wide))
            pairs = []
            for these in scales:
                span, region = self.overlaps(Spans(regions.first[these], regions.stop[these]))
                pairs.append([span, these[region]])
            span, region = np.hstack(pairs)
            return span, region
        low = np.searchsorted(regions.stop, self.first, side="right")
        high = np.where(self.stop > self.first, np.searchsorted(regions.first, self.stop), low)
        return np.repeat(np.arange(len(low)), high - low), members(low, high)[0]


@dataclass(frozen=True)
class DmrSample:
    name: str
    is_case: bool
    counts: PackedCounts
    block: str | None = None
    """Its pair or batch."""
    case_group: int = field(default=1, kw_only=True)
    """For a case, an index into the study's `groups`."""


@dataclass(frozen=True)
class CaptureSample(DmrSample):
    input: str | None = None
    """A key of the study's `inputs`."""
    size_factor: float | None = None


@dataclass(frozen=True, kw_only=True)
class CpgSample(DmrSample):
    """Its `counts` are the methylated reads."""

    totals: PackedCounts


@dataclass(frozen=True)
class DmrStudy[Sample: DmrSample = Any](ABC):
    """Groups of samples, sorted by name, on one grid."""

    assay: ClassVar[Assay]
    unit: ClassVar[str]
    """What its bins are called."""

    grid: Bins
    groups: tuple[str, ...]
    """The names of the control group, and then of each group of cases."""
    samples: tuple[Sample, ...]
    usable: Mask
    """(bins,): false where a bin is left out, as when it is blacklisted."""
    bounds: Integers
    """Where chains of bins break: at contigs, gaps and the edges of blacklisted stretches."""
    covariates: dict[str, Floats] = field(default_factory=dict, kw_only=True)
    """What to allow for besides the blocks: by name, (samples, columns) of a design matrix."""
    excluded: Mask | None = field(default=None, kw_only=True)
    """(bins,): those unusable bins whose reads say nothing of copy number either."""
    targets: Spans | None = field(default=None, kw_only=True)
    """The user's own regions, to be tested as they stand. They may overlap."""

    @property
    def is_case(self) -> Mask:
        return np.array([sample.is_case for sample in self.samples])

    @property
    def membership(self) -> Integers:
        """Each sample's index into `groups`."""
        return np.array([sample.is_case * sample.case_group for sample in self.samples])

    def against_control(self, group: int) -> Self:
        """The study of two groups: the controls, and one group of cases."""
        kept = np.flatnonzero(np.isin(self.membership, (0, group)))
        return replace(
            self,
            groups=(self.groups[0], self.groups[group]),
            samples=tuple(replace(self.samples[index], case_group=1) for index in kept),
            covariates={name: columns[kept] for name, columns in self.covariates.items()},
        )

    @abstractmethod
    def coverage(self, bins: slice) -> Counts:
        """(samples, bins) in one block: all reads that follow the copies of DNA."""

    def sampled_blocks(self) -> list[slice]:
        """A few blocks from all over the genome."""
        blocks = blocks_of(len(self.grid))
        step = -(-len(blocks) // SAMPLED_BLOCKS)
        return blocks[step // 2 :: step]

    def usable_in(self, spans: Spans) -> Integers:
        """The number of usable bins in each span."""
        before = count_before(self.usable)
        return np.asarray(before[spans.stop] - before[spans.first], np.int64)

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
class CaptureStudy(DmrStudy[CaptureSample]):
    """MBD-seq or MeDIP-seq reads in bins of one width. Bins far from any CpG are unusable."""

    assay = "capture"
    unit = "bins"

    grid: Grid
    inputs: dict[str, PackedCounts] = field(default_factory=dict)
    """Libraries sequenced without capture."""
    cpgs: Track | None = None
    """(bins,): the number of CpGs, if known. A table may give fractions."""
    segments: Segments | None = None
    """Copy number that the user gave. Where a sample's is known to be usual, its ratio is 1."""

    def against_control(self, group: int) -> Self:
        kept, segments = np.flatnonzero(np.isin(self.membership, (0, group))), self.segments
        if segments is not None:
            segments = segments.subset(np.isin(segments.sample, kept))
            segments = segments._replace(sample=np.searchsorted(kept, segments.sample))
        return replace(super().against_control(group), segments=segments)

    def fragment_cpgs(self, bins: slice) -> Track:
        """CpGs per bin as a fragment meets them: a mean over its reach, weighted by nearness."""
        assert self.cpgs is not None
        reach = CPG_REACH // self.grid.width
        cpgs, weights = self.cpgs[bins], (reach + 1.0 - np.arange(reach + 1)) ** 2
        boxes = -np.diff(weights, append=0)
        total = sum(np.float32(box) * moving_sum(cpgs, half) for half, box in enumerate(boxes))
        return np.asarray(total / (2 * weights.sum() - weights[0]), np.float32)

    def coverage(self, bins: slice) -> Counts:
        """Like `counts`, but with the reads far from any CpG, which follow only the copies."""
        counts = stacked((sample.counts for sample in self.samples), bins)
        return counts if self.excluded is None else counts * ~self.excluded[bins]


@dataclass(frozen=True)
class CpgStudy(DmrStudy[CpgSample]):
    """Methylated and total reads at each CpG. One that a whole side lacks is unusable."""

    assay = "per-CpG"
    unit = "CpGs"

    grid: CpgGrid
    has_reads: bool = True
    """False for levels without reads, as from arrays. Their totals are `LEVEL_TOTAL` or 0."""

    def totals(self, bins: slice) -> Counts:
        """(samples, bins) in one block, with zeros in unusable bins."""
        return self.coverage(bins) * self.usable[bins]

    def coverage(self, bins: slice) -> Counts:
        return stacked((sample.totals for sample in self.samples), bins)


@dataclass(frozen=True)
class CaptureCalls(DmrCalls):
    copy_number: Segments | None = None
    """What the caller allowed for."""
