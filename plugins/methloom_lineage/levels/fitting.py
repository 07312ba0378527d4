"""What all regions share, at the mode of its posterior (empirical Bayes)."""

import numpy as np
from scipy.optimize import minimize

from methloom.compiled.simd.processor import flushing_to_zero
from methloom.core.data import Tree
from methloom.core.lineage import Floats
from methloom.phylo.layout import Indices, Singles
from methloom.phylo.workers import Helpers
from methloom_lineage.levels import grid
from methloom_lineage.levels.model import LevelModel, Parameters
from methloom_lineage.levels.noise import Emissions
from methloom_lineage.levels.observations import REGION, Observations
from methloom_lineage.levels.shifts import branch_shifts

MOST_VALUES, FEWEST_REGIONS = 40_000, 200  # the fit looks at so many samples times regions
SIZE_CLASSES = 4
FEWEST_REPLICATED = 100
FIRST_ITERATIONS, ITERATIONS, TOLERANCE = 8, 50, 0.1
PRIOR_SDS = 1.5, 0.5, 1.5, 1.5, 1.5  # of `Parameters`, which are normal around 0


def size_classes(sizes: Indices) -> list[tuple[Indices, Singles]]:
    """Regions of like size, with the kinds of step that they take."""
    cuts = np.quantile(sizes, np.arange(1, SIZE_CLASSES) / SIZE_CLASSES)
    classes = np.searchsorted(cuts, sizes)
    members = [np.flatnonzero(classes == each) for each in np.unique(classes)]
    return [(each, grid.step_kinds(1 / np.mean(1 / sizes[each]))) for each in members]


def fitted(
    observations: Observations, tree: Tree, proxies: Indices | None, seed: int, helpers: Helpers
) -> tuple[Parameters, Floats]:
    """The parameters, and each branch's genome-wide shift, (nodes, points)."""
    nodes = len(tree.names)
    count = max(MOST_VALUES // max(len(observations.nodes), nodes), FEWEST_REGIONS)
    some = observations.of(np.random.default_rng(seed).permutation(len(observations.sizes))[:count])
    start, shifts = Parameters.usual(len(some.nodes), nodes), np.zeros((nodes, grid.POINTS))
    # Fitted with the steps, noise would take in any change that a later branch undoes.
    replicated = some.replicated()
    if knows_noise := float(replicated.table[:, :, REGION].sum()) >= FEWEST_REPLICATED:
        apart = _Fit(replicated, tree, start, helpers, is_related=False).best(shifts, ITERATIONS)
        start = start._replace(noise=apart.noise, sample_noise=apart.sample_noise)
    fit = _Fit(some, tree, start, helpers, knows_noise=knows_noise)
    if proxies is not None:
        smoothed = fit.means(fit.best(shifts, FIRST_ITERATIONS), shifts)
        shifts = branch_shifts(some, tree, proxies, smoothed)
    return fit.best(shifts, ITERATIONS), shifts


class _Fit:
    """If it `knows_noise`, only the replicates' shares of their node's noise move from `start`."""

    def __init__(
        self,
        observations: Observations,
        tree: Tree,
        start: Parameters,
        helpers: Helpers,
        *,
        is_related: bool = True,
        knows_noise: bool = False,
    ) -> None:
        nodes, regions = len(tree.names), len(observations.sizes)
        self._parents, self._helpers, self._shape = tree.parents, helpers, (nodes, regions)
        self._start, self._nodes, self._knows_noise = start, observations.nodes, knows_noise
        self._classes = [
            (
                members,
                kinds if is_related else grid.unrelated_kinds(),
                Emissions(observations.of(members), nodes),
            )
            for members, kinds in size_classes(observations.sizes)
        ]
        sizes, covered = (
            [each.size for each in self._start],
            float(observations.table[:, :, REGION].sum()),
        )
        self._precision = np.repeat(PRIOR_SDS, sizes) ** -2.0
        # Roughly each parameter's curvature, to precondition the search.
        curvatures = covered / 40, regions / 10, regions / 15, regions * nodes / 300, regions / 300
        self._scale = (np.repeat(curvatures, sizes) + self._precision) ** -0.5

    def _free_part(self, flat: Floats) -> Floats:
        if not self._knows_noise:
            return flat
        parts, nodes = self._start.filled(flat), self._nodes
        means = np.bincount(nodes, parts.sample_noise)[nodes] / np.bincount(nodes)[nodes]
        return parts._replace(noise=0 * parts.noise, sample_noise=parts.sample_noise - means).flat()

    def best(self, shifts: Floats, iterations: int) -> Parameters:
        matrices, origin = grid.shift_matrices(shifts), self._start.flat()

        def cost(scaled: Floats) -> tuple[float, Floats]:
            flat = origin + self._free_part(self._scale * scaled)
            value, slopes = self._log_likelihood(self._start.filled(flat), matrices)
            pull = self._precision * flat
            return flat @ pull / 2 - value, self._scale * self._free_part(pull - slopes)

        start, reach = 0 * self._scale, 12 / self._scale  # far beyond the prior, short of overflow
        tolerance = TOLERANCE / max(abs(cost(start)[0]), 1)
        best = minimize(
            cost,
            start,
            jac=True,
            method="L-BFGS-B",
            bounds=np.c_[-reach, reach],
            options={"maxiter": iterations, "ftol": tolerance, "gtol": 0, "maxcor": 20},
        )
        return self._start.filled(origin + self._free_part(self._scale * best.x))

    def means(self, parameters: Parameters, shifts: Floats) -> Singles:
        means, matrices = np.empty(self._shape, np.float32), grid.shift_matrices(shifts)
        for members, kinds, emissions in self._classes:
            model = LevelModel(parameters, self._parents, matrices, kinds)
            means[:, members] = model.means(model.pruned(emissions))
        return means

    def _log_likelihood(self, parameters: Parameters, shifts: Singles) -> tuple[float, Floats]:
        def of_class(index: int) -> Floats:
            _, kinds, emissions = self._classes[index]
            with flushing_to_zero():
                model = LevelModel(parameters, self._parents, shifts, kinds)
                value, slopes = model.with_slopes(emissions)
            return np.append(value, slopes.flat())

        total = np.sum(self._helpers.map(of_class, len(self._classes)), axis=0)
        return total[0], total[1:]
