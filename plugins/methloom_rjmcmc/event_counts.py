"""The number of events on each branch, given the global parameters.

It is Poisson. Where each branch has its own gamma-distributed factor on the rate, the Hamiltonian
step integrates the factors out, which leaves a negative binomial, and they are then drawn exactly.
"""

import numpy as np
from scipy.special import digamma, gammaln, xlogy

from methloom.core.lineage import Floats


def log_density(counts: Floats, expected: Floats, spread: float) -> tuple[float, Floats, float]:
    """Up to a constant; and its derivatives by the log of `expected` and the log of `spread`."""
    poisson_part = xlogy(counts, expected).sum()
    if not spread:
        return poisson_part - expected.sum(), counts - expected, 0.0
    shape = spread**-2
    mean_factor, log_ratio = (counts + shape) / (expected + shape), np.log1p(expected / shape)
    mixing = (
        gammaln(counts + shape)
        - gammaln(shape)
        - counts * np.log(expected + shape)
        - shape * log_ratio
    )
    by_shape = digamma(counts + shape) - digamma(shape) + 1 - mean_factor - log_ratio
    return poisson_part + mixing.sum(), counts - expected * mean_factor, -2 * shape * by_shape.sum()


def rate_factors(
    counts: Floats, expected: Floats, spread: float, rng: np.random.Generator
) -> Floats:
    if not spread:
        return np.ones_like(expected)
    return rng.gamma(counts + spread**-2, 1 / (expected + spread**-2)).clip(1e-12)
