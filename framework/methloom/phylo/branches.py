"""From an island's history to what each branch does to a site's state.

In general that is the matrix P0 M1 P1 ... Mh Ph, of exponentials P and jumps M. If the kernel
redraws, the events' times drop out: it is M1 ... Mh (e I + (1 - e) 1 pi), with pi the last
frequencies. Only the jumps are then stored as a matrix, and most branches have none.
"""

from typing import NamedTuple

from methloom.compiled.jit import inline
from methloom.compiled.simd.lanes import Lanes
from methloom.core.lineage import Floats
from methloom.phylo.by_state import (
    ByState,
    Transitions,
    dot,
    downward,
    get,
    get_matrix,
    plus,
    plus_matrix,
    put_matrix,
    scaled,
    spread,
    times_matrix,
    total,
    upward,
)
from methloom.phylo.dynamics import Dynamics
from methloom.phylo.exponential import expand, exponential, exponential_slope
from methloom.phylo.histories import POSITION, events_on, frequencies
from methloom.phylo.kernels import jump_matrix
from methloom.phylo.staleness import Stale
from methloom.phylo.workspace import Context, Workspace

NO_MATRIX = -1


class Branch(NamedTuple):
    """What one branch does, ready for a loop over sites."""

    matrix: int
    """Its index in `Workspace.matrices`. Its derivatives follow it."""
    redraws: bool
    frequencies: ByState
    kept: Lanes
    lost: Lanes
    decay: Lanes
    """e, 1 - e, and the derivative of e by the log of the length."""


@inline
def branch_to(context: Context, node: int) -> Branch:
    _, model, work = context
    slot = work.branch_slot[node]
    matrix = slot * len(work.spectrum) if work.has_matrix[slot] else NO_MATRIX
    kept, lost, decay = get(model.survival, node)
    return Branch(matrix, model.kernels.redraws, spread(work.frequencies[slot]), kept, lost, decay)


@inline
def is_plain(branch: Branch) -> bool:
    return branch.redraws and branch.matrix == NO_MATRIX


@inline
def as_plain(branch: Branch) -> Branch:
    """The same branch, such that the compiler knows it to be plain."""
    return Branch(NO_MATRIX, True, branch.frequencies, branch.kept, branch.lost, branch.decay)


@inline
def carried_up(work: Workspace, branch: Branch, inside: ByState) -> ByState:
    """From a likelihood given the node's state to the same, given its parent's."""
    if branch.redraws:
        redrawn = branch.lost * dot(branch.frequencies, inside)
        inside = plus(scaled(inside, branch.kept), (redrawn, redrawn, redrawn))
    if branch.matrix != NO_MATRIX:
        return upward(get_matrix(work.matrices, branch.matrix), inside)
    return inside


@inline
def past_matrix(work: Workspace, branch: Branch, outside: ByState) -> ByState:
    """The first part of the way down a branch."""
    if branch.matrix != NO_MATRIX:
        return downward(outside, get_matrix(work.matrices, branch.matrix))
    return outside


@inline
def past_redraws(branch: Branch, outside: ByState) -> ByState:
    """The second part."""
    if branch.redraws:
        redrawn = scaled(branch.frequencies, branch.lost * total(outside))
        return plus(scaled(outside, branch.kept), redrawn)
    return outside


@inline
def fill_branches(context: Context, history: Floats, stale: Stale, slopes: bool) -> None:
    """Those that an edit has changed."""
    if context.model.kernels.redraws:
        _fill_redrawing(context, history, stale)
    else:
        _fill_general(context, history, stale, len(context.work.spectrum) if slopes else 1)


@inline
def _jump(model: Dynamics, work: Workspace, history: Floats, old: int, new: int) -> Transitions:
    before, after = frequencies(history, old), frequencies(history, new)
    u, p, m = jump_matrix(model.kernels, before, after, work.exchange)
    return spread(u), spread(p), spread(m)


@inline
def _fill_redrawing(context: Context, history: Floats, stale: Stale) -> None:
    data, model, work = context
    for index in range(max(stale.ancestors, 1), stale.nodes):
        node = work.stale[index]
        slot, last = work.branch_slot[node], work.last_row[node]
        row = work.last_row[data.nodes[node].parent]
        for state in range(3):
            work.frequencies[slot, state] = frequencies(history, last)[state]
        work.has_matrix[slot] = last != row
        if last != row:
            events, matrix = events_on(history, node, row + 1), slot * len(work.spectrum)
            for event in events:
                jumps = _jump(model, work, history, row, event)
                if event > events.start:
                    jumps = times_matrix(get_matrix(work.matrices, matrix), jumps)
                put_matrix(work.matrices, matrix, jumps)
                row = event


@inline
def _fill_general(context: Context, history: Floats, stale: Stale, variants: int) -> None:
    data, model, work = context
    matrices, expanded, next_event = work.matrices, -1, 1
    for index in range(max(stale.ancestors, 1), stale.nodes):
        node = work.stale[index]
        slot, row, start = work.branch_slot[node], work.last_row[data.nodes[node].parent], 0.0
        work.has_matrix[slot], own = True, slot * len(work.spectrum)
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
                    factor = times_matrix(get_matrix(matrices, own), factor)
                    if variant:
                        earlier = times_matrix(get_matrix(matrices, own + variant), stretch)
                        factor = plus_matrix(factor, earlier)
                put_matrix(matrices, own + variant, factor)
            if event < events.stop:
                jump = _jump(model, work, history, row, event)
                for each in range(own, own + variants):
                    put_matrix(matrices, each, times_matrix(get_matrix(matrices, each), jump))
            row, start = event, stop
