"""An emission family with a longer tail than the negative binomial's."""

import numpy as np
from numpy.typing import NDArray

from methloom.core.emissions import EmissionFamily, Floats, Parameters


class GeneralisedPoisson(EmissionFamily):
    """Reads beget further reads, as in PCR: variance = mean * (1 + spread * mean)^2."""

    name = "generalised-poisson"

    def fit(self, counts: Floats, means: Floats, weights: Floats) -> Parameters:
        from scipy.optimize import minimize_scalar  # here, so that every command starts quickly

        def loss(log_spread: float) -> float:
            parameters = {"spread": np.exp(log_spread)}
            return -float(np.sum(weights * self.log_likelihood(counts, means, parameters)))

        return {"spread": float(np.exp(minimize_scalar(loss, bounds=(-12, 2)).x))}

    def log_likelihood(self, counts: Floats, means: Floats, parameters: Parameters) -> Floats:
        from scipy.special import gammaln

        spread = parameters["spread"]
        founders = means / (1 + spread * means)
        ways: Floats = (counts - 1) * np.log1p(spread * counts) - gammaln(counts + 1)
        return ways + counts * np.log(founders) - founders * (1 + spread * counts)

    def variance(self, means: Floats, parameters: Parameters) -> Floats:
        return means * (1 + parameters["spread"] * means) ** 2

    def simulate(
        self, means: Floats, parameters: Parameters, rng: np.random.Generator
    ) -> NDArray[np.int64]:
        founders = means / (1 + parameters["spread"] * means)
        counts = generation = rng.poisson(founders)
        while generation.any():
            generation = rng.poisson(generation * parameters["spread"] * founders)
            counts = counts + generation
        return counts
