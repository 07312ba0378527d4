"""Log-linear regression of many regions' counts at once. Arrays are (samples, regions)."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from methloom.core.emissions import EmissionFamily, Floats, Parameters
from methloom_fold_hmm.design import Design

ITERATIONS = 4
PRIOR_COUNT = 0.125  # keeps a fold change finite when one group has no reads
TINY_MEAN = 1e-9


class Fit(NamedTuple):
    means: Floats
    leverage: Floats
    log_fold: Floats
    """(regions,): the coefficient of the design's last label."""


class Comparison(NamedTuple):
    difference: Floats
    """(regions,): about the log fold change, while that is small."""
    variances: Floats
    """What each sample adds to the variance of the difference, if the family were exact."""
    squares: Floats
    """Squared standardised residuals."""
    leverage: Floats


@dataclass(frozen=True)
class Regression:
    family: EmissionFamily
    parameters: Parameters
    quality: Floats
    """(samples, 1): the weight of each sample's log-likelihood."""

    def weights(self, means: Floats) -> Floats:
        """The inverse variance of a count's logarithm."""
        return self.quality * means**2 / self.family.variance(means, self.parameters)

    def fit(self, counts: Floats, exposure: Floats, design: Design) -> Fit:
        """Iteratively reweighted least squares, with means of `exposure * exp(linear model)`."""
        shares = exposure / exposure.mean(axis=0)
        padded = counts + PRIOR_COUNT * shares
        means = (padded + shares * padded.mean(axis=0)) / 2
        linear = np.log(means / exposure)
        for _ in range(ITERATIONS):
            working = linear + padded / means - 1
            residuals, leverage, contrast = design.project(working, self.weights(means))
            linear = linear + np.clip(working - residuals - linear, -3, 3)
            means = exposure * np.exp(linear)
        return Fit(means, leverage, np.sum(contrast * working, axis=0))

    def compare(self, counts: Floats, exposure: Floats, design: Design) -> Comparison:
        """Least squares on the family's deviance residuals from the model of no difference.

        A likelihood ratio would be simpler, but its tails depend on how the samples are grouped.
        A linear contrast of the same residuals has the same tails for true and decoy labels.
        """
        means = self.fit(counts, exposure, replace(design, labels=())).means
        saturated = self.family.log_likelihood(counts, counts + TINY_MEAN, self.parameters)
        shortfall = saturated - self.family.log_likelihood(counts, means, self.parameters)
        weights = self.weights(means)
        deviance = 2 * self.quality * shortfall.clip(min=0)
        values = np.copysign(np.sqrt(deviance / weights), counts - means)
        residuals, leverage, contrast = design.project(values, weights)
        difference = np.sum(contrast * values, axis=0)
        return Comparison(difference, contrast**2 / weights, weights * residuals**2, leverage)
