"""The pass from the root down, which gives gradients and each node's posterior states.

It carries posterior probabilities, which need no rescaling. A parent's posterior, without one
child's message, is that child's outside message.
"""

from methloom.compiled.jit import inline, inner, jit
from methloom.core.lineage import Floats
from methloom.phylo.by_state import (
    ByState,
    downward,
    get,
    put,
    scaled,
    times,
    total,
    upward,
    without,
)
from methloom.phylo.histories import Dynamics, Scratch, frequencies, renew_matrices, row_count
from methloom.phylo.lanes import (
    Lanes,
    everywhere,
    load,
    per_site,
    store,
    store_sites,
    sum_of_classes,
)
from methloom.phylo.layout import CHILD_COUNT, PARENT, Alignment, Singles
from methloom.phylo.pruning import inside_of, log_of, multiplied, prune


@inline
def begin_descent(
    data: Alignment, model: Dynamics, scratch: Scratch, history: Floats, block: int
) -> tuple[Lanes, Lanes]:
    """Prune a block and store the root's posterior. Returns site likelihoods and their power."""
    root = frequencies(history, 0)
    joint, power = prune(data, scratch.work, block, 0, len(data.nodes), root, model.weights)
    likelihood = sum_of_classes(total(joint))
    put(scratch.marginals, 0, 0, scaled(joint, everywhere(1) / likelihood))
    return likelihood, power


@inline
def descend(
    data: Alignment, scratch: Scratch, block: int, node: int, to_tips: bool
) -> tuple[ByState, ByState]:
    """Store a node's posterior, by class. Returns the messages above and below its branch."""
    work = scratch.work
    above = get(scratch.marginals, 0, data.nodes[node, PARENT])
    outside = without(above, get(work.messages, 0, work.slot[node]))
    inside, _ = inside_of(data, work, block, 0, node)
    if to_tips or data.nodes[node, CHILD_COUNT] > 0:
        put(scratch.marginals, 0, node, times(inside, downward(work.matrices, node, outside)))
    return outside, inside


@jit
def add_slopes(
    data: Alignment,
    model: Dynamics,
    scratch: Scratch,
    islands: tuple[int, int],
    histories: Floats,
    sums: Singles,
    roots: Singles,
) -> float:
    """Return the log-likelihood of a run of islands, and add to two arrays, by class and lane.

    `sums`, (nodes, variants - 1, CLASSES, SITES), gains the derivative along each branch's slope
    matrices. `roots`, (3, CLASSES, SITES), gains the posterior of the root's state and the class.
    """
    return _add_slopes(data, model, scratch, islands, histories, sums, roots)


@inner
def _add_slopes(
    data: Alignment,
    model: Dynamics,
    scratch: Scratch,
    islands: tuple[int, int],
    histories: Floats,
    sums: Singles,
    roots: Singles,
) -> float:
    log_likelihood, row = 0.0, 0
    for island in range(islands[0], islands[1]):
        history = histories[row:]
        row += row_count(history) + 1
        renew_matrices(data, model, scratch, history, -1, -1, True)
        product = everywhere(1), everywhere(0)
        for block in range(data.first_block[island], data.first_block[island + 1]):
            likelihood, power = begin_descent(data, model, scratch, history, block)
            product = multiplied(product, likelihood, power)
            for state in range(3):
                store(
                    roots, (state,), load(roots, (state,)) + load(scratch.marginals, (0, 0, state))
                )
            for node in range(1, len(data.nodes)):
                outside, inside = descend(data, scratch, block, node, False)
                for slope in range(sums.shape[1]):
                    change = times(outside, upward(scratch.work.matrices, node, 1 + slope, inside))
                    store(sums, (node, slope), load(sums, (node, slope)) + total(change))
        log_likelihood += log_of(product, scratch.work.spill, 0)
    return log_likelihood


@jit
def add_states(
    data: Alignment,
    model: Dynamics,
    scratch: Scratch,
    islands: tuple[int, int],
    histories: Floats,
    states: Singles,
) -> None:
    """Add every node's posterior state probabilities to `states`, (blocks, nodes, 3, SITES)."""
    row = 0
    for island in range(islands[0], islands[1]):
        history = histories[row:]
        row += row_count(history) + 1
        _add_island_states(data, model, scratch, island, history, states)


@inner
def _add_island_states(
    data: Alignment,
    model: Dynamics,
    scratch: Scratch,
    island: int,
    history: Floats,
    states: Singles,
) -> None:
    renew_matrices(data, model, scratch, history, -1, -1, False)
    for block in range(data.first_block[island], data.first_block[island + 1]):
        begin_descent(data, model, scratch, history, block)
        for node in range(len(data.nodes)):
            if node > 0:
                descend(data, scratch, block, node, True)
            for state in range(3):
                posterior = sum_of_classes(load(scratch.marginals, (0, node, state)))
                store_sites(
                    states, (block, node, state), per_site(states, (block, node, state)) + posterior
                )
