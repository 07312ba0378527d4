"""Runs of branches that meet at unobserved nodes with two neighbours.

The root of a tree of tips is one. The data fix only the total length of such a path.
"""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from methloom.core.data import Tree


class TreePath(NamedTuple):
    """Branches in order from one end to the other. The first `rising` of them lead to the root."""

    nodes: NDArray[np.int64]
    rising: int


def paths(tree: Tree, observed: Collection[int]) -> list[TreePath]:
    children = tree.children()

    def is_passed_through(node: int) -> bool:
        return node not in observed and len(children[node]) + (node > 0) == 2

    def run_from(node: int) -> list[int]:
        run = [node]
        while is_passed_through(run[-1]):
            run += children[run[-1]]
        return run

    found = [
        TreePath(np.array(run_from(node)), 0)
        for node, parent in enumerate(tree.parents[1:], start=1)
        if is_passed_through(node) and not is_passed_through(parent)
    ]
    if is_passed_through(0):
        left, right = map(run_from, children[0])
        found.append(TreePath(np.array([*reversed(left), *right]), len(left)))
    return found
