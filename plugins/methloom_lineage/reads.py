"""A sample's data as reads and as levels, whether it holds counts, levels or called states."""

import numpy as np
from numpy.typing import NDArray

from methloom.core.data import MISSING_STATE, Levels, ReadCounts, Sample
from methloom.phylo.layout import Indices, Singles

AMPLE_DEPTH = 10  # around here a CpG's own noise overtakes that of its reads
ENDLESS_DEPTH = 2**16  # a level has no noise from reads; what it has is fitted as that of its CpG

Sites = slice | Indices


def is_covered(sample: Sample) -> NDArray[np.bool_]:
    calls = sample.calls
    if isinstance(calls, Levels):
        return ~np.isnan(calls.levels)
    return calls.depth > 0 if isinstance(calls, ReadCounts) else calls.states != MISSING_STATE


def site_reads(sample: Sample, sites: Sites) -> Singles:
    """(2, sites): methylated reads and depth. A called state stands for ample reads."""
    calls = sample.calls
    if isinstance(calls, ReadCounts):
        return np.array([calls.methylated[sites], calls.depth[sites]], np.float32)
    if isinstance(calls, Levels):
        levels = calls.levels[sites]
        return ENDLESS_DEPTH * np.array([np.nan_to_num(levels), ~np.isnan(levels)], np.float32)
    depth = AMPLE_DEPTH * (calls.states[sites] != MISSING_STATE)
    return np.array([depth * calls.states[sites] / 2, depth], np.float32)


def levels_of(reads: Singles) -> Singles:
    """From `site_reads`, or sums of them. NaN where there are none."""
    return reads[0] / np.where(reads[1], reads[1], np.nan)  # type: ignore[no-any-return]


def site_levels(sample: Sample, sites: Sites) -> Singles:
    return levels_of(site_reads(sample, sites))


def depth_weights(depth: Singles) -> Singles:
    return AMPLE_DEPTH * depth / (AMPLE_DEPTH + depth)
