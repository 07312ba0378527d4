"""Each sample of a study beside the mean of the others."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from methloom.compiled.jit import jit
from methloom.core.trees import Methylome, Methylomes

Singles = NDArray[np.float32]
Floats = NDArray[np.float64]
WELL_COVERED = 0.5
"""Of the median sample's shared sites."""


class Survey(NamedTuple):
    """The first two are by site, and the rest by sample.

    A sample's figures are over the sites that another sample covers too.
    """

    coverage: Singles
    """How many samples cover the site."""
    means: Singles
    shared: Floats
    """The mean number of sites that it shares with another sample."""
    level: Floats
    others_level: Floats
    slope: Floats
    """Of its levels on the others' mean levels."""
    agreement: Floats
    """The correlation of the two."""
    mismatch_within: Floats
    """How often two of its molecules differ, summed over the sites with two reads or more."""
    mismatch_between: Floats
    """The same for one of its molecules and one of another sample."""

    def is_well_covered(self) -> NDArray[np.bool_]:
        return np.asarray(self.shared >= WELL_COVERED * np.median(self.shared))


def surveyed(methylomes: Methylomes) -> Survey:
    coverage, totals = np.zeros((2, methylomes.site_count), np.float32)
    for sample in methylomes.samples:
        _add(sample.sites, sample.levels(), coverage, totals)
    sums = [
        _moments(each.sites, each.levels(), inverse_depth(each), coverage, totals)
        for each in methylomes.samples
    ]
    count, shared, x, z, xx, zz, xz, within, between = np.array(sums).T
    x, z, xx, zz, xz = np.array([x, z, xx, zz, xz]) / count.clip(1)
    covariance, own, others = xz - x * z, (xx - x * x).clip(1e-9), (zz - z * z).clip(1e-9)
    totals /= coverage.clip(1)
    shared /= max(1, len(sums) - 1)
    slope, agreement = covariance / others, covariance / np.sqrt(own * others)
    return Survey(coverage, totals, shared, x, z, slope, agreement, within, between)


def inverse_depth(sample: Methylome, part: slice = slice(None)) -> Singles:
    """0 for a level, which has no noise from reads."""
    if sample.depth is None:
        return np.zeros(len(sample.sites[part]), np.float32)
    return np.asarray(np.divide(1, sample.depth[part], dtype=np.float32))


@jit
def _add(sites: NDArray[np.uint32], levels: Singles, coverage: Singles, totals: Singles) -> None:
    for row, site in enumerate(sites):
        coverage[site] += 1
        totals[site] += levels[row]


@jit
def _moments(
    sites: NDArray[np.uint32], levels: Singles, inverse: Singles, coverage: Singles, totals: Singles
) -> tuple[float, ...]:
    """x is the sample's level, and z the mean of the others."""
    count = shared = sum_x = sum_z = xx = zz = xz = within = between = 0.0
    for row, site in enumerate(sites):
        others, x = coverage[site] - 1, levels[row]
        if others:
            z = (totals[site] - x) / others
            count, shared, sum_x, sum_z = count + 1, shared + others, sum_x + x, sum_z + z
            xx, zz, xz = xx + x * x, zz + z * z, xz + x * z
            if inverse[row] < 1:
                within += 2 * x * (1 - x) / (1 - inverse[row])
                between += x + z - 2 * x * z
    return count, shared, sum_x, sum_z, xx, zz, xz, within, between
