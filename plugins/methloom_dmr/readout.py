"""What the tables, tracks and figures need of an assay. All else about them is shared."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
import polars as pl

from methloom.bins.packed import BLOCK_BINS, Counts, blocks_of
from methloom.bins.study import DmrStudy, Spans
from methloom.core.analysis import Job
from methloom.core.dmr import DmrCalls, Measures, Regions, Track
from methloom.core.emissions import Floats
from methloom.genome.intervals import Integers

TableColumns = dict[str, Any]


class Readout(ABC):
    """`means` are (2, regions): the controls', and the cases'."""

    figure_steps: ClassVar[int]
    """In how many steps, at most, a figure crosses a region and its flanks."""

    study: DmrStudy

    @abstractmethod
    def means(self, signal: Track, spans: Spans) -> Floats:
        """For a caller that gives no measures."""

    @abstractmethod
    def effect_columns(
        self, regions: Regions, means: Floats, measures: Measures | None
    ) -> TableColumns:
        """Of regions that were found."""

    @abstractmethod
    def interval_columns(self, measures: Measures) -> TableColumns:
        """The effect of given regions, and its limits."""

    @abstractmethod
    def mean_columns(self, means: Floats) -> TableColumns: ...

    @abstractmethod
    def size_columns(self, regions: Regions) -> TableColumns: ...

    def last_columns(self, spans: Spans, measures: Measures) -> TableColumns:
        return {}

    def own_tables(self, calls: DmrCalls) -> dict[str, pl.DataFrame]:
        return {}

    @abstractmethod
    def tracks(self, signal: Track) -> dict[str, Callable[[], Track]]:
        """One group's, by the first word of their files' names."""

    @abstractmethod
    def sample_columns(self, job: Job) -> tuple[TableColumns, Floats]:
        """What the samples' table says of depth, and their (samples, samples) correlations."""

    def checked_samples(self, samples: pl.DataFrame, job: Job) -> pl.DataFrame:
        """The table of samples, completed. The job is told of what is amiss in it."""
        return samples

    @abstractmethod
    def heights(self, edges: Integers) -> Floats:
        """(samples, steps): what each sample shows between those edges."""


def sums_in_steps(counts_in: Callable[[slice], Counts], edges: Integers, bins: int) -> Floats:
    """(samples, steps) between the edges, of counts that come in the blocks of so many `bins`."""
    sums = []
    for block in blocks_of(bins)[edges[0] // BLOCK_BINS : (edges[-1] - 1) // BLOCK_BINS + 1]:
        before = np.cumulative_sum(counts_in(block), axis=1, dtype=float, include_initial=True)
        sums.append(np.diff(before[:, edges.clip(block.start, block.stop) - block.start]))
    return np.asarray(np.sum(sums, axis=0))
