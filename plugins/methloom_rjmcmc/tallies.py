"""What a sweep records of each island's history."""

from typing import NamedTuple

from methloom.compiled.jit import inline
from methloom.core.lineage import Floats
from methloom.phylo.histories import NODE, POSITION, frequencies
from methloom.phylo.kernels import Row, rate_matrix
from methloom.phylo.layout import Indices
from methloom.phylo.workspace import Context

EVENTS, SWITCHED, CHANGE_RATE, RATE_FACTOR = range(4)  # rows of `Tallies.by_branch`
VISITS, BEFORE, AFTER = range(3)  # columns of `Tallies.by_island`


class Tallies(NamedTuple):
    site_counts: Indices
    """(islands,)"""
    by_branch: Floats
    """(4, nodes), of this sweep: events; islands with any; the sum over sites of the state changes
    per unit time; and the factor on the rate of events, which the caller fills in."""
    by_island: Floats
    """(islands, nodes, 3), over sweeps: those with an event, and their sums of methylation."""


@inline
def tally(context: Context, tallies: Tallies, island: int, history: Floats) -> None:
    nodes, last_row = context.data.nodes, context.work.last_row
    by_branch, by_node = tallies.by_branch, tallies.by_island[island]
    event, known_row, rate = 1, -1, 0.0
    for node in range(1, len(nodes)):
        before = row = last_row[nodes[node].parent]
        start = 0.0
        while True:  # over the stretches between events
            if row != known_row:
                known_row, rate = row, _change_rate(context, frequencies(history, row))
            is_last = history[event, NODE] != node
            stop = 1.0 if is_last else history[event, POSITION]
            by_branch[CHANGE_RATE, node] += tallies.site_counts[island] * rate * (stop - start)
            if is_last:
                break
            by_branch[EVENTS, node] += 1
            row, start, event = event, stop, event + 1
        last_row[node] = row
        if row != before:
            by_branch[SWITCHED, node] += 1
            by_node[node, VISITS] += 1
            by_node[node, BEFORE] += _methylation(frequencies(history, before))
            by_node[node, AFTER] += _methylation(frequencies(history, row))


@inline
def _change_rate(context: Context, shares: Row) -> float:
    _, model, work = context
    u, p, m = rate_matrix(model.kernels, shares, model.parameters[0], work.exchange)
    return -(shares[0] * u[0] + shares[1] * p[1] + shares[2] * m[2])


@inline
def _methylation(shares: Row) -> float:
    return shares[1] / 2 + shares[2]
