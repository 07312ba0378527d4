"""The posterior that all chains share: the data, cut into chunks of islands, and passes over them.

Chunks depend on the data alone, each has its own random stream, and their results are added in
order. So no result depends on the number of threads.
"""

import math
import threading
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import TypeVar

import numpy as np

from methloom.core.data import Tree
from methloom.core.lineage import Evidence, Floats, IslandProcess
from methloom.phylo.histories import (
    END,
    FREQUENCIES,
    NODE,
    WIDTH,
    Dynamics,
    Scratch,
    dynamics,
    scratch_space,
    total_with_slopes,
)
from methloom.phylo.kernels import compiled_kernels
from methloom.phylo.lanes import CLASSES, SITES, aligned_zeros, flushing_to_zero
from methloom.phylo.layout import Alignment, Indices, Singles, aligned
from methloom.phylo.rate_classes import class_rates
from methloom_rjmcmc.coordinates import Coordinates, Slopes, Values
from methloom_rjmcmc.guides import Dirichlet, suggested_frequencies
from methloom_rjmcmc.moves import Landscape
from methloom_rjmcmc.sweep import Plan, Tallies, sweep

T = TypeVar("T")

CHUNK_WORK = 32_000  # blocks times nodes: a millisecond or two, against which dispatch is cheap
SHAPE_STEP = 1e-5


@dataclass
class Chunk:
    """One chain's state for a run of islands."""

    first: int
    stop: int
    histories: Floats
    rng: np.random.Generator


class Target:
    def __init__(
        self, process: IslandProcess, evidence: Evidence, pool: Executor | None = None
    ) -> None:
        self.coordinates = Coordinates(process, evidence)
        self.kernels = compiled_kernels(process)
        self.data = aligned(evidence)
        self.guides = suggested_frequencies(evidence)
        self.site_counts = np.diff(evidence.islands.offsets)
        self.has_events = process.parameters["iwe_rate"] != 0
        self._kernel_parameters = len(process.substitution.parameters())
        u, p, m = map(float, process.concentration())
        prior = Dirichlet((u, p, m), math.lgamma(u + p + m) - sum(map(math.lgamma, (u, p, m))))
        self._land = Landscape(self.data.nodes, *_neighbours(evidence.tree), prior)
        self._bounds = _chunk_bounds(self.data)
        self._pool = pool if len(self._bounds) > 1 else None
        self.is_shared_out = self._pool is not None
        self._local = threading.local()

    def eventless_chunks(self, rng: np.random.Generator) -> list[Chunk]:
        """A start: no events, and root frequencies near those seen."""
        root = self.guides[:, 0]
        shares = rng.gamma(1 + root[:, :3] * root[:, 3:])
        histories = np.zeros((len(root), 2, WIDTH))
        histories[:, 0, FREQUENCIES:] = shares / shares.sum(axis=1, keepdims=True)
        histories[:, 1, NODE] = END
        return [
            Chunk(first, stop, histories[first:stop].reshape(-1, WIDTH), stream)
            for (first, stop), stream in zip(
                self._bounds, rng.spawn(len(self._bounds)), strict=True
            )
        ]

    def move_islands(
        self,
        position: Floats,
        chunks: list[Chunk],
        birth_chance: Singles,
        rounds: Indices,
        by_island: Floats,
    ) -> Floats:
        """Sweep every island once, adding to `by_island`. Returns `Tallies.by_branch`."""
        values = self.coordinates.values(position)
        model = self._dynamics(values, class_rates(values.gamma_shape))
        plan = Plan(self.guides, birth_chance, rounds)
        expected_events = values.iwe_rate * values.lengths
        nodes = len(expected_events)

        def move(chunk: Chunk, scratch: Scratch) -> Floats:
            tallies = Tallies(self.site_counts, np.zeros((3, nodes)), by_island)
            # Pages that are never touched cost nothing, so there is room for every possible birth.
            room = len(chunk.histories) + nodes * rounds[chunk.first : chunk.stop].sum() + 1
            new, trial = np.empty((2, room, WIDTH))
            rows = sweep(
                self.data, model, scratch, self._land, plan, tallies, expected_events,
                chunk.first, chunk.stop, chunk.histories, new, trial, chunk.rng,
            )  # fmt: skip
            chunk.histories = new[:rows].copy()
            return tallies.by_branch

        return np.sum(self._each(move, chunks), axis=0)  # type: ignore[no-any-return]

    def log_density(
        self, position: Floats, chunks: list[Chunk], event_counts: Floats
    ) -> tuple[float, Floats]:
        """Of the global parameters given the histories, up to a constant, with its gradient."""
        if not self.coordinates.is_representable(position):
            return -math.inf, np.zeros_like(position)
        values = self.coordinates.values(position)
        rates = class_rates(values.gamma_shape)
        model = self._dynamics(values, rates)

        def add_up(chunk: Chunk, scratch: Scratch) -> tuple[float, Floats]:
            sums = aligned_zeros(len(values.lengths), 1 + self._kernel_parameters, CLASSES, SITES)
            total = total_with_slopes(
                self.data, model, scratch, chunk.first, chunk.stop, chunk.histories, sums
            )
            return total, sums.sum(axis=-1, dtype=float)

        totals, chunk_sums = zip(*self._each(add_up, chunks), strict=True)
        log_likelihood, sums = sum(totals), np.sum(chunk_sums, axis=0)
        class_sizes, by_time = sums[0, 0], sums[:, 0]
        rate_slopes = (
            np.log(
                (class_rates(values.gamma_shape * (1 + SHAPE_STEP))[1:] + 1e-300)
                / (rates[1:] + 1e-300)
            )
            / SHAPE_STEP
        )

        # The number of events on each branch is Poisson.
        expected = values.iwe_rate * values.lengths * len(self.site_counts)
        if self.has_events:
            log_likelihood += event_counts[1:] @ np.log(expected[1:]) - expected.sum()
        surplus = event_counts - expected
        slopes = Slopes(
            lengths=by_time.sum(axis=1) + surplus,
            iwe_rate=surplus.sum(),
            gamma_shape=by_time[1:, 1:].sum(axis=0) @ rate_slopes,
            invariant_share=class_sizes[0] - values.invariant_share * class_sizes.sum(),
            kernel=sums[1:, 1:].sum(axis=(0, 2)),
        )
        return self.coordinates.with_prior(position, log_likelihood, slopes)

    def _dynamics(self, values: Values, rates: Floats) -> Dynamics:
        return dynamics(self.kernels, values.lengths, rates, values.invariant_share, values.kernel)

    def _each(self, work: Callable[[Chunk, Scratch], T], chunks: list[Chunk]) -> list[T]:
        def in_this_thread(chunk: Chunk) -> T:
            if not hasattr(self._local, "scratch"):
                self._local.scratch = scratch_space(self.data, self._kernel_parameters)
            with flushing_to_zero():
                return work(chunk, self._local.scratch)

        return list((self._pool.map if self._pool else map)(in_this_thread, chunks))


def _chunk_bounds(data: Alignment) -> list[tuple[int, int]]:
    blocks = data.first_block[-1]
    count = math.ceil(blocks * len(data.nodes) / CHUNK_WORK)
    cuts = np.searchsorted(data.first_block, np.linspace(0, blocks, count + 1))
    return list(pairwise(np.unique(cuts).tolist()))


def _neighbours(tree: Tree) -> tuple[Indices, Indices]:
    """For each branch: itself, its children, and its parent or its one sibling at the root."""
    children = tree.children()
    lists: list[list[int]] = [[]]
    for node, parent in enumerate(tree.parents[1:], start=1):
        above = [parent, node] if parent else children[0] if len(children[0]) == 2 else [node]
        lists.append([*above, *children[node]])
    starts = accumulate(map(len, lists), initial=0)
    return np.array(list(starts)), np.array([node for each in lists for node in each])
