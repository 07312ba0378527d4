"""Which nodes an edit of an island's history makes stale."""

from typing import NamedTuple

import numpy as np

from methloom.compiled.jit import inline
from methloom.core.lineage import Floats
from methloom.phylo.histories import NODE, events_on, row_before
from methloom.phylo.workspace import Context, Workspace

ALL_BELOW = -1
"""In place of an edit's second branch: any branch at or below the first may have changed."""


class Stale(NamedTuple):
    """How much of `Workspace.stale` is in use."""

    nodes: int
    ancestors: int
    """The first so many lead from the root to the edit. Their own branches are unchanged."""


@inline
def mark_stale(context: Context, history: Floats, first: int, second: int) -> Stale:
    """List the nodes that an edit on two branches reaches, and give them their other slots.

    Those are the branches, their ancestors, and their descendants as far as the next event.
    """
    nodes, work, top = context.data.nodes, context.work, first
    while second != ALL_BELOW and not top <= second < nodes[top].subtree_end:
        top = nodes[top].parent
    work.last_row[nodes[top].parent] = row_before(nodes, history, top, 0.0)
    ancestor, ancestors = top, np.int64(nodes[top].depth)
    for depth in range(ancestors - 1, -1, -1):
        work.stale[depth] = ancestor = nodes[ancestor].parent

    count, node, row = ancestors, top, 1
    while node < nodes[top].subtree_end:
        end, inherited = nodes[node].subtree_end, work.last_row[nodes[node].parent]
        source = history[inherited, NODE]  # the branch, or root, whose frequencies arrive here
        reached = (
            second == ALL_BELOW
            or source <= first < node < nodes[first].subtree_end
            or source <= second < node < nodes[second].subtree_end
        )
        if reached or node <= first < end or node <= second < end:
            events = events_on(history, node, row)
            row = events.stop
            work.last_row[node] = row - 1 if row > events.start else inherited
            work.stale[count] = node
            count += 1
            node += 1
        else:
            node = end
    stale = Stale(count, ancestors)  # type: ignore[arg-type]
    switch_slots(work, stale)
    return stale


@inline
def switch_slots(work: Workspace, stale: Stale) -> None:
    for index in range(stale.nodes):
        work.slot[work.stale[index]] ^= 1
        work.branch_slot[work.stale[index]] ^= index >= stale.ancestors
