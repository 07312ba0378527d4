"""The sites' rate factors: one invariant class and three gamma categories."""

import numpy as np
from scipy.special import gammainc, gammaincinv

from methloom.core.lineage import Floats

QUANTILES = np.array([1 / 3, 2 / 3])


def class_rates(shape: float) -> Floats:
    """0, then the means of the three equally likely categories of a gamma with mean 1."""
    low, high = gammainc(shape + 1, gammaincinv(shape, QUANTILES))
    return np.array([0, 3 * low, 3 * (high - low), 3 * (1 - high)])


def class_weights(invariant_share: float) -> Floats:
    return np.array([invariant_share, *[(1 - invariant_share) / 3] * 3])


def log_rate_slopes(shape: float) -> Floats:
    """d log rate / d log shape, for the three gamma categories."""
    step = 1e-5
    here, there = (np.log(class_rates(each)[1:] + 1e-300) for each in (shape, shape * (1 + step)))
    return (there - here) / step  # type: ignore[no-any-return]
