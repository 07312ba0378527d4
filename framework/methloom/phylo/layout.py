"""The tree, the evidence and the scratch space, laid out for the compiled loops."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from methloom.core.lineage import Evidence
from methloom.phylo.lanes import CLASSES, SITES, aligned_zeros

Indices = NDArray[np.int64]
Singles = NDArray[np.float32]

UNOBSERVED = -1
# Three sparse factors fit in a float32. A node with more children needs a slower product.
MOST_PLAIN_CHILDREN = 3

# Columns of `Alignment.nodes`. Descendants of a node run from node + 1 up to its SUBTREE_END.
PARENT, SUBTREE_END, EVIDENCE_ROW, CHILD_COUNT = range(4)


class Alignment(NamedTuple):
    """The data. Each island is padded with missing sites to whole blocks of `SITES`."""

    nodes: Indices
    """(nodes, 4), in preorder."""
    evidence: Singles
    """(blocks, observed nodes, 3, SITES), with the largest of each site's three equal to 1."""
    first_block: Indices
    """(islands + 1,)"""


class Workspace(NamedTuple):
    """One thread's scratch space, for one island at a time."""

    matrices: Singles
    """(nodes, 1 + slopes, CLASSES, SITES): each branch's transition matrix, row by row along the
    last axis, followed by its derivatives."""
    messages: Singles
    """(blocks, 2 * nodes, 4, CLASSES, SITES): for each of the parent's 3 states, the likelihood of
    all below a branch; then the power of two that those share. Each node has two slots, so that a
    rejected proposal is undone by switching back."""
    slot: Indices
    """(nodes,): where each node's current message is."""
    stale: Indices
    """(nodes,): the nodes to compute, in preorder."""
    spill: Singles
    """(2, CLASSES, SITES): where vectors go to be read as scalars."""


def node_table(parents: Sequence[int], observed: Sequence[int]) -> Indices:
    nodes = np.zeros((len(parents), 4), np.int64)
    nodes[:, PARENT] = parents
    nodes[:, SUBTREE_END] = np.arange(len(nodes)) + 1
    for node in range(len(nodes) - 1, 0, -1):
        parent = nodes[parents[node]]
        parent[SUBTREE_END] = max(parent[SUBTREE_END], nodes[node, SUBTREE_END])
        parent[CHILD_COUNT] += 1
    nodes[:, EVIDENCE_ROW] = UNOBSERVED
    nodes[list(observed), EVIDENCE_ROW] = np.arange(len(observed))
    return nodes


def padded(offsets: Indices) -> tuple[Indices, Indices, Indices]:
    """Each island's first block, and each site's block and lane."""
    sizes = np.diff(offsets)
    first_block = np.r_[0, np.cumsum(-(-sizes // SITES))]
    place = np.arange(offsets[-1]) + np.repeat(first_block[:-1] * SITES - offsets[:-1], sizes)
    return first_block, *np.divmod(place, SITES)


def aligned(evidence: Evidence) -> Alignment:
    first_block, block, lane = padded(evidence.islands.offsets)
    observed = sorted(evidence.likelihoods)
    packed = aligned_zeros(first_block[-1], len(observed), 3, SITES)
    packed[:] = 1
    for row, node in enumerate(observed):
        u, p, m = evidence.likelihoods[node].T
        packed[block, row, :, lane] = (
            evidence.likelihoods[node] / np.maximum(np.maximum(u, p), m)[:, None]
        )
    return Alignment(node_table(evidence.tree.parents, observed), packed, first_block)


def workspace(alignment: Alignment, slopes: int) -> Workspace:
    nodes = len(alignment.nodes)
    return Workspace(
        matrices=aligned_zeros(nodes, 1 + slopes, CLASSES, SITES),
        messages=aligned_zeros(np.diff(alignment.first_block).max(), 2 * nodes, 4, CLASSES, SITES),
        slot=2 * np.arange(nodes),
        stale=np.arange(nodes),
        spill=aligned_zeros(2, CLASSES, SITES),
    )
