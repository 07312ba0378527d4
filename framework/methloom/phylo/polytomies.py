"""The product of the messages at a node with many children.

Later children can revive a state that the first made negligible, so each state has its own power of
two. The product is kept, and an edit below one child only exchanges that child's factor.
"""

from methloom.compiled.jit import inline
from methloom.compiled.simd.lanes import (
    Lanes,
    everywhere,
    exponent,
    larger,
    load,
    normaliser,
    power_of_two,
    store,
)
from methloom.phylo.workspace import Context, Tile, Workspace, cell_of, evidence_of

EVERY_CHILD = -1
POWER_OF_ZERO = -(2.0**13)  # negligible in any tree, and yet it can be divided out again

Split = tuple[Lanes, Lanes]
"""A mantissa and a power of two."""


@inline
def join_many(context: Context, tile: Tile, node: int, changed: int) -> None:
    """Leave the product, with the node's evidence, in the node's own cells of the messages."""
    data, _, work = context
    cell, old_cell = cell_of(tile, work.slot[node]), cell_of(tile, work.slot[node] ^ 1)
    if changed == EVERY_CHILD:
        for block in range(tile.blocks):
            evidence = evidence_of(data, tile, data.nodes[node].sample, block)
            for state in range(3):
                _put(work, 3 * (cell + block) + state, _split(evidence[state], everywhere(0)))
        child = node + 1
        while child < data.nodes[node].subtree_end:
            _multiply(work, tile, cell, cell, cell_of(tile, work.slot[child]), False)
            child = data.nodes[child].subtree_end
    else:
        _multiply(work, tile, cell, old_cell, cell_of(tile, work.slot[changed] ^ 1), True)
        _multiply(work, tile, cell, cell, cell_of(tile, work.slot[changed]), False)
    work.has_power[cell] = True
    for each in range(cell, cell + tile.blocks):
        u, p, m = _get(work, 3 * each), _get(work, 3 * each + 1), _get(work, 3 * each + 2)
        top = larger(larger(u[1], p[1]), m[1])
        store(work.powers, each, top)
        for state, (mantissa, power) in enumerate((u, p, m)):
            store(work.messages, 3 * each + state, mantissa * power_of_two(power - top))


@inline
def _multiply(
    work: Workspace, tile: Tile, target: int, source: int, child: int, is_inverse: bool
) -> None:
    """target = source * child, or source / child. All three are a tile's first cells."""
    for block in range(tile.blocks):
        taken_out = load(work.powers, child + block) if work.has_power[child] else everywhere(0)
        for row in range(3 * block, 3 * block + 3):
            factor, factor_power = _split(load(work.messages, 3 * child + row), taken_out)
            mantissa, power = _get(work, 3 * source + row)
            if is_inverse:
                _put(work, 3 * target + row, _split(mantissa / factor, power - factor_power))
            else:
                _put(work, 3 * target + row, _split(mantissa * factor, power + factor_power))


@inline
def _split(value: Lanes, power: Lanes) -> Split:
    own_power = larger(exponent(value), everywhere(POWER_OF_ZERO))
    return larger(value * normaliser(value), everywhere(1)), power + own_power


@inline
def _get(work: Workspace, row: int) -> Split:
    return load(work.products, 2 * row), load(work.products, 2 * row + 1)


@inline
def _put(work: Workspace, row: int, value: Split) -> None:
    store(work.products, 2 * row, value[0])
    store(work.products, 2 * row + 1, value[1])
