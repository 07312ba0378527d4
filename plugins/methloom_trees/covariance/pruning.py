"""One pass over a tree under F81: the slope of each length, and the gain of each interchange.

A branch of length t keeps a character with probability e = exp(-rate t). Between the evidence x
above it, which includes the frequencies f, and y below it, the likelihood is

    e sum(x y) + (1 - e) sum(x) sum(f y).

The first sum is the same in all three ways to join the four subtrees around an inner branch.
Evidence has the shape (rate classes, states, characters).
"""

from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from methloom.trees.shaping import preorder
from methloom_trees.covariance.characters import Characters, Indices, Singles

Floats = NDArray[np.float64]
TRIAL_FACTORS = np.array([1, 0.4, 0.65, 1.6])
WAYS = 3  # the sibling stays, changes places with the first child, or with the second


class Topology:
    """An unrooted binary tree that hangs from a node with three children. The tips come first."""

    def __init__(self, parents: Indices, lengths: Floats) -> None:
        self.parents, self.lengths, self.order = parents, lengths, preorder(parents)
        self.children: list[list[int]] = [[] for _ in parents]
        for node in self.order[1:]:
            self.children[parents[node]].append(node)
        self.trial_lengths = lengths.clip(np.median(lengths) / 4)[:, None] * TRIAL_FACTORS

    def others(self, node: int) -> list[int]:
        """The other children of its parent. The first is the sibling of an interchange."""
        return [each for each in self.children[self.parents[node]] if each != node]


class Scores(NamedTuple):
    slopes: Floats
    """(2, nodes): the log-likelihood's slope in each length, and Fisher's information."""
    gains: Singles
    """(nodes, WAYS, trial lengths, stretches): log-likelihoods less the present one."""


def log_likelihood(tree: Topology, characters: Characters) -> float:
    return _upward(tree, characters)[2]


def scores(tree: Topology, characters: Characters, with_gains: bool) -> Scores:
    inside, messages, _ = _upward(tree, characters)
    _, frequencies, weights, rates, _, starts = characters
    kept = _kept(tree.lengths, rates)
    trials = np.exp(-tree.trial_lengths[:, :, None] * rates).astype(np.float32)
    shape = len(kept), WAYS, len(TRIAL_FACTORS), len(starts) * with_gains
    result = Scores(np.zeros((2, len(kept))), np.zeros(shape, np.float32))
    above = {tree.order[0]: frequencies[None]}
    for node in tree.order[1:]:
        sibling, *third = tree.others(node)
        rest = reduce(np.multiply, [messages[each] for each in third], above[tree.parents[node]])
        outside = rest * messages[sibling]
        total, e = outside.sum(axis=1), kept[node]
        joined, apart = _dot(outside, inside[node]), total * _dot(frequencies, inside[node])
        present = e @ joined + (1 - e) @ apart
        slopes = (rates * e) @ (apart - joined) / present
        result.slopes[:, node] = slopes @ weights, slopes**2 @ weights
        if not tree.children[node]:
            continue
        redrawn = ((1 - e)[:, None] * total)[:, None] * frequencies
        above[node] = (e[:, None, None] * outside + redrawn) / total.sum(axis=0)
        if with_gains:
            first, second = (messages[child] for child in tree.children[node])
            # `inside` is the product of the two messages, on another scale.
            scale = _dot(frequencies, first * second).sum(axis=0)
            weighted = frequencies * messages[sibling]
            ways = [
                apart,
                _dot(rest, first) * _dot(weighted, second) / scale,
                _dot(rest, second) * _dot(weighted, first) / scale,
            ]
            ratios = (trials[node] @ joined + (1 - trials[node]) @ np.array(ways)) / present
            result.gains[node] = np.add.reduceat(np.log(ratios) * weights, starts, axis=2)
    return result


def _upward(tree: Topology, characters: Characters) -> tuple[list[Singles], list[Singles], float]:
    """The evidence below each node, the same at the top of its branch, and the log-likelihood."""
    frequencies, kept = characters.frequencies, _kept(tree.lengths, characters.rates)
    inside = [each[None] for each in characters.tips]
    inside += [inside[0]] * (len(kept) - len(inside))
    messages, total = list(inside), 0.0
    for node in reversed(tree.order):
        if tree.children[node]:
            inside[node] = reduce(np.multiply, [messages[each] for each in tree.children[node]])
        means = _dot(frequencies, inside[node])
        if tree.children[node]:
            scale = means.sum(axis=0)
            inside[node] /= scale
            means /= scale
            total += float(np.log(scale) @ characters.weights)
        e = kept[node][:, None]
        messages[node] = e[:, None] * inside[node] + ((1 - e) * means)[:, None]
    return inside, messages, total


def _kept(lengths: Floats, rates: Singles) -> Singles:
    return np.exp(-lengths[:, None] * rates).astype(np.float32)


def _dot(first: Singles, second: Singles) -> Singles:
    """Over the states."""
    return np.einsum("...ks,...ks->...s", first, second)  # type: ignore[no-any-return]
