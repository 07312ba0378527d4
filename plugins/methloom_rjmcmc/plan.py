"""Where a chain tries births and deaths. The plan is learned in warm-up, and then fixed.

Most branches of most islands plainly have an event or have none, and tries there are wasted.
"""

from typing import NamedTuple

import numpy as np

from methloom.compiled.jit import inline
from methloom.core.lineage import Floats
from methloom.phylo.layout import Indices, Singles

# Tries in a sweep. Some scale with the events that the prior expects on a branch.
FEWEST_BIRTHS, FEWEST_DEATHS, BIRTHS_IN_DOUBT = 0.002, 0.25, 1.5
BIRTHS_PER_EXPECTED, BIRTHS_PER_HIDDEN, FURTHER_BIRTHS = 0.25, 4, 0.5
# Where doubtful events are few: further rounds on average and at most, and births on any branch.
SPARE_ROUNDS, MOST_REPEATS, SEARCHING_BIRTHS, FEW_EVENTS = 2.5, 24, 0.2, 10
MUCH_MEMORY = 0.3  # beyond this, more rounds gain no more than more sweeps would
HIDDEN_BESIDE_ANOTHER = 0.6  # of the further events that the prior expects on a branch


class Plan(NamedTuple):
    rounds: Indices
    """(islands,): how often a sweep goes through an island's moves."""
    births: Singles
    deaths: Singles
    """(islands, nodes): a round's chance to try a branch's first event, or to end its last."""
    best_odds: Singles
    """(islands, nodes): the best odds that such a birth has had lately, up to 1."""


def even_plan(islands: int, nodes: int, rounds: int) -> Plan:
    births, deaths, best_odds = (np.full((islands, nodes), x, np.float32) for x in (0.5, 1, 0))
    return Plan(np.full(islands, rounds), births, deaths, best_odds)


def doubtful_share(occupancy: Floats, expected: Floats) -> float:
    """Of all events, those that come and go from sweep to sweep, alone or beside another."""
    doubtful = occupancy * (1 - occupancy + HIDDEN_BESIDE_ANOTHER * expected.clip(max=1))
    return min(float(doubtful.sum() / max(occupancy.sum(), 1)), 1)


def learned_plan(plan: Plan, occupancy: Floats, expected: Floats) -> Plan:
    """`occupancy` is the share of sweeps in which an island's branch had an event."""
    vacancy = 1 - occupancy
    doubt = vacancy * np.maximum(4 * BIRTHS_IN_DOUBT * occupancy, plan.best_odds)
    # Of the events that the prior expects, the share that an island's data can hide.
    hidden = ((occupancy * vacancy).sum(axis=1, keepdims=True) / (expected.sum() + 1e-9)).clip(
        max=1
    )
    per_expected = BIRTHS_PER_EXPECTED + BIRTHS_PER_HIDDEN * (hidden + hidden.mean()) / 2
    births = FEWEST_BIRTHS + per_expected * expected.clip(max=1) + doubt + occupancy / 2
    # The rate of events can move only as fast as the doubtful events come and go. The fewer the
    # islands that hold them, the cheaper it is to go through those several times.
    memory = doubtful_share(occupancy, expected)
    island_doubt = np.maximum(4 * occupancy, plan.best_odds) * vacancy
    island_doubt += occupancy * expected.clip(0.1, 1)
    island_doubt = island_doubt.max(axis=1) ** 0.5
    births += SEARCHING_BIRTHS * memory * min(1, FEW_EVENTS / max(occupancy.sum(), 1))
    rounds = np.ceil(births.max(axis=1) - 0.25).clip(1)
    spare = SPARE_ROUNDS * min(memory / MUCH_MEMORY, 1) * island_doubt
    spare /= max(island_doubt.mean(), 1e-9)
    repeats = (1 + np.floor(spare / rounds)).clip(max=MOST_REPEATS)
    chances = (each / rounds[:, None] for each in (births, FEWEST_DEATHS + vacancy))
    births, deaths = (each.clip(max=1).astype(np.float32) for each in chances)
    return Plan(
        (rounds * repeats).astype(np.int64), births, deaths, plan.best_odds * np.float32(0.5)
    )


class Chances(NamedTuple):
    """Of each move in a round, on one branch of one island."""

    first_birth: float
    further_birth: float
    last_death: float


@inline
def chances_on(plan: Plan, island: int, node: int, expected: float) -> Chances:
    first, further = plan.births[island, node] * (expected > 0), FURTHER_BIRTHS * (expected > 0)
    return Chances(first, further, min(plan.deaths[island, node], 1 - further))


@inline
def birth_chance(chances: Chances, events: int) -> float:
    return chances.further_birth if events else chances.first_birth


@inline
def death_chance(chances: Chances, events: int) -> float:
    return 1 - chances.further_birth if events > 1 else chances.last_death * events
