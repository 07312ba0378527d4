"""One pass of moves over a run of islands, and the tallies that it leaves."""

import math
from typing import NamedTuple

from numpy.random import Generator

from methloom.compiled.jit import inline, kernel
from methloom.core.lineage import Floats
from methloom.phylo.branches import switch_slots
from methloom.phylo.dynamics import Dynamics
from methloom.phylo.histories import NODE, POSITION, events_on, frequencies, row_count
from methloom.phylo.kernels import Row, rate_matrix
from methloom.phylo.layout import Indices, Nodes, Singles
from methloom.phylo.pruning import evaluate
from methloom.phylo.workspace import Context, Workspace
from methloom_rjmcmc.moves import (
    Edit,
    Landscape,
    birth,
    copy_history,
    death,
    nudge,
    slide,
)

DEATH_CHANCE = 0.5

EVENTS, SWITCHED, CHANGE_RATE, RATE_FACTOR = range(4)  # rows of `Tallies.by_branch`
VISITS, BEFORE, AFTER = range(3)  # columns of `Tallies.by_island`


class Plan(NamedTuple):
    """Where to spend effort. It is learned in warm-up and then fixed."""

    guides: Floats
    """(islands, nodes, 4): see `suggested_frequencies`."""
    birth_chance: Singles
    """(islands, nodes): the chance of trying a birth in a round, at most 1 - DEATH_CHANCE."""
    rounds: Indices
    """(islands,)"""


class Tallies(NamedTuple):
    site_counts: Indices
    """(islands,)"""
    by_branch: Floats
    """(4, nodes), of this sweep: events; islands with any; the sum over sites of the state changes
    per unit time; and the factor on the rate of events, which the caller fills in."""
    by_island: Floats
    """(islands, nodes, 3), over sweeps: those with an event, and their sums of methylation."""


@kernel
def sweep(
    context: Context,
    land: Landscape,
    plan: Plan,
    tallies: Tallies,
    expected_events: Floats,
    islands: tuple[int, int],
    old: Floats,
    new: Floats,
    trial: Floats,
    rng: Generator,
) -> int:
    data = context.data
    read, written = 0, 0
    for island in range(islands[0], islands[1]):
        history, guides = new[written:], plan.guides[island]
        read += copy_history(old[read:], history)
        current, _ = evaluate(context, island, history, -1, -1)
        for _ in range(plan.rounds[island]):
            for node in range(1, len(data.nodes)):
                choice, chance = rng.random(), plan.birth_chance[island, node]
                events = events_on(history, node)
                odds = expected_events[node] * DEATH_CHANCE / chance
                if choice < chance:
                    edit = birth(land, guides, history, trial, node, odds / (len(events) + 1), rng)
                elif choice >= 1 - DEATH_CHANCE and len(events):
                    row = events.start + int(len(events) * rng.random())
                    edit = death(land, guides, history, trial, row, odds / len(events))
                else:
                    continue
                current = _decide(context, island, history, trial, edit, current, rng)
            rows = row_count(history)  # the moves below do not change it
            for row in range(rows):
                edit = nudge(land, guides, history, trial, row, rng)
                current = _decide(context, island, history, trial, edit, current, rng)
            for _ in range(1, rows):
                if rng.random() >= land.slide_chance:
                    continue
                row = 1 + int((rows - 1) * rng.random())
                edit = slide(land, expected_events, history, trial, row, rng)
                current = _decide(context, island, history, trial, edit, current, rng)
        _tally(data.nodes, context.model, context.work, tallies, island, history)
        written += row_count(history) + 1
    return written


@inline
def _decide(
    context: Context,
    island: int,
    history: Floats,
    trial: Floats,
    edit: Edit,
    current: float,
    rng: Generator,
) -> float:
    """Accept the trial into `history` or reject it. Returns the log-likelihood that then holds."""
    proposed, stale = evaluate(context, island, trial, edit.first, edit.second)
    if rng.random() < edit.ratio * math.exp(proposed - current):
        copy_history(trial, history)
        return proposed
    switch_slots(context.work, stale)
    return current


@inline
def _tally(
    nodes: Nodes,
    model: Dynamics,
    scratch: Workspace,
    tallies: Tallies,
    island: int,
    history: Floats,
) -> None:
    event, known_row, rate = 1, -1, 0.0
    for node in range(1, len(nodes)):
        before = row = scratch.last_row[nodes[node].parent]
        start = 0.0
        while True:  # over the stretches between events
            if row != known_row:
                known_row, rate = row, _change_rate(model, scratch, history, row)
            is_last = history[event, NODE] != node
            stop = 1.0 if is_last else history[event, POSITION]
            tallies.by_branch[CHANGE_RATE, node] += (
                tallies.site_counts[island] * rate * (stop - start)
            )
            if is_last:
                break
            tallies.by_branch[EVENTS, node] += 1
            row, start, event = event, stop, event + 1
        scratch.last_row[node] = row
        if row != before:
            tallies.by_branch[SWITCHED, node] += 1
            tallies.by_island[island, node, VISITS] += 1
            tallies.by_island[island, node, BEFORE] += _methylation(frequencies(history, before))
            tallies.by_island[island, node, AFTER] += _methylation(frequencies(history, row))


@inline
def _change_rate(model: Dynamics, scratch: Workspace, history: Floats, row: int) -> float:
    (u, p, m), shares = (
        rate_matrix(
            model.kernels, frequencies(history, row), model.parameters[0], scratch.exchange
        ),
        frequencies(history, row),
    )
    return -(shares[0] * u[0] + shares[1] * p[1] + shares[2] * m[2])


@inline
def _methylation(shares: Row) -> float:
    return shares[1] / 2 + shares[2]
