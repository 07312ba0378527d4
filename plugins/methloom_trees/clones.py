"""Clones: the clades that hang from the longest branches.

Every sample belongs to one clone. Of all ways to cut the tree into clades, the one is taken in
which the branches above the clones, summed over samples, are longest. That needs no threshold.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from methloom.core.data import Tree
from methloom.core.trees import BuiltTree
from methloom.trees.shaping import lengths_of, midpoint_rooted, sums_below

Indices = NDArray[np.int64]
LEAST_SUPPORT = 0.5
HALF_WEIGHT_SIZE = 3  # noise lengthens the branch above a small clade, so that counts less


class Clones(NamedTuple):
    """Arrays are by sample."""

    numbers: Indices
    """From 0, the largest clone first."""
    support: NDArray[np.float64]
    """The share of replicates that put the sample into the same clone."""
    contrast: float
    """The branch above the median sample's clone, over the mean of the other inner branches."""


def called_clones(built: BuiltTree, samples: Sequence[str], anchors: Collection[str]) -> Clones:
    """A clade that most replicates do not find is no clone, and each of its samples is its own."""
    tree = _between_clones(built.clone_tree or built.tree, anchors)
    founders = founders_of(tree, samples)
    others = [founders_of(_between_clones(each, anchors), samples) for each in built.replicates]
    _, clones, sizes = np.unique(founders, return_inverse=True, return_counts=True)
    is_doubtful = np.bincount(clones, _support(clones, others)) < LEAST_SUPPORT * sizes
    clones = np.where(is_doubtful[clones], len(sizes) + np.arange(len(samples)), clones)
    _, firsts, clones, sizes = np.unique(clones, True, True, True)
    numbers = np.argsort(np.lexsort([firsts, -sizes]))[clones]
    lengths, inner = lengths_of(tree), np.array(sorted(set(tree.parents[1:]) - {0}), int)
    stems, rest = founders[np.isin(founders, inner)], lengths[np.setdiff1d(inner, founders)]
    contrast = np.median(lengths[stems]) / rest.mean() if len(stems) and rest.any() else np.nan
    return Clones(numbers, _support(numbers, others), float(contrast))


def _between_clones(tree: Tree, anchors: Collection[str]) -> Tree:
    """Rooted among the long branches. The plain midpoint often lies within the largest clone.

    A tip's branch also holds noise, so it counts only beyond that of the median tip.
    """
    is_tip, lengths = np.array([bool(name) for name in tree.names]), lengths_of(tree)
    lengths[is_tip] = (lengths[is_tip] - np.median(lengths[is_tip])).clip(0)
    rooted = midpoint_rooted(replace(tree, lengths=tuple(lengths**3)), anchors)
    cubes, at_root = lengths_of(rooted), np.equal(rooted.parents, 0)
    lengths = np.cbrt(cubes)
    lengths[at_root] = cubes[at_root] / (np.cbrt(cubes[at_root].sum()) ** 2 or 1)
    return replace(rooted, lengths=tuple(lengths.tolist()))


def founders_of(tree: Tree, samples: Sequence[str]) -> Indices:
    """Each sample's clone, as a node of the rooted tree."""
    is_tip, lengths = [bool(name) for name in tree.names], lengths_of(tree)
    sizes = sums_below(tree, is_tip)
    whole, parted = (lengths * sizes**2 / (sizes + HALF_WEIGHT_SIZE)).tolist(), [0.0] * len(lengths)
    for node in range(len(lengths) - 1, 0, -1):
        parted[tree.parents[node]] += max(whole[node], parted[node])
    founders = [-1] * len(lengths)
    for node, parent in enumerate(tree.parents[1:], start=1):
        is_founder = founders[parent] < 0 and (is_tip[node] or whole[node] > parted[node])
        founders[node] = node if is_founder else founders[parent]
    by_name = dict(zip(tree.names, founders, strict=True))
    return np.array([by_name[sample] for sample in samples])


def _support(clones: Indices, replicates: Sequence[Indices]) -> NDArray[np.float64]:
    """A replicate's clone is the same if the two share more than half of the samples of each."""
    agreed = np.zeros(len(clones))
    for other in replicates:
        _, pairs, shared = np.unique(clones * (other.max() + 1) + other, False, True, True)
        larger = np.maximum(np.bincount(clones)[clones], np.bincount(other)[other])
        agreed += 2 * shared[pairs] > larger
    return agreed / (len(replicates) or np.nan)
