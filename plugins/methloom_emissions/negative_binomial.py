"""The negative binomial emission family."""

import numpy as np
from numpy.typing import NDArray

from methloom.core.emissions import EmissionFamily, Floats, Parameters

DISPERSION_RANGE = (1e-5, 100.0)


class NegativeBinomial(EmissionFamily):
    """Counting noise and variation between replicates: variance = mean + dispersion * mean^2."""

    name = "negative-binomial"

    def fit(self, counts: Floats, means: Floats, weights: Floats) -> Parameters:
        from scipy.optimize import minimize_scalar

        def loss(log_dispersion: float) -> float:
            parameters = {"dispersion": np.exp(log_dispersion)}
            return -float(np.sum(weights * self.log_likelihood(counts, means, parameters)))

        low, high = np.log(DISPERSION_RANGE)
        best = minimize_scalar(loss, bounds=(low, high), method="bounded")
        return {"dispersion": float(np.exp(best.x))}

    def log_likelihood(self, counts: Floats, means: Floats, parameters: Parameters) -> Floats:
        from scipy.special import gammaln

        size = 1 / parameters["dispersion"]
        ways: Floats = gammaln(counts + size) - gammaln(size) - gammaln(counts + 1)
        return ways + counts * np.log(means / (means + size)) - size * np.log1p(means / size)

    def variance(self, means: Floats, parameters: Parameters) -> Floats:
        return means * (1 + parameters["dispersion"] * means)

    def simulate(
        self, means: Floats, parameters: Parameters, rng: np.random.Generator
    ) -> NDArray[np.int64]:
        size = 1 / parameters["dispersion"]
        return rng.negative_binomial(size, size / (size + means))
