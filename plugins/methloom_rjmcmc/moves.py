"""Metropolis-Hastings moves on one island's history, given the global parameters.

Each move writes an edited copy of the history to `trial` and returns an `Edit`. Events on a branch
are a Poisson process, with positions uniform and frequencies from their prior.
"""

import math
from typing import NamedTuple

from numpy.random import Generator

from methloom.compiled.jit import inline
from methloom.core.lineage import Floats
from methloom.phylo.guides import WORTH
from methloom.phylo.histories import (
    FREQUENCIES,
    NODE,
    POSITION,
    WIDTH,
    events_on,
    frequencies,
    row_count,
)
from methloom.phylo.kernels import Row
from methloom.phylo.layout import Indices, Nodes
from methloom_rjmcmc.proposals import (
    Proposal,
    draw,
    log_density,
    nearby,
    prior_over_proposal,
    proposal,
)


class Edit(NamedTuple):
    """The two branches that changed, and the ratio of priors times the Hastings ratio."""

    first: int
    second: int
    ratio: float


class Landscape(NamedTuple):
    """What the moves know of the tree and the prior."""

    nodes: Nodes
    first_neighbour: Indices
    """(nodes + 1,): where each branch's entries in `neighbours` start."""
    neighbours: Indices
    """The branches to which an event can slide. The relation is symmetric."""
    slide_chance: float
    root_prior: Floats
    event_prior: Floats
    """See `mixture_table`."""


@inline
def copy_history(history: Floats, target: Floats) -> int:
    """Returns the rows written, the closing one included."""
    rows = row_count(history) + 1
    for row in range(rows):
        for column in range(WIDTH):
            target[row, column] = history[row, column]
    return rows


@inline
def _set_frequencies(history: Floats, row: int, values: Row) -> None:
    for state in range(3):
        history[row, FREQUENCIES + state] = values[state]


@inline
def _remove(history: Floats, removed: int) -> None:
    for row in range(removed, row_count(history)):
        for column in range(WIDTH):
            history[row, column] = history[row + 1, column]


@inline
def _insert(history: Floats, node: int, position: float, values: Row) -> None:
    row = row_count(history) + 1
    while history[row - 1, NODE] > node or (
        history[row - 1, NODE] == node and history[row - 1, POSITION] > position
    ):
        for column in range(WIDTH):
            history[row, column] = history[row - 1, column]
        row -= 1
    history[row, NODE], history[row, POSITION] = node, position
    _set_frequencies(history, row, values)


@inline
def row_before(nodes: Nodes, history: Floats, node: int, position: float) -> int:
    """The row whose frequencies hold just before a point on a branch."""
    found, row = 0, 1
    while history[row, NODE] < node or (
        history[row, NODE] == node and history[row, POSITION] < position
    ):
        if node < nodes[int(history[row, NODE])].subtree_end:
            found = row
        row += 1
    return found


@inline
def _proposal_at(
    land: Landscape, guides: Floats, history: Floats, node: int, position: float
) -> Proposal:
    """`history` is the one without the event."""
    alone = len(events_on(history, node)) == 0
    before = frequencies(history, row_before(land.nodes, history, node, position))
    return proposal(before, guides[land.nodes[node].parent], guides[node], alone)


@inline
def birth(
    land: Landscape,
    guides: Floats,
    history: Floats,
    trial: Floats,
    node: int,
    odds: float,
    rng: Generator,
) -> Edit:
    """Add an event. `odds` is its prior odds times the chance of trying a death over a birth."""
    position = rng.random()
    mixture = _proposal_at(land, guides, history, node, position)
    values = draw(mixture, land.event_prior, rng)
    copy_history(history, trial)
    _insert(trial, node, position, values)
    return Edit(node, node, odds * prior_over_proposal(mixture, land.event_prior, values))


@inline
def death(
    land: Landscape, guides: Floats, history: Floats, trial: Floats, row: int, odds: float
) -> Edit:
    """The reverse of `birth`."""
    node = int(history[row, NODE])
    copy_history(history, trial)
    _remove(trial, row)
    mixture = _proposal_at(land, guides, trial, node, history[row, POSITION])
    return Edit(
        node,
        node,
        1 / (odds * prior_over_proposal(mixture, land.event_prior, frequencies(history, row))),
    )


@inline
def nudge(
    land: Landscape, guides: Floats, history: Floats, trial: Floats, row: int, rng: Generator
) -> Edit:
    """Move the frequencies of the root or of an event a little."""
    node = int(history[row, NODE])
    old = frequencies(history, row)
    prior = land.event_prior if row else land.root_prior
    new = nearby(old, guides[node, WORTH], prior, rng)
    copy_history(history, trial)
    _set_frequencies(trial, row, new)
    hastings = math.sqrt(new[0] * new[1] * new[2] / (old[0] * old[1] * old[2]))
    return Edit(node, node, hastings * math.exp(log_density(prior, new) - log_density(prior, old)))


@inline
def slide(
    land: Landscape, lengths: Floats, history: Floats, trial: Floats, row: int, rng: Generator
) -> Edit:
    """Move an event to a new place on a neighbouring branch, or on its own.

    Across a root with two children, an event swaps frequencies with the root: if the root is
    unobserved, A turning into B on one side fits as well as B turning into A on the other.
    """
    source = int(history[row, NODE])
    choices = _neighbour_count(land, source)
    target = land.neighbours[land.first_neighbour[source] + int(choices * rng.random())]
    values = frequencies(history, row)
    ratio = lengths[target] / lengths[source] * choices / _neighbour_count(land, target)
    copy_history(history, trial)
    _remove(trial, row)
    crosses_root = target != source and land.nodes[source].parent == land.nodes[target].parent
    if crosses_root:
        root = frequencies(history, 0)
        _insert(trial, target, rng.random(), root)
        _set_frequencies(trial, 0, values)
        swapped = log_density(land.root_prior, values) + log_density(land.event_prior, root)
        kept = log_density(land.root_prior, root) + log_density(land.event_prior, values)
        return Edit(source, target, ratio * math.exp(swapped - kept))
    _insert(trial, target, rng.random(), values)
    return Edit(source, target, ratio)


@inline
def _neighbour_count(land: Landscape, node: int) -> int:
    return land.first_neighbour[node + 1] - land.first_neighbour[node]  # type: ignore[no-any-return]
