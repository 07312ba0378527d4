"""Checking an emission family before it is trusted with a study."""

import numpy as np

from methloom.core.emissions import EmissionFamily, Floats, Parameters
from methloom.core.errors import PluginError

MEANS = np.array([0.5, 3.0, 12.0])
LARGEST_COUNT = 2000
TOLERANCE = 1e-3


def trial_parameters(family: EmissionFamily) -> Parameters:
    """The family's fit to moderately overdispersed counts."""
    means = np.tile(MEANS, 200)
    counts = np.random.default_rng(0).negative_binomial(5, 5 / (5 + means))
    return family.fit(counts.astype(float), means, np.ones_like(means))


def check_family(family: EmissionFamily) -> None:
    """Raise a `PluginError` unless its methods describe one and the same distribution."""
    counts, means = np.meshgrid(np.arange(LARGEST_COUNT + 1.0), MEANS)
    try:
        parameters = trial_parameters(family)
        probabilities = np.exp(family.log_likelihood(counts, means, parameters))
        found = {
            "probabilities that do not sum to 1": (probabilities.sum(axis=1), np.ones(len(MEANS))),
            "another mean than it was given": ((probabilities * counts).sum(axis=1), MEANS),
            "another variance than its `variance`": (
                (probabilities * (counts - means) ** 2).sum(axis=1),
                family.variance(MEANS, parameters),
            ),
        }
    except Exception as error:  # whatever a plugin raises, the user needs its name
        raise PluginError(family.name, f"it fails on trial counts: {error!r}") from error
    for fault, (actual, expected) in found.items():
        if family.has_mean and not _close(actual, expected):
            raise PluginError(family.name, f"its `log_likelihood` gives {fault}")


def _close(actual: Floats, expected: Floats) -> bool:
    return bool(np.allclose(actual, expected, rtol=TOLERANCE))
