"""The categorical emission family of the published BIMMER."""

import numpy as np
from numpy.typing import NDArray

from methloom.core.emissions import EmissionFamily, Floats, Parameters
from methloom.core.settings import setting

SMALLEST_PROBABILITY = 1e-300


class Categorical(EmissionFamily):
    """One free probability for each count. It has no mean, so it suits only BIMMER."""

    name = "categorical"
    has_mean = False

    largest_count: int = setting(
        default=100, minimum=1, maximum=10_000, help="Larger counts share this count's category."
    )

    def fit(self, counts: Floats, means: Floats, weights: Floats) -> Parameters:
        totals = np.bincount(self._category(counts).ravel(), weights.ravel())
        return {f"p{count}": float(share) for count, share in enumerate(totals / totals.sum())}

    def log_likelihood(self, counts: Floats, means: Floats, parameters: Parameters) -> Floats:
        probabilities = self._probabilities(parameters)[self._category(counts)]
        return np.log(np.maximum(probabilities, SMALLEST_PROBABILITY))

    def variance(self, means: Floats, parameters: Parameters) -> Floats:
        counts, probabilities = np.arange(self.largest_count + 1), self._probabilities(parameters)
        return np.full_like(means, probabilities @ counts**2 - (probabilities @ counts) ** 2)

    def simulate(
        self, means: Floats, parameters: Parameters, rng: np.random.Generator
    ) -> NDArray[np.int64]:
        return rng.choice(self.largest_count + 1, means.shape, p=self._probabilities(parameters))

    def _category(self, counts: Floats) -> NDArray[np.int64]:
        return np.minimum(counts, self.largest_count).astype(np.int64)

    def _probabilities(self, parameters: Parameters) -> Floats:
        return np.array([parameters.get(f"p{n}", 0.0) for n in range(self.largest_count + 1)])
