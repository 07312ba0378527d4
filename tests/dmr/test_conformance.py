"""The built-in callers and the beta-binomial pass their suites, and faulty ones do not."""

from dataclasses import replace

import numpy as np
import pytest

from methloom import PluginError, hookimpl
from methloom.core.registry import Registry
from methloom.testing import dmr_callers, emissions
from methloom_bimmer import Bimmer
from methloom_emissions import BetaBinomial


class TestFoldHmm(dmr_callers.DmrCallerTests):
    name = "fold-hmm"


class TestBimmer(dmr_callers.DmrCallerTests):
    name = "bimmer"


class TestBetaBinomial(emissions.ProportionFamilyTests):
    name = "beta-binomial"


def suite_for(suite, base, **methods):
    class Package:
        @hookimpl
        def methloom_plugins(self):
            return [type("Faulty", (base,), {"name": "faulty", **methods})]

    registry = Registry.installed()
    registry.register(Package())
    return type("Suite", (suite,), {"name": "faulty", "registry": lambda self: registry})()


@pytest.mark.parametrize(
    ("column", "change", "test"),
    [
        ("first", np.flip, "test_results_are_well_formed_even_if_there_is_no_region"),
        ("is_hyper", np.logical_not, "test_large_changes_are_found_in_their_direction"),
        (
            "score",
            lambda score: np.random.default_rng().random(len(score)),
            "test_one_seed_gives_one_result_on_any_threads",
        ),
    ],
)
def test_a_faulty_caller_fails(column, change, test):
    def call(self, *given):
        calls = Bimmer.call(self, *given)
        changed = {column: change(getattr(calls.regions, column))}
        return replace(calls, regions=replace(calls.regions, **changed))

    with pytest.raises((AssertionError, PluginError)):
        getattr(suite_for(dmr_callers.DmrCallerTests, Bimmer, call=call), test)()


def test_a_family_whose_variance_ignores_its_likelihood_fails():
    def variance(self, totals, levels, parameters):
        return totals * levels * (1 - levels)

    suite = suite_for(emissions.ProportionFamilyTests, BetaBinomial, variance=variance)
    with pytest.raises(PluginError, match="another variance"):
        suite.test_probabilities_sum_to_one_and_have_the_stated_moments()
