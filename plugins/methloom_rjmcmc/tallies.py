"""What a sweep records of each island's history."""

from typing import NamedTuple

from methloom.compiled.jit import inline
from methloom.core.lineage import Floats
from methloom.phylo.histories import events_on, frequencies
from methloom.phylo.kernels import Row
from methloom.phylo.workspace import Context

EVENTS, SWITCHED, CHANGES, RATE_FACTOR = range(4)  # rows of `Tallies.by_branch`
VISITS, BEFORE, AFTER = range(3)  # columns of `Tallies.by_island`


class Tallies(NamedTuple):
    by_branch: Floats
    """(4, nodes), of this sweep: events; islands with any; and, for the caller to fill in, the
    changes of state per site and the factor on the rate of events."""
    by_island: Floats
    """(islands, nodes, 3), over sweeps: those with an event, and their sums of methylation."""


@inline
def tally(context: Context, tallies: Tallies, island: int, history: Floats) -> None:
    nodes, last_row = context.data.nodes, context.work.last_row
    by_branch, by_node, next_event = tallies.by_branch, tallies.by_island[island], 1
    for node in range(1, len(nodes)):
        before, events = last_row[nodes[node].parent], events_on(history, node, next_event)
        last_row[node], next_event = before, events.stop
        if len(events):
            last_row[node] = events.stop - 1
            by_branch[EVENTS, node] += len(events)
            by_branch[SWITCHED, node] += 1
            by_node[node, VISITS] += 1
            by_node[node, BEFORE] += _methylation(frequencies(history, before))
            by_node[node, AFTER] += _methylation(frequencies(history, events.stop - 1))


@inline
def _methylation(shares: Row) -> float:
    return shares[1] / 2 + shares[2]
