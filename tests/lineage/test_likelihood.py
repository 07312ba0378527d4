"""The compiled likelihood against its slow twins."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import expm

from lineage_tools import (
    KERNEL_PAIRS,
    closed,
    evidence_of,
    filled,
    process_of,
    pruned_in_logs,
    random_history,
    random_likelihoods,
    random_parents,
    rate_classes,
    registry_with,
    slow_log_likelihood,
)
from methloom import InputError
from methloom.compiled.jit import jit
from methloom.core.lineage import SubstitutionKernel
from methloom.phylo.dynamics import Values
from methloom.phylo.exponential import even_and_odd, spectrum
from methloom.phylo.likelihood import Likelihood
from methloom.phylo.pruning import evaluate
from methloom.phylo.staleness import ALL_BELOW, switch_slots

TWO_TILES = 3, 70
seeds = st.integers(0, 2**32)


def random_values(process, nodes, rng, invariant_share=0.3):
    kernel = rng.lognormal(size=len(process.substitution.parameters()))
    return Values(
        np.r_[0, rng.lognormal(-1.5, 1.2, nodes - 1)], kernel, rng.lognormal(), invariant_share
    )


def fast(process, evidence, histories, values, **options):
    return Likelihood(process, evidence, **options).with_slopes(values, [closed(*histories)])


def random_problem(nodes, rng, sizes=(3, 19)):
    observed = [node for node in range(nodes) if node == nodes - 1 or rng.random() < 0.6]
    likelihoods = {node: random_likelihoods(sum(sizes), rng) for node in observed}
    histories = [random_history(nodes, rng.integers(5), rng) for _ in sizes]
    return evidence_of(random_parents(nodes, rng), sizes, likelihoods), histories


@pytest.mark.parametrize(("substitution", "iwe_kernel"), KERNEL_PAIRS)
@settings(max_examples=12)
@given(seed=seeds, nodes=st.integers(2, 5), invariant_share=st.sampled_from([0, 0.3]))
def test_equals_enumeration(substitution, iwe_kernel, seed, nodes, invariant_share):
    rng = np.random.default_rng(seed)
    process = process_of(substitution=substitution, iwe_kernel=iwe_kernel)
    values = random_values(process, nodes, rng, invariant_share)
    problem = *random_problem(nodes, rng, TWO_TILES), values
    assert fast(process, *problem)[0] == pytest.approx(
        slow_log_likelihood(process, *problem), abs=1e-4
    )


@given(seed=seeds)
def test_closed_form_equals_the_product_and_equal_exchangeabilities(seed):
    rng = np.random.default_rng(seed)
    f81, gtr = process_of(), process_of(substitution="gtr")
    problem, values = random_problem(9, rng), random_values(f81, 9, rng)
    closed_form, slopes = fast(f81, *problem, values)
    product, differenced = fast(f81, *problem, values, by_frequencies=True)
    assert product == pytest.approx(closed_form, abs=1e-4)
    np.testing.assert_allclose(differenced.lengths, slopes.lengths, atol=1e-3)
    assert fast(gtr, *problem, values._replace(kernel=np.ones(2)))[0] == pytest.approx(
        closed_form, abs=1e-4
    )


def balanced(depth, parents, parent=-1):
    parents.append(parent)
    node = len(parents) - 1
    for _ in range(2 * (depth > 0)):
        balanced(depth - 1, parents, node)
    return parents


@pytest.mark.parametrize("invariant_share", [0, 0.3])
@pytest.mark.parametrize(
    "parents",
    [balanced(9, []), [-1] + [0] * 500, list(range(-1, 500))],
    ids=["balanced", "star", "chain"],
)
def test_large_trees_do_not_underflow(parents, invariant_share):
    rng = np.random.default_rng(1)
    nodes = len(parents)
    sampled = (
        range(1, nodes) if parents[-1] == nodes - 2 else sorted(set(range(nodes)) - set(parents))
    )
    likelihoods = {node: random_likelihoods(6, rng) for node in sampled}
    for rank, each in enumerate(likelihoods.values()):
        each[0] = 1, 0, 0  # constant
        each[1] = np.eye(3)[int(rank > 100)]  # the first hundred mislead about the rest
    evidence, process = evidence_of(parents, [6], likelihoods), process_of()
    problem = (
        evidence,
        [random_history(nodes, 10, rng)],
        random_values(process, nodes, rng, invariant_share),
    )
    total, slopes = fast(process, *problem)
    assert total == pytest.approx(slow_log_likelihood(process, *problem, pruned_in_logs), abs=2e-3)
    assert total < -1000
    assert np.isfinite(slopes.lengths).all()


@jit
def evaluate_and_maybe_undo(context, history, first, second, undo):
    total, stale = evaluate(context, 0, history, first, second)
    if undo:
        switch_slots(context.work, stale)
    return total


@pytest.mark.parametrize("is_star", [False, True])
@given(seed=seeds, substitution=st.sampled_from(["f81", "gtr"]), nodes=st.sampled_from([14, 90]))
def test_partial_updates_equal_a_fresh_pass(is_star, seed, substitution, nodes):
    """The larger tree needs rescaling."""
    rng = np.random.default_rng(seed)
    process = process_of(substitution=substitution)
    evidence, (history,) = random_problem(nodes, rng, sizes=[69])
    if is_star:
        evidence = evidence_of([-1, 0] + [1] * (nodes - 2), [69], evidence.likelihoods)
    values = random_values(process, nodes, rng)
    (context,) = Likelihood(process, evidence).each_chunk(values, lambda context, _: context)
    evaluate_and_maybe_undo(context, closed(history), 0, ALL_BELOW, False)
    for _ in range(8):
        branches, other = rng.integers(nodes, size=2), random_history(nodes, 12, rng)
        branches[1] = rng.choice(branches)
        rows = np.vstack(
            [history[~np.isin(history[:, 0], branches)], other[np.isin(other[:, 0], branches)]]
        )
        edited, undo = rows[np.argsort(rows[:, 0], kind="stable")], rng.random() < 0.5
        total = evaluate_and_maybe_undo(context, closed(edited), *branches, undo)
        assert total == pytest.approx(fast(process, evidence, [edited], values)[0], abs=1e-5)
        history = history if undo else edited


@jit
def exponential_from_python(rates, time):
    centre, gap_squared = spectrum(rates)
    return centre, *even_and_odd(centre, gap_squared, time)


@given(seed=seeds, cyclic=st.booleans(), time=st.sampled_from([0.0, 1e-6, 0.3, 5.0, 1e4]))
def test_exponential_of_any_rate_matrix(seed, cyclic, time):
    rates = np.random.default_rng(seed).lognormal(size=(3, 3))
    rates *= np.roll(np.eye(3), 1, axis=1) + 0.01 if cyclic else 1
    rates -= np.diag(rates.sum(axis=1))
    centre, even, odd = exponential_from_python(tuple(map(tuple, rates)), time)
    settled = expm(rates * 1e3)
    result = settled + (even - centre * odd) * (np.eye(3) - settled) + odd * rates
    np.testing.assert_allclose(result, expm(rates * time), atol=1e-9)


class Directional(SubstitutionKernel):
    """Ignores the frequencies. Without losses, m absorbs; with a barrier too, so does u."""

    name = "directional"

    def parameters(self):
        return {"gain": 1.0, "loss": 1.0, "first_gain": 1.0}

    @staticmethod
    def fill_rates(frequencies, parameters, rates):
        gain, loss, first_gain = parameters[0], parameters[1], parameters[2]
        rates[0, 1], rates[1, 2], rates[1, 0], rates[2, 1] = first_gain, gain, loss, 2 * loss
        rates[0, 0], rates[1, 1], rates[2, 2] = -first_gain, -gain - loss, -2 * loss


DIRECTIONS = [(0.7, 2.0, 1.4), (1.0, 0.0, 1.0), (1.5, 0.0, 0.0), (1.0, 1e-9, 1e-9)]


def slow_changes(process, evidence, histories, values):
    """By quadrature along each stretch between events."""
    parents, changes = evidence.tree.parents, np.zeros(len(values.lengths))
    points, point_weights = np.polynomial.legendre.leggauss(40)
    classes = zip(*rate_classes(values.gamma_shape, values.invariant_share), strict=True)
    islands = zip(histories, np.diff(evidence.islands.offsets), strict=True)
    for (rate, weight), (history, sites) in itertools.product(classes, islands):
        ends = {0: (history[0, 2:], history[0, 2:])}
        for node in range(1, len(parents)):
            (shares, current), now = ends[parents[node]], 0
            for _, position, *new in [*history[history[:, 0] == node], (node, 1)]:
                time = rate * values.lengths[node] * (position - now)
                rates = time * filled(process.substitution.fill_rates, current, values.kernel)
                along = shares @ expm(rates * (points[:, None, None] + 1) / 2)
                changes[node] -= weight * sites * point_weights @ along @ rates.diagonal() / 2
                shares, now = shares @ expm(rates), position
                if new:
                    shares = shares @ filled(process.iwe_kernel.fill_jump, current, np.array(new))
                    current = np.array(new)
            ends[node] = shares, current
    return changes / evidence.islands.offsets[-1]


@pytest.mark.parametrize(
    ("substitution", "kernel"),
    [
        ("f81", ()),
        ("gtr", (0.3, 2)),
        ("gain-loss", (4,)),
        *(("directional", x) for x in DIRECTIONS),
    ],
)
def test_likelihood_slopes_and_expected_changes_of_any_kernel(substitution, kernel):
    rng = np.random.default_rng(2)
    process = process_of(registry=registry_with(Directional), substitution=substitution)
    evidence, histories = problem = random_problem(4, rng)
    values = random_values(process, 4, rng)._replace(kernel=np.array(kernel, float))
    total, slopes = fast(process, *problem, values)
    assert total == pytest.approx(slow_log_likelihood(process, *problem, values), abs=1e-3)
    for step, slope in zip(np.exp(1e-4 * np.eye(len(kernel))), slopes.kernel, strict=True):
        low, high = (
            slow_log_likelihood(process, *problem, values._replace(kernel=values.kernel * factor))
            for factor in (1 / step, step)
        )
        assert slope == pytest.approx((high - low) / 2e-4, abs=5e-3)
    changes = Likelihood(process, evidence).changes(values, [closed(*histories)])
    np.testing.assert_allclose(changes, slow_changes(process, *problem, values), atol=1e-7)


@pytest.mark.parametrize(("substitution", "iwe_kernel"), [KERNEL_PAIRS[0], KERNEL_PAIRS[-1]])
def test_state_probabilities_equal_ratios_of_likelihoods(substitution, iwe_kernel):
    rng = np.random.default_rng(3)
    process = process_of(substitution=substitution, iwe_kernel=iwe_kernel)
    evidence, histories = random_problem(5, rng, TWO_TILES)
    values = random_values(process, 5, rng)
    states = Likelihood(process, evidence).mean_states(iter([(values, [closed(*histories)])]))
    whole = slow_log_likelihood(process, evidence, histories, values)
    for node, site, state in rng.integers([5, 73, 3], size=(12, 3)):
        clamped = evidence.likelihoods.get(node, np.ones((73, 3))).copy()
        clamped[site] *= np.eye(3)[state]
        given = replace(evidence, likelihoods={**evidence.likelihoods, node: clamped})
        expected = np.exp(slow_log_likelihood(process, given, histories, values) - whole)
        assert states[node, site, state] == pytest.approx(expected, abs=1e-5)


def test_chunks_are_those_that_stored_checkpoints_have():
    evidence = evidence_of([-1] + [0] * 999, [1, 17, 400, 33, 700, 16, 15, 900], {})
    assert Likelihood(process_of(), evidence).chunks == [(0, 5), (5, 8)]


@pytest.mark.parametrize(
    ("nodes", "sites", "message"),
    [(4001, 1, "at most 4,000 nodes"), (1000, 30_001, "'i0' has 30,001 CpGs")],
)
def test_a_problem_too_large_to_fit_is_refused(nodes, sites, message):
    with pytest.raises(InputError, match=message):
        Likelihood(process_of(), evidence_of([-1] + [0] * (nodes - 1), [sites], {}))
