"""One thread's scratch space, for one island at a time."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from methloom.compiled.simd.lanes import CLASSES, SITES, aligned_zeros
from methloom.core.lineage import Floats
from methloom.phylo.dynamics import Dynamics
from methloom.phylo.layout import Alignment, Singles

Unsigned = NDArray[np.uint32]


class Workspace(NamedTuple):
    """Each node has two slots, so that a rejected proposal is undone by switching back.

    A cell is one slot in one block of the island.
    """

    slot: Unsigned
    """(nodes,): the one in use."""
    stale: Unsigned
    """(nodes,): the nodes to compute, in preorder."""
    last_row: Unsigned
    """(nodes,): the history row that gives each stale node's frequencies."""

    frequencies: Singles
    """(slots, 3): those at the end of a branch."""
    matrices: Singles
    """(slots, variants, CLASSES, SITES): a branch's matrix, row by row along the last axis,
    followed by its derivatives."""
    has_matrix: NDArray[np.bool_]

    inside: Singles
    """(3 * cells, CLASSES, SITES): by state, the likelihood of all at and below a node."""
    powers: Singles
    """(cells, CLASSES, SITES): the power of two that was taken out of that, if any."""
    has_power: NDArray[np.bool_]
    posterior: Singles
    """(3 * nodes, CLASSES, SITES): of each state and class, in one block."""

    exchange: Floats
    """(5, 3): two arguments for a plugin to read, and a matrix for it to fill."""
    expansion: Singles
    spectrum: Floats
    coefficients: Singles
    """See `exponential`."""


class Context(NamedTuple):
    """All that a compiled pass needs, apart from the islands' histories."""

    data: Alignment
    model: Dynamics
    work: Workspace


def workspace(data: Alignment, variants: int) -> Workspace:
    nodes, blocks = len(data.nodes), np.diff(data.first_block).max()
    slots, cells = 2 * nodes, 2 * nodes * blocks
    return Workspace(
        slot=2 * np.arange(nodes, dtype=np.uint32),
        stale=np.arange(nodes, dtype=np.uint32),
        last_row=np.zeros(nodes, np.uint32),
        frequencies=aligned_zeros(slots, 3),
        matrices=aligned_zeros(slots, variants, CLASSES, SITES),
        has_matrix=np.zeros(slots, bool),
        inside=aligned_zeros(3 * cells, CLASSES, SITES),
        powers=aligned_zeros(cells, CLASSES, SITES),
        has_power=np.zeros(cells, bool),
        posterior=aligned_zeros(3 * nodes, CLASSES, SITES),
        exchange=np.zeros((5, 3)),
        expansion=aligned_zeros(variants, 2, SITES),
        spectrum=np.zeros((variants, 2)),
        coefficients=aligned_zeros(7, CLASSES),
    )
