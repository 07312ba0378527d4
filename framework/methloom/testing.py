"""Conformance tests for plugins. Subclass a suite in a pytest file, and name the plugin:

class TestStepwise(SubstitutionKernelTests):
    name = "stepwise"
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.testing import assert_allclose

from methloom.bins.family_check import MEANS, check_family, trial_parameters
from methloom.core.analysis import Display, Result, configure, execute
from methloom.core.configuration import build
from methloom.core.emissions import EmissionFamily
from methloom.core.lineage import Floats, IweKernel, SubstitutionKernel
from methloom.core.registry import Registry
from methloom.core.settings import Plugin
from methloom.phylo.simulation import drawn
from methloom.storage.reading import read_table

TRIALS = 200
TREE = "((tip1:0.3,tip2:0.2)inner:0.2,tip3:0.4)root;"
MOST_STANDARD_ERRORS = 4


class PluginTests[P: Plugin]:
    """What every plugin must do."""

    interface: type[P]
    name: ClassVar[str]
    settings: ClassVar[Mapping[str, Any]] = {}
    """Values for the plugin's settings, where the defaults are not wanted."""

    def registry(self) -> Registry:
        """Override this to test a plugin that is not installed."""
        return Registry.installed()

    def plugin(self) -> P:
        registry = self.registry()
        return build(registry.get(self.interface, self.name), self.settings, registry)

    def run(self, analysis: str, **settings: Any) -> Result:
        registry = self.registry()
        return execute(configure(analysis, [settings], registry), registry, Display())

    def test_is_registered_with_help(self) -> None:
        plugin = self.plugin()
        assert plugin.summary(), "the class needs a docstring: its first line is the plugin's help"
        assert all(each.help for each in plugin.declarations()), "every setting needs help"


class KernelTests[P: Plugin](PluginTests[P]):
    model_key: ClassVar[str]

    def test_simulate_then_fit_recovers_the_truth(self, tmp_path: Path) -> None:
        """The kernel's parameters are drawn from their priors, so the data must move the fit."""
        fixed = {"gamma_shape": 3, "invariant_share": 0, "iwe_rate": 0.3}
        model = {self.model_key: self.plugin(), "fixed": fixed}
        tree, data, out = tmp_path / "tree.nwk", tmp_path / "data", tmp_path / "fit"
        tree.write_text(TREE)
        size = {"islands": 40, "min_sites": 40, "max_sites": 80, "depth": 100}
        self.run("simulate lineage", tree=tree, model=model, from_priors=True, out=data, **size)
        files = {"samples": data / "samples.csv", "regions": data / "islands.bed", "tree": tree}
        sampler = {"chains": 2, "target_ess": 100}
        result = self.run("lineage", model=model, sampler=sampler, out=out, **files)
        assert result.converged, result.summary

        truth = json.loads((data / "truth.json").read_text())
        truth |= {f"length.{node}": value for node, value in truth["branch_lengths"].items()}
        trace = read_table(out / "chain1.log")
        for name in sorted(truth.keys() & set(trace.columns) - fixed.keys()):
            logs = np.log(trace[name].to_numpy())
            message = f"{name} is {truth[name]:.3g}, and the fit gives {np.exp(logs.mean()):.3g}"
            slack = MOST_STANDARD_ERRORS * logs.std() + 1e-5
            assert abs(logs.mean() - np.log(truth[name])) < slack, message
            assert not name.startswith("length.") or logs.std() < 0.5, f"{name} was not learned"


class SubstitutionKernelTests(KernelTests[SubstitutionKernel]):
    """For a rate matrix."""

    interface = SubstitutionKernel
    model_key = "substitution"

    def matrices(self) -> tuple[Floats, Floats]:
        """Random frequencies, and the rates at each, with parameters from their priors."""
        kernel, rng = self.plugin(), np.random.default_rng(1)
        frequencies, rates = rng.dirichlet([0.5] * 3, TRIALS), np.zeros((TRIALS, 3, 3))
        for each, matrix in zip(frequencies, rates, strict=True):
            parameters = [drawn(prior, rng) for prior in kernel.parameters().values()]
            kernel.fill_rates(each, np.array(parameters, float), matrix)
        return frequencies, rates

    def test_rows_of_transition_matrices_sum_to_one(self) -> None:
        _, rates = self.matrices()
        assert rates.any(axis=(1, 2)).all(), "a matrix was left empty"
        assert (rates[:, ~np.eye(3, dtype=bool)] >= 0).all(), "a rate is negative"
        assert_allclose(rates.sum(axis=2), 0, atol=1e-9, err_msg="rows of rates must sum to 0")

    def test_frequencies_are_preserved(self) -> None:
        drift = np.einsum("ti,tij->tj", *self.matrices())
        assert_allclose(drift, 0, atol=1e-9, err_msg="frequencies @ rates must be 0")


class IweKernelTests(KernelTests[IweKernel]):
    """For the jump matrix of island-wide events."""

    interface = IweKernel
    model_key = "iwe_kernel"

    def matrices(self) -> tuple[Floats, Floats, Floats]:
        """Random old and new frequencies, and the jump between each pair."""
        kernel, jumps = self.plugin(), np.zeros((TRIALS, 3, 3))
        old, new = np.random.default_rng(1).dirichlet([0.5] * 3, (2, TRIALS))
        for trial in range(TRIALS):
            kernel.fill_jump(old[trial], new[trial], jumps[trial])
        return old, new, jumps

    def test_rows_sum_to_one(self) -> None:
        *_, jumps = self.matrices()
        assert jumps.min() > -1e-9, "a probability is negative"
        assert_allclose(jumps.sum(axis=2), 1, err_msg="rows must sum to 1")

    def test_old_frequencies_become_the_new(self) -> None:
        old, new, jumps = self.matrices()
        reached = np.einsum("ti,tij->tj", old, jumps)
        assert_allclose(reached, new, atol=1e-9, err_msg="old @ jump must be new")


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
