"""How likely each sample's observed level is, at each true level of its node.

An observed level y is like that of N independent reads: its quasi-binomial deviance from the true
level x is z = 2 N KL(y, x). Unlike a normal on any scale, that is unbiased in shallow samples.
1 / N is a sum over the sources of noise, and the density falls with z as Student's t does.
"""

import numpy as np
from scipy.special import betaln, digamma, xlogy

from methloom.core.lineage import Floats
from methloom.phylo.layout import Singles
from methloom_lineage.levels.grid import LEVELS, POINTS, SPACING
from methloom_lineage.levels.observations import (
    LEVEL,
    NOISE_TERMS,
    READS,
    REGION,
    Observations,
)

# The parameters, as logs. For each noise term there are two coefficients: one for all levels, and
# one times 4 x (1 - x), as noise on the logit scale gives. The last is for the t's degrees.
USUAL_NOISE = np.log([0.2, 0.1, 0.003, 0.01, 0.001, 0.1, 0.05, 0.01, 0.03, 0.003, 12])
FEWEST_DEGREES = 4
GRID_VARIANCE = SPACING**2 / 3


class Emissions:
    """Of some regions. Arrays are (samples, regions, points) unless they say otherwise."""

    def __init__(self, observations: Observations, nodes: int) -> None:
        table, expected = observations.table, LEVELS.astype(np.float32)
        self._terms = table[:, :, NOISE_TERMS]
        if (purity := observations.purities[:, None, None]).min() < 1:
            contaminant = observations.contaminant
            expected = purity * expected + (1 - purity) * contaminant[:, LEVEL, None]
            self._terms = self._terms + (1 - purity) ** 2 * contaminant[:, NOISE_TERMS]
        level, self._covered = table[:, :, LEVEL, None], table[:, :, REGION]
        entropy = xlogy(level, level) + xlogy(1 - level, 1 - level)
        divergence = entropy - level * np.log(expected) - (1 - level) * np.log1p(-expected)
        self._deviance = 2 * table[:, :, REGION, None] * divergence.clip(0)
        self._middling = 4 * expected * (1 - expected)
        self._nodes, self._node_count = observations.nodes, nodes

    def logs(self, noise: Floats, factors: Floats) -> tuple[float, Singles]:
        """A constant, and by (nodes, regions, points) the rest of the log-likelihood."""
        self._coefficients = np.exp(noise[:-1]).reshape(2, -1).astype(np.float32)
        self._degrees = degrees = FEWEST_DEGREES + float(np.exp(noise[-1]))
        self._excess = self._terms * np.exp(factors).astype(np.float32)[:, None, None]
        everywhere, midway = np.moveaxis(self._excess @ self._coefficients.T, -1, 0)
        everywhere += self._terms[:, :, READS - NOISE_TERMS.start] + GRID_VARIANCE
        self._variance = everywhere[:, :, None] + midway[:, :, None] * self._middling
        self._spread = 1 + self._deviance / (degrees * self._variance)
        self._log_spread = np.log(self._spread)
        by_sample = np.log(self._variance) * (-0.5 * self._covered[:, :, None])
        by_sample -= (degrees + 1) / 2 * self._log_spread
        by_node = np.zeros((self._node_count, by_sample.shape[1], POINTS), np.float32)
        for node, logs in zip(self._nodes, by_sample, strict=True):
            by_node[node] += logs
        constant = -float(self._covered.sum()) * (betaln(degrees / 2, 0.5) + np.log(degrees) / 2)
        return constant, by_node

    def slopes(self, posterior: Singles) -> tuple[Floats, Floats]:
        """By the parameters last given to `logs`: the posterior mean of the logs' derivatives."""
        degrees, weights = self._degrees, posterior[self._nodes]
        pull = (degrees + 1) / 2 * (1 - 1 / self._spread)
        by_variance = weights * (pull - 0.5 * self._covered[:, :, None]) / self._variance
        by_part = [
            by_variance @ np.ones(POINTS, np.float32),
            np.vecdot(by_variance, self._middling),
        ]
        by_coefficient = np.stack(by_part, axis=1) @ self._excess * self._coefficients
        of_constant = digamma((degrees + 1) / 2) - digamma(degrees / 2) - 1 / degrees
        by_degrees = (
            np.vecdot(weights, pull).sum(dtype=float) / degrees
            - np.vecdot(weights, self._log_spread).sum(dtype=float) / 2
            + self._covered.sum(dtype=float) * of_constant / 2
        )
        by_noise = np.append(by_coefficient.sum(axis=0), by_degrees * (degrees - FEWEST_DEGREES))
        return by_noise, by_coefficient.sum(axis=(1, 2))
