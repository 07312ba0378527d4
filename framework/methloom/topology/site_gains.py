"""How each island's CpGs favour the three ways to join the four subtrees around an inner branch.

This is under F81 without events. A branch of time t between the messages x (which includes the
frequencies) and y gives e sum(x y) + (1 - e) sum(x) (frequencies . y), with e = exp(-t). The first
sum is the same in all three ways. Four lengths are tried at once, along the lanes' class axis.
"""

from methloom.compiled.jit import inline, inner, jit
from methloom.core.lineage import Floats
from methloom.phylo.by_state import get, largest, scaled, times, total, without
from methloom.phylo.histories import Dynamics, Scratch, frequencies, renew_matrices
from methloom.phylo.lanes import (
    CLASSES,
    Lanes,
    each_class,
    everywhere,
    load,
    normaliser,
    per_class,
    store,
)
from methloom.phylo.layout import Alignment, Indices, Singles
from methloom.phylo.outside import begin_descent, descend
from methloom.phylo.pruning import log_of, multiplied

WAYS = 3  # the sibling stays, changes places with the first child, or with the second


@jit
def fill_site_gains(
    data: Alignment,
    model: Dynamics,
    scratch: Scratch,
    islands: tuple[int, int],
    histories: Floats,
    quartets: Indices,
    kept: Singles,
    products: Singles,
    gains: Singles,
) -> None:
    """Fill `gains`, (islands, quartets, WAYS, lengths), with log-likelihoods less the present one.

    `kept`, (quartets, CLASSES, lengths), is e. `products` is scratch, (quartets, WAYS, 2, lanes).
    """
    for island in range(islands[0], islands[1]):
        products[:, :, 0], products[:, :, 1] = 1, 0
        history = histories[2 * (island - islands[0]) :]
        _island_gains(
            data, model, scratch, island, history, quartets, kept, products, gains[island]
        )


@inner
def _island_gains(
    data: Alignment,
    model: Dynamics,
    scratch: Scratch,
    island: int,
    history: Floats,
    quartets: Indices,
    kept: Singles,
    products: Singles,
    gains: Singles,
) -> None:
    work = scratch.work
    renew_matrices(data, model, scratch, history, -1, -1, False)
    u, p, m = frequencies(history, 0)
    shares = everywhere(u), everywhere(p), everywhere(m)
    for block in range(data.first_block[island], data.first_block[island + 1]):
        begin_descent(data, model, scratch, history, block)
        for quartet in range(len(quartets)):
            outside, _ = descend(data, scratch, block, quartets[quartet, 0], False)
            first = get(work.messages, 0, work.slot[quartets[quartet, 1]])
            second = get(work.messages, 0, work.slot[quartets[quartet, 2]])
            sibling = get(work.messages, 0, work.slot[quartets[quartet, 3]])
            below = times(first, second)
            outside = scaled(outside, normaliser(largest(below)))  # as the node's message was
            rest, joined = without(outside, sibling), total(times(outside, below))
            for way in range(WAYS):
                upper, lower = sibling, below
                if way > 0:
                    upper, lower = (
                        (first, times(sibling, second))
                        if way == 1
                        else (second, times(sibling, first))
                    )
                apart = total(times(rest, upper)) * total(times(shares, lower))
                so_far = load(products, (quartet, way, 0)), load(products, (quartet, way, 1))
                mantissa, power = multiplied(
                    so_far, _by_length(joined, apart, kept, quartet), everywhere(0)
                )
                store(products, (quartet, way, 0), mantissa)
                store(products, (quartet, way, 1), power)
    for quartet in range(len(quartets)):
        for way in range(WAYS):
            product = load(products, (quartet, way, 0)), load(products, (quartet, way, 1))
            for length in range(CLASSES):
                gains[quartet, way, length] = log_of(product, work.spill, length)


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
