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
TILE_BLOCKS = 16  # few enough that a pass over the tree stays in the processor's cache

# A node's descendants run from node + 1 up to its subtree_end. Unsigned fields spare compiled code
# the test for a negative index.
NODE_FIELDS = np.dtype(
    [*((name, "u4") for name in ("parent", "subtree_end", "children", "depth")), ("sample", "i4")]
)
Nodes = Any  # an array of those; `sample` is the rank among the observed nodes


class Alignment(NamedTuple):
    """The data. An island is padded with missing sites to whole blocks of `SITES`, and its blocks
    are cut into tiles."""

    nodes: Nodes
    """In preorder."""
    samples: int
    """The number of observed nodes."""
    evidence: Singles
    """(rows, SITES), by tile, sample, block and state. The largest of each site's three is 1."""
    first_block: Indices
    """(islands + 1,)"""


def node_table(parents: Sequence[int], observed: Sequence[int]) -> Nodes:
    ends, depths = list(range(1, len(parents) + 1)), [0]
    for node in range(len(parents) - 1, 0, -1):
        ends[parents[node]] = max(ends[parents[node]], ends[node])
    for parent in parents[1:]:
        depths.append(depths[parent] + 1)
    nodes = np.zeros(len(parents), NODE_FIELDS)
    nodes["parent"][1:], nodes["subtree_end"], nodes["depth"] = parents[1:], ends, depths
    nodes["children"] = np.bincount(parents[1:], minlength=len(parents))
    nodes["sample"] = UNOBSERVED
    nodes["sample"][list(observed)] = np.arange(len(observed))
    return nodes


def padded(offsets: Indices) -> tuple[Indices, Indices, Indices]:
    """Each island's first block, and each site's block and lane."""
    sizes = np.diff(offsets)
    first_block = np.r_[0, np.cumsum(-(-sizes // SITES))]
    place = np.arange(offsets[-1]) + np.repeat(first_block[:-1] * SITES - offsets[:-1], sizes)
    return first_block, *np.divmod(place, SITES)


def aligned(evidence: Evidence) -> Alignment:
    sizes, observed = np.diff(evidence.islands.offsets), sorted(evidence.likelihoods)
    first_block, block, lane = padded(evidence.islands.offsets)
    in_tile = (block - np.repeat(first_block[:-1], sizes)) % TILE_BLOCKS
    tile_start = block - in_tile
    tile_blocks = np.minimum(np.repeat(first_block[1:], sizes) - tile_start, TILE_BLOCKS)
    packed = aligned_zeros(first_block[-1] * len(observed), 3, SITES)
    packed[:] = 1
    for sample, node in enumerate(observed):
        u, p, m = evidence.likelihoods[node].T
        largest = np.maximum(np.maximum(u, p), m)
        row = tile_start * len(observed) + sample * tile_blocks + in_tile
        packed[row, :, lane] = evidence.likelihoods[node] / largest[:, None]
    nodes = node_table(evidence.tree.parents, observed)
    return Alignment(nodes, len(observed), packed.reshape(-1, SITES), first_block)
