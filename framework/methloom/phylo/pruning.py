"""Felsenstein's pruning, for one island, 16 sites and 4 rate classes at a time.

These loops see only matrices. Values are float32, rescaled by a power of two for each site, class
and node, so the size of the tree does not matter. Logs and their sums are float64.
"""

import math

from methloom.compiled.jit import inline
from methloom.phylo.by_state import ByState, get, largest, put, scaled, times, total, upward
from methloom.phylo.lanes import (
    SITES,
    Lanes,
    everywhere,
    exponent,
    largest_of_classes,
    load,
    normaliser,
    per_class,
    per_site,
    power_of_two,
    prefetch,
    store,
    sum_of_classes,
)
from methloom.phylo.layout import (
    CHILD_COUNT,
    EVIDENCE_ROW,
    MOST_PLAIN_CHILDREN,
    SUBTREE_END,
    UNOBSERVED,
    Alignment,
    Singles,
    Workspace,
)

Frequencies = tuple[float, float, float]

POWER = 3  # the row of a message that holds its power of two


@inline
def inside_of(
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
        inside = times(inside, get(work.messages, place, work.slot[child]))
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
        top = largest(own_power)
        u, p, m = own_power
        shares = power_of_two(u - top), power_of_two(p - top), power_of_two(m - top)
        return times(inside, shares), power + top
    top = largest(inside)
    return scaled(inside, normaliser(top)), power + exponent(top)


@inline
def prune(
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
        for state in range(3):  # large studies would otherwise wait on memory
            prefetch(data.evidence, (block + 2, data.nodes[node, EVIDENCE_ROW], state))
        inside, power = inside_of(data, work, block, place, node)
        if node > 0:
            message = upward(work.matrices, node, 0, inside)
            put(work.messages, place, work.slot[node], message)
            store(work.messages, (place, work.slot[node], POWER), power)
    top = largest_of_classes(power)
    joint = times(inside, (everywhere(root[0]), everywhere(root[1]), everywhere(root[2])))
    return scaled(joint, per_class(weights, (0,)) * power_of_two(power - top)), top


@inline
def multiplied(product: tuple[Lanes, Lanes], factor: Lanes, power: Lanes) -> tuple[Lanes, Lanes]:
    """A running product of site likelihoods, as mantissa and power, so that one log serves all."""
    mantissa = product[0] * factor
    return mantissa * normaliser(mantissa), product[1] + power + exponent(mantissa)


@inline
def log_of(product: tuple[Lanes, Lanes], spill: Singles, row: int) -> float:
    """Of the product over the sites in one class's row."""
    store(spill, (0,), product[0])
    store(spill, (1,), product[1])
    mantissa, power = 1.0, 0.0
    for site in range(SITES):
        mantissa *= spill[0, row, site]
        power += spill[1, row, site]
    return math.log(mantissa) + power * math.log(2)


@inline
def log_likelihood(
    data: Alignment, work: Workspace, island: int, stale: int, root: Frequencies, weights: Singles
) -> float:
    """Of one island, renewing the first `stale` nodes of `work.stale` and reusing all others."""
    product = everywhere(1), everywhere(0)
    first = data.first_block[island]
    for block in range(first, data.first_block[island + 1]):
        joint, power = prune(data, work, block, block - first, stale, root, weights)
        product = multiplied(product, sum_of_classes(total(joint)), power)
    return log_of(product, work.spill, 0)
