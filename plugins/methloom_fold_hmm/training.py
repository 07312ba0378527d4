"""The part of the genome that the model is fitted on."""

from collections.abc import Iterable

import numpy as np

from methloom.bins.study import DmrStudy
from methloom.genome.intervals import Integers

MOST_BINS, MOST_VALUES, RUN_BINS = 1 << 19, 1 << 24, 512
FEWEST_BINS_WITH_READS = 200


def training_bins(study: DmrStudy, bins: slice) -> tuple[Integers, Integers]:
    """A block's share of short runs from all over the genome, and the bounds of their chains."""
    wanted = min(MOST_BINS, MOST_VALUES // len(study.samples))
    period = max(RUN_BINS, RUN_BINS * len(study.grid) // wanted)
    kept = np.flatnonzero(np.arange(bins.start, bins.stop) % period < RUN_BINS)
    # The same number for bins of one chain with none skipped between them.
    runs = np.searchsorted(study.bounds_within(bins), kept, "right") + kept - np.arange(len(kept))
    return kept, np.append(np.flatnonzero(np.diff(runs, prepend=-1)), len(kept))


def joined_bounds(parts: Iterable[Integers]) -> Integers:
    """Those of some stretches, laid end to end."""
    return np.concatenate([[0], *map(np.diff, parts)]).cumsum()
