"""The posterior that all chains share, and the two things that a sweep does with it."""

import math
from concurrent.futures import Executor
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from methloom.core.data import Tree
from methloom.core.lineage import Evidence, Floats, IslandProcess
from methloom.phylo.guides import WORTH, suggested_frequencies
from methloom.phylo.histories import WIDTH
from methloom.phylo.layout import Indices, Singles
from methloom.phylo.likelihood import Likelihood
from methloom.phylo.workspace import Context
from methloom_rjmcmc import event_counts
from methloom_rjmcmc.coordinates import Coordinates, EventRates
from methloom_rjmcmc.moves import Landscape
from methloom_rjmcmc.proposals import mixture_table
from methloom_rjmcmc.sweep import CHANGE_RATE, EVENTS, RATE_FACTOR, Plan, Tallies, sweep


@dataclass
class IslandStates:
    """One chain's islands."""

    histories: list[Floats]
    streams: list[np.random.Generator]
    """Like `histories`, one for each chunk."""
    event_counts: Floats
    """By branch."""
    birth_chance: Singles
    rounds: Indices
    """As in `Plan`."""
    tallies: Floats
    """As `Tallies.by_island`."""


class Target:
    def __init__(
        self, process: IslandProcess, evidence: Evidence, pool: Executor | None = None
    ) -> None:
        self.process = process
        self.coordinates = Coordinates(process, evidence)
        self.likelihood = Likelihood(process, evidence, pool)
        self.has_events = process.parameters["iwe_rate"] != 0
        self._guides = suggested_frequencies(evidence)
        self._site_counts = np.diff(evidence.islands.offsets)
        priors = mixture_table(process.root_prior), mixture_table(process.event_prior)
        # An observed node pins the events around it, so slides seldom succeed there.
        inner = set(evidence.tree.parents[1:])
        slide_chance = 0.25 + 0.75 * len(inner - set(evidence.likelihoods)) / len(inner)
        self._land = Landscape(
            self.likelihood.data.nodes, *_neighbours(evidence.tree), slide_chance, *priors
        )

    def eventless_islands(
        self, rng: np.random.Generator, birth_chance: float, rounds: int
    ) -> IslandStates:
        """A start: no events, and root frequencies near those seen."""
        islands, nodes, _ = self._guides.shape
        root = self._guides[:, 0]
        shares = rng.gamma(1 + root[:, :WORTH] * root[:, WORTH:])
        return IslandStates(
            self.likelihood.eventless(shares / shares.sum(axis=1, keepdims=True)),
            rng.spawn(len(self.likelihood.chunks)),
            np.zeros(nodes),
            np.full((islands, nodes), birth_chance * self.has_events, np.float32),
            np.full(islands, rounds),
            np.zeros((islands, nodes, 3)),
        )

    def move_islands(self, position: Floats, islands: IslandStates) -> Floats:
        """Sweep every island once. Returns `Tallies.by_branch`, with changes per site."""
        values, (rate, spread) = self.coordinates.values(position)
        plan = Plan(self._guides, islands.birth_chance, islands.rounds)
        expected = rate * values.lengths
        factors = event_counts.rate_factors(
            islands.event_counts, expected * len(self._site_counts), spread, islands.streams[0]
        )

        def move(context: Context, chunk: int) -> Floats:
            bounds, old = self.likelihood.chunks[chunk], islands.histories[chunk]
            tallies = Tallies(self._site_counts, np.zeros((4, len(expected))), islands.tallies)
            # Pages that are never touched cost nothing, so there is room for every possible birth.
            room = len(old) + len(expected) * islands.rounds[slice(*bounds)].sum() + 1
            new, trial = np.empty((2, room, WIDTH))
            rows = sweep(
                context, self._land, plan, tallies,
                expected * factors, bounds, old, new, trial, islands.streams[chunk],
            )  # fmt: skip
            islands.histories[chunk] = new[:rows].copy()
            return tallies.by_branch

        by_branch: Floats = np.sum(self.likelihood.each_chunk(values, move), axis=0)
        by_branch[CHANGE_RATE] *= (
            values.lengths * (1 - values.invariant_share) / self._site_counts.sum()
        )
        by_branch[RATE_FACTOR] = factors
        islands.event_counts = by_branch[EVENTS]
        return by_branch

    def log_density(self, position: Floats, islands: IslandStates) -> tuple[float, Floats]:
        """Of the global parameters given the histories, up to a constant, with its gradient."""
        if not self.coordinates.is_representable(position):
            return -math.inf, np.zeros_like(position)
        values, (rate, spread) = self.coordinates.values(position)
        of_sites, slopes = self.likelihood.with_slopes(values, islands.histories)
        expected = rate * values.lengths * len(self._site_counts)
        of_events, by_expected, by_spread = event_counts.log_density(
            islands.event_counts, expected, spread
        )
        slopes = slopes._replace(lengths=slopes.lengths + by_expected)
        by_rates = EventRates(by_expected.sum(), by_spread)
        return self.coordinates.with_prior(position, of_sites + of_events, slopes, by_rates)


def _neighbours(tree: Tree) -> tuple[Indices, Indices]:
    """For each branch: itself, its children, and its parent or its one sibling at the root."""
    children = tree.children()
    lists: list[list[int]] = [[]]
    for node, parent in enumerate(tree.parents[1:], start=1):
        above = [parent, node] if parent else children[0] if len(children[0]) == 2 else [node]
        lists.append([*above, *children[node]])
    starts = accumulate(map(len, lists), initial=0)
    return np.array(list(starts)), np.array([node for each in lists for node in each])
