"""The posterior's curvature, and the linear map that makes it that of a unit Gaussian.

A length interacts with its neighbours in the tree, and with the parameters of all branches. A large
tree is cut into blocks at a few branches, which join those parameters as `SHARED` coordinates. Two
blocks then hardly interact, and the curvature of n lengths takes about 3 sqrt(n) gradients.
"""

import math
from collections import Counter
from collections.abc import Callable, Collection, Sequence

import numpy as np

from methloom.core.lineage import Floats
from methloom.phylo.layout import Indices

SHARED = -1
MOST_UNCUT_NODES = 100
PROBE = 0.01

Curvature = Callable[[Indices], Floats]
"""Among some coordinates: the drop in the gradient (columns) for a move along each (rows)."""


def blocks_of(parents: Sequence[int], shared_nodes: Collection[int], size: int) -> Indices:
    """The block of each of `size` coordinates, which start with the lengths."""
    blocks, nodes = np.full(size, SHARED), len(parents)
    if nodes <= MOST_UNCUT_NODES:
        return blocks
    least, uncut_below, uncut = math.isqrt(nodes), [0] * nodes, []
    for node in range(nodes - 1, 0, -1):
        if uncut_below[node] < least and node not in shared_nodes:
            uncut_below[parents[node]] += uncut_below[node] + 1
            uncut.append(node)
    members, numbers = Counter[int](), dict[tuple[int, int], int]()
    for node in reversed(uncut):
        parent = parents[node]
        if parent and blocks[parent - 1] != SHARED:
            blocks[node - 1] = blocks[parent - 1]
        else:
            part = members[parent] // (2 * least)  # only a polytomy has several
            blocks[node - 1] = numbers.setdefault((parent, part), len(numbers))
            members[parent] += uncut_below[node] + 1
    return blocks


def probed(gradient: Callable[[Floats], Floats], position: Floats, blocks: Indices) -> Curvature:
    """By differences. One probe moves a coordinate in every block."""
    probes = np.zeros_like(blocks)
    for block in np.unique(blocks):
        own = blocks == block
        probes[own] = np.arange(own.sum()) + (block != SHARED) * np.sum(blocks == SHARED)
    moved = [gradient(position + PROBE * (probes == each)) for each in range(probes.max() + 1)]
    drops = (gradient(position) - np.array(moved)) / PROBE
    return lambda among: drops[np.ix_(probes[among], among)]


def whitener(curvature: Curvature, blocks: Indices, least: float, most: float) -> Floats:
    """S, such that S' curvature S is the identity. Eigenvalues are kept within the two limits."""

    def of_dense(matrix: Floats) -> Floats:
        eigenvalues, eigenvectors = np.linalg.eigh((matrix + matrix.T) / 2)
        return eigenvectors / np.sqrt(np.abs(eigenvalues).clip(least, most))

    shared, scale = np.flatnonzero(blocks == SHARED), np.zeros((len(blocks), len(blocks)))
    scale[shared, shared], remaining = 1, curvature(shared)
    for block in range(blocks.max() + 1):  # block elimination
        own = np.flatnonzero(blocks == block)
        local, count = curvature(np.append(own, shared)), len(own)
        scale[np.ix_(own, own)] = own_scale = of_dense(local[:count, :count])
        coupling = local[count:, :count] @ own_scale
        scale[np.ix_(own, shared)] = -own_scale @ coupling.T
        remaining = remaining - coupling @ coupling.T
    scale[:, shared] = scale[:, shared] @ of_dense(remaining)
    return scale
