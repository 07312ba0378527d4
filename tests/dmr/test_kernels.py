"""The HMM passes against enumeration of every path, and the emission families against scipy."""

from itertools import pairwise, product

import numpy as np
import pytest
from scipy import stats
from scipy.special import logsumexp

from methloom.hmm.chain import Chain, evidence_from, normalised
from methloom_emissions import BetaBinomial, Categorical, NegativeBinomial, Poisson


def enumerated(chain, evidence, persistence):
    """(posterior, steps, likelihood, best path) of one chain."""
    bins, states = evidence.shape
    posterior, steps, weights = np.zeros((bins, states)), np.zeros((states, states)), {}
    for path in product(range(states), repeat=bins):
        followed = persistence[1:] * [chain.transition[step] for step in pairwise(path)]
        moves = followed + (1 - persistence[1:]) * chain.initial[list(path[1:])]
        weights[path] = chain.initial[path[0]] * moves.prod() * evidence[range(bins), path].prod()
        posterior[range(bins), path] += weights[path]
        for step, share in zip(pairwise(path), followed / (moves + 1e-300), strict=True):
            steps[step] += weights[path] * share
    total = sum(weights.values())
    return posterior / total, steps / total, total, max(weights, key=weights.get)


@pytest.mark.parametrize(
    ("states", "lengths"), [(2, [7, 1, 3]), (3, [6, 2]), (5, [1, 4, 2]), (8, [4, 1])]
)
@pytest.mark.parametrize("uneven", [False, True])
def test_passes_equal_path_enumeration(states, lengths, uneven):
    rng = np.random.default_rng(states)
    allowed = (rng.random((states, states)) < 0.8) | np.eye(states, dtype=bool)
    chain = Chain(normalised(rng.random(states)), normalised(rng.random(allowed.shape) * allowed))
    evidence, bounds = rng.random((sum(lengths), states)) ** 4, np.cumsum([0, *lengths])
    persistence = rng.random(len(evidence)) ** uneven
    pieces = zip(*(np.split(each, bounds[1:-1]) for each in (evidence, persistence)), strict=True)
    posteriors, steps, totals, paths = zip(*(enumerated(chain, *e) for e in pieces), strict=True)

    posterior, seen = chain.posterior(evidence, bounds, persistence if uneven else None)
    assert posterior == pytest.approx(np.vstack(posteriors), abs=1e-12)
    assert seen.steps == pytest.approx(sum(steps), abs=1e-12)
    assert seen.starts == pytest.approx(sum(each[0] for each in posteriors), abs=1e-12)
    assert seen.log_likelihood == pytest.approx(np.log(totals).sum())
    assert uneven or chain.decode(evidence, bounds).tolist() == np.concatenate(paths).tolist()


@pytest.mark.parametrize("level", [1e-100, 1e13])
def test_long_chains_neither_underflow_nor_overflow(level):
    chain = Chain(np.array([0.5, 0.5]), np.array([[0.9, 0.1], [0.1, 0.9]]))
    posterior, seen = chain.posterior(np.full((5000, 2), level), np.array([0, 5000]))
    assert seen.log_likelihood == pytest.approx(5000 * np.log(level))
    assert posterior == pytest.approx(0.5)


@pytest.mark.parametrize("states", [2, 5, 8])
def test_long_chains_with_fierce_evidence_equal_the_recursions_in_logs(states):
    rng = np.random.default_rng(states)
    chain = Chain(normalised(rng.random(states)), normalised(rng.random((states, states)) ** 30))
    evidence = evidence_from(rng.normal(size=(states, 501)) * rng.choice([1, 200], 501))
    logs, moves = np.log(evidence), np.log(chain.transition)
    forward, backward = [np.log(chain.initial) + logs[0]], [np.zeros(states)]
    for t in range(1, len(logs)):
        forward.append(logsumexp(forward[-1] + moves.T, axis=1) + logs[t])
        backward.insert(0, logsumexp(moves + logs[-t] + backward[0], axis=1))
    log_likelihood = logsumexp(forward[-1])

    posterior, seen = chain.posterior(evidence, np.array([0, len(logs)]))
    assert seen.log_likelihood == pytest.approx(log_likelihood)
    assert posterior == pytest.approx(np.exp(np.add(forward, backward) - log_likelihood), abs=1e-8)
    assert seen.steps.sum(axis=1) == pytest.approx(posterior[:-1].sum(axis=0))


def test_drawn_paths_follow_the_transitions():
    chain = Chain(np.array([0.0, 1.0]), np.array([[0.95, 0.05], [0.3, 0.7]]))
    path = chain.draw(100_000, np.random.default_rng(1))
    steps = np.bincount(2 * path[:-1] + path[1:]).reshape(2, 2)
    assert path[0] == 1
    assert normalised(steps) == pytest.approx(chain.transition, abs=0.01)


def test_families_equal_scipy():
    counts, means = np.arange(50.0), np.linspace(0.1, 30, 50)
    assert Poisson().log_likelihood(counts, means, {}) == pytest.approx(
        stats.poisson.logpmf(counts, means)
    )
    assert NegativeBinomial().log_likelihood(counts, means, {"dispersion": 0.25}) == pytest.approx(
        stats.nbinom.logpmf(counts, 4, 4 / (4 + means))
    )
    levels = means / 31
    logs = BetaBinomial().log_likelihood(counts, 0 * counts + 49, levels, {"correlation": 0.2})
    assert logs == pytest.approx(stats.betabinom.logpmf(counts, 49, 4 * levels, 4 * (1 - levels)))


@pytest.mark.parametrize(
    ("family", "parameters"),
    [
        (Poisson(), {}),
        (NegativeBinomial(), {"dispersion": 0.3}),
        (Categorical(), {"p0": 0.5, "p1": 0.2, "p2": 0.3}),
    ],
)
def test_families_recover_what_they_simulate(family, parameters):
    means = np.full(40_000, 6.0)
    counts = family.simulate(means, parameters, np.random.default_rng(1)).astype(float)
    assert family.fit(counts, means, np.ones_like(means)) == pytest.approx(parameters, abs=0.015)
    assert counts.var() == pytest.approx(family.variance(means, parameters)[0], rel=0.04)
