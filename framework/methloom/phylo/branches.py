"""From an island's history to what each branch does to a site's state.

In general that is the matrix P0 M1 P1 ... Mh Ph, of exponentials P and jumps M. If the kernel
redraws, the events' times drop out: it is M1 ... Mh (e I + (1 - e) 1 pi), with pi the last
frequencies. Only the jumps are then stored as a matrix, and most branches have none.
"""

from methloom.compiled.jit import inline
from methloom.compiled.simd.lanes import Lanes, entries, load, matrix_product, store
from methloom.core.lineage import Floats
from methloom.phylo.dynamics import Dynamics
from methloom.phylo.exponential import expand, exponential, exponential_slope
from methloom.phylo.histories import NODE, POSITION, events_on, frequencies
from methloom.phylo.kernels import jump_matrix
from methloom.phylo.layout import Nodes
from methloom.phylo.workspace import Context, Workspace

EVERY_BRANCH = -1


@inline
def renew_branches(context: Context, history: Floats, first: int, second: int, slopes: bool) -> int:
    """Mark stale, and fill anew, the nodes that an edit on two branches reaches. Returns how many.

    Those are the branches, their ancestors, and their descendants as far as the next event.
    """
    data, model, work = context
    stale = _mark_stale(data.nodes, work, history, first, second)
    switch_slots(work, stale)
    if model.kernels.redraws:
        _fill_redrawing(context, history, stale)
    else:
        _fill_general(context, history, stale, len(work.spectrum) if slopes else 1)
    return stale


@inline
def switch_slots(work: Workspace, stale: int) -> None:
    for index in range(stale):
        work.slot[work.stale[index]] ^= 1


@inline
def _mark_stale(nodes: Nodes, work: Workspace, history: Floats, first: int, second: int) -> int:
    stale, node, row = 1, 1, 1
    while node < len(nodes):
        end, inherited = nodes[node].subtree_end, work.last_row[nodes[node].parent]
        source = history[inherited, NODE]  # the branch, or root, whose frequencies arrive here
        reached = (
            first == EVERY_BRANCH
            or source <= first < node < nodes[first].subtree_end
            or source <= second < node < nodes[second].subtree_end
        )
        if reached or node <= first < end or node <= second < end:
            events = events_on(history, node, row)
            row = events.stop
            work.last_row[node] = row - 1 if row > events.start else inherited
            work.stale[stale] = node
            stale += 1
            node += 1
        else:
            node = end
    return stale


@inline
def _jump(model: Dynamics, work: Workspace, history: Floats, old: int, new: int) -> Lanes:
    before, after = frequencies(history, old), frequencies(history, new)
    return entries(jump_matrix(model.kernels, before, after, work.exchange))


@inline
def _fill_redrawing(context: Context, history: Floats, stale: int) -> None:
    data, model, work = context
    for index in range(1, stale):
        node = work.stale[index]
        slot, row, last = (
            work.slot[node],
            work.last_row[data.nodes[node].parent],
            work.last_row[node],
        )
        for state in range(3):
            work.frequencies[slot, state] = frequencies(history, last)[state]
        work.has_matrix[slot] = last != row
        if last != row:
            events = events_on(history, node, row + 1)
            for event in events:
                jumps = _jump(model, work, history, row, event)
                if event > events.start:
                    jumps = matrix_product(load(work.matrices, (slot, 0)), jumps)
                store(work.matrices, (slot, 0), jumps)
                row = event


@inline
def _fill_general(context: Context, history: Floats, stale: int, variants: int) -> None:
    data, model, work = context
    matrices, expanded, next_event = work.matrices, -1, 1
    for index in range(1, stale):
        node = work.stale[index]
        slot, row, start = work.slot[node], work.last_row[data.nodes[node].parent], 0.0
        work.has_matrix[slot] = True
        events = events_on(history, node, next_event)
        next_event = events.stop
        for event in range(events.start, events.stop + 1):
            if row != expanded:
                expand(model, work, frequencies(history, row), variants)
                expanded = row
            stop = history[event, POSITION] if event < events.stop else 1.0
            stretch = exponential(model, work, node, stop - start)
            for variant in range(variants - 1, -1, -1):  # the product rule needs the old matrix
                factor = exponential_slope(work, variant) if variant else stretch
                if event > events.start:
                    factor = matrix_product(load(matrices, (slot, 0)), factor)
                    if variant:
                        factor = factor + matrix_product(load(matrices, (slot, variant)), stretch)
                store(matrices, (slot, variant), factor)
            if event < events.stop:
                jump = _jump(model, work, history, row, event)
                for variant in range(variants):
                    so_far = load(matrices, (slot, variant))
                    store(matrices, (slot, variant), matrix_product(so_far, jump))
            row, start = event, stop
