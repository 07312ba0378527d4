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
from methloom_rjmcmc.moves import NEW, REFUSED, Edit, Island, birth_or_death, detour, nudge, slide
from methloom_rjmcmc.plan import Plan, birth_chance, chances_on, death_chance
from methloom_rjmcmc.tallies import Tallies, tally

DETOURS, DETOURS_PER_EVENT, DETOUR_TURNS = 0.25, 3, 12  # tries in a sweep, at each outlying node
MOST_NUDGES = 2  # tries in a sweep, of each row
NO_EDIT, UNWATCHED = Edit(0, 0, REFUSED), 0.0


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
    """Rounds of moves, then detours. All are judged in one place, which keeps the code small."""
    current, _ = evaluate(context, island.index, island.history, 0, ALL_BELOW)
    nodes = len(island.setup.nodes)
    for rounds_left in range(plan.rounds[island.index], -1, -1):
        turn = 0
        while (rounds_left > 0 and turn < nodes) or turn < _turns(island, rounds_left > 0):
            tries = UNWATCHED
            if not rounds_left:
                edit = _detour_in_turn(island, turn)
            elif turn < nodes:
                edit, tries = _birth_or_death(plan, island, turn)
            else:
                edit = _nudge_or_slide(plan, island, turn - nodes)
            if edit.ratio != REFUSED:
                current, ratio = _decide(context, island, edit, current)
                if tries != UNWATCHED:
                    best_odds = plan.best_odds[island.index]
                    best_odds[turn] = max(best_odds[turn], min(ratio / tries, 1))
            turn += 1


@inline
def _turns(island: Island, is_round: bool) -> int:
    """In a round: one for each branch, and then a nudge for each row and a slide for each event."""
    setup = island.setup
    if is_round:
        return len(setup.nodes) + 2 * row_count(island.history) - 1  # those two keep the count
    outlying = setup.outlying_nodes[island.index]
    return 0 if outlying[0] == outlying[1] == NO_NODE else 2 * DETOUR_TURNS


@inline
def _birth_or_death(plan: Plan, island: Island, node: int) -> tuple[Edit, float]:
    """For a branch's first event, also returns how much more often its death is tried."""
    events, expected = events_on(island.history, node), island.expected_events[node]
    chances, count = chances_on(plan, island.index, node, expected), len(events)
    choice = island.rng.random()
    if choice < birth_chance(chances, count):
        row, others = NEW, count
    elif choice >= 1 - death_chance(chances, count):
        row, others = events.start + int(count * island.rng.random()), count - 1
    else:
        return NO_EDIT, UNWATCHED
    tries = death_chance(chances, others + 1) / birth_chance(chances, others)
    tries = tries if row == NEW else 1 / tries
    share = island.setup.upward_shares[node]
    edit = birth_or_death(island, node, row, share > 0 and island.rng.random() < share)
    return Edit(edit.first, edit.second, edit.ratio * tries), UNWATCHED if count else tries


@inline
def _nudge_or_slide(plan: Plan, island: Island, turn: int) -> Edit:
    setup, rng, rows = island.setup, island.rng, row_count(island.history)
    if turn < rows:
        is_due = rng.random() * plan.rounds[island.index] < MOST_NUDGES
        return nudge(island, turn) if is_due else NO_EDIT
    if rng.random() < setup.slides:
        return slide(island, 1 + int((rows - 1) * rng.random()))
    return NO_EDIT


@inline
def _detour_in_turn(island: Island, turn: int) -> Edit:
    """More in a busy island. To be reversible, this counts only events that a detour leaves."""
    node, others = island.setup.outlying_nodes[island.index, turn // DETOUR_TURNS], 0
    if node == NO_NODE:
        return NO_EDIT
    for row in range(1, row_count(island.history)):
        branch = int(island.history[row, NODE])
        others += branch != node and island.setup.nodes[branch].parent != node
    is_due = island.rng.random() * DETOUR_TURNS < DETOURS + DETOURS_PER_EVENT * others
    return detour(island, node) if is_due else NO_EDIT


@inline
def _decide(context: Context, island: Island, edit: Edit, current: float) -> tuple[float, float]:
    """Accept the trial or reject it. Returns the log-likelihood that then holds, and the ratio."""
    proposed, stale = evaluate(context, island.index, island.trial, edit.first, edit.second)
    ratio = edit.ratio * math.exp(proposed - current)
    if island.rng.random() < ratio:
        copy_history(island.trial, island.history)
        return proposed, ratio
    switch_slots(context.work, stale)
    return current, ratio
