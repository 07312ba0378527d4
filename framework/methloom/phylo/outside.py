"""The pass from the root down, which gives gradients and each node's posterior states.

It carries posterior probabilities, which need no rescaling. A parent's posterior, without one
child's message, is that child's outside message.
"""

from methloom.compiled.jit import inline, jit_in_place
from methloom.compiled.simd.lanes import (
    everywhere,
    load,
    per_site,
    store,
    store_sites,
    sum_of_classes,
)
from methloom.core.lineage import Floats
from methloom.phylo.branches import (
    Branch,
    as_plain,
    branch_to,
    fill_branches,
    is_plain,
    past_matrix,
    past_redraws,
)
from methloom.phylo.by_state import (
    ByState,
    dot,
    get,
    get_matrix,
    plus,
    put,
    scaled,
    times,
    total,
    upward,
    without,
)
from methloom.phylo.histories import row_count
from methloom.phylo.layout import TILE_BLOCKS, Singles
from methloom.phylo.pruning import joint_at_root, log_of, multiplied, prune
from methloom.phylo.staleness import ALL_BELOW, mark_stale
from methloom.phylo.workspace import Context, Tile, Workspace, cell_of, evidence_of, tile_at


@jit_in_place
def add_posteriors(
    context: Context,
    islands: tuple[int, int],
    histories: Floats,
    slopes: Singles,
    roots: Singles,
    states: Singles,
) -> float:
    """Return the log-likelihood of a run of islands, and add to three arrays.

    `slopes`, (nodes * (variants - 1), LANES), gains each branch's derivatives. `roots`, (3, LANES),
    gains the posterior of the root's state and the class. `states`, (blocks * nodes * 3, SITES),
    gains every node's posterior states, unless it is empty.
    """
    data, _, work = context
    log_likelihood, row = 0.0, 0
    for island in range(islands[0], islands[1]):
        history = histories[row:]
        row += row_count(history) + 1
        stale = mark_stale(context, history, 0, ALL_BELOW)
        fill_branches(context, history, stale, True)
        product = everywhere(1), everywhere(0)
        for start in range(data.first_block[island], data.first_block[island + 1], TILE_BLOCKS):
            tile = tile_at(data, island, start, 0)
            prune(context, tile, stale, True)
            for block in range(tile.blocks):
                joint, power = joint_at_root(context, tile, block, history)
                likelihood = sum_of_classes(total(joint))
                product = multiplied(product, likelihood, power)
                posterior = scaled(joint, everywhere(1) / likelihood)
                put(work.posterior, cell_of(tile, work.slot[0]) + block, posterior)
                put(roots, 0, plus(get(roots, 0), posterior))
            for node in range(1, len(data.nodes)):
                branch, is_tip = branch_to(context, node), data.nodes[node].children == 0
                if len(states) or not is_plain(branch):
                    _descend(context, tile, node, branch, slopes, is_tip, True)
                elif is_tip:  # the commonest kinds get loops without tests
                    _descend(context, tile, node, as_plain(branch), slopes, True, False)
                else:
                    _descend(context, tile, node, as_plain(branch), slopes, False, True)
            if len(states):
                _add_states(context, tile, states)
        log_likelihood += log_of(product)
    return log_likelihood


@inline
def _descend(
    context: Context,
    tile: Tile,
    node: int,
    branch: Branch,
    slopes: Singles,
    is_tip: bool,
    keeps_posterior: bool,
) -> None:
    """Add a branch's derivatives, and store its node's posterior."""
    data, _, work = context
    cell, above = cell_of(tile, work.slot[node]), cell_of(tile, work.slot[data.nodes[node].parent])
    sample, variants, contrast = data.nodes[node].sample, len(work.spectrum) - 1, everywhere(0)
    for block in range(tile.blocks):
        outside = without(get(work.posterior, above + block), get(work.messages, cell + block))
        arriving = past_matrix(work, branch, outside)
        if is_tip:
            inside = evidence_of(data, tile, sample, block)
        else:
            inside = get(work.posterior, cell + block)
        if branch.redraws:
            redrawn = total(arriving) * dot(branch.frequencies, inside)
            contrast = contrast + (dot(arriving, inside) - redrawn)
        else:
            _add_slopes(work, branch, outside, inside, slopes, node * variants)
        if keeps_posterior:
            put(work.posterior, cell + block, times(past_redraws(branch, arriving), inside))
    store(slopes, node * variants, load(slopes, node * variants) + branch.decay * contrast)


@inline
def _add_slopes(
    work: Workspace, branch: Branch, outside: ByState, inside: ByState, slopes: Singles, row: int
) -> None:
    for variant in range(len(work.spectrum) - 1):
        slope = dot(outside, upward(get_matrix(work.matrices, branch.matrix + 1 + variant), inside))
        store(slopes, row + variant, load(slopes, row + variant) + slope)


@inline
def _add_states(context: Context, tile: Tile, states: Singles) -> None:
    nodes, work = len(context.data.nodes), context.work
    for block in range(tile.blocks):
        for node in range(nodes):
            first_row = 3 * ((tile.first_block + block) * nodes + node)
            posterior = get(work.posterior, cell_of(tile, work.slot[node]) + block)
            for state in range(3):
                so_far = per_site(states, first_row + state)
                store_sites(states, first_row + state, so_far + sum_of_classes(posterior[state]))
