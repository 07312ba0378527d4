"""The example and the built-in plugins pass the conformance suites, and faulty ones do not."""

import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

from methloom import PluginError, hookimpl, testing
from methloom.core.registry import Registry
from methloom_emissions.negative_binomial import NegativeBinomial
from methloom_iwe_sse.substitution import F81

EXAMPLE = Path(__file__).parents[2] / "plugins" / "example"
sys.path.append(str(EXAMPLE))  # not installed, since it would show up in the generated files
SHIPPED = runpy.run_path(str(EXAMPLE / "tests" / "test_conformance.py"))


class WithExample:
    def registry(self):
        import methloom_example

        registry = Registry.installed()
        registry.register(methloom_example)
        return registry


class TestStepwise(WithExample, SHIPPED["TestStepwise"]):
    pass


class TestGeneralisedPoisson(WithExample, SHIPPED["TestGeneralisedPoisson"]):
    pass


class TestMinimalChange(testing.IweKernelTests):
    name = "minimal-change"


class TestNegativeBinomial(testing.EmissionFamilyTests):
    name = "negative-binomial"


class TestPoisson(testing.EmissionFamilyTests):
    name = "poisson"


def suite_for(suite, base, **methods):
    plugin = type("Faulty", (base,), {"name": "faulty", **methods})

    class Package:
        @hookimpl
        def methloom_plugins(self):
            return [plugin]

    registry = Registry()
    registry.register(Package())
    return type("Suite", (suite,), {"name": "faulty", "registry": lambda self: registry})()


@pytest.mark.parametrize(
    ("matrix", "test"),
    [
        (1 - 2 * np.eye(3), "test_rows_of_transition_matrices_sum_to_one"),
        (np.zeros((3, 3)), "test_rows_of_transition_matrices_sum_to_one"),
    ],
)
def test_a_faulty_rate_matrix_fails(matrix, test):
    fill = staticmethod(lambda frequencies, parameters, rates: np.copyto(rates, matrix))
    with pytest.raises(AssertionError):
        getattr(suite_for(testing.SubstitutionKernelTests, F81, fill_rates=fill), test)()


MOMENTS = "test_probabilities_sum_to_one_and_have_the_stated_moments"
RIGHT = NegativeBinomial()


@pytest.mark.parametrize(
    ("method", "function", "test"),
    [
        ("variance", lambda self, means, parameters: means, MOMENTS),
        ("log_likelihood", lambda self, *given: RIGHT.log_likelihood(*given) + 0.1, MOMENTS),
        ("fit", lambda self, counts: {}, MOMENTS),
        (
            "simulate",
            lambda self, means, parameters, rng: rng.poisson(means),
            "test_simulation_follows_the_likelihood",
        ),
        (
            "fit",
            lambda self, counts, means, weights: RIGHT.fit(counts, means, 1),
            "test_a_weight_of_zero_leaves_a_count_out",
        ),
    ],
)
def test_a_faulty_family_fails(method, function, test):
    suite = suite_for(testing.EmissionFamilyTests, NegativeBinomial, **{method: function})
    with pytest.raises((AssertionError, PluginError)):
        getattr(suite, test)()
