"""Where the bins lie. All samples of a study share one grid, and number its bins in order."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from methloom.core.errors import InputError
from methloom.genome.contigs import contig_key, contig_order
from methloom.genome.intervals import Integers

MAX_BINS = 500_000_000
CONTIG_STRIDE = 1 << 33


class Bins(ABC):
    """Places in the order of `contigs` and then of position. Each contig has at least one."""

    contigs: tuple[str, ...]

    @cached_property
    @abstractmethod
    def contig_bounds(self) -> Integers:
        """The first bin of each contig, and then the number of bins."""

    @abstractmethod
    def locate(self, bins: Integers) -> tuple[Integers, Integers, Integers]:
        """The contig index, start and end of each bin."""

    @abstractmethod
    def overlapping(
        self, contigs: Integers, starts: Integers, ends: Integers
    ) -> tuple[Integers, Integers]:
        """The first bin that each interval overlaps, and the bin after its last."""

    def __len__(self) -> int:
        return int(self.contig_bounds[-1])

    @cached_property
    def lengths(self) -> dict[str, int]:
        """Where each contig's last bin ends."""
        ends = self.locate(self.contig_bounds[1:] - 1)[2]
        return dict(zip(self.contigs, ends.tolist(), strict=True))

    def on_contigs(self, *keys: str) -> NDArray[np.bool_]:
        """(bins,): true on the contigs with any of these `contig_key`s."""
        wanted = [contig_key(name) in keys for name in self.contigs]
        return np.repeat(wanted, np.diff(self.contig_bounds))


@dataclass(frozen=True, eq=False)
class CpgGrid(Bins):
    """Each bin is one CpG, from its C to its G."""

    contigs: tuple[str, ...]
    places: Integers
    """(bins,): contig index * CONTIG_STRIDE + the position of the C, ascending."""

    @classmethod
    def on_used_contigs(cls, contigs: Sequence[str], places: Integers) -> CpgGrid:
        """The grid without those contigs that have none of the places."""
        sizes = np.diff(cls(tuple(contigs), places).contig_bounds)
        if not sizes.all():
            places = places - np.repeat(np.cumsum(sizes == 0), sizes) * CONTIG_STRIDE
        return cls(tuple(compress(contigs, sizes)), places)

    @cached_property
    def contig_bounds(self) -> Integers:
        return np.searchsorted(self.places, np.arange(len(self.contigs) + 1) * CONTIG_STRIDE)

    def locate(self, bins: Integers) -> tuple[Integers, Integers, Integers]:
        contigs, starts = np.divmod(self.places[bins], CONTIG_STRIDE)
        return contigs, starts, starts + 2

    def overlapping(
        self, contigs: Integers, starts: Integers, ends: Integers
    ) -> tuple[Integers, Integers]:
        """A CpG belongs to an interval that holds its C."""
        first, stop = (
            np.searchsorted(self.places, contigs * CONTIG_STRIDE + each.clip(0, CONTIG_STRIDE - 1))
            for each in (starts, ends)
        )
        return first, np.maximum(first, stop)


@dataclass(frozen=True, eq=False)
class Grid(Bins):
    """Runs of touching bins. Bins are `width` wide, except that a run's last may be shorter."""

    width: int
    contigs: tuple[str, ...]
    runs: Integers
    """(runs, 3): an index into `contigs`, the start and the end."""

    def __post_init__(self) -> None:
        if len(self) > MAX_BINS:
            raise InputError(f"there may be at most {MAX_BINS:,} bins. Use wider ones.")

    @classmethod
    def covering(cls, lengths: Mapping[str, int], width: int) -> Grid:
        """The grid over whole contigs."""
        contigs = sorted((name for name in lengths if lengths[name]), key=contig_order)
        runs = [(index, 0, lengths[name]) for index, name in enumerate(contigs)]
        return cls(width, tuple(contigs), np.array(runs, np.int64).reshape(-1, 3))

    @cached_property
    def bounds(self) -> Integers:
        """The first bin of each run, and then the number of bins."""
        _, starts, ends = self.runs.T
        return np.append(0, np.cumsum(-((starts - ends) // self.width)))

    @cached_property
    def contig_bounds(self) -> Integers:
        return self.bounds[np.searchsorted(self.runs[:, 0], np.arange(len(self.contigs) + 1))]

    def locate(self, bins: Integers) -> tuple[Integers, Integers, Integers]:
        run = np.searchsorted(self.bounds, bins, side="right") - 1
        contigs, run_starts, run_ends = self.runs[run].T
        starts = run_starts + (bins - self.bounds[run]) * self.width
        return contigs, starts, np.minimum(starts + self.width, run_ends)

    def overlapping(
        self, contigs: Integers, starts: Integers, ends: Integers
    ) -> tuple[Integers, Integers]:
        first = self._bins_before(contigs, starts, partly=False)
        return first, np.maximum(first, self._bins_before(contigs, ends, partly=True))

    def _bins_before(self, contigs: Integers, positions: Integers, *, partly: bool) -> Integers:
        """How many bins lie before each position: wholly, or at least partly."""
        run_contigs, run_starts, run_ends = self.runs.T
        stride = int(run_ends.max()) + 1
        places = contigs * stride + positions.clip(0, stride - 1)
        run = np.searchsorted(run_contigs * stride + run_ends, places, side="right")
        run = run.clip(max=len(self.runs) - 1)
        offsets = (places - run_contigs[run] * stride - run_starts[run]).clip(min=0)
        before = self.bounds[run] + (offsets + partly * (self.width - 1)) // self.width
        past_the_end = offsets >= run_ends[run] - run_starts[run]
        return np.where(past_the_end, len(self), before)
