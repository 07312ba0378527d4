"""Placing the root. The model is time-reversible, so the data cannot."""

from collections.abc import Collection

import numpy as np

from methloom.core.lineage import Floats
from methloom.phylo.layout import Indices
from methloom.topology.unrooted import INNER, Unrooted


def outgroup_branch(tree: Unrooted, outgroup: Collection[int]) -> tuple[int, int]:
    """The branch that best parts these tips from the rest, and how many tips it misplaces."""
    is_out = np.isin(tree.tips, list(outgroup))
    surplus = np.where(tree.tips == INNER, 0, np.where(is_out, -1, 1))
    for node in range(len(surplus) - 1, 0, -1):
        surplus[tree.parents[node]] += surplus[node]
    if_below = len(outgroup) + surplus[1:]
    misplaced = np.minimum(if_below, np.count_nonzero(tree.tips != INNER) - if_below)
    return 1 + int(misplaced.argmin()), int(misplaced.min())


def midpoint_branch(tree: Unrooted) -> int:
    """The branch that holds the middle of the longest path between two tips."""
    reach, farthest_child = np.zeros(len(tree.parents)), {}
    longest, node_on_it = -1.0, 0
    for node in range(len(reach) - 1, 0, -1):
        parent, through = tree.parents[node], reach[node] + tree.lengths[node]
        path = reach[parent] + through
        if through > reach[parent]:
            reach[parent], farthest_child[parent] = through, node
        if path > longest:
            longest, node_on_it = path, farthest_child[parent]
    while reach[node_on_it] > longest / 2:
        node_on_it = farthest_child[node_on_it]
    return node_on_it


def rooted_on(parents: Indices, support: Floats, branch: int) -> tuple[Indices, Floats]:
    """Parents and support with one more node, the root, on the given branch."""
    root = len(parents)
    new_parents, new_support = np.append(parents, -1), np.append(support, np.nan)
    new_parents[branch] = root
    below, node, above = branch, parents[branch], root
    while node >= 0:  # the path to the old top turns round, and each branch's support with it
        new_parents[node], new_support[node] = above, support[below]
        below, node, above = node, parents[node], node
    return new_parents, new_support
