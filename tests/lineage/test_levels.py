"""The model of levels, against slow and obvious twins."""

import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from lineage_tools import random_parents
from methloom_lineage.levels import grid
from methloom_lineage.levels.model import LevelModel, Parameters
from methloom_lineage.levels.noise import Emissions
from methloom_lineage.levels.observations import (
    LEVEL,
    OFFSET_PRIOR,
    READS,
    Observations,
    region_levels,
)
from methloom_lineage.levels.passes import drawn_points, marginals, pruned
from methloom_lineage.reads import depth_weights

SEEDS = st.integers(0, 2**32)


def random_reads(rng, samples, sites):
    depth = rng.poisson(12, (samples, sites)) * (rng.random((samples, sites)) < 0.8)
    depth[:, 0] += 1
    return np.array([rng.binomial(depth, rng.uniform(0.3, 0.7, sites)), depth], np.float32)


@given(seed=SEEDS)
def test_levels_are_those_of_a_ridge_regression_on_samples_and_cpgs(seed):
    methylated, depth = random_reads(np.random.default_rng(seed), 4, 15)
    weights, (sample, site) = depth_weights(depth), depth.nonzero()
    design = np.c_[np.eye(4)[sample], np.eye(15)[site]]
    weighted = design.T * weights[sample, site]
    ridge = np.diag([0] * 4 + [OFFSET_PRIOR] * 15)
    levels = methylated[sample, site] / depth[sample, site]
    slow = np.linalg.solve(weighted @ design + ridge, weighted @ levels)[:4]
    fast = region_levels(methylated, depth, weights, np.array([0, 15]))[:, 0]
    np.testing.assert_allclose(fast[:, LEVEL], slow, atol=1e-3)
    shares = weights / weights.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(fast[:, READS], (shares**2 / depth.clip(1)).sum(axis=1), rtol=1e-4)


@given(seed=SEEDS, nodes=st.integers(2, 5))
def test_the_passes_and_the_draws_agree_with_enumeration(seed, nodes):
    rng = np.random.default_rng(seed)
    parents = random_parents(nodes, rng)
    transitions = rng.dirichlet([1] * 3, (nodes, 3)).astype(np.float32)
    transitions[0] = transitions[0, 0]
    logs = rng.normal(0, 2, (nodes, 1, 3)).astype(np.float32)
    joint = np.zeros([3] * nodes)
    for points in itertools.product(range(3), repeat=nodes):
        steps = [transitions[n, points[parents[n]], points[n]] for n in range(nodes)]
        joint[points] = np.prod(steps) * np.exp(logs[range(nodes), 0, points].sum())
    up = pruned(parents, transitions, logs)
    np.testing.assert_allclose(up.log_likelihood, np.log(joint.sum()), atol=1e-4)
    joint /= joint.sum()
    slow = [np.moveaxis(joint, node, 0).reshape(3, -1).sum(axis=1) for node in range(nodes)]
    np.testing.assert_allclose(marginals(parents, transitions, up)[0][:, 0], slow, atol=1e-4)
    drawn = drawn_points(np.array(parents), transitions, up.inside, rng.random((nodes, 20_000)))
    counts = np.bincount(np.ravel_multi_index(drawn[:, 0], joint.shape), minlength=joint.size)
    np.testing.assert_allclose(counts / counts.sum(), joint.ravel(), atol=0.015)


def test_the_slopes_are_those_of_the_likelihood():
    rng, parents, nodes = np.random.default_rng(1), [-1, 0, 1, 1], np.array([0, 0, 2, 3, 3])
    methylated, depth = random_reads(rng, len(nodes), 60)
    table = region_levels(methylated, depth, depth_weights(depth), np.arange(0, 61, 6))
    purities = np.array([1, 1, 1, 0.5, 0.8], np.float32)
    observations = Observations(table, nodes, purities, table[0], nodes[:1], np.full(10, 6))
    shifts = grid.shift_matrices(np.outer([0, 0, -0.1, 0], grid.LEVELS))
    usual, emissions = Parameters.usual(len(nodes), 4), Emissions(observations, 4)

    def at(flat):
        model = LevelModel(usual.filled(flat), parents, shifts, grid.step_kinds(6))
        return model.with_slopes(emissions)

    point = rng.normal(0, 0.5, usual.flat().size)
    steps = 0.05 * np.eye(len(point))
    differences = [(at(point + step)[0] - at(point - step)[0]) / 0.1 for step in steps]
    np.testing.assert_allclose(at(point)[1].flat(), differences, atol=5e-3)
