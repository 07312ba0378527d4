"""The tree and the evidence, laid out for the compiled loops."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from methloom.compiled.simd.lanes import SITES, aligned_zeros
from methloom.core.lineage import Evidence

Indices = NDArray[np.int64]
Singles = NDArray[np.float32]

UNOBSERVED = -1

# A node's descendants run from node + 1 up to its subtree_end. Unsigned fields spare compiled code
# the test for a negative index.
NODE_FIELDS = np.dtype(
    [("parent", "u4"), ("subtree_end", "u4"), ("children", "u4"), ("evidence_row", "i4")]
)
Nodes = Any  # an array of those


class Alignment(NamedTuple):
    """The data. Each island is padded with missing sites to whole blocks of `SITES`."""

    nodes: Nodes
    """In preorder."""
    evidence: Singles
    """(blocks, observed nodes, 3, SITES), with the largest of each site's three equal to 1."""
    first_block: Indices
    """(islands + 1,)"""


def node_table(parents: Sequence[int], observed: Sequence[int]) -> Nodes:
    ends = list(range(1, len(parents) + 1))
    for node in range(len(parents) - 1, 0, -1):
        ends[parents[node]] = max(ends[parents[node]], ends[node])
    nodes = np.zeros(len(parents), NODE_FIELDS)
    nodes["parent"][1:], nodes["subtree_end"] = parents[1:], ends
    nodes["children"] = np.bincount(parents[1:], minlength=len(parents))
    nodes["evidence_row"] = UNOBSERVED
    nodes["evidence_row"][list(observed)] = np.arange(len(observed))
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
        largest = np.maximum(np.maximum(u, p), m)
        packed[block, row, :, lane] = evidence.likelihoods[node] / largest[:, None]
    return Alignment(node_table(evidence.tree.parents, observed), packed, first_block)
