"""The compiled likelihood against its slow twins."""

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
    process_of,
    pruned_in_logs,
    random_history,
    random_likelihoods,
    random_parents,
    slow_log_likelihood,
)
from methloom import InputError
from methloom.compiled.jit import jit
from methloom.phylo.branches import EVERY_BRANCH, switch_slots
from methloom.phylo.dynamics import Values
from methloom.phylo.exponential import _even_and_odd, _spectrum
from methloom.phylo.likelihood import Likelihood
from methloom.phylo.pruning import evaluate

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
    problem = *random_problem(nodes, rng), random_values(process, nodes, rng, invariant_share)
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


@given(seed=seeds, substitution=st.sampled_from(["f81", "gtr"]), nodes=st.sampled_from([14, 90]))
def test_partial_updates_equal_a_fresh_pass(seed, substitution, nodes):
    """The larger tree needs rescaling."""
    rng = np.random.default_rng(seed)
    process = process_of(substitution=substitution)
    evidence, (history,) = random_problem(nodes, rng, sizes=[21])
    values = random_values(process, nodes, rng)
    (context,) = Likelihood(process, evidence).each_chunk(values, lambda context, _: context)
    evaluate_and_maybe_undo(context, closed(history), EVERY_BRANCH, EVERY_BRANCH, False)
    for _ in range(8):
        branches, other = rng.integers(nodes, size=2), random_history(nodes, 12, rng)
        rows = np.vstack(
            [history[~np.isin(history[:, 0], branches)], other[np.isin(other[:, 0], branches)]]
        )
        edited, undo = rows[np.argsort(rows[:, 0], kind="stable")], rng.random() < 0.5
        total = evaluate_and_maybe_undo(context, closed(edited), *branches, undo)
        assert total == pytest.approx(fast(process, evidence, [edited], values)[0], abs=1e-5)
        history = history if undo else edited


@jit
def exponential_from_python(rates, time):
    centre, gap_squared = _spectrum(rates)
    return centre, *_even_and_odd(centre, gap_squared, time)


@given(seed=seeds, cyclic=st.booleans(), time=st.sampled_from([0.0, 1e-6, 0.3, 5.0, 1e4]))
def test_exponential_of_any_rate_matrix(seed, cyclic, time):
    rates = np.random.default_rng(seed).lognormal(size=(3, 3))
    rates *= np.roll(np.eye(3), 1, axis=1) + 0.01 if cyclic else 1
    rates -= np.diag(rates.sum(axis=1))
    centre, even, odd = exponential_from_python(tuple(map(tuple, rates)), time)
    settled = expm(rates * 1e3)
    result = settled + (even - centre * odd) * (np.eye(3) - settled) + odd * rates
    np.testing.assert_allclose(result, expm(rates * time), atol=1e-9)


@pytest.mark.parametrize(("substitution", "iwe_kernel"), [KERNEL_PAIRS[0], KERNEL_PAIRS[-1]])
def test_state_probabilities_equal_ratios_of_likelihoods(substitution, iwe_kernel):
    rng = np.random.default_rng(3)
    process = process_of(substitution=substitution, iwe_kernel=iwe_kernel)
    (evidence, histories), values = random_problem(5, rng), random_values(process, 5, rng)
    states = Likelihood(process, evidence).mean_states(iter([(values, [closed(*histories)])]))
    whole = slow_log_likelihood(process, evidence, histories, values)
    for node, site, state in rng.integers([5, 22, 3], size=(12, 3)):
        clamped = evidence.likelihoods.get(node, np.ones((22, 3))).copy()
        clamped[site] *= np.eye(3)[state]
        given = replace(evidence, likelihoods={**evidence.likelihoods, node: clamped})
        expected = np.exp(slow_log_likelihood(process, given, histories, values) - whole)
        assert states[node, site, state] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("nodes", "sites", "message"),
    [(4001, 1, "at most 4,000 nodes"), (1000, 30_001, "'i0' has 30,001 CpGs")],
)
def test_a_problem_too_large_to_fit_is_refused(nodes, sites, message):
    with pytest.raises(InputError, match=message):
        Likelihood(process_of(), evidence_of([-1] + [0] * (nodes - 1), [sites], {}))
