"""Every sample's copy number, from whichever source, as the caller uses it."""

from typing import NamedTuple

import numpy as np

from methloom.bins.segments import Segments
from methloom.bins.study import Spans
from methloom.core.dmr import Mask
from methloom.genome.intervals import Integers, covered

NOTABLE_SHARE, NOTABLE_SAMPLES = 0.2, 3
"""An edge matters if this share of a group's samples have it, or this many."""


class CopyProfile(NamedTuple):
    segments: Segments
    uncertain: Spans
    """Bins so near an edge that they might lie on either side."""

    def certain(self, bins: slice) -> Mask:
        return ~covered(*self.uncertain.in_block(bins), bins.stop - bins.start)


def is_notable(having: Integers, membership: Integers) -> Mask:
    """`having` is (samples, places), and 1 where a sample has an edge."""
    groups = (having[membership == group] for group in np.unique(membership))
    notable = [
        each.sum(axis=0) >= min(NOTABLE_SAMPLES, NOTABLE_SHARE * len(each)) for each in groups
    ]
    return np.asarray(np.any(notable, axis=0))
