"""An unrooted binary tree, hung from an inner node that has three children."""

from dataclasses import dataclass

import numpy as np

from methloom.core.lineage import Floats
from methloom.phylo.layout import Indices

INNER = -1


@dataclass(frozen=True)
class Unrooted:
    """All arrays are by node, in preorder."""

    parents: Indices
    tips: Indices
    """Which sampled tip a node is, or `INNER`."""
    lengths: Floats

    @classmethod
    def ordered(cls, parents: Indices, tips: Indices, lengths: Floats) -> Unrooted:
        """From nodes in any order."""
        order = preorder(parents)
        place = np.append(np.argsort(order), -1)
        return cls(place[parents[order]], tips[order], lengths[order])

    def quartets(self) -> Indices:
        """A row for each inner branch: its node, the node's two children, and one sibling."""
        children = children_of(self.parents)
        rows = [
            [node, *children[node], next(each for each in children[parent] if each != node)]
            for node, parent in enumerate(self.parents)
            if node and children[node]
        ]
        return np.array(rows, np.int64).reshape(-1, 4)


def children_of(parents: Indices) -> list[list[int]]:
    """The extra, last entry holds the root."""
    children: list[list[int]] = [[] for _ in range(len(parents) + 1)]
    for node, parent in enumerate(parents):
        children[parent].append(node)
    return children


def preorder(parents: Indices) -> list[int]:
    children, order = children_of(parents), []
    waiting = children[-1]
    while waiting:
        order.append(waiting.pop())
        waiting += reversed(children[order[-1]])
    return order
