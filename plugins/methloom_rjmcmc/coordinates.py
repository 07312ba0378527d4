"""The global parameters as one unconstrained vector, the *position*, with their prior.

The plain choice is the log of each positive parameter and the logit of the invariant share r. That
leaves three ridges, which the position straightens:

- The data fix length * (1 - r) and length * iwe_rate, so it holds log(length * (1 - r)) and
  log(iwe_rate / (1 - r)).
- They fix how much the sites' rates vary, far better than whether invariant sites or the gamma
  shape cause that. So it holds the log of the total variation, and the logit of how that is split.
- They fix only the total length of a `TreePath`. So the mean of its coordinates is the log of its
  branches' mean length.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from methloom.core.lineage import Evidence, Floats, IslandProcess
from methloom.core.priors import Beta, LogNormal
from methloom.phylo.branch_factors import IWE_RATE, LENGTH, log_branch_factors
from methloom.phylo.dynamics import STEP, Values
from methloom.phylo.likelihood import Slopes
from methloom.trees.paths import TreePath, paths
from methloom_rjmcmc.curvature import blocks_of

# log E[rate^2] / E[rate]^2 is -log(1 - r) + log(1 + 1 / shape). The second term counts for less,
# since three categories hold only part of a gamma's variance and fast sites saturate.
GAMMA_WEIGHT = 0.55


class EventRates(NamedTuple):
    """Also used for derivatives by their logs."""

    iwe_rate: Floats
    """By node."""
    iwe_rate_spread: float


class Coordinates:
    """Converts between a position, which holds only the free parameters, and values."""

    def __init__(self, process: IslandProcess, evidence: Evidence) -> None:
        tree = evidence.tree
        order = [
            *process.substitution.parameters(),
            *process.extra_parameters,
            *EventRates._fields,
            "gamma_shape",
            "invariant_share",
        ]
        priors = {
            **{f"length.{name}": process.length for name in tree.names[1:]},
            **{name: process.parameters.get(name, 0.0) for name in order},
        }
        free = {name: each for name, each in priors.items() if isinstance(each, LogNormal | Beta)}
        self.names = list(free)
        self._process, self._tree, self._nodes = process, tree, len(tree.names)
        self._kernel_end = self._nodes + len(process.substitution.parameters())
        self._free = np.array([name in free for name in priors])
        self._fixed = np.array([0.0, *(0.0 if name in free else priors[name] for name in priors)])

        log_normal = {name: each for name, each in free.items() if isinstance(each, LogNormal)}
        self._log_mean = np.array([each.log_mean for each in log_normal.values()])
        self._log_sd = np.array([each.log_sd for each in log_normal.values()])
        self._shear = np.array([name == "iwe_rate" for name in log_normal], float)
        self._shear[: self._nodes - 1] = -1
        share = priors["invariant_share"]
        self._share_prior = share if isinstance(share, Beta) else None
        self.paths = paths(evidence.tree, evidence.likelihoods)
        on_paths = [node for path in self.paths for node in path.nodes]
        self.lone_lengths = np.setdiff1d(np.arange(1, self._nodes), on_paths) - 1
        across_root = [node for path in self.paths if path.rising for node in path.nodes]
        self.blocks = blocks_of(tree.parents, across_root, len(free))
        self._is_split = "gamma_shape" in free and "invariant_share" in free

    def start(self, rng: np.random.Generator) -> Floats:
        """A random position of moderate values."""
        position = rng.normal(self._log_mean, self._log_sd.clip(max=0.5))
        if self._share_prior:
            position = np.append(position, rng.normal(0, 0.5))
        if self._is_split:
            position[-2] = rng.normal(-0.5, 0.5)
        return position

    def with_shape(self, position: Floats, gamma_shape: float) -> Floats:
        """With the same variation of rates, as much of it as can be coming from this shape."""
        if not self._is_split:
            return position
        gamma_part = min(GAMMA_WEIGHT * math.log1p(1 / gamma_shape) / math.exp(position[-2]), 0.8)
        return np.append(position[:-1], math.log(1 / gamma_part - 1))

    def with_split(self, position: Floats, path: TreePath, lengths: Floats) -> Floats:
        """With a path's length shared out as in `lengths`."""
        logs, moved = np.log(lengths[path.nodes]), position.copy()
        moved[path.nodes - 1] = position[path.nodes - 1].mean() + logs - logs.mean()
        return moved

    def least_curvature(self) -> float:
        """Roughly that of the prior in its widest direction."""
        return 0.25 / max(1, float(self._log_sd.max())) ** 2

    def _plain(self, position: Floats) -> Floats:
        plain = position.copy()
        for path in self.paths:
            own = position[path.nodes - 1]
            plain[path.nodes - 1] += own.mean() - math.log(np.exp(own).mean())
        if self._is_split:
            plain[-2:] = _Split(*position[-2:]).plain()
        if self._share_prior:
            plain[:-1] -= self._shear * np.logaddexp(0, plain[-1])
        return plain

    def free_values(self, position: Floats) -> Floats:
        """In the order of `names`."""
        plain = self._plain(position)
        values = np.exp(plain)
        if self._share_prior:
            values[-1] = expit(plain[-1])
        return values

    def is_representable(self, position: Floats) -> bool:
        """Beyond this, the prior has no mass to speak of, and numbers would overflow."""
        return bool(np.abs(position).max() < 30 and np.abs(self._plain(position)).max() < 30)

    def values(self, position: Floats) -> tuple[Values, EventRates]:
        values = self._all_values(position)
        lengths, kernel = values[: self._nodes], values[self._nodes : self._kernel_end]
        rates = values[-4] * np.exp(self._log_factors(values[self._kernel_end : -4])[IWE_RATE])
        return Values(lengths, kernel, *values[-2:]), EventRates(rates, values[-3])

    def _all_values(self, position: Floats) -> Floats:
        values = self._fixed.copy()
        values[1:][self._free] = self.free_values(position)
        return values

    def _log_factors(self, extra: Floats) -> Floats:
        named = dict(zip(self._process.extra_parameters, extra.tolist(), strict=True))
        return log_branch_factors(self._process, named, self._tree)

    def with_prior(
        self, position: Floats, log_likelihood: float, slopes: Slopes, by_rates: EventRates
    ) -> tuple[float, Floats]:
        """The log posterior, up to a constant, and its gradient by the position."""
        plain, extra = self._plain(position), self._all_values(position)[self._kernel_end : -4]
        factors, branches = self._log_factors(extra), slice(self._nodes - 1)
        standard = (plain[: len(self._log_mean)] - self._log_mean) / self._log_sd
        standard[branches] -= factors[LENGTH, 1:] / self._log_sd[branches]
        by_factors = np.append(0, (standard / self._log_sd)[branches]), by_rates.iwe_rate
        by_extra = [
            np.sum((self._log_factors(extra * np.exp(step)) - factors) * by_factors) / STEP
            for step in STEP * np.eye(len(extra))
        ]
        scalars = (
            by_rates.iwe_rate.sum(),
            by_rates.iwe_rate_spread,
            slopes.gamma_shape,
            slopes.invariant_share,
        )
        gradient = np.concatenate([slopes.lengths[1:], slopes.kernel, by_extra, scalars])[
            self._free
        ]
        log_density = log_likelihood - standard @ standard / 2
        gradient[: len(standard)] -= standard / self._log_sd
        if prior := self._share_prior:
            total = prior.a + prior.b
            log_density += prior.a * plain[-1] - total * np.logaddexp(0, plain[-1])
            gradient[-1] += prior.a - expit(plain[-1]) * (total + self._shear @ gradient[:-1])
        for path in self.paths:  # this change of coordinates keeps volume
            own = path.nodes - 1
            gradient[own] += gradient[own].sum() * (1 / len(own) - softmax(position[own]))
        if self._is_split:
            log_jacobian, gradient[-2:] = _Split(*position[-2:]).pulled_back(gradient[-2:])
            log_density += log_jacobian
        return float(log_density), gradient


class _Split:
    """The last two coordinates: the variation of rates, and the invariant sites' part in it."""

    def __init__(self, log_total: float, logit_part: float) -> None:
        self.part = expit(logit_part)
        # log(1 + 1 / shape) and -log(1 - r)
        self.terms = math.exp(log_total) * np.array([expit(-logit_part) / GAMMA_WEIGHT, self.part])
        self.saturation = -np.expm1(-self.terms)

    def plain(self) -> Floats:
        """log shape and logit r, which are -+ log(exp(term) - 1)."""
        return (self.terms + np.log(self.saturation)) * (-1, 1)  # type: ignore[no-any-return]

    def pulled_back(self, gradient: Floats) -> tuple[float, tuple[float, float]]:
        """The log Jacobian, and a gradient by `plain` as one by the coordinates, with its own."""
        stretch = self.terms / self.saturation  # |d plain / d log term|
        by_gamma, by_share = gradient * stretch * (-1, 1) + 1 - stretch * (1 - self.saturation)
        by_split = by_share * (1 - self.part) - by_gamma * self.part
        return float(np.log(stretch).sum()), (by_gamma + by_share, by_split)
