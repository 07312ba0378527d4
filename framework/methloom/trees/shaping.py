"""Making a tree from joined nodes, and placing its root."""

from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from methloom.core.data import Tree


def joined_tree(parents: ArrayLike, lengths: ArrayLike, tips: Sequence[str]) -> Tree:
    """From nodes in any order, of which the first are the tips. The root's parent is -1."""
    above = np.asarray(parents)
    order = preorder(above)
    place = np.append(np.argsort(order), -1)
    names = tuple(tips[node] if node < len(tips) else "" for node in order)
    ordered_lengths = tuple(np.asarray(lengths, float)[order].tolist())
    return Tree(names, tuple(place[above[order]].tolist()), ordered_lengths)


def preorder(parents: NDArray[np.int64]) -> list[int]:
    children: list[list[int]] = [[] for _ in range(len(parents) + 1)]
    for node, parent in enumerate(parents.tolist()):
        children[parent].append(node)
    order, waiting = [], children[-1]
    while waiting:
        order.append(waiting.pop())
        waiting += reversed(children[order[-1]])
    return order


def lengths_of(tree: Tree) -> NDArray[np.float64]:
    return np.array([0, *(length or 0 for length in (tree.lengths or ())[1:])], float)


def sums_below(tree: Tree, values: ArrayLike) -> NDArray[np.int64]:
    """By node: the sum of the whole numbers `values` over its subtree, modulo 2^64."""
    own = np.asarray(values, np.int64)
    ends = list(range(1, len(own) + 1))
    for node in range(len(own) - 1, 0, -1):
        ends[tree.parents[node]] = max(ends[tree.parents[node]], ends[node])
    running = np.append(0, own.cumsum())
    return np.asarray(running[ends] - running[:-1])


def midpoint_rooted(tree: Tree, trusted: Collection[str]) -> Tree:
    """The root is the middle of the longest path between two of the trusted tips."""
    lengths = lengths_of(tree).tolist()
    reach = [0.0 if name in trusted else -np.inf for name in tree.names]
    farthest_child: dict[int, int] = {}
    longest, branch = -1.0, 1
    for node in range(len(reach) - 1, 0, -1):
        parent, through = tree.parents[node], reach[node] + lengths[node]
        path = reach[parent] + through
        if through > reach[parent]:
            reach[parent], farthest_child[parent] = through, node
        if path > longest:
            longest, branch = path, farthest_child[parent]
    while reach[branch] > longest / 2 >= 0:
        branch = farthest_child[branch]
    return _rooted(tree, branch, min(longest / 2 - reach[branch], lengths[branch]))


def outgroup_rooted(tree: Tree, outgroup: Collection[str]) -> tuple[Tree, int]:
    """Rooted on the branch that best parts these tips from the rest; and the tips it misplaces."""
    sides = [bool(name) * (-1 if name in outgroup else 1) for name in tree.names]
    if_below = len(outgroup) + sums_below(tree, sides)[1:]
    misplaced = np.minimum(if_below, np.count_nonzero(sides) - if_below)
    branch = 1 + int(misplaced.argmin())
    return _rooted(tree, branch, lengths_of(tree)[branch] / 2), int(misplaced.min())


def _rooted(tree: Tree, branch: int, height: float) -> Tree:
    """The root goes `height` above the node `branch`. An old root with two children is lost."""
    old_lengths, root = lengths_of(tree), len(tree.names)
    parents, lengths = np.array([*tree.parents, -1]), np.append(old_lengths, 0)
    parents[branch], lengths[branch] = root, height
    node, above, length = tree.parents[branch], root, old_lengths[branch] - height
    while node >= 0:  # the path to the old root turns round
        parents[node], lengths[node] = above, length
        node, above, length = tree.parents[node], node, old_lengths[node]
    kept = np.ones(root + 1, bool)
    if len(children := np.flatnonzero(parents == 0)) == 1:
        parents[children], kept[0] = parents[0], False
        lengths[children] += lengths[0]
    place = np.append(kept.cumsum() - 1, -1)
    return joined_tree(place[parents[kept]], lengths[kept], tree.names[int(not kept[0]) :])
