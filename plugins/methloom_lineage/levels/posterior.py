"""Every region's levels at every node, and its notable moves, under the fitted parameters."""

from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from methloom.compiled.simd.processor import flushing_to_zero
from methloom.core.analysis import Job
from methloom.core.data import Tree
from methloom.phylo.layout import Indices, Singles
from methloom.phylo.workers import Helpers
from methloom.threads import in_threads
from methloom_lineage.levels.fitting import fitted, size_classes
from methloom_lineage.levels.grid import shift_matrices
from methloom_lineage.levels.model import LevelModel
from methloom_lineage.levels.moves import Draws, Move, probable_moves
from methloom_lineage.levels.noise import Emissions
from methloom_lineage.levels.observations import Observations
from methloom_lineage.levels.passes import drawn_points
from methloom_lineage.levels.shifts import aligned
from methloom_lineage.levels.spans import Span

DRAWS = 500
VALUES_AT_ONCE, FEWEST_AT_ONCE = 6_000, 16


class InferredLevels(NamedTuple):
    means: Singles
    """(nodes, regions)"""
    moves: list[Move]


def inferred_levels(
    observations: Observations,
    tree: Tree,
    spans: list[Span],
    min_change: float,
    proxies: Indices | None,
    seed: int,
    job: Job,
) -> InferredLevels:
    """`proxies` are from `proxy_nodes`, or None if there are to be no genome-wide shifts."""
    if proxies is not None:
        observations = aligned(observations, len(tree.names))
    # A threaded BLAS would make sums depend on the machine's CPUs.
    with threadpool_limits(1):
        if len(observations.contaminant_nodes):
            first = _Posterior(observations, tree, proxies, seed, job).levels([], min_change)
            observations = observations.with_contaminant_nearer(first.means)
        return _Posterior(observations, tree, proxies, seed, job).levels(spans, min_change)


class _Posterior:
    def __init__(
        self, observations: Observations, tree: Tree, proxies: Indices | None, seed: int, job: Job
    ) -> None:
        self._observations, self._parents, self._job = observations, tree.parents, job
        helpers = Helpers(job.threads)
        with helpers.pool, job.display.progress("Fitting levels"):
            self._parameters, self._shifts = fitted(observations, tree, proxies, seed, helpers)
        strata = np.tile((np.arange(DRAWS) + 0.5) / DRAWS, (len(tree.names), 1))
        self._uniforms = np.random.default_rng(seed).permuted(strata, axis=1)

    def levels(self, spans: list[Span], min_change: float) -> InferredLevels:
        observations, parents = self._observations, self._parents
        means = np.empty((len(parents), len(observations.sizes)), np.float32)
        size = max(VALUES_AT_ONCE // max(len(observations.nodes), len(parents)), FEWEST_AT_ONCE)
        matrices, blocks = shift_matrices(self._shifts), []
        for members, kinds in size_classes(observations.sizes):
            model = LevelModel(self._parameters, parents, matrices, kinds)
            blocks += [(members[at : at + size], model) for at in range(0, len(members), size)]

        def moves_in(block: tuple[Indices, LevelModel]) -> list[Move]:
            regions, model = block
            with flushing_to_zero():
                up = model.pruned(Emissions(observations.of(regions), len(parents)))
                means[:, regions] = model.means(up)
                if not spans:
                    return []
                points = drawn_points(
                    np.array(parents), model.transitions, up.inside, self._uniforms
                )
            draws = Draws.of(points, parents, self._shifts.astype(np.float32))
            return list(probable_moves(draws, regions, spans, min_change))

        found = in_threads(moves_in, blocks, self._job, "Calling switches")
        return InferredLevels(means, sorted(move for moves in found for move in moves))
