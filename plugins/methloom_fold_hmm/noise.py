"""How much replicates differ, by the length and abundance of a region.

Neighbouring bins share biological variation, and may share reads, so the variance of a sum of bins
does not follow from one bin's. It is measured on windows of each length instead.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import fdtri

from methloom.core.emissions import EmissionFamily, Floats
from methloom.intervals import Integers
from methloom_fold_hmm.design import Design
from methloom_fold_hmm.regression import Regression
from methloom_fold_hmm.scaled import Scaled, Windows

LENGTHS = (1, 2, 3, 4, 6, 8, 11, 16, 23, 32, 64, 128, 256)
TYPICAL_LENGTH = 8
WINDOW_CELLS, FAMILY_CELLS = 60_000, 6_000  # samples times windows
FEWEST_WINDOWS = 30
STRATA, STRATUM_DF = 8, 1500
PRIOR_DFS = np.geomspace(2, 200, 40)
QUALITY_PRIOR_DF = 100
OUTLYING = 10  # times the mean


class RegionTests(NamedTuple):
    z: Floats
    """Standard normal where nothing differs, and positive for a gain."""
    information: Floats
    """The inverse variance of a small log fold change."""


@dataclass(frozen=True)
class WindowNoise:
    """A quasi-likelihood model for regions of one length."""

    regression: Regression
    carry_over: float
    """How much of a sample's excess in the flanks is expected inside."""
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
        return np.asarray(1 / (variance * self.scale(means.sum(axis=0))))

    def test(self, windows: Windows, design: Design) -> RegionTests:
        """A moderated t test, given what the flanks show of each sample's own variation."""
        exposure = _exposure(windows, self.carry_over)
        difference, variance, squares, _ = self.regression.compare(windows.counts, exposure, design)
        scale = self.scale(windows.counts.sum(axis=0))
        spread = self.prior_df * scale + squares.sum(axis=0)
        # Wallace's normalising transform of Student's t, which never underflows.
        df = self.prior_df + design.residual_df
        z = np.sqrt((df - 0.5) * np.log1p(difference**2 / variance / spread))
        return RegionTests(np.copysign(z, difference), 1 / (variance * scale))


@dataclass(frozen=True)
class Noise:
    by_length: dict[int, WindowNoise]

    def near(self, length: int) -> WindowNoise:
        return self.by_length[int(self._nearest(np.array([length]))[0])]

    def test(self, windows: Windows, lengths: Integers, design: Design) -> RegionTests:
        results = np.empty((len(RegionTests._fields), len(lengths)))
        nearest = self._nearest(lengths)
        for length in np.unique(nearest).tolist():
            these = np.flatnonzero(nearest == length)
            results[:, these] = self.by_length[length].test(windows.subset(these), design)
        return RegionTests(*results)

    def _nearest(self, lengths: Integers) -> Integers:
        fitted = np.array(list(self.by_length))
        return fitted[np.searchsorted(np.sqrt(fitted[1:] * fitted[:-1]), lengths)]


def fit_noise(scaled: Scaled, design: Design, family: EmissionFamily) -> Noise:
    design = design if design.residual_df else design.reduced()
    totals = np.append(0, scaled.stretch.counts.sum(axis=0)).cumsum(dtype=float)

    def windows(length: int) -> Windows:
        reads = np.diff(totals[::length])
        first = _by_reads(reads, len(scaled.counts)) * length
        return scaled.windows(first, first + length)

    counts, expected, _ = windows(TYPICAL_LENGTH)
    typical = _with_quality(_fit_family(counts, expected, design, family), counts, expected, design)
    by_length: dict[int, WindowNoise] = {}
    for length in LENGTHS:
        if by_length and np.count_nonzero(np.diff(totals[::length])) < FEWEST_WINDOWS:
            break
        sample = windows(length)
        carry_over = _carry_over(typical, sample, design)
        counts, exposure = sample.counts, _exposure(sample, carry_over)
        regression = replace(_fit_family(counts, exposure, design, family), quality=typical.quality)
        spread = _fit_spread(regression, counts, exposure, design)
        by_length[length] = WindowNoise(regression, carry_over, *spread)
    return Noise(by_length)


def _exposure(windows: Windows, carry_over: float) -> Floats:
    return windows.expected * np.exp(carry_over * windows.flank_excess)


def _carry_over(regression: Regression, windows: Windows, design: Design) -> float:
    """The slope of windows' residuals on their flanks', both free of any group difference."""
    means = regression.fit(windows.counts, windows.expected, design).means
    weights = regression.weights(means)
    flanks = design.project(windows.flank_excess, weights).residuals
    covariance = np.sum(weights * flanks * (windows.counts / means - 1))
    return float(np.clip(covariance / (np.sum(weights * flanks**2) + 1), 0, 1))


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
        _, _, squares, leverage = regression.compare(counts, exposure, design)
        squares = np.minimum(squares, 3 * OUTLYING * squares.mean()).sum(axis=1)
        df = (1 - leverage).sum(axis=1)
        scale = max(squares.sum() / df.sum(), 1e-9)
        spread = (squares / scale + QUALITY_PRIOR_DF) / (df + QUALITY_PRIOR_DF)
        quality = regression.quality / spread[:, None]
        regression = replace(regression, quality=quality / quality.mean())
    return regression


def _fit_spread(
    regression: Regression, counts: Floats, exposure: Floats, design: Design
) -> tuple[Floats, Floats, float]:
    """Take the spreads as a trend with abundance, times an F distribution."""
    df = design.residual_df
    spreads = regression.compare(counts, exposure, design).squares.sum(axis=0) / df
    spreads = np.clip(spreads, 1e-6, OUTLYING * spreads.mean() + 1e-6)
    log_totals = np.log1p(counts.sum(axis=0))
    count = int(np.clip(len(spreads) * df // STRATUM_DF, 1, STRATA))
    strata = np.array_split(np.argsort(log_totals, kind="stable"), count)
    centres = np.array([log_totals[stratum].mean() for stratum in strata])
    trend = np.array([spreads[stratum].mean() for stratum in strata])

    middle, high = np.quantile(spreads / np.interp(log_totals, centres, trend), [0.6, 0.97])
    middles, highs = fdtri(df, PRIOR_DFS, 0.6), fdtri(df, PRIOR_DFS, 0.97)
    best = np.argmin(np.abs(np.log(highs / middles * middle / high)))
    return centres, trend * middle / middles[best], PRIOR_DFS[best]
