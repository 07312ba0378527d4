"""Checking an emission family before it is trusted with a study."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from methloom.core.emissions import EmissionFamily, Floats, Parameters, ProportionFamily
from methloom.core.errors import PluginError

MEANS = np.array([0.5, 3.0, 12.0])
TOTALS = np.array([8.0, 6.0, 15.0])
"""That go with the MEANS, for a family that takes totals."""
LARGEST_COUNT = 2000
TOLERANCE = 1e-3


@dataclass(frozen=True)
class Trial:
    """Either kind of family at three settings. The last axis of `counts` runs over those."""

    family: Any
    """An `EmissionFamily` or a `ProportionFamily`, whose methods take different arrays."""

    def fit(self, counts: Floats, weights: Floats) -> Parameters:
        return dict(self.family.fit(counts, *self._given(counts.shape), weights))

    def probabilities(self, parameters: Parameters) -> Floats:
        """(counts from 0, settings)"""
        limits = TOTALS if isinstance(self.family, ProportionFamily) else 0 * MEANS + LARGEST_COUNT
        counts = np.arange(limits.max() + 1)[:, None]
        possible = np.minimum(counts, limits)
        logs = self.family.log_likelihood(possible, *self._given(possible.shape), parameters)
        return np.where(counts <= limits, np.exp(logs), 0)

    def variances(self, parameters: Parameters) -> Floats:
        return np.asarray(self.family.variance(*self._given(MEANS.shape), parameters))

    def simulate(self, draws: int, parameters: Parameters) -> NDArray[np.int64]:
        given = self._given((draws, len(MEANS)))
        return np.asarray(self.family.simulate(*given, parameters, np.random.default_rng(1)))

    def parameters(self) -> Parameters:
        """The family's fit to moderately overdispersed counts."""
        rng, shape = np.random.default_rng(0), (200, len(MEANS))
        if isinstance(self.family, ProportionFamily):
            levels = rng.beta(8 * MEANS / TOTALS, 8 * (1 - MEANS / TOTALS), shape)
            counts = rng.binomial(TOTALS.astype(int), levels)
        else:
            counts = rng.negative_binomial(5, 5 / (5 + MEANS), shape)
        return self.fit(counts.astype(float), np.ones(shape))

    def _given(self, shape: tuple[int, ...]) -> list[Floats]:
        given = [TOTALS, MEANS / TOTALS] if isinstance(self.family, ProportionFamily) else [MEANS]
        return [np.full(shape, each) for each in given]


def check_family(family: EmissionFamily | ProportionFamily) -> None:
    """Raise a `PluginError` unless its methods describe one and the same distribution."""
    trial = Trial(family)
    try:
        parameters = trial.parameters()
        probabilities = trial.probabilities(parameters)
        excess = np.arange(len(probabilities))[:, None] - MEANS
        found = {
            "probabilities that do not sum to 1": (probabilities.sum(axis=0), np.ones(len(MEANS))),
            "another mean than it was given": (MEANS + (probabilities * excess).sum(axis=0), MEANS),
            "another variance than its `variance`": (
                (probabilities * excess**2).sum(axis=0),
                trial.variances(parameters),
            ),
        }
    except Exception as error:  # whatever a plugin raises, the user needs its name
        raise PluginError(family.name, f"it fails on trial counts: {error!r}") from error
    if isinstance(family, EmissionFamily) and not family.has_mean:
        return
    for fault, (actual, expected) in found.items():
        if not np.allclose(actual, expected, rtol=TOLERANCE):
            raise PluginError(family.name, f"its `log_likelihood` gives {fault}")
