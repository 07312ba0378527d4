"""Regression of many windows' counts at once. Arrays are (samples, windows)."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from methloom.core.emissions import Emission, Floats, Parameters
from methloom_fold_hmm.design import Design
from methloom_fold_hmm.windows import WindowCounts

ITERATIONS = 4
PRIOR_COUNT = 0.125  # keeps an effect finite when one group has no reads
FAMILY_VALUES = 6_000  # samples times windows


class Fit(NamedTuple):
    means: Floats
    leverage: Floats
    effect: Floats
    """(windows,): the coefficient of the design's last label."""


class Contrast(NamedTuple):
    difference: Floats
    """(windows,): about the effect, while that is small."""
    variances: Floats
    """What each sample adds to the variance of the difference, if the family were exact."""
    squares: Floats
    """Squared standardised residuals."""
    dfs: Floats
    """Each residual's share of the degrees of freedom."""


@dataclass(frozen=True)
class Regression:
    family: Emission
    parameters: Parameters
    quality: Floats
    """(samples, 1): the weight of each sample's log-likelihood."""

    @classmethod
    def fitted(cls, windows: WindowCounts, design: Design, family: Emission) -> Regression:
        """With the family's parameters learned from some of the windows."""
        windows = windows.subset(slice(None, None, max(1, windows.counts.size // FAMILY_VALUES)))
        counts, ones = windows.counts, np.ones((len(windows.counts), 1))
        pooled = windows.pooled(counts)
        first = cls(family, windows.fit(family, pooled, np.ones_like(pooled)), ones)
        fit = first.fit(windows, design)
        means, is_free = leverage_corrected(windows, fit.means, fit.leverage)
        return cls(family, windows.fit(family, means, is_free), ones)

    def variance(self, windows: WindowCounts, means: Floats) -> Floats:
        return windows.variance(self.family, means, self.parameters)

    def weights(self, windows: WindowCounts, means: Floats) -> Floats:
        """The inverse variance of the effect that one count shows."""
        return self.quality * windows.slopes(means) ** 2 / self.variance(windows, means)

    def fit(self, windows: WindowCounts, design: Design) -> Fit:
        """Iteratively reweighted least squares."""
        padded = windows.padded(windows.counts, PRIOR_COUNT)
        means = (padded + windows.pooled(padded)) / 2
        effects = windows.effects(means)
        for _ in range(ITERATIONS):
            working = effects + (padded - means) / windows.slopes(means)
            residuals, leverage, contrast = design.project(working, self.weights(windows, means))
            effects = effects + np.clip(working - residuals - effects, -3, 3)
            means = windows.means(effects)
        return Fit(means, leverage, np.sum(contrast * working, axis=0))

    def contrast(self, windows: WindowCounts, design: Design) -> Contrast:
        """Least squares on the family's deviance residuals from the model of no difference.

        A likelihood ratio would be simpler, but its tails depend on how the samples are grouped.
        A linear contrast of the same residuals has the same tails for true and permuted labels.
        """
        counts, means = windows.counts, self.fit(windows, replace(design, labels=())).means
        saturated, fitted = (
            windows.log_likelihood(self.family, each, self.parameters) for each in (counts, means)
        )
        weights = self.weights(windows, means)
        deviance = 2 * self.quality * (saturated - fitted).clip(min=0) * windows.present
        values = np.copysign(np.sqrt(deviance / weights), counts - means)
        residuals, leverage, contrast = design.project(values, weights)
        difference, dfs = np.sum(contrast * values, axis=0), (1 - leverage) * windows.present
        return Contrast(difference, contrast**2 / weights, weights * residuals**2, dfs)


def leverage_corrected(
    windows: WindowCounts, fitted: Floats, leverage: Floats
) -> tuple[Floats, Floats]:
    """Fitted means lie too near their own counts. Moving them away restores the residuals' size.

    Also a weight for each count: 0 where it alone decides its mean, and else 1.
    """
    is_free = (leverage < 0.99) & windows.present
    residuals = (windows.counts - fitted) / np.sqrt(1 - leverage * is_free)
    return windows.within_limits(windows.counts - residuals, fitted), is_free.astype(float)
