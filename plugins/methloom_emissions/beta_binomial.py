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
        from scipy.special import betaln

        (alpha, beta), others = _shapes(levels, parameters), totals - counts
        ways: Floats = -np.log1p(totals) - betaln(counts + 1, others + 1)
        return np.asarray(ways + betaln(counts + alpha, others + beta) - betaln(alpha, beta))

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
