"""The stretches of a tree on which a change can be placed, and the samples at their ends."""

from collections.abc import Collection
from itertools import pairwise
from typing import NamedTuple

from methloom.core.data import Tree
from methloom.trees.paths import paths


class Span(NamedTuple):
    """A branch, or a run of branches that the data cannot tell apart."""

    nodes: tuple[int, ...]
    """From one end to the other. It goes by its last branch, which leads away from the root."""

    @property
    def start(self) -> int:
        return self.nodes[0]

    @property
    def end(self) -> int:
        return self.nodes[-1]

    def branches(self) -> list[int]:
        """In preorder a child follows its parent, so the higher of two neighbours is the branch."""
        return list(map(max, pairwise(self.nodes)))


def spans_of(tree: Tree, sampled: Collection[int], outgroup: Collection[str]) -> list[Span]:
    """Across an unsampled root, a span starts on the outgroup's side, or else the smaller one."""
    spans = {node: Span((parent, node)) for node, parent in enumerate(tree.parents) if node}
    for path in paths(tree, sampled):
        branches, rising = path.nodes.tolist(), path.rising
        nodes = [*branches[:rising], tree.parents[branches[rising]], *branches[rising:]]
        if rising:
            second = branches[rising]
            outside = [node for node, name in enumerate(tree.names) if name in outgroup]
            if outside[0] >= second if outside else 2 * second > len(tree.names):
                nodes.reverse()
        for branch in branches:
            del spans[branch]
        spans[nodes[-1]] = Span(tuple(nodes))
    return [spans[node] for node in sorted(spans)]
