"""Branch-specific rates of island-wide events."""

import numpy as np
import pytest

from lineage_tools import fit, process_of, simulated
from methloom_lineage.estimates import branch_table
from methloom_simulator.lineage import BLOOD

PROCESS = process_of(branch_rates=True)
VALUES = {"iwe_rate": 0.3, "gamma_shape": 3.0, "invariant_share": 0.2}
STUDIES = 12
EQUAL_STUDIES = 36  # a study's lengths share the error of its invariant share, so many are needed


def fitted(seed, factor):
    """The table of branches, with the truth; branch `seed` has `factor` times the others' rate."""
    rng = np.random.default_rng([factor, seed])
    lengths, factors = np.r_[0, rng.lognormal(-2, 0.5, 12)], np.ones(13)
    factors[1 + seed % 12] = factor
    evidence, _ = simulated(
        PROCESS, BLOOD, lengths, VALUES, rng.integers(10, 101, 300), rng, rate_factors=factors
    )
    posterior = fit(PROCESS, evidence, seed, chains=1, target_ess=80, max_sweeps=1500)
    return branch_table(evidence, posterior).with_columns(truth=lengths[1:], factor=factors[1:])


def covers(branches, column, truth):
    return ((branches[f"{column}_low"] <= truth) & (branches[f"{column}_high"] >= truth)).to_list()


def test_a_fivefold_branch_is_detected_and_its_length_is_unbiased():
    fast = [fitted(seed, 5).filter(factor=5).row(0, named=True) for seed in range(STUDIES)]
    detected = sum(each["iwe_rate_factor_low"] > 1 for each in fast)
    ratios = np.array([each["length"] / each["truth"] for each in fast])
    print(
        f"\ndetected in {detected} of {STUDIES}; "
        f"length / truth {ratios.mean():.3f} +- {ratios.std() / np.sqrt(STUDIES):.3f}"
    )
    assert detected >= STUDIES - 1
    assert ratios.mean() == pytest.approx(1, abs=0.06)


def test_with_equal_rates_intervals_cover():
    tables = [fitted(seed, 1) for seed in range(EQUAL_STUDIES)]
    lengths = np.mean([covers(each, "length", each["truth"]) for each in tables])
    factors = np.mean([covers(each, "iwe_rate_factor", 1) for each in tables])
    intensities = sum(all(covers(each, "iwe_intensity", VALUES["iwe_rate"])) for each in tables)
    print(
        f"\nlengths covered {lengths:.1%}, factors {factors:.1%}; "
        f"all intensities at once in {intensities} of {EQUAL_STUDIES}"
    )
    assert min(lengths, factors) >= 0.9
    assert intensities >= 0.85 * EQUAL_STUDIES
