"""The maximum-likelihood fit's intervals, on small studies from its own model."""

import numpy as np

from lineage_tools import fit, process_of, simulated
from methloom.core.data import STATES
from methloom_lineage.estimates import branch_table
from methloom_simulator.lineage import BLOOD

VALUES = {"gamma_shape": 3.0, "invariant_share": 0.2, "exchange_um": 0.5, "exchange_pm": 1.5}


def test_intervals_of_changes_cover():
    process, covered = process_of("lyne"), []
    values = VALUES | {f"frequency_{s}": x for s, x in zip(STATES, [0.5, 0.2, 0.3], strict=True)}
    for seed in range(30):
        rng = np.random.default_rng(seed)
        lengths = rng.lognormal(-2.7, 0.7, 12)
        evidence, _ = simulated(process, BLOOD, [0, *lengths], values, [1500], rng)
        branches = branch_table(evidence, fit(process, evidence, sampler="maximum-likelihood"))
        truth = lengths * (1 - VALUES["invariant_share"])
        covered += (
            (branches["changes_low"] <= truth) & (branches["changes_high"] >= truth)
        ).to_list()
    print(f"\nintervals cover {np.mean(covered):.1%} of {len(covered)}")
    assert 0.91 <= np.mean(covered) <= 0.985
