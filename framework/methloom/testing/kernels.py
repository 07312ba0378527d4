"""Conformance tests for rate matrices and jump matrices."""

from pathlib import Path
from typing import ClassVar

import numpy as np
from numpy.testing import assert_allclose

from methloom.core.lineage import Floats, IweKernel, SubstitutionKernel
from methloom.core.settings import Plugin
from methloom.phylo.simulation import drawn
from methloom.storage.reading import read_table
from methloom.testing.models import RecoveryTests

TRIALS = 200
WIDEST_RATIO = 7


class KernelTests[P: Plugin](RecoveryTests[P]):
    model_key: ClassVar[str]

    def test_simulate_then_fit_recovers_the_truth(self, tmp_path: Path) -> None:
        """The kernel's parameters are drawn from their priors, so the data must move the fit."""
        fixed = {"gamma_shape": 3, "invariant_share": 0, "iwe_rate": 0.3}
        model = {self.model_key: self.plugin(), "fixed": fixed}
        fit = self.recovered(tmp_path, model, sampler={"chains": 2, "target_ess": 100})
        low, high = read_table(fit / "branches.tsv")["changes_low", "changes_high"]
        assert (high < WIDEST_RATIO * low).all(), "the amount of change was not learned"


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
