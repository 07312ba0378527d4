"""What the moves on an island know of the tree, the data and the prior."""

from itertools import accumulate
from typing import NamedTuple

import numpy as np

from methloom.core.lineage import Evidence, Floats, IslandProcess
from methloom.phylo.layout import Indices, Nodes
from methloom_rjmcmc.proposals import mixture_table
from methloom_rjmcmc.rough_frequencies import rough_frequencies

LEAST_SHARE_BELOW, MOST_UPWARD_SHARE = 0.25, 0.8
LEAST_EXCESS, LEAST_EXCESS_SITES, NO_NODE = 0.1, 2, -1


class MoveSetup(NamedTuple):
    nodes: Nodes
    rough: Floats
    """(islands, nodes, 4): see `rough_frequencies`."""
    first_neighbour: Indices
    """(nodes + 1,): where each branch's entries in `neighbours` start."""
    neighbours: Indices
    """The branches to which an event can slide. The relation is symmetric."""
    slides: float
    """The chance that a round tries one for an event."""
    upward_shares: Floats
    """(nodes,): of a branch's births and deaths, those that change the frequencies above it."""
    outlying_nodes: Indices
    """(islands, 2): the root and one inner node, if they differ from all their neighbours."""
    root_prior: Floats
    event_prior: Floats
    """See `mixture_table`."""


def move_setup(process: IslandProcess, evidence: Evidence, nodes: Nodes) -> MoveSetup:
    neighbours = _neighbours(evidence)
    # An observed node pins the events around it, so slides seldom succeed there.
    inner = set(evidence.tree.parents[1:])
    unobserved_share = len(inner - set(evidence.likelihoods)) / len(inner)
    return MoveSetup(
        nodes,
        (rough := rough_frequencies(evidence)),
        first_neighbour=np.array(list(accumulate(map(len, neighbours), initial=0))),
        neighbours=np.array([node for each in neighbours for node in each], np.int64),
        slides=0.2 + 0.8 * unobserved_share,
        upward_shares=_upward_shares(evidence),
        outlying_nodes=_outlying_nodes(evidence, rough),
        root_prior=mixture_table(process.root_prior),
        event_prior=mixture_table(process.event_prior),
    )


def _upward_shares(evidence: Evidence) -> Floats:
    """They grow with the share of the data that lies below the branch."""
    parents = evidence.tree.parents
    below = np.array([node in evidence.likelihoods for node in range(len(parents))], float)
    for node in range(len(parents) - 1, 0, -1):
        below[parents[node]] += below[node]
    shares = below / max(below[0], 1)
    return np.where(shares < LEAST_SHARE_BELOW, 0, shares.clip(max=MOST_UPWARD_SHARE))


def _outlying_nodes(evidence: Evidence, rough: Floats) -> Indices:
    """A node's excess is the share of sites that a way through it moves, beyond the direct way."""

    def gap(first: int, second: int) -> Floats:
        return np.abs(rough[:, first, :3] - rough[:, second, :3]).sum(axis=1) / 2  # type: ignore[no-any-return]

    excess, parents = np.zeros(rough.shape[:2]), evidence.tree.parents
    # Where only a site or two move, single births and deaths get there unaided.
    least = np.maximum(LEAST_EXCESS, LEAST_EXCESS_SITES / np.diff(evidence.islands.offsets))
    excess[:, 0] = least
    for node, children in enumerate(evidence.tree.children()):
        if node and children and node in evidence.likelihoods:
            above = parents[node]
            extra = [gap(above, node) + gap(node, each) - gap(above, each) for each in children]
            excess[:, node] = np.min(extra, axis=0) / 2
    inner, tops = excess.argmax(axis=1), evidence.tree.children()[0]
    is_root_outlying = np.min([gap(0, each) for each in tops], axis=0) > least
    is_root_outlying &= 0 in evidence.likelihoods and len(tops) > 1
    return np.column_stack(
        [np.where(is_root_outlying, 0, NO_NODE), np.where(inner, inner, NO_NODE)]
    )


def _neighbours(evidence: Evidence) -> list[list[int]]:
    """For each branch: its parent, its children, and its one sibling below an unobserved node."""
    children = evidence.tree.children()
    lists: list[list[int]] = [[]]
    for node, parent in enumerate(evidence.tree.parents[1:], start=1):
        is_open = len(children[parent]) == 2 and parent not in evidence.likelihoods
        beside = [each for each in children[parent] if is_open and each != node]
        lists.append([*beside, *children[node], *[parent] * (parent > 0)])
    return lists
