"""Without data, the moves on islands must leave their prior as it is."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lineage_tools import (
    KERNEL_PAIRS,
    closed,
    evidence_of,
    process_of,
    random_history,
    random_likelihoods,
)
from methloom.core.lineage import FrequencyPrior
from methloom.phylo.dynamics import Values
from methloom.phylo.histories import FREQUENCIES, NODE, POSITION
from methloom.trees.paths import paths
from methloom_rjmcmc.path_lengths import recut, redrawn
from methloom_rjmcmc.plan import learned_plan
from methloom_rjmcmc.rough_frequencies import rough_frequencies
from methloom_rjmcmc.target import Target

# A path through the root, an unobserved fork, a multifurcation, and another path.
PARENTS = [-1, 0, 1, 2, 2, 0, 5, 5, 5, 8]
TIPS = [3, 4, 6, 7, 9]


def test_many_islands_keep_their_prior(monkeypatch):
    rng, islands, nodes = np.random.default_rng(1), 4000, len(PARENTS)
    # Guides from unrelated data and a random plan make the proposals lopsided.
    likelihoods = {node: random_likelihoods(8 * islands, rng) for node in range(nodes)}
    rough = rough_frequencies(evidence_of(PARENTS, [8] * islands, likelihoods))
    monkeypatch.setattr("methloom_rjmcmc.move_setup.rough_frequencies", lambda _: rough)
    monkeypatch.setattr("methloom_rjmcmc.move_setup._upward_shares", lambda _: np.full(nodes, 0.5))
    outlying_nodes = np.c_[rng.choice([-1, 0], islands), rng.choice([-1, 1, 2, 8], islands)]
    monkeypatch.setattr("methloom_rjmcmc.move_setup._outlying_nodes", lambda *_: outlying_nodes)
    process = replace(
        process_of(fixed={"iwe_rate": 2}),
        root_prior=FrequencyPrior.dirichlet([1, 2, 4]),
        event_prior=FrequencyPrior(np.array([[8.0, 1, 1], [1, 1, 1]]), np.array([0.6, 0.4])),
    )
    target = Target(process, evidence_of(PARENTS, [1] * islands, {}))
    position, states = target.coordinates.start(rng), target.eventless_islands(rng, 1)
    expected = 2 * target.coordinates.values(position)[0].lengths
    states.plan = learned_plan(states.plan, rng.beta(1, 2, (islands, nodes)), expected)
    kept = []
    for sweep in range(80):
        target.move_islands(position, states)
        if sweep >= 30 and sweep % 5 == 0:
            kept += states.histories
    rows = np.vstack(kept)
    roots, events = rows[rows[:, NODE] == 0], rows[np.isin(rows[:, NODE], range(1, nodes))]
    counts = np.bincount(events[:, NODE].astype(int)) / len(roots)
    np.testing.assert_allclose(counts, expected, atol=0.012)
    np.testing.assert_allclose(events[:, POSITION].mean(), 0.5, atol=0.005)
    np.testing.assert_allclose(
        roots[:, FREQUENCIES:].mean(axis=0), [1 / 7, 2 / 7, 4 / 7], atol=0.005
    )
    event_mean = 0.6 * np.array([0.8, 0.1, 0.1]) + 0.4 / 3
    np.testing.assert_allclose(events[:, FREQUENCIES:].mean(axis=0), event_mean, atol=0.005)


def test_paths_are_the_runs_that_the_data_see_as_one():
    found = paths(evidence_of(PARENTS, [1], {}).tree, TIPS)
    assert [(path.nodes.tolist(), path.rising) for path in found] == [([8, 9], 0), ([2, 1, 5], 2)]


@pytest.mark.parametrize(("substitution", "iwe_kernel"), [KERNEL_PAIRS[0], ("gtr", "redraw")])
@given(seed=st.integers(0, 2**32))
def test_resplitting_a_path_changes_no_likelihood_and_can_be_undone(substitution, iwe_kernel, seed):
    rng, nodes = np.random.default_rng(seed), len(PARENTS)
    process = process_of(substitution=substitution, iwe_kernel=iwe_kernel)
    evidence = evidence_of(PARENTS, [2, 2], {tip: random_likelihoods(4, rng) for tip in TIPS})
    likelihood = Target(process, evidence).likelihood
    old = np.r_[0, rng.lognormal(-1, 1, nodes - 1)]
    values = Values(old, rng.lognormal(size=len(process.substitution.parameters())), 2.0, 0.2)
    before = closed(*(random_history(nodes, 9, rng) for _ in range(2)))
    for path in paths(evidence.tree, evidence.likelihoods):
        new, _ = redrawn(path, old, process.length, rng)
        after = recut(path, before, old, new)
        assert likelihood.with_slopes(values._replace(lengths=new), [after])[0] == pytest.approx(
            likelihood.with_slopes(values, [before])[0], abs=1e-4
        )
        np.testing.assert_allclose(recut(path, after, new, old), before, atol=1e-9)
