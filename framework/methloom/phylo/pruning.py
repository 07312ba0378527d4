"""Felsenstein's pruning and its gradient, for one island, 16 sites and 4 rate classes at a time.

These loops see only matrices. Values are float32, rescaled by a power of two for each site, class
and node, so the size of the tree does not matter. Logs and their sums are float64.
"""

import math

from methloom.compiled.jit import inline
from methloom.phylo.lanes import (
    SITES,
    Lanes,
    column,
    everywhere,
    exponent,
    larger,
    largest_of_classes,
    load,
    normaliser,
    per_class,
    per_site,
    power_of_two,
    store,
    sum_of_classes,
)
from methloom.phylo.layout import (
    CHILD_COUNT,
    EVIDENCE_ROW,
    MOST_PLAIN_CHILDREN,
    PARENT,
    SUBTREE_END,
    UNOBSERVED,
    Alignment,
    Singles,
    Workspace,
)

ByState = tuple[Lanes, Lanes, Lanes]
Frequencies = tuple[float, float, float]

POWER = 3  # the row of a message that holds its power of two


@inline
def _get(array: Singles, first: int, second: int) -> ByState:
    return (
        load(array, (first, second, 0)),
        load(array, (first, second, 1)),
        load(array, (first, second, 2)),
    )


@inline
def _put(array: Singles, first: int, second: int, values: ByState) -> None:
    store(array, (first, second, 0), values[0])
    store(array, (first, second, 1), values[1])
    store(array, (first, second, 2), values[2])


@inline
def _times(x: ByState, y: ByState) -> ByState:
    return x[0] * y[0], x[1] * y[1], x[2] * y[2]


@inline
def _scaled(x: ByState, factor: Lanes) -> ByState:
    return x[0] * factor, x[1] * factor, x[2] * factor


@inline
def _largest(x: ByState) -> Lanes:
    return larger(larger(x[0], x[1]), x[2])


@inline
def _line(matrices: Singles, node: int, which: int, first: int, step: int, x: ByState) -> Lanes:
    """The dot product of x with a row (step 1) or a column (step 3) of a matrix."""
    return (
        column(matrices, (node, which, 0, first)) * x[0]
        + column(matrices, (node, which, 0, first + step)) * x[1]
        + column(matrices, (node, which, 0, first + 2 * step)) * x[2]
    )


@inline
def _upward(matrices: Singles, node: int, which: int, x: ByState) -> ByState:
    """matrix @ x"""
    return (
        _line(matrices, node, which, 0, 1, x),
        _line(matrices, node, which, 3, 1, x),
        _line(matrices, node, which, 6, 1, x),
    )


@inline
def _downward(matrices: Singles, node: int, x: ByState) -> ByState:
    """x @ matrix"""
    return (
        _line(matrices, node, 0, 0, 3, x),
        _line(matrices, node, 0, 1, 3, x),
        _line(matrices, node, 0, 2, 3, x),
    )


@inline
def _without(x: ByState, factor: ByState) -> ByState:
    """x / factor, where x is 0 if the factor is."""
    tiny = everywhere(2.0**-126)
    return x[0] / (factor[0] + tiny), x[1] / (factor[1] + tiny), x[2] / (factor[2] + tiny)


@inline
def _inside(
    data: Alignment, work: Workspace, block: int, place: int, node: int
) -> tuple[ByState, Lanes]:
    """The likelihood of all at and below a node given its state, and its power of two."""
    row = data.nodes[node, EVIDENCE_ROW]
    if row == UNOBSERVED:
        inside = everywhere(1), everywhere(1), everywhere(1)
    else:
        inside = (
            per_site(data.evidence, (block, row, 0)),
            per_site(data.evidence, (block, row, 1)),
            per_site(data.evidence, (block, row, 2)),
        )
    power = everywhere(0)
    if data.nodes[node, CHILD_COUNT] == 0:
        return inside, power
    # Among many children, the later ones can revive a state that the first ones made negligible.
    crowded = data.nodes[node, CHILD_COUNT] > MOST_PLAIN_CHILDREN
    own_power = power, power, power
    child = node + 1
    while child < data.nodes[node, SUBTREE_END]:
        inside = _times(inside, _get(work.messages, place, work.slot[child]))
        power = power + load(work.messages, (place, work.slot[child], POWER))
        if crowded:
            u, p, m = inside
            own_power = (
                own_power[0] + exponent(u),
                own_power[1] + exponent(p),
                own_power[2] + exponent(m),
            )
            inside = u * normaliser(u), p * normaliser(p), m * normaliser(m)
        child = data.nodes[child, SUBTREE_END]
    if crowded:
        top = _largest(own_power)
        u, p, m = own_power
        shares = power_of_two(u - top), power_of_two(p - top), power_of_two(m - top)
        return _times(inside, shares), power + top
    top = _largest(inside)
    return _scaled(inside, normaliser(top)), power + exponent(top)


@inline
def _prune(
    data: Alignment,
    work: Workspace,
    block: int,
    place: int,
    stale: int,
    root: Frequencies,
    weights: Singles,
) -> tuple[ByState, Lanes]:
    """Renew the stale messages. Returns P(data, root state, class) and its power of two."""
    for index in range(stale - 1, -1, -1):
        node = work.stale[index]
        inside, power = _inside(data, work, block, place, node)
        if node > 0:
            message = _upward(work.matrices, node, 0, inside)
            _put(work.messages, place, work.slot[node], message)
            store(work.messages, (place, work.slot[node], POWER), power)
    top = largest_of_classes(power)
    joint = _times(inside, (everywhere(root[0]), everywhere(root[1]), everywhere(root[2])))
    return _scaled(joint, per_class(weights, (0,)) * power_of_two(power - top)), top


@inline
def _multiplied(product: tuple[Lanes, Lanes], joint: ByState, power: Lanes) -> tuple[Lanes, Lanes]:
    """A running product of site likelihoods, as mantissa and power, so that one log serves all."""
    mantissa = product[0] * sum_of_classes(joint[0] + joint[1] + joint[2])
    return mantissa * normaliser(mantissa), product[1] + power + exponent(mantissa)


@inline
def _log(product: tuple[Lanes, Lanes], spill: Singles) -> float:
    store(spill, (0,), product[0])
    store(spill, (1,), product[1])
    mantissa, power = 1.0, 0.0
    for site in range(SITES):
        mantissa *= spill[0, 0, site]
        power += spill[1, 0, site]
    return math.log(mantissa) + power * math.log(2)


@inline
def log_likelihood(
    data: Alignment, work: Workspace, island: int, stale: int, root: Frequencies, weights: Singles
) -> float:
    """Of one island, renewing the first `stale` nodes of `work.stale` and reusing all others."""
    product = everywhere(1), everywhere(0)
    first = data.first_block[island]
    for block in range(first, data.first_block[island + 1]):
        joint, power = _prune(data, work, block, block - first, stale, root, weights)
        product = _multiplied(product, joint, power)
    return _log(product, work.spill)


@inline
def log_likelihood_and_slopes(
    data: Alignment,
    work: Workspace,
    island: int,
    root: Frequencies,
    weights: Singles,
    marginals: Singles,
    sums: Singles,
) -> float:
    """Of one island, with every node stale. `marginals` is scratch, (1, nodes, 3, CLASSES, SITES).

    Adds to `sums[node, k]` the derivative of the log-likelihood along the branch's k-th slope
    matrix, by class and lane, and to `sums[0, 0]` each class's posterior probability.
    """
    nodes = len(data.nodes)
    product = everywhere(1), everywhere(0)
    for block in range(data.first_block[island], data.first_block[island + 1]):
        joint, power = _prune(data, work, block, 0, nodes, root, weights)
        product = _multiplied(product, joint, power)
        by_class = joint[0] + joint[1] + joint[2]
        share = everywhere(1) / sum_of_classes(by_class)
        store(sums, (0, 0), load(sums, (0, 0)) + by_class * share)
        _put(marginals, 0, 0, _scaled(joint, share))
        for node in range(1, nodes):
            # The parent's posterior without this branch's message is the outside message.
            above = _get(marginals, 0, data.nodes[node, PARENT])
            outside = _without(above, _get(work.messages, 0, work.slot[node]))
            inside, _ = _inside(data, work, block, 0, node)
            for slope in range(sums.shape[1]):
                change = _upward(work.matrices, node, 1 + slope, inside)
                u, p, m = _times(outside, change)
                store(sums, (node, slope), load(sums, (node, slope)) + u + p + m)
            if data.nodes[node, CHILD_COUNT] > 0:
                _put(marginals, 0, node, _times(inside, _downward(work.matrices, node, outside)))
    return _log(product, work.spill)
