"""Conformance tests for emission families."""

import numpy as np
from numpy.testing import assert_allclose

from methloom.bins.family_check import Trial, check_family
from methloom.core.emissions import EmissionFamily, Floats, ProportionFamily
from methloom.testing.base import MOST_STANDARD_ERRORS, PluginTests

DRAWS = 50_000


class _FamilyTests[Family: EmissionFamily | ProportionFamily](PluginTests[Family]):
    def simulated(self, draws: int) -> tuple[Trial, Floats]:
        trial = Trial(self.plugin())
        return trial, trial.simulate(draws, trial.parameters()).astype(float)

    def test_probabilities_sum_to_one_and_have_the_stated_moments(self) -> None:
        check_family(self.plugin())

    def test_simulation_follows_the_likelihood(self) -> None:
        trial, counts = self.simulated(DRAWS)
        for count, expected in enumerate(DRAWS * trial.probabilities(trial.parameters())[:30]):
            seen, slack = np.sum(counts == count, axis=0), np.sqrt(expected) + 1
            is_close = abs(seen - expected) < MOST_STANDARD_ERRORS * slack
            assert is_close.all(), f"{seen} counts of {count}, not {expected}"

    def test_simulate_then_fit_recovers_the_parameters(self) -> None:
        trial, counts = self.simulated(DRAWS)
        fitted = trial.fit(counts, np.ones_like(counts))
        for name, value in trial.parameters().items():
            assert_allclose(fitted[name], value, rtol=0.1, atol=0.01, err_msg=name)

    def test_a_weight_of_zero_leaves_a_count_out(self) -> None:
        trial, counts = self.simulated(1000)
        ones = np.ones_like(counts)
        padded = trial.fit(np.r_[counts, 0 * counts], np.r_[ones, 0 * ones])
        for name, value in trial.fit(counts, ones).items():
            assert_allclose(padded[name], value, rtol=0.01, atol=1e-4, err_msg=name)


class EmissionFamilyTests(_FamilyTests[EmissionFamily]):
    """For a distribution of counts that has a mean."""

    interface = EmissionFamily


class ProportionFamilyTests(_FamilyTests[ProportionFamily]):
    """For a distribution of methylated reads out of a total."""

    interface = ProportionFamily

    def test_counts_and_totals_need_not_be_whole(self) -> None:
        """The tests of regions give it weighted sums, and levels next to 0 and 1."""
        family = self.plugin()
        parameters = Trial(family).parameters()
        shares, totals, levels = np.meshgrid([0, 0.3, 1], [0.4, 7.5, 3e4], [1e-6, 0.5, 1 - 1e-6])
        assert np.isfinite(family.log_likelihood(shares * totals, totals, levels, parameters)).all()
        assert (family.variance(totals, levels, parameters) > 0).all()
