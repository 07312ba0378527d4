"""The beta-binomial emission family."""

import numpy as np
from numpy.typing import NDArray

from methloom.core.emissions import Floats, Parameters, ProportionFamily

CORRELATION_RANGE = (1e-5, 0.9)


class BetaBinomial(ProportionFamily):
    """Methylated reads out of a total, at a level that varies between replicates.

    The variance is total * level * (1 - level) * (1 + correlation * (total - 1)), where
    `correlation` is that of two reads of one sample.
    """

    name = "beta-binomial"

    def fit(self, counts: Floats, totals: Floats, levels: Floats, weights: Floats) -> Parameters:
        from scipy.optimize import minimize_scalar

        def loss(log_correlation: float) -> float:
            parameters = {"correlation": np.exp(log_correlation)}
            return -float(np.sum(weights * self.log_likelihood(counts, totals, levels, parameters)))

        low, high = np.log(CORRELATION_RANGE)
        best = minimize_scalar(loss, bounds=(low, high), method="bounded", options={"xatol": 1e-3})
        return {"correlation": float(np.exp(best.x))}

    def log_likelihood(
        self, counts: Floats, totals: Floats, levels: Floats, parameters: Parameters
    ) -> Floats:
        from scipy.special import gammaln

        size, others = 1 / parameters["correlation"] - 1, totals - counts
        alpha, beta = _shapes(levels, parameters)
        ways = gammaln(totals + 1) - gammaln(counts + 1) - gammaln(others + 1)
        rising = gammaln(counts + alpha) - gammaln(alpha) + gammaln(others + beta) - gammaln(beta)
        return np.asarray(ways + rising - gammaln(totals + size) + gammaln(size))

    def variance(self, totals: Floats, levels: Floats, parameters: Parameters) -> Floats:
        return totals * levels * (1 - levels) * (1 + parameters["correlation"] * (totals - 1))

    def simulate(
        self, totals: Floats, levels: Floats, parameters: Parameters, rng: np.random.Generator
    ) -> NDArray[np.int64]:
        return rng.binomial(totals.astype(np.int64), rng.beta(*_shapes(levels, parameters)))


def _shapes(levels: Floats, parameters: Parameters) -> tuple[Floats, Floats]:
    """Of the beta distribution of a sample's own level."""
    size = 1 / parameters["correlation"] - 1
    return levels * size, (1 - levels) * size
