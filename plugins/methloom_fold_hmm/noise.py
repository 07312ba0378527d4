"""How much replicates differ, by the length and abundance of a region.

Neighbouring bins share biological variation, and may share reads, so the variance of a sum of bins
does not follow from one bin's. It is measured on windows of each length instead.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import fdtri

from methloom.core.emissions import EmissionFamily, Floats
from methloom.intervals.runs import Integers
from methloom_fold_hmm.design import Design
from methloom_fold_hmm.regression import Regression

LENGTHS = np.array([1, 2, 3, 4, 6, 8, 11, 16, 23, 32, 64, 128, 256])
TYPICAL_LENGTH = 8
WINDOW_CELLS, FAMILY_CELLS = 60_000, 6_000  # samples times windows
FEWEST_WINDOWS = 30
STRATA, STRATUM_DF = 8, 1500
PRIOR_DFS = np.geomspace(2, 200, 40)
OUTLYING = 10  # times the mean


class RegionTests(NamedTuple):
    log_fold: Floats
    chi_square: Floats
    """On 1 degree of freedom, where nothing differs."""
    information: Floats
    """The inverse variance of a small log fold change."""


@dataclass(frozen=True)
class WindowNoise:
    """A quasi-likelihood model for regions of one length."""

    regression: Regression
    log_totals: Floats
    scales: Floats
    """The prior deviance per degree of freedom, at each of `log_totals` reads."""
    prior_df: float
    """How many degrees of freedom that prior is worth, beside a region's own spread."""

    def scale(self, totals: Floats) -> Floats:
        return np.interp(np.log1p(totals), self.log_totals, self.scales)

    def information(self, means: Floats, design: Design) -> Floats:
        weights = self.regression.weights(means)
        variance = np.sum(design.project(means, weights).contrast ** 2 / weights, axis=0)
        return np.reciprocal(variance * self.scale(means.sum(axis=0)))

    def test(self, counts: Floats, exposure: Floats, design: Design) -> RegionTests:
        """The family's likelihood ratio over the moderated spread: an F test."""
        full = self.regression.fit(counts, exposure, design)
        reduced = self.regression.fit(counts, exposure, design.reduced())
        deviance = full.deviances.sum(axis=0)
        prior = self.prior_df * self.scale(counts.sum(axis=0))
        gain = (reduced.deviances.sum(axis=0) - deviance).clip(min=0)
        df = self.prior_df + design.residual_df
        # Wallace's normalising transform of Student's t, which never underflows.
        chi_square = (df - 0.5) * np.log1p(gain / (prior + deviance))
        return RegionTests(full.log_fold, chi_square, self.information(reduced.means, design))


@dataclass(frozen=True)
class Noise:
    by_length: dict[int, WindowNoise]

    def near(self, length: int) -> WindowNoise:
        return self.by_length[int(self._nearest(np.array([length]))[0])]

    def test(
        self, counts: Floats, exposure: Floats, lengths: Integers, design: Design
    ) -> RegionTests:
        results = np.empty((len(RegionTests._fields), len(lengths)))
        nearest = self._nearest(lengths)
        for length in np.unique(nearest).tolist():
            these = nearest == length
            window = self.by_length[length]
            results[:, these] = window.test(counts[:, these], exposure[:, these], design)
        return RegionTests(*results)

    def _nearest(self, lengths: Integers) -> Integers:
        fitted = np.array(list(self.by_length))
        return fitted[np.searchsorted(np.sqrt(fitted[1:] * fitted[:-1]), lengths)]


def fit_noise(
    counts: Floats, exposure: Floats, design: Design, family: EmissionFamily, lengths: Integers
) -> Noise:
    """From (samples, bins) counts, and what is expected of them up to a factor for each bin."""
    design = design if design.residual_df else design.reduced()
    running = [np.pad(each, ((0, 0), (1, 0))).cumsum(axis=1) for each in (counts, exposure)]
    totals = running[0].sum(axis=0)

    def windows(length: int) -> list[Floats]:
        first = _by_reads(totals[length::length] - totals[:-length:length], len(counts)) * length
        return [each[:, first + length] - each[:, first] for each in running]

    typical = windows(min(TYPICAL_LENGTH, counts.shape[1]))
    regression = _with_quality(_fit_family(*typical, design, family), *typical, design)
    by_length = {}
    for length in lengths.tolist():
        sums = windows(length)
        if sums[0].shape[1] >= FEWEST_WINDOWS or not by_length:
            fitted = replace(_fit_family(*sums, design, family), quality=regression.quality)
            by_length[length] = _fit_spread(fitted, *sums, design)
    return Noise(by_length)


def _by_reads(totals: Floats, samples: int) -> Integers:
    """Windows picked evenly by reads, as regions are: most windows of a real study are empty."""
    mass = np.cumsum(np.minimum(totals, OUTLYING * totals[totals > 0].mean()))
    picks = np.linspace(0, mass[-1], max(WINDOW_CELLS // samples, 2000) + 1)[1:]
    return np.unique(np.searchsorted(mass, picks))


def _fit_family(
    counts: Floats, exposure: Floats, design: Design, family: EmissionFamily
) -> Regression:
    step = max(1, counts.size // FAMILY_CELLS)
    counts, exposure, ones = counts[:, ::step], exposure[:, ::step], np.ones((len(counts), 1))
    means = exposure * counts.sum(axis=0) / exposure.sum(axis=0)
    regression = Regression(family, family.fit(counts, means, np.ones_like(means)), ones)
    # Fitted means lie too near their own counts. Moving them away restores the residuals' size.
    fit = regression.fit(counts, exposure, design)
    free = fit.leverage < 0.99
    counts, means, leverage = counts[free], fit.means[free], fit.leverage[free]
    means = np.maximum(counts - (counts - means) / np.sqrt(1 - leverage), means / 2)
    return Regression(family, family.fit(counts, means, np.ones_like(means)), ones)


def _with_quality(
    regression: Regression, counts: Floats, exposure: Floats, design: Design
) -> Regression:
    """Weigh each sample by the inverse of its spread, so that a poor replicate counts for less."""
    for _ in range(3):
        fit = regression.fit(counts, exposure, design)
        deviances = np.minimum(fit.deviances, 3 * OUTLYING * fit.deviances.mean()).sum(axis=1)
        df = (1 - fit.leverage).sum(axis=1)
        scale = max(deviances.sum() / df.sum(), 1e-9)
        spread = (deviances / scale + 100) / (df + 100)
        quality = regression.quality / spread[:, None]
        regression = replace(regression, quality=quality / quality.mean())
    return regression


def _fit_spread(
    regression: Regression, counts: Floats, exposure: Floats, design: Design
) -> WindowNoise:
    """Take the spreads as a trend with abundance, times an F distribution."""
    df = design.residual_df
    spreads = regression.fit(counts, exposure, design).deviances.sum(axis=0) / df
    spreads = np.clip(spreads, 1e-6, OUTLYING * spreads.mean() + 1e-6)
    log_totals = np.log1p(counts.sum(axis=0))
    count = int(np.clip(len(spreads) * df // STRATUM_DF, 1, STRATA))
    strata = np.array_split(np.argsort(log_totals, kind="stable"), count)
    centres = np.array([log_totals[stratum].mean() for stratum in strata])
    trend = np.array([spreads[stratum].mean() for stratum in strata])

    middle, high = np.quantile(spreads / np.interp(log_totals, centres, trend), [0.6, 0.97])
    middles, highs = fdtri(df, PRIOR_DFS, 0.6), fdtri(df, PRIOR_DFS, 0.97)
    best = np.argmin(np.abs(np.log(highs / middles * middle / high)))
    return WindowNoise(regression, centres, trend * middle / middles[best], PRIOR_DFS[best])
