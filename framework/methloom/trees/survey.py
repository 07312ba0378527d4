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

    def weights(self) -> Floats:
        """The sites that two samples share are about proportional to the product of these."""
        return self.shared.clip(1e-3)

    def is_well_covered(self) -> NDArray[np.bool_]:
        return np.asarray(self.shared >= WELL_COVERED * np.median(self.shared))


def surveyed(methylomes: Methylomes) -> Survey:
    by_site = np.zeros((methylomes.site_count, 2), np.float32)  # side by side, for the cache
    coverage, totals = by_site.T
    for sample in methylomes.samples:
        _add(sample.sites, sample.levels(), by_site)
    sums = [
        _moments(each.sites, each.levels(), inverse_depth(each), by_site)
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
def _add(sites: NDArray[np.uint32], levels: Singles, by_site: Singles) -> None:
    for row, site in enumerate(sites):
        by_site[site, 0] += 1
        by_site[site, 1] += levels[row]


@jit
def _moments(
    sites: NDArray[np.uint32], levels: Singles, inverse: Singles, by_site: Singles
) -> tuple[float, ...]:
    """x is the sample's level, and z the mean of the others."""
    count = shared = sum_x = sum_z = xx = zz = xz = within = between = 0.0
    for row, site in enumerate(sites):
        others, x = by_site[site, 0] - 1, levels[row]
        if others:
            z = (by_site[site, 1] - x) / others
            count, shared, sum_x, sum_z = count + 1, shared + others, sum_x + x, sum_z + z
            xx, zz, xz = xx + x * x, zz + z * z, xz + x * z
            if inverse[row] < 1:
                within += 2 * x * (1 - x) / (1 - inverse[row])
                between += x + z - 2 * x * z
    return count, shared, sum_x, sum_z, xx, zz, xz, within, between
