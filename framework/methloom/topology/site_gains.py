"""How each island's CpGs favour the three ways to join the four subtrees around an inner branch.

This is under F81 without events. A branch of time t between the messages x (which includes the
frequencies) and y gives e sum(x y) + (1 - e) sum(x) (frequencies . y), with e = exp(-t). The first
sum is the same in all three ways. Four lengths are tried at once, along the lanes' class axis.
"""

from typing import NamedTuple

from methloom.compiled.jit import inline, jit_in_place
from methloom.compiled.simd.lanes import (
    CLASSES,
    Lanes,
    each_class,
    everywhere,
    load,
    normaliser,
    per_class,
    store,
)
from methloom.core.lineage import Floats
from methloom.phylo.branches import EVERY_BRANCH, renew_branches
from methloom.phylo.by_state import ByState, largest, put, scaled, times, total, without
from methloom.phylo.layout import Indices, Singles
from methloom.phylo.outside import begin_descent, branch_to, posterior_of
from methloom.phylo.pruning import frequencies_of, inside_of, log_of, message_of, multiplied
from methloom.phylo.workspace import Context

WAYS = 3  # the sibling stays, changes places with the first child, or with the second


class Trials(NamedTuple):
    quartets: Indices
    kept: Singles
    """(quartets, CLASSES, lengths): e."""
    products: Singles
    """(quartets, WAYS, 2, CLASSES, SITES): scratch space."""


@jit_in_place
def fill_site_gains(
    context: Context, islands: tuple[int, int], histories: Floats, trials: Trials, gains: Singles
) -> None:
    """Fill `gains`, (islands, quartets, WAYS, lengths): log-likelihoods less the present one."""
    first_block, products = context.data.first_block, trials.products
    for island in range(islands[0], islands[1]):
        history = histories[2 * (island - islands[0]) :]
        renew_branches(context, history, EVERY_BRANCH, EVERY_BRANCH, False)
        for quartet in range(len(products)):
            for way in range(WAYS):
                store(products, (quartet, way, 0), everywhere(1))
                store(products, (quartet, way, 1), everywhere(0))
        for block in range(first_block[island], first_block[island + 1]):
            begin_descent(context, history, block)
            for quartet in range(len(products)):
                _multiply_by_block(context, block, trials, quartet)
        for quartet in range(len(products)):
            for way in range(WAYS):
                mantissas = each_class(load(products, (quartet, way, 0)))
                powers = each_class(load(products, (quartet, way, 1)))
                for length in range(CLASSES):
                    gain = log_of((mantissas[length], powers[length]))
                    gains[island, quartet, way, length] = gain


@inline
def _multiply_by_block(context: Context, block: int, trials: Trials, quartet: int) -> None:
    nodes, products = trials.quartets[quartet], trials.products
    branch = branch_to(context, block, nodes[0])
    put(context.work.posterior, nodes[0], posterior_of(context, nodes[0], branch))
    first, second = _message(context, block, nodes[1]), _message(context, block, nodes[2])
    sibling = _message(context, block, nodes[3])
    below = times(first, second)
    # `below` is the node's inside on another scale, which the outside must make up for.
    outside = scaled(branch.outside, total(branch.inside) / (total(below) + everywhere(1e-30)))
    rest, joined = without(outside, sibling), total(times(outside, below))
    for way in range(WAYS):
        if way == 0:
            upper, lower = sibling, below
        elif way == 1:
            upper, lower = first, times(sibling, second)
        else:
            upper, lower = second, times(sibling, first)
        mean = total(times(frequencies_of(context.work, nodes[0]), lower))
        likelihood = _by_length(joined, total(times(rest, upper)) * mean, trials.kept, quartet)
        so_far = load(products, (quartet, way, 0)), load(products, (quartet, way, 1))
        mantissa, power = multiplied(so_far, likelihood, everywhere(0))
        store(products, (quartet, way, 0), mantissa)
        store(products, (quartet, way, 1), power)


@inline
def _message(context: Context, block: int, node: int) -> ByState:
    message = message_of(context, node, inside_of(context, block, 0, node))
    return scaled(message, normaliser(largest(message)))


@inline
def _by_length(joined: Lanes, apart: Lanes, kept: Singles, quartet: int) -> Lanes:
    likelihood = everywhere(1e-30)
    together, separate = each_class(joined), each_class(apart)
    for rate_class in range(CLASSES):
        e = per_class(kept, (quartet, rate_class))
        likelihood = (
            likelihood + e * together[rate_class] + (everywhere(1) - e) * separate[rate_class]
        )
    return likelihood
