"""Fitting independent sites on the shared pruning kernel, as islands that all have one history."""

from itertools import product

import numpy as np

from methloom.core.data import STATES
from methloom.core.lineage import Evidence, Floats, SiteProcess
from methloom.core.priors import Beta, LogNormal
from methloom.core.sampling import Posterior, Run
from methloom.phylo.dynamics import Values
from methloom.phylo.site_likelihood import SiteLikelihood
from methloom.phylo.workers import Helpers, workers
from methloom.trees.paths import paths
from methloom_lyne.maximum import (
    Curvature,
    as_positive,
    as_values,
    maximised,
    polished,
    positive_slopes,
)

DRAWS, STEP = 2000, 1e-6
# (gamma shape, invariant share). Either can explain sites that never change, which makes two peaks.
STARTING_RATES = (5.0, 0.5), (0.3, 0.1)
STARTING_RATIO = 5.0
FREE_LENGTH, RATIO_LOG_SD, SHAPE_PENALTY = 1.5, 3.0, 0.5
MOST_GROWTH = 1.1
CLOSE_ENOUGH = 0.5  # in log-likelihood: one standard error along one direction


class Objective:
    """Over the free ones of the lengths, the other parameters, and the ratios p / u and m / u.

    Lengths here are in the kernel's own unit.
    """

    def __init__(self, process: SiteProcess, evidence: Evidence, helpers: Helpers) -> None:
        self.likelihood = SiteLikelihood(process, evidence, helpers)
        self._nodes = len(evidence.tree.names)

        names = [*process.substitution.parameters(), "gamma_shape", "invariant_share"]
        given = [process.parameters[name] for name in names]
        is_free = [isinstance(each, LogNormal | Beta) for each in given]
        self._free = np.array([True] * (self._nodes - 1) + is_free + [not process.frequencies] * 2)
        # The data fix only the sum of a path's lengths, so those share one parameter. A kernel
        # with a direction tells the root's two sides apart.
        leaders = np.arange(self._free.sum())
        for path in paths(evidence.tree, evidence.likelihoods):
            cut = 0 if self.likelihood.kernels.is_stationary else path.rising
            for side in np.split(path.nodes - 1, [cut]):
                leaders[side] = side[:1]
        distinct, self._source = np.unique(leaders, return_inverse=True)
        kinds = np.array([""] * (self._nodes - 1) + names + [""] * 2)[self._free]
        self._is_ratio = np.isin(kinds[distinct], names[:-2])
        self._is_variance = kinds[distinct] == "gamma_shape"

        seen = sum(each.T @ (1 / each.sum(axis=1)) for each in evidence.likelihoods.values())
        u, p, m = process.frequencies or np.ones(3) + seen
        self.starts = []
        for kernel, rates in product(self._starting_kernels(process), STARTING_RATES):
            guess = np.append(kernel, rates)
            guess[np.logical_not(is_free)] = [x for x in given if isinstance(x, float)]
            values = Values(np.full(self._nodes, 0.1), guess[:-2], *guess[-2:])
            self._all = np.append(as_positive(values), [p / u, m / u])
            self.starts.append(self._all[self._free][distinct])

    def _starting_kernels(self, process: SiteProcess) -> Floats:
        """Where the root is unobserved, a kernel with a direction has a peak for each direction."""
        count = len(process.substitution.parameters())
        leanings = [] if self.likelihood.kernels.is_stationary else [np.eye(count), -np.eye(count)]
        return STARTING_RATIO ** np.vstack([np.zeros(count), *leanings])

    def unpacked(self, free: Floats) -> tuple[Values, Floats]:
        positive = self._all.copy()
        positive[self._free] = free[self._source]
        ratios = np.append(1, positive[-2:])
        return as_values(positive[:-2], self._nodes), ratios / ratios.sum()

    def __call__(self, free: Floats) -> tuple[float, Floats]:
        """With a slight penalty, which keeps what the data do not bound from running away.

        Without it, a few CpGs that flip freely are fitted by a tiny gamma shape and vast lengths.
        """
        logs, of_shape = np.log(free) * self._is_ratio / RATIO_LOG_SD, self._is_variance * free
        (total, gradient), (penalty, slopes) = self.log_likelihood(free), self.length_penalty(free)
        penalty += logs @ logs / 2 + SHAPE_PENALTY * of_shape.sum()
        return total - penalty, gradient - slopes - logs / RATIO_LOG_SD - SHAPE_PENALTY * of_shape

    def length_penalty(self, free: Floats) -> tuple[float, Floats]:
        """On very long branches, and on the invariant share, which lengthens them all."""
        values, _ = self.unpacked(free)
        overlong = np.log(values.lengths[1:].clip(FREE_LENGTH) / FREE_LENGTH)
        by_odds = values.invariant_share * (overlong.sum() + 1)
        slopes = np.r_[overlong, 0 * values.kernel, 0, by_odds, 0, 0][self._free]
        penalty = overlong @ overlong / 2 - np.log1p(-values.invariant_share)
        return float(penalty), np.bincount(self._source, slopes).astype(float)

    def log_likelihood(self, free: Floats) -> tuple[float, Floats]:
        values, frequencies = self.unpacked(free)
        total, slopes = self.likelihood(values, frequencies)
        gradient = np.append(positive_slopes(values, slopes), slopes.frequencies)
        return total, np.bincount(self._source, gradient[self._free]).astype(float)


def fit(process: SiteProcess, evidence: Evidence, run: Run) -> Posterior:
    with workers(process, run.job.threads) as helpers, run.job.display.progress(run.description):
        objective = Objective(process, evidence, helpers)
        peaks = [maximised(objective, start, 2000, 1e-4) for start in objective.starts]
        best, curvature = polished(objective, max(peaks, key=lambda peak: objective(peak)[0]))
        values, frequencies = objective.unpacked(best)
        run.job.facts["log_likelihood"] = objective.log_likelihood(best)[0]
        states = objective.likelihood.states(values, frequencies) if run.needs_states else None
        # Errors are normal in the square roots. Drawing them carries them over to any quantity.
        roots = np.random.default_rng(run.seed).multivariate_normal(
            np.sqrt(best), curvature.root_covariance, DRAWS, method="cholesky"
        )
    rows = [_reported(process, objective, free) for free in np.vstack([best, roots**2])]
    lengths, changes = _length_draws(objective, np.sqrt(best), roots)
    draws = {
        **{f"length.{name}": lengths[:, n] for n, name in enumerate(evidence.tree.names) if n},
        **{name: np.array([row[name] for row in rows]) for name in rows[0]},
    }
    fixed = {name for name, each in process.parameters.items() if isinstance(each, float)}
    return Posterior(
        process,
        draws={name: each for name, each in draws.items() if name not in fixed},
        by_branch={"changes": changes},
        states=states,
        is_point_estimate=True,
        shortfall=_shortfall(objective, best, curvature),
    )


def _shortfall(objective: Objective, best: Floats, curvature: Curvature) -> str | None:
    """A Newton step without the penalty on lengths shows how much that holds them back."""
    roots = np.sqrt(best)
    pull = 2 * objective.length_penalty(best)[1] / roots
    step = curvature.root_covariance @ pull
    held, freed = _length_draws(objective, roots, np.array([roots + step]))[0].sum(axis=1)
    if pull @ step / 2 > CLOSE_ENOUGH and freed > MOST_GROWTH * held:
        return "only a penalty keeps the lengths from growing, so they are not identified"
    gain = curvature.remaining_gain
    return None if gain < CLOSE_ENOUGH else f"the log-likelihood may still rise by {gain:.1f}"


def _length_draws(objective: Objective, best: Floats, roots: Floats) -> Floats:
    """Lengths and changes, (2, draws, nodes), taken as linear in the square roots.

    The kernel's unit may be unknown where their product with it is not, and only a linear
    approximation keeps to that ridge.
    """

    def at(point: Floats) -> Floats:
        values, frequencies = objective.unpacked(point**2)
        lengths = values.lengths * likelihood.unit(values, frequencies)
        return np.sqrt([lengths, likelihood.changes(values, frequencies)])

    likelihood = objective.likelihood
    centre = at(best)
    slopes = [(at(best + step) - centre) / STEP for step in STEP * np.eye(len(best))]
    draws = centre + np.tensordot(np.vstack([best, roots]) - best, slopes, 1)
    return np.asarray(draws.swapaxes(0, 1) ** 2)


def _reported(process: SiteProcess, objective: Objective, free: Floats) -> dict[str, float]:
    values, frequencies = objective.unpacked(free)
    fitted_frequencies = [] if process.frequencies else zip(STATES, frequencies, strict=True)
    return {
        "gamma_shape": values.gamma_shape,
        "invariant_share": values.invariant_share,
        **dict(zip(process.substitution.parameters(), values.kernel, strict=True)),
        **{f"frequency_{state}": share for state, share in fitted_frequencies},
    }
