"""How much replicates differ, by the length and abundance of a region.

Neighbouring bins share biological variation, and may share reads, so the variance of a sum of bins
does not follow from one bin's. It is measured on windows of each length instead.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri, fdtri, polygamma

from methloom.core.emissions import Emission, Floats
from methloom.genome.intervals import Integers
from methloom_fold_hmm.design import Design
from methloom_fold_hmm.regression import Regression
from methloom_fold_hmm.windows import BinBlock, WindowCounts

LENGTHS = (1, 2, 3, 4, 6, 8, 11, 16, 23, 32, 64, 128, 256)
TYPICAL_LENGTH = 8
WINDOW_VALUES = 60_000  # samples times windows
FEWEST_WINDOWS = 30
STRATA, STRATUM_DF = 8, 1500
PRIOR_DFS = np.geomspace(2, 200, 40)
QUALITY_PRIOR_DF, MISFIT_TAIL = 100, 0.01
GROUP_DF_RANGE = 3, 10_000
STEEPEST_SPREAD_SLOPE = 0.95
DIFFERING = 6  # chi-square
OUTLYING = 10  # times the mean


class RegionTests(NamedTuple):
    z: Floats
    """Standard normal where nothing differs, and positive for a gain."""
    information: Floats
    """The inverse variance of a small effect."""
    t: Floats
    df: Floats
    variance: Floats
    """That of a small effect, by the region's own spread."""


@dataclass(frozen=True)
class WindowNoise:
    """A quasi-likelihood model for regions of one length."""

    regression: Regression
    flank_slope: float
    """How much of a sample's excess in the flanks is expected inside."""
    spread_slope: float
    """Likewise for how much more than usual the replicates differ nearby."""
    abundances: Floats
    scales: Floats
    """The prior deviance per degree of freedom, at each of the `abundances`."""
    prior_df: float
    """How many degrees of freedom that prior is worth, beside a region's own spread."""
    group_scales: Floats
    """(groups, strata): each group's spread relative to `scales`."""
    group_df: float
    """What a region's pooled spread is worth beside one group's own, in degrees of freedom."""

    def scale(self, abundance: Floats) -> Floats:
        return np.interp(abundance, self.abundances, self.scales)

    def information(self, windows: WindowCounts, design: Design) -> Floats:
        """Of windows whose counts are just their means."""
        weights, abundance = self.regression.weights(windows, windows.counts), windows.abundance
        shares = design.project(weights, weights).contrast ** 2 / weights
        variance = np.sum(shares * self.relative(abundance)[design.membership], axis=0)
        return np.asarray(1 / (variance * self.scale(abundance)))

    def relative(self, abundance: Floats) -> Floats:
        """(groups, regions)"""
        return np.array([np.interp(abundance, self.abundances, each) for each in self.group_scales])

    def test(self, windows: WindowCounts, design: Design, null: Floats) -> RegionTests:
        """A moderated t test, given what the flanks show of each sample's own variation.

        It moves from Student's towards Welch's as far as the groups' spreads differ by place.
        """
        adjusted = windows.shifted(self.flank_slope * windows.flank_excess)
        difference, *parts = self.regression.contrast(adjusted, design)
        variances, squares, dfs = (_by_group(each, design) for each in parts)
        local = _local_scale(windows.nearby_spread, self.spread_slope)
        scale, relative = local * self.scale(windows.abundance), self.relative(windows.abundance)
        variances, squares, dfs = variances * relative, squares / relative, dfs.clip(min=0)
        residual_df = dfs.sum(axis=0)
        pooled_df = self.prior_df + residual_df
        pooled = (self.prior_df * scale + squares.sum(axis=0)) / pooled_df
        own = variances * (self.group_df * pooled + squares) / (self.group_df + dfs)
        variance = own.sum(axis=0)
        # Satterthwaite's, for what the groups' shares of the variance add to the pooled estimate.
        excess = own / variance - dfs / residual_df.clip(min=1)
        df = 1 / (1 / pooled_df + np.sum(excess**2 / (self.group_df + dfs), axis=0))
        t = (difference - null) / np.sqrt(variance)
        # Wallace's normalising transform of Student's t, which never underflows.
        z = np.copysign(np.sqrt((df - 0.5) * np.log1p(t**2 / df)), t)
        return RegionTests(z, 1 / (variances.sum(axis=0) * scale), t, df, variance)


@dataclass(frozen=True)
class Noise:
    by_length: dict[int, WindowNoise]

    def near(self, length: int) -> WindowNoise:
        return self.by_length[int(self._nearest(np.array([length]))[0])]

    def test(
        self, windows: WindowCounts, lengths: Integers, design: Design, null: Floats | float = 0
    ) -> RegionTests:
        """Of whether each effect differs from the `null` one."""
        results = np.empty((len(RegionTests._fields), len(lengths)))
        nearest, nulls = self._nearest(lengths), np.broadcast_to(null, len(lengths))
        for length in np.unique(nearest).tolist():
            these = np.flatnonzero(nearest == length)
            results[:, these] = self.by_length[length].test(
                windows.subset(these), design, nulls[these]
            )
        return RegionTests(*results)

    def _nearest(self, lengths: Integers) -> Integers:
        fitted = np.array(list(self.by_length))
        return fitted[np.searchsorted(np.sqrt(fitted[1:] * fitted[:-1]), lengths)]


def fit_noise(
    block: BinBlock,
    design: Design,
    family: Emission,
    *,
    flanks: bool = True,
    lengths: Sequence[int] = LENGTHS,
) -> Noise:
    design = design if design.residual_df else design.reduced()
    sample = windows_to_learn_from(block, TYPICAL_LENGTH)
    typical = _with_quality(Regression.fitted(sample, design, family), sample, design)
    by_length: dict[int, WindowNoise] = {}
    for length in lengths:
        if by_length and np.count_nonzero(np.diff(block.support_before[::length])) < FEWEST_WINDOWS:
            break
        sample = windows_to_learn_from(block, length)
        flank_slope = _flank_slope(typical, sample, design) if flanks else 0.0
        sample = sample.shifted(flank_slope * sample.flank_excess)
        regression = replace(Regression.fitted(sample, design, family), quality=typical.quality)
        by_length[length] = _fit_spread(regression, flank_slope, sample, design)
    # Counts in shorter windows are too coarse to show how the groups' spreads vary.
    group_df = Noise(by_length).near(TYPICAL_LENGTH).group_df
    for length in by_length.keys() & range(TYPICAL_LENGTH):
        by_length[length] = replace(by_length[length], group_df=group_df)
    return Noise(by_length)


def _by_group(values: Floats, design: Design) -> Floats:
    groups = (design.membership == group for group in range(design.membership.max() + 1))
    return np.array([values.compress(members, axis=0).sum(axis=0) for members in groups])


def _local_scale(nearby_spread: Floats | float, slope: float) -> Floats | float:
    return 1 + slope * (nearby_spread - 1)


def _flank_slope(regression: Regression, windows: WindowCounts, design: Design) -> float:
    """The slope of windows' residuals on their flanks', both free of any group difference."""
    means = regression.fit(windows, design).means
    weights = regression.weights(windows, means)
    flanks = design.project(windows.flank_excess, weights).residuals
    covariance = np.sum(weights * flanks * (windows.counts - means) / windows.slopes(means))
    return float(np.clip(covariance / (np.sum(weights * flanks**2) + 1), 0, 1))


def windows_to_learn_from[W: WindowCounts](block: BinBlock[W], length: int) -> W:
    """They are picked evenly by their data, as regions are: most of a capture study's are empty."""
    support = np.diff(block.support_before[::length])
    mass = np.cumsum(np.minimum(support, OUTLYING * support[support > 0].mean()))
    picks = np.linspace(0, mass[-1], max(WINDOW_VALUES // block.samples, 2000) + 1)[1:]
    first = np.unique(np.searchsorted(mass, picks)) * length
    return block.windows(first, first + length)


def _with_quality(regression: Regression, windows: WindowCounts, design: Design) -> Regression:
    """Weigh each sample by the inverse of its spread, so that a poor replicate counts for less."""
    for _ in range(3):
        _, _, squares, dfs = regression.contrast(windows, design)
        # A poor replicate is noisy all over. Where the model misfits, it blames a few samples.
        totals, (middle, high) = squares.sum(axis=0), chdtri(design.residual_df, [0.5, MISFIT_TAIL])
        fitting = totals <= np.median(totals) * high / middle
        squares, df = (each[:, fitting].sum(axis=1) for each in (squares, dfs))
        scale = max(squares.sum() / df.sum(), 1e-9)
        spread = (squares / scale + QUALITY_PRIOR_DF) / (df + QUALITY_PRIOR_DF)
        quality = regression.quality / spread[:, None]
        regression = replace(regression, quality=quality / quality.mean())
    return regression


def _fit_spread(
    regression: Regression, flank_slope: float, windows: WindowCounts, design: Design
) -> WindowNoise:
    """Take the spreads as a trend with abundance, times an F distribution."""
    contrast = regression.contrast(windows, design)
    is_replicated = contrast.dfs.sum(axis=0) > 0.5
    difference, variances, squares, dfs = (each[..., is_replicated] for each in contrast)
    df, abundance = round(np.median(dfs.sum(axis=0))), windows.abundance[is_replicated]
    spreads = squares.sum(axis=0) / dfs.sum(axis=0)
    spreads = np.clip(spreads, 1e-6, OUTLYING * spreads.mean() + 1e-6)
    count = int(np.clip(len(spreads) * df // STRATUM_DF, 1, STRATA))
    strata = np.array_split(np.argsort(abundance, kind="stable"), count)
    centres = np.array([abundance[stratum].mean() for stratum in strata])
    trend = np.array([spreads[stratum].mean() for stratum in strata])
    nearby = np.broadcast_to(windows.nearby_spread, is_replicated.shape)[is_replicated]
    excess = nearby - nearby.mean()
    slope = np.sum(excess * spreads / np.interp(abundance, centres, trend)) / (
        np.sum(excess**2) + 1e-9
    )
    spread_slope = float(np.clip(slope, 0, STEEPEST_SPREAD_SLOPE))
    spreads /= _local_scale(nearby, spread_slope)
    trend = np.array([spreads[stratum].mean() for stratum in strata])

    middle, high = np.quantile(spreads / np.interp(abundance, centres, trend), [0.6, 0.97])
    middles, highs = fdtri(df, PRIOR_DFS, 0.6), fdtri(df, PRIOR_DFS, 0.97)
    best = np.argmin(np.abs(np.log(highs / middles * middle / high)))
    # Where the groups differ, so do their residuals, though neither group is the noisier.
    contrasts = difference**2 / (
        variances.sum(axis=0) * np.interp(abundance, centres, trend) + 1e-12
    )
    alike = [each[contrasts[each] <= max(DIFFERING, np.median(contrasts[each]))] for each in strata]
    group_scales, group_df = _fit_groups(_by_group(squares, design), _by_group(dfs, design), alike)
    return WindowNoise(
        regression=regression,
        flank_slope=flank_slope,
        spread_slope=spread_slope,
        abundances=centres,
        scales=trend * middle / middles[best],
        prior_df=PRIOR_DFS[best],
        group_scales=group_scales,
        group_df=group_df,
    )


def _fit_groups(squares: Floats, dfs: Floats, strata: list[Integers]) -> tuple[Floats, float]:
    """From (groups, windows): the groups' relative spreads, and how much those vary by place."""
    capped = np.minimum(squares, OUTLYING * squares.mean(axis=1, keepdims=True))
    relative, parts = np.empty((len(squares), len(strata))), []
    for index, stratum in enumerate(strata):
        own, df = capped[:, stratum].sum(axis=1), dfs[:, stratum].sum(axis=1)
        scale = max(own.sum() / df.sum(), 1e-9)
        relative[:, index] = (own / scale + QUALITY_PRIOR_DF) / (df + QUALITY_PRIOR_DF)
        parts.append(np.log(squares[:, stratum] / relative[:, [index]] + 1e-3 * scale))
    df = dfs.mean(axis=1)
    if np.count_nonzero(replicated := df > 1.5) < 2:
        return relative, GROUP_DF_RANGE[1]
    # The log of a chi-square on d degrees of freedom has the variance trigamma(d / 2), near 2 / d.
    logs = np.hstack(parts)[replicated]
    logs -= logs.mean(axis=1, keepdims=True)
    seen = logs.var(axis=0, ddof=1)
    least = seen.mean() - 2 * seen.std() / np.sqrt(len(seen))
    excess = least - polygamma(1, df[replicated] / 2).mean()
    return relative, float(np.clip(2 / max(excess, 1e-9), *GROUP_DF_RANGE))
