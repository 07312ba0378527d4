"""The posterior that all chains share, and what a sweep does with it."""

import math
from dataclasses import dataclass, replace

import numpy as np

from methloom.core.lineage import Evidence, Floats, IslandProcess
from methloom.phylo.histories import WIDTH, count_events
from methloom.phylo.kernels import change_rate
from methloom.phylo.layout import Indices
from methloom.phylo.likelihood import Likelihood
from methloom.phylo.workers import Helpers
from methloom.phylo.workspace import Context
from methloom_rjmcmc import event_counts, path_lengths
from methloom_rjmcmc.coordinates import Coordinates, EventRates
from methloom_rjmcmc.hamiltonian import Point
from methloom_rjmcmc.move_setup import move_setup
from methloom_rjmcmc.plan import Plan, even_plan
from methloom_rjmcmc.rough_frequencies import EFFECTIVE_SITES
from methloom_rjmcmc.sweep import sweep
from methloom_rjmcmc.tallies import CHANGES, EVENTS, RATE_FACTOR, Tallies


@dataclass
class IslandStates:
    """One chain's islands."""

    histories: list[Floats]
    streams: list[np.random.Generator]
    """Like `histories`, one for each chunk."""
    event_counts: Floats
    """By branch."""
    plan: Plan
    tallies: Floats
    """As `Tallies.by_island`."""


class Target:
    def __init__(
        self, process: IslandProcess, evidence: Evidence, helpers: Helpers | None = None
    ) -> None:
        self.process = process
        self.coordinates = Coordinates(process, evidence)
        self.likelihood = Likelihood(process, evidence, helpers)
        self._island_count = len(evidence.islands.names)
        self._setup = setup = move_setup(process, evidence, self.likelihood.data.nodes)
        # The root can pass events freely only if both have one prior.
        has_one_prior = np.array_equal(setup.root_prior, setup.event_prior)
        self._paths = [path for path in self.coordinates.paths if has_one_prior or not path.rising]

    def lengths_to_warp(self, position: Floats) -> Indices:
        """None if the kernel's parameters can make up for longer branches: that ridge is straight
        only in logs."""
        kernel, even = self.coordinates.values(position)[0].kernel, np.full(3, 1 / 3)
        is_free = [
            name in self.coordinates.names for name in self.process.substitution.parameters()
        ]
        rate, doubled = (
            change_rate(self.likelihood.kernels, even, kernel * np.where(is_free, factor, 1))
            for factor in (1, 2)
        )
        return self.coordinates.lone_lengths[: 0 if math.isclose(doubled, 2 * rate) else None]

    def eventless_islands(self, rng: np.random.Generator, rounds: int) -> IslandStates:
        """A start: no events, and root frequencies near those seen."""
        islands, nodes, _ = self._setup.rough.shape
        root = self._setup.rough[:, 0]
        shares = rng.gamma(1 + root[:, :EFFECTIVE_SITES] * root[:, EFFECTIVE_SITES:])
        return IslandStates(
            self.likelihood.eventless(shares / shares.sum(axis=1, keepdims=True)),
            rng.spawn(len(self.likelihood.chunks)),
            np.zeros(nodes),
            even_plan(islands, nodes, rounds),
            np.zeros((islands, nodes, 3)),
        )

    def move_islands(self, position: Floats, islands: IslandStates) -> Floats:
        """Sweep every island once. Returns `Tallies.by_branch`, with changes per site."""
        values, (rate, spread) = self.coordinates.values(position)
        plan, expected = islands.plan, rate * values.lengths
        factors = event_counts.rate_factors(
            islands.event_counts, expected * self._island_count, spread, islands.streams[0]
        )
        expected *= factors

        def move(context: Context, chunk: int) -> Floats:
            bounds, old = self.likelihood.chunks[chunk], islands.histories[chunk]
            tallies = Tallies(np.zeros((4, len(expected))), islands.tallies)
            # Pages that are never touched cost nothing, so there is room for every possible birth.
            room = len(old) + len(expected) * (plan.rounds[slice(*bounds)] + 2).sum() + 1
            new, trial = np.empty((2, room, WIDTH))
            histories, rng = (old, new, trial), islands.streams[chunk]
            rows = sweep(context, self._setup, plan, tallies, expected, bounds, histories, rng)
            islands.histories[chunk] = new[:rows].copy()
            return tallies.by_branch

        by_branch: Floats = np.sum(self.likelihood.each_chunk(values, move), axis=0)
        by_branch[CHANGES] = self.likelihood.changes(values, islands.histories)
        by_branch[RATE_FACTOR] = factors
        islands.event_counts = by_branch[EVENTS]
        return by_branch

    def density(self, position: Floats, islands: IslandStates) -> Point:
        """Of the global parameters given the histories, up to a constant."""
        if not self.coordinates.is_representable(position):
            return Point(position, -math.inf, np.zeros_like(position))
        values, (rate, spread) = self.coordinates.values(position)
        of_sites, slopes = self.likelihood.with_slopes(values, islands.histories)
        expected = rate * values.lengths * self._island_count
        of_events, by_expected, by_spread = event_counts.log_density(
            islands.event_counts, expected, spread
        )
        slopes = slopes._replace(lengths=slopes.lengths + by_expected)
        by_rates = EventRates(by_expected, by_spread)
        log_density, gradient = self.coordinates.with_prior(
            position, of_sites + of_events, slopes, by_rates
        )
        return Point(position, log_density, gradient)

    def resplit_paths(self, point: Point, islands: IslandStates, rng: np.random.Generator) -> Point:
        """Propose new splits of all paths at once. Reversible kernels never refuse them."""
        if not self._paths or self.process.iwe_rate == 0:
            return point
        old = new = self.coordinates.values(point.position)[0].lengths
        position, histories, gain = point.position, islands.histories, 0.0
        for path in self._paths:
            new, prior_gain = path_lengths.redrawn(path, new, self.process.length, rng)
            position = self.coordinates.with_split(position, path, new)
            histories = [path_lengths.recut(path, each, old, new) for each in histories]
            gain -= prior_gain
        counts = count_events(histories, len(new))
        moved = replace(islands, histories=histories, event_counts=counts)
        proposed = self.density(position, moved)
        # Positions are fractions of a branch, which gives a Jacobian.
        gain += float(islands.event_counts[1:] @ np.log(old[1:]) - counts[1:] @ np.log(new[1:]))
        if -rng.standard_exponential() < gain + proposed.log_density - point.log_density:
            islands.histories, islands.event_counts = histories, counts
            return proposed
        return point
