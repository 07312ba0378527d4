"""The global parameters as one unconstrained vector, with their prior.

Positive parameters are logs and the invariant share r is a logit. The data mostly fix
length * (1 - r) and length * iwe_rate, so the vector holds log(length * (1 - r)) and
log(iwe_rate / (1 - r)). That straightens the ridge, and its Jacobian is 1.
"""

import math
from typing import NamedTuple

import numpy as np

from methloom.core.data import Tree
from methloom.core.lineage import Floats, IslandProcess
from methloom.core.priors import Beta, LogNormal


class Values(NamedTuple):
    lengths: Floats
    """By node, with 0 for the root."""
    iwe_rate: float
    gamma_shape: float
    invariant_share: float
    kernel: Floats


class Slopes(NamedTuple):
    """Derivatives by the log of each of `Values`, and by the logit of the invariant share."""

    lengths: Floats
    iwe_rate: float
    gamma_shape: float
    invariant_share: float
    kernel: Floats


class Coordinates:
    """Converts between a position, which holds only the free parameters, and values."""

    def __init__(self, process: IslandProcess, tree: Tree) -> None:
        priors = {f"length.{name}": process.length for name in tree.names[1:]}
        self._branches = len(priors)
        # The share comes last, so that all before it are log-normal.
        order = ["iwe_rate", "gamma_shape", *process.substitution.parameters(), "invariant_share"]
        everything = {**priors, **{name: process.parameters[name] for name in order}}
        self._free = np.array([isinstance(each, LogNormal | Beta) for each in everything.values()])
        self._fixed = np.array(
            [0.0 if isinstance(each, LogNormal | Beta) else each for each in everything.values()]
        )
        self.names = [name for name, free in zip(everything, self._free, strict=True) if free]

        log_normal = [each for each in everything.values() if isinstance(each, LogNormal)]
        self._log_mean = np.array([each.log_mean for each in log_normal])
        self._log_sd = np.array([each.log_sd for each in log_normal])
        share = everything["invariant_share"]
        self._share_prior = share if isinstance(share, Beta) else None
        shear = np.zeros(len(everything))
        shear[: self._branches], shear[self._branches] = -1, 1
        self._shear = shear[self._free][: len(log_normal)]

    def start(self, rng: np.random.Generator) -> Floats:
        """A random position near the prior's centre, no wider than an optimiser can come back from."""
        logs = rng.normal(self._log_mean, self._log_sd.clip(max=0.5))
        return np.r_[logs, rng.normal(-0.5, 0.5)] if self._share_prior else logs  # type: ignore[no-any-return]

    def least_curvature(self) -> float:
        """Roughly that of the prior in its widest direction."""
        return 0.25 / max(1, float(self._log_sd.max())) ** 2

    def _logs(self, position: Floats) -> Floats:
        if not self._share_prior:
            return position
        return position[:-1] - self._shear * np.logaddexp(0, position[-1])  # type: ignore[no-any-return]

    def free_values(self, position: Floats) -> Floats:
        """In the order of `names`."""
        positive = np.exp(self._logs(position))
        return np.append(positive, _logistic(position[-1])) if self._share_prior else positive

    def values(self, position: Floats) -> Values:
        values = np.append(0.0, self._fixed)
        values[1:][self._free] = self.free_values(position)
        nodes = self._branches + 1
        return Values(
            values[:nodes], values[nodes], values[nodes + 1], values[-1], values[nodes + 2 : -1]
        )

    def with_prior(
        self, position: Floats, log_likelihood: float, slopes: Slopes
    ) -> tuple[float, Floats]:
        """The log posterior, up to a constant, and its gradient by the position."""
        scalars = [slopes.iwe_rate, slopes.gamma_shape]
        gradient = np.concatenate(
            [slopes.lengths[1:], scalars, slopes.kernel, [slopes.invariant_share]]
        )[self._free]
        standard = (self._logs(position) - self._log_mean) / self._log_sd
        log_density = log_likelihood - standard @ standard / 2
        gradient[: len(standard)] -= standard / self._log_sd
        if prior := self._share_prior:
            logit, share = position[-1], _logistic(position[-1])
            log_density += prior.a * logit - (prior.a + prior.b) * np.logaddexp(0, logit)
            gradient[-1] += (
                prior.a - (prior.a + prior.b) * share - share * (self._shear @ gradient[:-1])
            )
        return float(log_density), gradient


def _logistic(logit: float) -> float:
    return 1 / (1 + math.exp(-logit))
