"""One pass of Metropolis-Hastings moves over a run of islands."""

import math

from numpy.random import Generator

from methloom.compiled.jit import inline, jit_in_place
from methloom.core.lineage import Floats
from methloom.phylo.histories import NODE, copy_history, events_on, row_count
from methloom.phylo.pruning import evaluate
from methloom.phylo.staleness import ALL_BELOW, switch_slots
from methloom.phylo.workspace import Context
from methloom_rjmcmc.move_setup import NO_NODE, MoveSetup
from methloom_rjmcmc.moves import REFUSED, Edit, Island, birth, death, detour, nudge, slide
from methloom_rjmcmc.plan import Plan, birth_chance, chances_on, death_chance
from methloom_rjmcmc.tallies import Tallies, tally

DETOURS, DETOURS_PER_EVENT, MOST_COUNTED = 0.25, 3, 4  # tries in a sweep, at each outlying node


@jit_in_place
def sweep(
    context: Context,
    setup: MoveSetup,
    plan: Plan,
    tallies: Tallies,
    expected_events: Floats,
    islands: tuple[int, int],
    histories: tuple[Floats, Floats, Floats],
    rng: Generator,
) -> int:
    """Move the histories of a run of islands, and return the number of rows that they now have.

    `expected_events` is by branch and island. `histories` are the old ones, a place for the new
    ones and a place for trials; those two need room for a birth on every branch in every round
    and detour.
    """
    old, new, trial = histories
    read, written = 0, 0
    for index in range(islands[0], islands[1]):
        island = Island(index, setup, expected_events, new[written:], trial, rng)
        read += copy_history(old[read:], island.history)
        _move_island(context, plan, island)
        tally(context, tallies, index, island.history)
        written += row_count(island.history) + 1
    return written


@inline
def _move_island(context: Context, plan: Plan, island: Island) -> None:
    history, rng = island.history, island.rng
    current, _ = evaluate(context, island.index, history, 0, ALL_BELOW)
    for _ in range(plan.rounds[island.index]):
        for node in range(1, len(context.data.nodes)):
            current = _birth_or_death(context, plan, island, node, current)
        rows = row_count(history)  # the moves below do not change it
        slides = int((rows - 1) * island.setup.slides + rng.random())
        for turn in range(rows + slides):
            if turn < rows:
                edit = nudge(island, turn)
            else:
                edit = slide(island, 1 + int((rows - 1) * rng.random()))
            current, _ = _decide(context, island, edit, current)
    for node in island.setup.outlying_nodes[island.index]:
        if node != NO_NODE:
            for _ in range(int(_detours(island, node) + rng.random())):
                current, _ = _decide(context, island, detour(island, node), current)


@inline
def _detours(island: Island, node: int) -> float:
    """More in a busy island. To be reversible, this counts only events that a detour leaves."""
    others = 0
    for row in range(1, row_count(island.history)):
        branch = int(island.history[row, NODE])
        others += branch != node and island.setup.nodes[branch].parent != node
    return DETOURS + DETOURS_PER_EVENT * min(others, MOST_COUNTED)


@inline
def _birth_or_death(
    context: Context, plan: Plan, island: Island, node: int, current: float
) -> float:
    events, expected = events_on(island.history, node), island.expected_events[node]
    chances, count = chances_on(plan, island.index, node, expected), len(events)
    choice = island.rng.random()
    is_birth = choice < birth_chance(chances, count)
    if not is_birth and choice < 1 - death_chance(chances, count):
        return current
    share = island.setup.upward_shares[node]
    upwards = share > 0 and island.rng.random() < share
    if is_birth:
        edit = birth(island, node, upwards)
        tries = death_chance(chances, count + 1) / birth_chance(chances, count)
    else:
        row = events.start + int(count * island.rng.random())
        edit = death(island, row, upwards)
        tries = birth_chance(chances, count - 1) / death_chance(chances, count)
    current, ratio = _decide(context, island, Edit(edit.first, node, edit.ratio * tries), current)
    if count == 0:
        best_odds = plan.best_odds[island.index]
        best_odds[node] = max(best_odds[node], min(ratio / tries, 1))
    return current


@inline
def _decide(context: Context, island: Island, edit: Edit, current: float) -> tuple[float, float]:
    """Accept the trial or reject it. Returns the log-likelihood that then holds, and the ratio."""
    if edit.ratio == REFUSED:
        return current, 0.0
    proposed, stale = evaluate(context, island.index, island.trial, edit.first, edit.second)
    ratio = edit.ratio * math.exp(proposed - current)
    if island.rng.random() < ratio:
        copy_history(island.trial, island.history)
        return proposed, ratio
    switch_slots(context.work, stale)
    return current, ratio
