"""The pass from the root down, which gives gradients and each node's posterior states.

It carries posterior probabilities, which need no rescaling. A parent's posterior, without one
child's message, is that child's outside message.
"""

from typing import NamedTuple

from methloom.compiled.jit import inline, jit_in_place
from methloom.compiled.simd.lanes import (
    Lanes,
    everywhere,
    first_class_from,
    load,
    per_class,
    per_site,
    store,
    store_sites,
    sum_of_classes,
)
from methloom.core.lineage import Floats
from methloom.phylo.branches import EVERY_BRANCH, renew_branches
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
from methloom.phylo.dynamics import DECAY
from methloom.phylo.histories import frequencies, row_count
from methloom.phylo.layout import Singles
from methloom.phylo.pruning import (
    frequencies_of,
    inside_of,
    log_of,
    message_of,
    multiplied,
    prune,
    redrawn,
)
from methloom.phylo.workspace import Context


class Branch(NamedTuple):
    """The messages around one branch."""

    outside: ByState
    past_matrix: ByState
    """`outside` times the branch's matrix, if it has one."""
    inside: ByState


@inline
def begin_descent(context: Context, history: Floats, block: int) -> tuple[Lanes, Lanes]:
    """Prune a block and store the root's posterior. Returns site likelihoods and their power."""
    joint, power = prune(context, block, 0, len(context.data.nodes), frequencies(history, 0))
    likelihood = sum_of_classes(total(joint))
    put(context.work.posterior, 0, scaled(joint, everywhere(1) / likelihood))
    return likelihood, power


@inline
def branch_to(context: Context, block: int, node: int) -> Branch:
    """The parent's posterior must have been stored."""
    data, _, work = context
    inside = inside_of(context, block, 0, node)
    above = get(work.posterior, data.nodes[node].parent)
    outside = without(above, message_of(context, node, inside))
    if work.has_matrix[work.slot[node]]:
        return Branch(outside, downward(work.matrices, work.slot[node], outside), inside)
    return Branch(outside, outside, inside)


@inline
def posterior_of(context: Context, node: int, branch: Branch) -> ByState:
    arriving = branch.past_matrix
    if context.model.kernels.redraws:
        drawn = scaled(frequencies_of(context.work, node), total(arriving))
        arriving = redrawn(context, node, arriving, drawn)
    return times(arriving, branch.inside)


@inline
def _variable(values: Lanes) -> Lanes:
    """Invariant sites add nothing to a slope. Saying so lets the compiler drop their arithmetic."""
    return first_class_from(everywhere(0), values)


@inline
def _add_branch_slopes(context: Context, node: int, branch: Branch, sums: Singles) -> None:
    _, model, work = context
    outside, past_matrix, inside = branch
    if model.kernels.redraws:
        mean = total(times(frequencies_of(work, node), inside))
        contrast = total(times(past_matrix, inside)) - total(past_matrix) * mean
        slope = per_class(model.survival, (node, DECAY)) * contrast
        store(sums, (node, 0), _variable(load(sums, (node, 0)) + slope))
        return
    for variant in range(sums.shape[1]):
        slope = total(times(outside, upward(work.matrices, work.slot[node], 1 + variant, inside)))
        store(sums, (node, variant), _variable(load(sums, (node, variant)) + slope))


@jit_in_place
def add_slopes(
    context: Context, islands: tuple[int, int], histories: Floats, sums: Singles, roots: Singles
) -> float:
    """Return the log-likelihood of a run of islands, and add to two arrays, by class and lane.

    `sums`, (nodes, variants - 1, CLASSES, SITES), gains each branch's derivatives. `roots`,
    (3, CLASSES, SITES), gains the posterior of the root's state and the class.
    """
    data, _, work = context
    log_likelihood, row = 0.0, 0
    for island in range(islands[0], islands[1]):
        history = histories[row:]
        row += row_count(history) + 1
        renew_branches(context, history, EVERY_BRANCH, EVERY_BRANCH, True)
        product = everywhere(1), everywhere(0)
        for block in range(data.first_block[island], data.first_block[island + 1]):
            likelihood, power = begin_descent(context, history, block)
            product = multiplied(product, likelihood, power)
            for state in range(3):
                store(roots, (state,), load(roots, (state,)) + load(work.posterior, (state,)))
            for node in range(1, len(data.nodes)):
                branch = branch_to(context, block, node)
                _add_branch_slopes(context, node, branch, sums)
                if data.nodes[node].children > 0:
                    u, p, m = posterior_of(context, node, branch)
                    put(work.posterior, node, (_variable(u), _variable(p), _variable(m)))
        log_likelihood += log_of(product)
    return log_likelihood


@jit_in_place
def add_states(
    context: Context, islands: tuple[int, int], histories: Floats, states: Singles
) -> None:
    """Add every node's posterior state probabilities to `states`, (blocks, nodes, 3, SITES)."""
    data, _, work = context
    row = 0
    for island in range(islands[0], islands[1]):
        history = histories[row:]
        row += row_count(history) + 1
        renew_branches(context, history, EVERY_BRANCH, EVERY_BRANCH, False)
        for block in range(data.first_block[island], data.first_block[island + 1]):
            begin_descent(context, history, block)
            for node in range(len(data.nodes)):
                if node > 0:
                    posterior = posterior_of(context, node, branch_to(context, block, node))
                    put(work.posterior, node, posterior)
                for state in range(3):
                    gained = sum_of_classes(load(work.posterior, (3 * node + state,)))
                    so_far = per_site(states, (block, node, state))
                    store_sites(states, (block, node, state), so_far + gained)
