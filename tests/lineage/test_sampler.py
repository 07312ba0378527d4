"""The sampler's parts. Its long statistical checks are in tests/validation."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from scipy.special import logit

from lineage_tools import (
    evidence_of,
    fit,
    process_of,
    random_likelihoods,
    random_parents,
    registry_with,
    simulated,
    slow_log_likelihood,
)
from methloom.core.priors import LogNormal
from methloom.phylo.histories import END
from methloom_iwe_sse.model import IweSse
from methloom_rjmcmc.chain import Chain
from methloom_rjmcmc.curvature import blocks_of, probed, whitener
from methloom_rjmcmc.diagnostics import effective_sizes, rhat_limit, rhats
from methloom_rjmcmc.hamiltonian import Point
from methloom_rjmcmc.modes import Jump
from methloom_rjmcmc.tallies import EVENTS
from methloom_rjmcmc.target import Target
from methloom_rjmcmc.warping import Warp
from methloom_simulator.lineage import BLOOD

# An unobserved root with two children, and an unobserved node with one.
PARENTS = [-1, 0, 1, 0, 3]
MODELS = [
    {},
    {"substitution": "gtr", "iwe_kernel": "redraw"},
    {"fixed": {"invariant_share": 0}},
    {"fixed": {"gamma_shape": 2, "iwe_rate": 0.5}, "priors": {"invariant_share": {"a": 2, "b": 5}}},
    {"branch_rates": True},
    {"name": "sse-only"},
    {"substitution": "gain-loss"},
    {"name": "with-extras", "substitution": "gtr"},
]


class WithExtras(IweSse):
    name = "with-extras"

    def process(self):
        return replace(
            super().process(),
            extra_parameters={"pace": LogNormal(), "held": 2, "burst": LogNormal(log_sd=0.5)},
            length_factors=lambda x, tree: [1, x["pace"], x["pace"] * x["burst"], x["held"], 1],
            iwe_rate_factors=lambda x, tree: [1, x["burst"], 1, 1 + x["burst"], 3],
        )


def slow_log_posterior(process, evidence, target, histories, counts, position):
    """Over the plain parameters, times a numerical Jacobian."""

    def plain(point):
        values = target.coordinates.free_values(point)
        return np.where(
            np.array(target.coordinates.names) == "invariant_share",
            logit(values.clip(0, 1)),
            np.log(values),
        )

    values, (_, spread) = target.coordinates.values(position)
    total = slow_log_likelihood(process, evidence, histories, values)
    named = process.parameters | dict(
        zip(target.coordinates.names, target.coordinates.free_values(position), strict=True)
    )
    on_lengths, on_rate = (
        np.array(function(named, evidence.tree) if function else [1] * len(PARENTS))
        for function in (process.length_factors, process.iwe_rate_factors)
    )
    expected = named["iwe_rate"] * on_rate * values.lengths * len(histories)
    events = (
        stats.nbinom(spread**-2, 1 / (1 + expected * spread**2))
        if spread
        else stats.poisson(expected)
    )
    total += events.logpmf(counts).sum()
    for name, value in zip(
        target.coordinates.names, target.coordinates.free_values(position), strict=True
    ):
        prior = process.parameters.get(name, process.length)
        if name.startswith("length.n"):
            value /= on_lengths[int(name.removeprefix("length.n"))]
        if name == "invariant_share":
            total += stats.beta.logpdf(value, prior.a, prior.b) + np.log(value * (1 - value))
        else:
            total += stats.norm.logpdf(np.log(value), prior.log_mean, prior.log_sd)
    steps = 1e-5 * np.eye(len(position))
    return (
        total
        + np.linalg.slogdet([(plain(position + s) - plain(position - s)) / 2e-5 for s in steps])[1]
    )


@pytest.mark.parametrize("settings", MODELS)
def test_density_and_gradient_of_the_global_parameters(settings):
    rng = np.random.default_rng(1)
    process = process_of(registry=registry_with(WithExtras), **settings)
    evidence = evidence_of(
        PARENTS, [20, 7], {node: random_likelihoods(27, rng) for node in (2, 3, 4)}
    )
    target = Target(process, evidence)
    islands = target.eventless_islands(rng, rounds=5)
    here, there = target.coordinates.start(rng) + 1.5, target.coordinates.start(rng)
    for _ in range(50):
        if (counts := target.move_islands(here, islands)[EVENTS]).any():
            break
    assert counts.any() == (process.parameters["iwe_rate"] != 0)
    (stored,) = islands.histories
    pieces = np.split(stored, np.flatnonzero(stored[:, 0] == END) + 1)[:-1]

    def slow(position):
        return slow_log_posterior(
            process, evidence, target, [each[:-1] for each in pieces], counts, position
        )

    _, density, gradient = target.density(here, islands)
    assert density - target.density(there, islands).log_density == pytest.approx(
        slow(here) - slow(there), abs=1e-3
    )
    for direction in rng.normal(size=(2, len(here))):
        slope = (slow(here + 1e-3 * direction) - slow(here - 1e-3 * direction)) / 2e-3
        assert gradient @ direction == pytest.approx(slope, abs=5e-3)


def test_events_on_a_branch_are_not_capped():
    process = process_of(fixed={"iwe_rate": 60}, priors={"length": {"log_mean": 0, "log_sd": 0.01}})
    posterior = fit(
        process, evidence_of([-1, 0], [1] * 20, {}), chains=1, target_ess=1500, max_sweeps=1500
    )
    assert posterior.by_branch["iwe_count"][-300:, 1].mean() / 20 == pytest.approx(60, rel=0.12)


def test_diagnostics_tell_mixed_chains_from_others():
    rng = np.random.default_rng(1)
    mixed = [rng.normal(size=(draws, 200)) for draws in (200, 250, 200, 400)]
    assert np.median(effective_sizes(mixed)) == pytest.approx(800, rel=0.15)
    assert 1.01 < rhats(mixed).max() < rhat_limit(200, chains=4, ess=400) < 1.05
    assert rhats([mixed[0] + 1, *mixed[1:]]).min() > 1.05
    assert effective_sizes([np.ones((100, 1))] * 2) == 0
    assert rhat_limit(3, chains=4, ess=4000) == 1.01


@pytest.mark.parametrize("shape", ["small", "deep", "star"])
def test_the_curvature_of_a_tree_is_whitened_from_few_gradients(shape):
    """Each length is tied to its parent's, and to two parameters that all share."""
    rng, nodes = np.random.default_rng(1), 30 if shape == "small" else 400
    parents = [-1] + [0] * (nodes - 1) if shape == "star" else random_parents(nodes, rng)
    size, calls = nodes + 1, []
    ties = np.eye(size)
    for node in range(1, nodes):
        ties[node - 1, -2:] = rng.normal(size=2)
        if parents[node]:
            ties[node - 1, parents[node] - 1] = rng.normal()
    curvature = ties.T @ ties

    def gradient(position):
        calls.append(position)
        return -curvature @ position

    blocks = blocks_of(parents, [], size)
    scale = whitener(probed(gradient, np.zeros(size), blocks), blocks, 1e-9, np.inf)
    np.testing.assert_allclose(scale.T @ curvature @ scale, np.eye(size), atol=1e-4)
    assert len(calls) <= min(size + 1, 100)


def test_jumps_visit_two_modes_in_proportion_to_their_mass():
    rng = np.random.default_rng(1)
    modes = [
        stats.multivariate_normal([0, 0], [[1, 0.5], [0.5, 1]]),
        stats.multivariate_normal([30, 0], [[9, 0], [0, 0.5]]),
    ]
    here, there = (np.linalg.cholesky(each.cov) for each in modes)
    jump = Jump(
        modes[0].mean, modes[1].mean, there @ np.linalg.inv(here), here @ np.linalg.inv(there)
    )

    def density(x):
        return Point(x, np.log(0.7 * modes[0].pdf(x) + 0.3 * modes[1].pdf(x) + 1e-300), None)

    point, visits = density(np.array([0.5, -0.5])), []
    for _ in range(4000):
        point = jump.step(density, point, rng)
        visits.append(point.position[0] > 15)
    assert np.mean(visits) == pytest.approx(0.3, abs=0.04)


@pytest.mark.parametrize("seed", range(3))
def test_invariant_sites_are_not_mistaken_for_a_small_gamma_shape(seed):
    rng, process = np.random.default_rng(seed), process_of()
    values = {"iwe_rate": 0.1, "gamma_shape": 12.0, "invariant_share": 0.75}
    evidence, _ = simulated(process, BLOOD, [0] + [0.25] * 12, values, [200] * 100, rng)
    chain = Chain.started(target := Target(process, evidence), rng)
    assert target.coordinates.values(chain.position)[0].lengths.sum() == pytest.approx(3, rel=0.25)


def test_warping_keeps_the_distribution():
    """Two independent normals, of which the first is warped, on a grid of the warped one."""
    warp = Warp(np.array([0]), np.array([-1.0]))

    def density(x):
        return Point(x, stats.norm.logpdf(x).sum(), -x)

    warped_density, start = warp.points(density, density(np.array([0.3, 0.7])))
    np.testing.assert_allclose(warp.position(start.position), [0.3, 0.7])
    grid = np.linspace(-6, 25, 3000)
    points = [warped_density(np.array([y, 0])) for y in grid]
    logs = np.array([point.log_density for point in points])
    assert np.trapezoid(np.exp(logs), grid) == pytest.approx(stats.norm.pdf(0), rel=1e-4)
    slopes = [point.gradient[0] for point in points]
    np.testing.assert_allclose(slopes[1:-1], np.gradient(logs, grid)[1:-1], atol=1e-3)
