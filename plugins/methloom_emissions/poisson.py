"""The Poisson emission family."""

import numpy as np
from numpy.typing import NDArray

from methloom.core.emissions import EmissionFamily, Floats, Parameters


class Poisson(EmissionFamily):
    """Counting noise alone: the variance equals the mean."""

    name = "poisson"

    def fit(self, counts: Floats, means: Floats, weights: Floats) -> Parameters:
        return {}

    def log_likelihood(self, counts: Floats, means: Floats, parameters: Parameters) -> Floats:
        from scipy.special import gammaln

        return counts * np.log(means) - means - gammaln(counts + 1)

    def variance(self, means: Floats, parameters: Parameters) -> Floats:
        return means

    def simulate(
        self, means: Floats, parameters: Parameters, rng: np.random.Generator
    ) -> NDArray[np.int64]:
        return rng.poisson(means)
