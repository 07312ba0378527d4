"""What the moves on an island know of the tree, the data and the prior."""

from itertools import accumulate
from typing import NamedTuple

import numpy as np

from methloom.core.lineage import Evidence, Floats, IslandProcess
from methloom.phylo.guides import suggested_frequencies
from methloom.phylo.layout import Indices, Nodes
from methloom_rjmcmc.proposals import mixture_table


class Landscape(NamedTuple):
    nodes: Nodes
    guides: Floats
    """(islands, nodes, 4): see `suggested_frequencies`."""
    first_neighbour: Indices
    """(nodes + 1,): where each branch's entries in `neighbours` start."""
    neighbours: Indices
    """The branches to which an event can slide. The relation is symmetric."""
    slides: float
    """Tries for each event in a round."""
    root_prior: Floats
    event_prior: Floats
    """See `mixture_table`."""


def landscape(process: IslandProcess, evidence: Evidence, nodes: Nodes) -> Landscape:
    neighbours = _neighbours(evidence)
    # An observed node pins the events around it, so slides seldom succeed there.
    inner = set(evidence.tree.parents[1:])
    unobserved_share = len(inner - set(evidence.likelihoods)) / len(inner)
    return Landscape(
        nodes,
        suggested_frequencies(evidence),
        first_neighbour=np.array(list(accumulate(map(len, neighbours), initial=0))),
        neighbours=np.array([node for each in neighbours for node in each], np.int64),
        slides=0.2 + 2.8 * unobserved_share,
        root_prior=mixture_table(process.root_prior),
        event_prior=mixture_table(process.event_prior),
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
