"""Felsenstein's pruning, for one island: node by node, on 4 sites and 4 rate classes at a time.

Values are float32. Wherever they grow small, a power of two is taken out of each site and class, so
the size of the tree does not matter. Logs and their sums are float64.
"""

import math
from typing import NamedTuple

import numpy as np

from methloom.compiled.jit import inline
from methloom.compiled.simd.lanes import (
    Lanes,
    everywhere,
    exponent,
    largest_of_classes,
    last_class_is_below,
    load,
    normaliser,
    per_class,
    power_of_two,
    product_of_sites,
    smaller,
    store,
    sum_of_classes,
    sum_of_sites,
)
from methloom.core.lineage import Floats
from methloom.phylo.branches import Branch, as_plain, branch_to, carried_up, fill_branches, is_plain
from methloom.phylo.by_state import ByState, get, largest, put, scaled, spread, times, total
from methloom.phylo.histories import frequencies
from methloom.phylo.layout import TILE_BLOCKS, UNOBSERVED
from methloom.phylo.polytomies import EVERY_CHILD, Split, join_many
from methloom.phylo.staleness import Stale, mark_stale
from methloom.phylo.workspace import Context, Tile, Workspace, cell_of, evidence_of, tile_at

RESCALE_BELOW = 2.0**-24  # three such factors still leave two fifths of a float32's range
LARGEST_FACTOR = 2.0**120
MOST_PLAIN_CHILDREN = 3


class Factors(NamedTuple):
    """What is multiplied at a node: a sample's evidence, and up to three messages."""

    sample: int
    messages: int
    cells: tuple[int, int, int]


@inline
def _factors_at(context: Context, tile: Tile, node: int, changed: int) -> Factors:
    nodes, work = context.data.nodes, context.work
    children, own = nodes[node].children, cell_of(tile, work.slot[node])
    if children > MOST_PLAIN_CHILDREN:
        join_many(context, tile, node, changed)
        return Factors(UNOBSERVED, 1, (own, own, own))
    first = node + 1 if children > 0 else node
    second = nodes[first].subtree_end if children > 1 else node
    third = nodes[second].subtree_end if children > 2 else node
    a, b, c = work.slot[first], work.slot[second], work.slot[third]
    cells = cell_of(tile, a), cell_of(tile, b), cell_of(tile, c)
    return Factors(np.int64(nodes[node].sample), np.int64(children), cells)  # type: ignore[arg-type]


@inline
def _messages(
    context: Context, tile: Tile, cell: int, branch: Branch, factors: Factors, keeps_inside: bool
) -> Lanes:
    """Fill a node's cells. Returns how small the messages get."""
    data, _, work = context
    least = everywhere(1)
    for block in range(tile.blocks):
        inside = evidence_of(data, tile, factors.sample, block)
        for index in range(MOST_PLAIN_CHILDREN):
            if index < factors.messages:
                inside = times(inside, get(work.messages, factors.cells[index] + block))
        message = carried_up(work, branch, inside)
        put(work.messages, cell + block, message)
        if factors.messages:
            least = smaller(least, largest(message))
            if keeps_inside:
                put(work.posterior, cell + block, inside)
    return least


@inline
def _send(context: Context, tile: Tile, node: int, factors: Factors, keeps_inside: bool) -> None:
    """Compute a node's message to its parent. The commonest kinds get loops without tests."""
    work = context.work
    branch, cell = branch_to(context, node), cell_of(tile, work.slot[node])
    if is_plain(branch) and factors.messages == 0:
        tip = Factors(factors.sample, 0, factors.cells)
        least = _messages(context, tile, cell, as_plain(branch), tip, keeps_inside)
    elif is_plain(branch) and factors.messages == 2:
        fork = Factors(factors.sample, 2, factors.cells)
        least = _messages(context, tile, cell, as_plain(branch), fork, keeps_inside)
    else:
        least = _messages(context, tile, cell, branch, factors, keeps_inside)
    a, b, c = factors.cells
    has_power = factors.messages > 0 and work.has_power[a]
    has_power |= factors.messages > 1 and work.has_power[b]
    has_power |= factors.messages > 2 and work.has_power[c]
    # The fastest class can explain anything, so it tells when all have grown small.
    is_small = last_class_is_below(least, everywhere(RESCALE_BELOW))
    if has_power or is_small:
        _add_powers(work, tile, cell, factors)
    if is_small:
        _rescale(work, tile, cell, keeps_inside)
    work.has_power[cell] = has_power or is_small


@inline
def _add_powers(work: Workspace, tile: Tile, cell: int, factors: Factors) -> None:
    for block in range(tile.blocks):
        power = everywhere(0)
        for index in range(MOST_PLAIN_CHILDREN):
            if index < factors.messages and work.has_power[factors.cells[index]]:
                power = power + load(work.powers, factors.cells[index] + block)
        store(work.powers, cell + block, power)


@inline
def _rescale(work: Workspace, tile: Tile, first_cell: int, keeps_inside: bool) -> None:
    for cell in range(first_cell, first_cell + tile.blocks):
        message = get(work.messages, cell)
        top = largest(message)
        put(work.messages, cell, scaled(message, normaliser(top)))
        store(work.powers, cell, load(work.powers, cell) + exponent(top))
        if keeps_inside:
            factor = smaller(normaliser(top), everywhere(LARGEST_FACTOR))  # the message may be 0
            put(work.posterior, cell, scaled(get(work.posterior, cell), factor))


@inline
def prune(context: Context, tile: Tile, stale: Stale, keeps_inside: bool) -> None:
    """Renew the stale nodes' messages. The root's branch does nothing."""
    work = context.work
    for index in range(stale.nodes - 1, -1, -1):
        node = work.stale[index]
        changed = work.stale[index + 1] if index < stale.ancestors else EVERY_CHILD
        _send(context, tile, node, _factors_at(context, tile, node, changed), keeps_inside)


@inline
def joint_at_root(
    context: Context, tile: Tile, block: int, history: Floats
) -> tuple[ByState, Lanes]:
    """P(data, root state, class), and its power of two."""
    _, model, work = context
    cell, weights, top = cell_of(tile, work.slot[0]), per_class(model.weights, 0), everywhere(0)
    if work.has_power[cell]:
        powers = load(work.powers, cell + block) + exponent(weights)
        top = largest_of_classes(powers)
        weights = weights * normaliser(weights) * power_of_two(powers - top)
    shares = spread(frequencies(history, 0))
    return scaled(times(get(work.messages, cell + block), shares), weights), top


@inline
def multiplied(product: Split, factor: Lanes, power: Lanes) -> Split:
    """Many sites' likelihoods are multiplied, so that one log serves all."""
    mantissa = product[0] * factor
    return mantissa * normaliser(mantissa), product[1] + power + exponent(mantissa)


@inline
def log_of(product: Split) -> float:
    """Over the sites of the first class."""
    return math.log(product_of_sites(product[0])) + float(sum_of_sites(product[1])) * math.log(2)


@inline
def evaluate(
    context: Context, island: int, history: Floats, first: int, second: int
) -> tuple[float, Stale]:
    """An island's log-likelihood after an edit on branches `first` and `second`.

    Also returns the stale nodes, with which `switch_slots` undoes the edit.
    """
    data, stale = context.data, mark_stale(context, history, first, second)
    fill_branches(context, history, stale, False)
    product, start = (everywhere(1), everywhere(0)), data.first_block[island]
    for first_block in range(start, data.first_block[island + 1], TILE_BLOCKS):
        tile = tile_at(data, island, first_block, (first_block - start) * 2 * len(data.nodes))
        prune(context, tile, stale, False)
        for block in range(tile.blocks):
            joint, power = joint_at_root(context, tile, block, history)
            product = multiplied(product, sum_of_classes(total(joint)), power)
    return log_of(product), stale
