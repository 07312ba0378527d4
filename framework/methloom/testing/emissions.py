"""Conformance tests for emission families."""

import numpy as np
from numpy.testing import assert_allclose

from methloom.bins.family_check import MEANS, check_family, trial_parameters
from methloom.core.emissions import EmissionFamily
from methloom.core.lineage import Floats
from methloom.testing.base import MOST_STANDARD_ERRORS, PluginTests


class EmissionFamilyTests(PluginTests[EmissionFamily]):
    """For a distribution of counts that has a mean."""

    interface = EmissionFamily

    def simulated(self) -> tuple[Floats, Floats]:
        """Counts and their means, both (draws, len(MEANS))."""
        family, means = self.plugin(), np.tile(MEANS, (50_000, 1))
        counts = family.simulate(means, trial_parameters(family), np.random.default_rng(1))
        return counts.astype(float), means

    def test_probabilities_sum_to_one_and_have_the_stated_moments(self) -> None:
        check_family(self.plugin())

    def test_simulation_follows_the_likelihood(self) -> None:
        family, (counts, means) = self.plugin(), self.simulated()
        for count in range(30):
            logs = family.log_likelihood(0 * MEANS + count, MEANS, trial_parameters(family))
            expected, seen = len(means) * np.exp(logs), np.sum(counts == count, axis=0)
            slack = MOST_STANDARD_ERRORS * (np.sqrt(expected) + 1)
            assert (abs(seen - expected) < slack).all(), f"{seen} counts of {count}, not {expected}"

    def test_simulate_then_fit_recovers_the_parameters(self) -> None:
        family, (counts, means) = self.plugin(), self.simulated()
        fitted = family.fit(counts, means, np.ones_like(means))
        for name, value in trial_parameters(family).items():
            assert_allclose(fitted[name], value, rtol=0.1, atol=0.01, err_msg=name)

    def test_a_weight_of_zero_leaves_a_count_out(self) -> None:
        family, (counts, means) = self.plugin(), (each[:1000] for each in self.simulated())
        ones = np.ones_like(means)
        alone = family.fit(counts, means, ones)
        padded = family.fit(np.r_[counts, 9 * counts], np.r_[means, means], np.r_[ones, 0 * ones])
        for name, value in alone.items():
            assert_allclose(padded[name], value, rtol=0.01, atol=1e-4, err_msg=name)
