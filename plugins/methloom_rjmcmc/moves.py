"""Proposals to edit one island's history, given the global parameters.

Each writes an edited copy of the history to `trial`. Events on a branch are a Poisson process, with
positions uniform and frequencies from their prior.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from methloom.compiled.jit import inline, inner
from methloom.core.lineage import Floats
from methloom.phylo.histories import (
    LEAST_FREQUENCY,
    NODE,
    POSITION,
    copy_history,
    events_on,
    frequencies,
    insert_event,
    remove_event,
    row_before,
    row_count,
    set_frequencies,
)
from methloom.phylo.staleness import ALL_BELOW
from methloom_rjmcmc.move_setup import MoveSetup
from methloom_rjmcmc.proposals import (
    draw,
    log_density,
    nearby,
    prior_over_proposal,
    proposal,
)
from methloom_rjmcmc.rough_frequencies import EFFECTIVE_SITES

REFUSED, NEW = 0.0, -1
CARRYING_SHARE = 0.7  # of the root's nudges
FAR_SWAP_SHARE = 0.25  # of the slides to a sibling whose row above lies a branch higher


class Island(NamedTuple):
    """The one being moved."""

    index: int  # type: ignore[assignment]
    setup: MoveSetup
    expected_events: Floats
    """By branch."""
    history: Floats
    trial: Floats
    rng: Generator


class Edit(NamedTuple):
    """The two branches that changed, and the ratio of priors times the Hastings ratio."""

    first: int
    second: int
    ratio: float


@inline
def birth_or_death(island: Island, node: int, row: int, upwards: bool) -> Edit:
    """End the event in `row`, or add one if that is `NEW`."""
    history, first = island.history, node
    if upwards:  # the branch, or root, whose frequencies arrive at the top of this one
        first = int(history[row_before(island.setup.nodes, history, node, 0.0), NODE])
    copy_history(history, island.trial)
    return Edit(first, node, _toggle(island, node, row, upwards))


@inner
def detour(island: Island, node: int) -> Edit:
    """Add an event on each branch that meets a node, or take those away.

    If that node alone differs from its neighbours, any one of these events alone fits badly. At the
    root, the first of them is made upwards.
    """
    nodes, history, ratio = island.setup.nodes, island.history, 1.0
    first, end = max(node, 1), int(nodes[node].subtree_end)
    count = len(events_on(history, first))
    for child in range(first + 1, end):
        if nodes[child].parent == node and len(events_on(history, child)) != count:
            return Edit(node, node, REFUSED)
    if count > 1:
        return Edit(node, node, REFUSED)
    copy_history(history, island.trial)
    for step in range(end - first):
        branch = end - 1 - step if count else first + step
        if branch == first or nodes[branch].parent == node:
            row = events_on(island.trial, branch).start if count else NEW
            ratio *= _toggle(island, branch, row, branch == first != node)
    return Edit(node, ALL_BELOW, ratio)


@inline
def _toggle(island: Island, node: int, row: int, upwards: bool) -> float:
    """Add an event to the trial, or take one away, and return the ratio for that.

    An event made upwards takes the frequencies that held there, and the row above it gets new ones:
    near the root, most of the data lie below the event, and it is the rest that would differ.
    """
    index, setup, expected, _, trial, rng = island
    position, values = rng.random(), frequencies(trial, 0)
    if row != NEW:
        position, values = trial[row, POSITION], frequencies(trial, row)
        remove_event(trial, row)
    above = row_before(setup.nodes, trial, node, position)
    held = frequencies(trial, above)
    if row != NEW and upwards:
        held, values = values, held
        set_frequencies(trial, above, held)

    # The trial now lacks the event, and `held` holds on both sides of its place.
    others, parent = len(events_on(trial, node)), np.int64(setup.nodes[node].parent)
    odds, prior = expected[node] / (others + 1), setup.event_prior
    if upwards and above == 0:
        prior = setup.root_prior
        odds *= math.exp(log_density(setup.event_prior, held) - log_density(prior, held))
    kept, changed = (node, parent) if upwards else (parent, node)
    mixture = proposal(held, setup.rough[index, kept], setup.rough[index, changed], prior, others)
    if row == NEW:
        values = draw(mixture, prior, rng)
        insert_event(trial, node, position, held if upwards else values)
        if upwards:
            set_frequencies(trial, above, values)
    ratio = odds * prior_over_proposal(mixture, prior, values)
    return ratio if row == NEW else 1 / ratio  # type: ignore[no-any-return]


@inline
def nudge(island: Island, row: int) -> Edit:
    """Move the frequencies of the root or of an event a little, and at times the event itself.

    The data often fix the change at an event better than the frequencies on either side of it. So
    the root may carry all events along.
    """
    index, setup, _, history, trial, rng = island
    node, old = int(history[row, NODE]), frequencies(history, row)
    prior = setup.event_prior if row else setup.root_prior
    new = nearby(old, setup.rough[index, node, EFFECTIVE_SITES], prior, rng)
    copy_history(history, trial)
    set_frequencies(trial, row, new)
    hastings = math.sqrt(new[0] * new[1] * new[2] / (old[0] * old[1] * old[2]))
    gain = log_density(prior, new) - log_density(prior, old)
    if row > 0 and rng.random() < 0.5:
        earliest = history[row - 1, POSITION] if history[row - 1, NODE] == node else 0.0
        latest = history[row + 1, POSITION] if history[row + 1, NODE] == node else 1.0
        trial[row, POSITION] = earliest + (latest - earliest) * rng.random()
    reach = node
    if row == 0 and rng.random() < CARRYING_SHARE:
        reach = ALL_BELOW
        for event in range(1, row_count(history)):
            u, p, m = before = frequencies(history, event)
            after = u + new[0] - old[0], p + new[1] - old[1], m + new[2] - old[2]
            if min(after) < LEAST_FREQUENCY:
                return Edit(node, node, REFUSED)
            set_frequencies(trial, event, after)
            gain += log_density(setup.event_prior, after) - log_density(setup.event_prior, before)
    return Edit(node, reach, hastings * math.exp(gain))


@inline
def slide(island: Island, row: int) -> Edit:
    """Move an event to a new place on a neighbouring branch.

    On its way to a sibling, it swaps frequencies with the root or event above the two. At an
    unobserved node, A turning into B on one side fits as well as B turning into A on the other.
    """
    _, setup, expected, history, trial, rng = island
    source, values = int(history[row, NODE]), frequencies(history, row)
    choices = _neighbour_count(setup, source)
    if choices == 0:
        return Edit(source, source, REFUSED)
    target = setup.neighbours[setup.first_neighbour[source] + int(choices * rng.random())]
    ratio = expected[target] / expected[source] * choices / _neighbour_count(setup, target)
    copy_history(history, trial)
    remove_event(trial, row)
    parent, first, second = setup.nodes[source].parent, source, target
    if target != parent and setup.nodes[target].parent == parent:
        above = row_before(setup.nodes, trial, source, 0.0)
        if trial[above, NODE] != parent:
            if trial[above, NODE] != setup.nodes[parent].parent or rng.random() > FAR_SWAP_SHARE:
                return Edit(source, target, REFUSED)
            first, second = int(trial[above, NODE]), ALL_BELOW
        prior, other = setup.event_prior if above else setup.root_prior, frequencies(trial, above)
        swapped = log_density(prior, values) + log_density(setup.event_prior, other)
        ratio *= math.exp(
            swapped - log_density(prior, other) - log_density(setup.event_prior, values)
        )
        set_frequencies(trial, above, values)
        values = other
    insert_event(trial, target, rng.random(), values)
    return Edit(first, second, ratio)


@inline
def _neighbour_count(setup: MoveSetup, node: int) -> int:
    return int(setup.first_neighbour[node + 1] - setup.first_neighbour[node])
