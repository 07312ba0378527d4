"""One thread's scratch space, for one island at a time."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from methloom.compiled.jit import inline
from methloom.compiled.simd.lanes import (
    CLASSES,
    LANES,
    aligned_zeros,
    everywhere,
    per_site,
    prefetch,
)
from methloom.core.lineage import Floats
from methloom.phylo.by_state import ByState
from methloom.phylo.dynamics import Dynamics
from methloom.phylo.layout import TILE_BLOCKS, UNOBSERVED, Alignment, Singles

Unsigned = NDArray[np.uint32]


class Workspace(NamedTuple):
    """Each node has two slots, so that a rejected proposal is undone by switching back.

    A cell is one slot in one block of the island. Arrays of `ByState` have three rows for each.
    """

    slot: Unsigned
    branch_slot: Unsigned
    """(nodes,): the one in use for the node's message, and for what its branch does."""
    stale: Unsigned
    """(nodes,): the nodes to compute, in preorder."""
    last_row: Unsigned
    """(nodes,): the history row that gives each stale node's frequencies."""

    frequencies: Singles
    """(slots, 3): those at the end of a branch."""
    matrices: Singles
    """`Transitions`, by slot and variant: a branch's matrix, followed by its derivatives."""
    has_matrix: NDArray[np.bool_]

    messages: Singles
    """`ByState`, by cell: the likelihood of all at and below a node, given its parent's state."""
    powers: Singles
    """(cells, LANES): the power of two that was taken out of that."""
    has_power: NDArray[np.bool_]
    """Whether there is any, at a tile's first cell."""
    products: Singles
    """For a node with many children; see `polytomies`."""
    posterior: Singles
    """`ByState`, by cell of one tile. Pruning leaves the likelihood of all at and below a node
    here, and the pass down turns it into the probability of each state and class."""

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


class Tile(NamedTuple):
    """Some blocks of one island."""

    first_block: int
    blocks: int
    first_cell: int


def workspace(data: Alignment, variants: int) -> Workspace:
    nodes, blocks = len(data.nodes), np.diff(data.first_block).max()
    slots, cells = 2 * nodes, 2 * nodes * blocks
    return Workspace(
        slot=2 * np.arange(nodes, dtype=np.uint32),
        branch_slot=2 * np.arange(nodes, dtype=np.uint32),
        stale=np.arange(nodes, dtype=np.uint32),
        last_row=np.zeros(nodes, np.uint32),
        frequencies=aligned_zeros(slots, 3),
        matrices=aligned_zeros(9 * slots * variants, LANES),
        has_matrix=np.zeros(slots, bool),
        messages=aligned_zeros(3 * cells, LANES),
        powers=aligned_zeros(cells, LANES),
        has_power=np.zeros(cells, bool),
        products=aligned_zeros(6 * cells, LANES),  # pages that are never touched cost nothing
        posterior=aligned_zeros(3 * slots * TILE_BLOCKS, LANES),
        exchange=np.zeros((5, 3)),
        expansion=aligned_zeros(variants, 4, 3),
        spectrum=np.zeros((variants, 2)),
        coefficients=aligned_zeros(7, CLASSES),
    )


@inline
def tile_at(data: Alignment, island: int, block: int, first_cell: int) -> Tile:
    """The one that starts at this block."""
    return Tile(block, min(data.first_block[island + 1] - block, TILE_BLOCKS), first_cell)


@inline
def cell_of(tile: Tile, slot: int) -> int:
    """For the tile's first block. The others follow it."""
    return tile.first_cell + slot * tile.blocks


@inline
def evidence_of(data: Alignment, tile: Tile, sample: int, block: int) -> ByState:
    if sample == UNOBSERVED:
        return everywhere(1), everywhere(1), everywhere(1)
    row, rows = 3 * (tile.first_block * data.samples + sample * tile.blocks + block), data.evidence
    prefetch(rows, row + 3 * data.samples * TILE_BLOCKS)  # large studies would wait on memory
    return per_site(rows, row), per_site(rows, row + 1), per_site(rows, row + 2)
