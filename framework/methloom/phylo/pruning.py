"""Felsenstein's pruning, for one island, 16 sites and 4 rate classes at a time.

Values are float32. Wherever they grow small, a power of two is taken out of each site and class, so
the size of the tree does not matter. Logs and their sums are float64.
"""

import math

from methloom.compiled.jit import inline
from methloom.compiled.simd.lanes import (
    Lanes,
    everywhere,
    exponent,
    first_class_from,
    largest_of_classes,
    last_class_is_below,
    load,
    normaliser,
    per_class,
    per_site,
    power_of_two,
    product_of_sites,
    store,
    sum_of_classes,
    sum_of_sites,
)
from methloom.compiled.simd.processor import prefetch
from methloom.core.lineage import Floats
from methloom.phylo.branches import renew_branches
from methloom.phylo.by_state import ByState, get, largest, put, scaled, times, total, upward
from methloom.phylo.dynamics import KEPT, LOST
from methloom.phylo.histories import frequencies
from methloom.phylo.kernels import Row
from methloom.phylo.layout import (
    UNOBSERVED,
    Alignment,
)
from methloom.phylo.workspace import Context, Workspace

RESCALE_BELOW = 2.0**-40  # two such factors still leave a third of a float32's range
MOST_PLAIN_CHILDREN = 3

Product = tuple[Lanes, Lanes]
"""Of many sites' likelihoods, as mantissa and power of two, so that one log serves all."""


@inline
def _evidence_of(data: Alignment, block: int, node: int) -> ByState:
    row = data.nodes[node].evidence_row
    if row == UNOBSERVED:
        return everywhere(1), everywhere(1), everywhere(1)
    return (
        per_site(data.evidence, (block, row, 0)),
        per_site(data.evidence, (block, row, 1)),
        per_site(data.evidence, (block, row, 2)),
    )


@inline
def inside_of(context: Context, block: int, first_cell: int, node: int) -> ByState:
    """The likelihood of all at and below a node, given its state."""
    data, _, work = context
    if data.nodes[node].children == 0:
        return _evidence_of(data, block, node)
    return get(work.inside, first_cell + work.slot[node])


@inline
def frequencies_of(work: Workspace, node: int) -> ByState:
    shares = work.frequencies[work.slot[node]]
    return everywhere(shares[0]), everywhere(shares[1]), everywhere(shares[2])


@inline
def redrawn(context: Context, node: int, stays: ByState, arrives: ByState) -> ByState:
    """e stays + (1 - e) arrives, where e is the chance of no redraw, and 1 in the first class."""
    survival = context.model.survival
    kept, lost = per_class(survival, (node, KEPT)), per_class(survival, (node, LOST))
    return (
        first_class_from(stays[0], kept * stays[0] + lost * arrives[0]),
        first_class_from(stays[1], kept * stays[1] + lost * arrives[1]),
        first_class_from(stays[2], kept * stays[2] + lost * arrives[2]),
    )


@inline
def message_of(context: Context, node: int, inside: ByState) -> ByState:
    """The same likelihood, given the parent's state."""
    _, model, work = context
    if model.kernels.redraws:
        mean = total(times(frequencies_of(work, node), inside))
        inside = redrawn(context, node, inside, (mean, mean, mean))
    if work.has_matrix[work.slot[node]]:
        return upward(work.matrices, work.slot[node], 0, inside)
    return inside


@inline
def _add_power(work: Workspace, cell: int, power: Lanes) -> None:
    if work.has_power[cell]:
        power = power + load(work.powers, (cell,))
    store(work.powers, (cell,), power)
    work.has_power[cell] = True


@inline
def _with_child(
    context: Context, block: int, first_cell: int, cell: int, child: int, inside: ByState
) -> ByState:
    data, _, work = context
    if data.nodes[child].children > 0 and work.has_power[first_cell + work.slot[child]]:
        _add_power(work, cell, load(work.powers, (first_cell + work.slot[child],)))
    return times(inside, message_of(context, child, inside_of(context, block, first_cell, child)))


@inline
def _join_children(context: Context, block: int, first_cell: int, node: int) -> None:
    data, _, work = context
    inside, cell, child = _evidence_of(data, block, node), first_cell + work.slot[node], node + 1
    while child < data.nodes[node].subtree_end:
        inside = _with_child(context, block, first_cell, cell, child, inside)
        top = largest(inside)
        if last_class_is_below(top, RESCALE_BELOW):  # the fastest class can explain anything
            inside = scaled(inside, normaliser(top))
            _add_power(work, cell, exponent(top))
        child = data.nodes[child].subtree_end
    put(work.inside, cell, inside)


@inline
def _join_many_children(context: Context, block: int, first_cell: int, node: int) -> None:
    """Later children can revive a state that the first made negligible, so each has a power."""
    data, _, work = context
    inside, cell, child = _evidence_of(data, block, node), first_cell + work.slot[node], node + 1
    powers = everywhere(0), everywhere(0), everywhere(0)
    while child < data.nodes[node].subtree_end:
        u, p, m = _with_child(context, block, first_cell, cell, child, inside)
        powers = powers[0] + exponent(u), powers[1] + exponent(p), powers[2] + exponent(m)
        inside = u * normaliser(u), p * normaliser(p), m * normaliser(m)
        child = data.nodes[child].subtree_end
    top, (u, p, m) = largest(powers), powers
    shares = power_of_two(u - top), power_of_two(p - top), power_of_two(m - top)
    put(work.inside, cell, times(inside, shares))
    _add_power(work, cell, top)


@inline
def prune(
    context: Context, block: int, first_cell: int, stale: int, root: Row
) -> tuple[ByState, Lanes]:
    """Renew the stale nodes. Returns P(data, root state, class) and its power of two."""
    data, model, work = context
    for index in range(stale - 1, -1, -1):
        node = work.stale[index]
        for state in range(3):  # large studies would otherwise wait on memory
            prefetch(data.evidence, (block + 2, data.nodes[node].evidence_row, state))
        if data.nodes[node].children > 0:
            work.has_power[first_cell + work.slot[node]] = False
            if data.nodes[node].children <= MOST_PLAIN_CHILDREN:
                _join_children(context, block, first_cell, node)
            else:
                _join_many_children(context, block, first_cell, node)
    weights, top = per_class(model.weights, (0,)), everywhere(0)
    if work.has_power[first_cell + work.slot[0]]:
        powers = load(work.powers, (first_cell + work.slot[0],)) + exponent(weights)
        top = largest_of_classes(powers)
        weights = weights * normaliser(weights) * power_of_two(powers - top)
    shares = everywhere(root[0]), everywhere(root[1]), everywhere(root[2])
    return scaled(times(get(work.inside, first_cell + work.slot[0]), shares), weights), top


@inline
def multiplied(product: Product, factor: Lanes, power: Lanes) -> Product:
    mantissa = product[0] * factor
    return mantissa * normaliser(mantissa), product[1] + power + exponent(mantissa)


@inline
def log_of(product: Product) -> float:
    """Over the sites of the first class."""
    return math.log(product_of_sites(product[0])) + float(sum_of_sites(product[1])) * math.log(2)


@inline
def evaluate(
    context: Context, island: int, history: Floats, first: int, second: int
) -> tuple[float, int]:
    """An island's log-likelihood after an edit on branches `first` and `second`.

    Also returns the number of stale nodes, with which `switch_slots` undoes the edit.
    """
    stale = renew_branches(context, history, first, second, False)
    product, start = (everywhere(1), everywhere(0)), context.data.first_block[island]
    for block in range(start, context.data.first_block[island + 1]):
        joint, power = prune(
            context,
            block,
            (block - start) * len(context.work.has_matrix),
            stale,
            frequencies(history, 0),
        )
        product = multiplied(product, sum_of_classes(total(joint)), power)
    return log_of(product), stale
