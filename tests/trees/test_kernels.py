"""The tree builder's fast parts, each against a slow and obvious twin."""

from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from methloom.calls.numbering import SortedKeys
from methloom.core.trees import Methylome, Methylomes
from methloom.trees.shaping import joined_tree, lengths_of, midpoint_rooted, outgroup_rooted
from methloom.trees.splits import Splits
from methloom.trees.survey import surveyed
from methloom_simulator.lineage import random_tree
from methloom_trees.covariance import linkage, pairs, pruning
from methloom_trees.covariance.characters import Characters
from methloom_trees.covariance.residuals import scaling_of

seeds = st.integers(0, 2**32)


def paths(parents, lengths):
    """Distances between all nodes."""
    above = np.eye(len(parents), dtype=bool)
    for node, ancestor in enumerate(parents):
        while ancestor >= 0:
            above[node, ancestor], ancestor = True, parents[ancestor]
    return (above[:, None] ^ above) @ np.asarray(lengths)


def tip_distances(tree):
    tips = sorted((name, node) for node, name in enumerate(tree.names) if name)
    nodes = [node for _, node in tips]
    return paths(tree.parents, lengths_of(tree))[np.ix_(nodes, nodes)]


def some_tree(tips, rng):
    shape = random_tree(tips, rng)
    names = ["" if below else f"t{node:02}" for node, below in enumerate(shape.children())]
    return joined_tree(shape.parents, rng.uniform(0.05, 0.3, len(names)), names)


def some_study(density, rng):
    samples = []
    for number in range(7):
        sites = np.flatnonzero(rng.random(600) < density).astype(np.uint32)
        depth = rng.integers(1, 5, len(sites))
        samples.append(Methylome(str(number), sites, rng.binomial(depth, sites % 7 / 6), depth))
    return Methylomes(samples, 600, np.full(600, 50, np.uint16))


@given(seed=seeds)
def test_places_are_those_of_binary_search(seed):
    rng = np.random.default_rng(seed)
    keys = np.unique(rng.integers(1000, size=rng.integers(1, 300)))
    wanted = rng.choice(keys, 50)
    assert SortedKeys(keys).places(wanted).tolist() == np.searchsorted(keys, wanted).tolist()


def test_the_survey_holds_each_sample_against_the_mean_of_the_others():
    study = some_study(0.5, np.random.default_rng(1))
    levels, survey = study.dense(), surveyed(study)
    for row, own in enumerate(levels):
        others = np.delete(levels, row, axis=0)
        both = np.isfinite(own) & np.isfinite(others).any(axis=0)
        x, z = own[both], np.nanmean(others[:, both], axis=0)
        assert survey.agreement[row] == pytest.approx(np.corrcoef(x, z)[0, 1], abs=1e-4)
        assert survey.slope[row] == pytest.approx(np.polyfit(z, x, 1)[0], abs=1e-4)
        assert survey.shared[row] == pytest.approx(np.isfinite(others + own).sum() / 6)


@pytest.mark.parametrize("dense", [0, 2])
def test_covariances_follow_their_formula(dense, monkeypatch):
    for name, value in {"DENSE": dense, "BAND": 3, "ENTRIES_AT_ONCE": 100}.items():
        monkeypatch.setattr(pairs, name, value)
    study = some_study(0.5, np.random.default_rng(1))
    survey = surveyed(study)
    scaling, used = scaling_of(study, survey), np.arange(600) % 5 > 0
    sums = pairs.PairSums(study, scaling, survey.coverage, 4)
    found, b = sums.covariances(sums.of(range(4), used)), sums.control

    r = scaling.offsets[:, None] + scaling.factors[:, None] * study.dense() - scaling.centres
    noise = np.full(r.shape, np.inf)
    for row, sample in zip(noise, study.samples, strict=True):
        row[sample.sites] = (1 - scaling.clonality) / sample.depth
    w, r = used / (scaling.clonality + noise), np.nan_to_num(r)
    q = r**2 - np.where(w, noise, 0) * scaling.means * (1 - scaling.means)
    in_pairs = w * (w.sum(axis=0) - w)
    mean_q = (in_pairs * q).sum(axis=1) / in_pairs.sum(axis=1)
    np.testing.assert_allclose(found.diagonal(), mean_q, rtol=1e-4)
    for i, j in combinations(range(7), 2):
        terms = r[i] * r[j] - b * (q[i] + q[j]) / 2
        expected = np.average(terms, weights=w[i] * w[j]) + b * (mean_q[i] + mean_q[j]) / 2
        assert found[i, j] == found[j, i] == pytest.approx(expected, abs=2e-4)


@given(seed=seeds, tips=st.integers(3, 12))
def test_linkage_joins_the_most_similar_groups_and_fits_each_factor(seed, tips):
    rng = np.random.default_rng(seed)
    half, weights = rng.random((tips, tips), np.float32), rng.uniform(0.5, 2, tips)
    matrix, factors = half + half.T, rng.uniform(0.5, 2, tips)
    children, heights = linkage.average_linkage(matrix.copy(), weights.copy())
    groups, expected, joining = [[tip] for tip in range(tips)], [], np.zeros((2, tips, tips))

    def mean(pair):
        return np.average(matrix[np.ix_(*pair)], weights=np.outer(*(weights[x] for x in pair)))

    while len(groups) > 1:
        pair = max(combinations(groups, 2), key=mean)
        expected.append(mean(pair))
        groups = [each for each in groups if each not in pair] + [pair[0] + pair[1]]
        for rows, columns in pair, pair[::-1]:
            joining[0][np.ix_(rows, columns)] = expected[-1]
            joining[1][np.ix_(rows, columns)] = len(groups[-1]) ** -linkage.NEARNESS
    np.testing.assert_allclose(np.sort(heights), np.sort(expected), rtol=1e-5)

    fit = linkage.Linkage(children, heights, factors)
    np.testing.assert_allclose(fit.fitted(), joining[0] * np.outer(factors, factors), rtol=1e-5)
    slopes, counts = joining[0] * factors, joining[1] * weights
    best = (counts * slopes * matrix).sum(axis=1) / (counts * slopes**2).sum(axis=1)
    np.testing.assert_allclose(linkage.best_factors(matrix, weights, fit), best, rtol=1e-4)


@given(seed=seeds, tips=st.integers(4, 12))
def test_exact_covariances_give_back_a_tree_without_a_clock(seed, tips):
    tree = some_tree(tips, np.random.default_rng(seed))
    distances, ones = tip_distances(tree), np.ones(tips)
    fit = linkage.fitted_linkage(np.exp(-distances).astype(np.float32), ones, ones, 200)
    found = joined_tree(*fit.unrooted(ones), sorted(filter(None, tree.names)))
    np.testing.assert_allclose(tip_distances(found), distances, atol=2e-3)


@given(seed=seeds, tips=st.integers(3, 12))
def test_rooting_keeps_the_paths_and_the_splits(seed, tips):
    tree = some_tree(tips, np.random.default_rng(seed))
    names = sorted(filter(None, tree.names))
    middle, (on_outgroup, misplaced) = (
        midpoint_rooted(tree, names),
        outgroup_rooted(tree, names[:1]),
    )
    for rooted in middle, on_outgroup:
        np.testing.assert_allclose(tip_distances(rooted), tip_distances(tree))
        assert Splits(names).shares(tree, [rooted]).min() == 1
    depths = paths(middle.parents, lengths_of(middle))[0]
    assert depths.max() == pytest.approx(tip_distances(tree).max() / 2)
    assert (on_outgroup.parents[on_outgroup.names.index(names[0])], misplaced) == (0, 0)


def test_gains_and_slopes_equal_those_of_the_enumerated_likelihood():
    rng = np.random.default_rng(1)
    parents, lengths = np.array([6, 6, 7, 7, 9, 9, 8, 8, 9, -1]), rng.uniform(0.1, 0.5, 10)
    tips, frequencies = rng.random((6, 3, 5), np.float32), rng.dirichlet([2] * 3, 5).T
    weights, rates = np.float32([1, 1, 4, 1, 1]), np.float32([0.3, 1.7])
    characters = Characters(tips, frequencies.astype("f4"), weights, rates, 0, np.array([0, 2]))

    def enumerated(parents, lengths):
        total = 0
        for rate, inner in product(rates, product(range(3), repeat=4)):
            ends = [*tips, *np.eye(3)[list(inner), :, None]]
            term = frequencies[inner[-1]]
            for end, parent, kept in zip(ends[:-1], parents, np.exp(-rate * lengths), strict=False):
                term = term * (
                    kept * end[inner[parent - 6]] + (1 - kept) * (frequencies * end).sum(0)
                )
            total += term
        return weights @ np.log(total)

    tree, present = pruning.Topology(parents, lengths), enumerated(parents, lengths)
    found = pruning.scores(tree, characters, with_gains=True)
    assert pruning.log_likelihood(tree, characters) == pytest.approx(present, abs=1e-4)
    for node in range(9):
        slope = (enumerated(parents, lengths + 1e-4 * (np.arange(10) == node)) - present) / 1e-4
        assert found.slopes[0, node] == pytest.approx(slope, abs=5e-3)
    for node, way, trial in product([6, 7, 8], range(3), range(4)):
        moved, tried = parents.copy(), lengths.copy()
        tried[node] = tree.trial_lengths[node, trial]
        if way:
            moved[[tree.children[node][way - 1], tree.others(node)[0]]] = parents[node], node
        gain = enumerated(moved, tried) - present
        assert found.gains[node, way, trial].sum() == pytest.approx(gain, abs=1e-3)
