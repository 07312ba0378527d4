"""A first scale between the groups, which no change can pull along, however wide or rich.

The ratio of two groups in rich bins has a mode for each kind of place: unchanged, lost or gained.
The unchanged need not be the commonest. It is the one that agrees with the background.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from methloom.core.dmr import Mask
from methloom.core.emissions import Floats
from methloom.genome.intervals import Integers, densest, tile_sums
from methloom_fold_hmm.capture.normalisation import (
    GRADE_VALUES,
    GRADES,
    TILE,
    CaptureReads,
    Grades,
    SizeFactors,
)
from methloom_fold_hmm.steps import density, fit_steps

STEP_PENALTY, TILE_CAP, BANDWIDTH = 4.0, 20.0, 0.05
LEAST_MASS, FEWEST_TILES, HIGHEST_VALLEY = 0.05, 30, 0.6
EFFICIENCY_SD, BATCH_SD = 0.15, 0.1
"""Of log efficiency: the least that is assumed between samples, and that between groups."""
WIDE_GAIN_LOG_ODDS = -2.0
"""Most of a genome is methylated, so it is more often lost than gained."""
STRATA, STRATUM_TILES, OUTLYING = 12, 150, 0.6


class Anchor(NamedTuple):
    changed_share: float
    """Of the rich bins, those that lie in other modes than the unchanged one."""
    commonest_change: float
    """The log fold of the largest of those modes; 0 if there is none."""


def anchored(
    sizes: SizeFactors, stretch: CaptureReads, grades: Grades, membership: Integers
) -> tuple[SizeFactors, list[Anchor]]:
    """`sizes` suit each group on its own. These put each group of cases on the controls' scale."""
    sizes, anchors = replace(sizes, curves=sizes.curves.copy()), []
    for group in range(1, membership.max() + 1):
        anchors.append(_anchor(sizes, stretch, grades, membership == 0, membership == group))
    sizes.curves[:] /= np.exp(np.log(sizes.curves).mean(axis=1, keepdims=True))
    return sizes, anchors


def _anchor(
    sizes: SizeFactors, stretch: CaptureReads, grades: Grades, controls: Mask, cases: Mask
) -> Anchor:
    """Rescales the cases' curves in place."""
    scaled = stretch.counts / sizes.exposure(stretch, grades)
    sides = [scaled[controls], scaled[cases]]
    tiles = [tile_sums(side, TILE) for side in sides]
    control, case = (each.mean(axis=0) for each in tiles)
    richer = np.maximum(control, case)
    rich = richer >= np.median(richer[richer > 0])
    raw = np.log((case[rich] + 0.25) / (control[rich] + 0.25))

    ratios, trends = raw.copy(), []
    for grade in grades[1:]:
        tile_grades = grade[np.minimum(np.flatnonzero(rich) * TILE + TILE // 2, len(grade) - 1)]
        trends.append(_trend(ratios, tile_grades))
        ratios -= trends[-1][tile_grades]
    modes, masses = _modes(ratios, _precisions([each[:, rich] for each in tiles]))

    chosen, floor = int(masses.argmax()), np.zeros(2)
    if stretch.is_background is not None:
        in_background = stretch.is_background & stretch.counts.any(axis=0)
        floor = np.array([side[:, in_background].mean(axis=0).sum() for side in sides]) + 0.1
        floor /= max(np.count_nonzero(in_background), 1)
        efficiencies = modes + np.mean(raw - ratios) - np.log(floor[1] / floor[0])
        variance = _efficiency_variance(stretch, controls, cases)
        scores = np.log(masses) - efficiencies**2 / variance / 2
        chosen = int(np.argmax(scores + WIDE_GAIN_LOG_ODDS * (modes < modes[chosen])))

    for curve, trend in zip(sizes.curves[1:], trends, strict=True):
        curve[cases] *= np.exp(trend)
    factors = np.full(GRADES, np.exp(modes[chosen]))
    if stretch.is_background is not None:
        # Efficiency scales only what stands above the background.
        left = [
            trend[grade[in_background]] for trend, grade in zip(trends, grades[1:], strict=True)
        ]
        at_floor = floor[1] / floor[0] / np.exp(sum(each.mean() for each in left if len(each)))
        abundance = np.mean(GRADE_VALUES[grades[0, in_background]]) if in_background.any() else 0
        shares, rich_share = (
            (abundance / GRADE_VALUES).clip(max=1),
            abundance * TILE / np.median(richer[rich]),
        )
        factors *= (at_floor / factors) ** (
            (shares - min(rich_share, 0.5)) / (1 - min(rich_share, 0.5))
        )
    sizes.curves[0, cases] *= factors
    others = np.where(np.arange(len(masses)) == chosen, 0, masses)
    return Anchor(others.sum(), (modes[others.argmax()] - modes[chosen]) * others.any())


def _trend(ratios: Floats, grades: Grades) -> Floats:
    """(GRADES,): Huber's mean of the ratios in strata of a covariate, interpolated."""
    count = int(np.clip(len(ratios) // STRATUM_TILES, 1, STRATA))
    edges = np.quantile(grades, np.arange(1, count) / count)
    strata = np.unique(np.searchsorted(edges, grades), return_inverse=True)[1]
    sizes = np.bincount(strata)
    means = np.bincount(strata, ratios) / sizes
    for _ in range(5):
        means += np.bincount(strata, np.clip(ratios - means[strata], -OUTLYING, OUTLYING)) / sizes
    return np.interp(np.arange(GRADES), np.bincount(strata, grades) / sizes, means)


def _precisions(groups: list[Floats]) -> Floats:
    """Of the log ratio of two groups' means in each tile, from their (samples, tiles)."""
    typical = np.mean([each.mean() for each in groups])
    means = [each.mean(axis=0) + 0.25 for each in groups]
    shapes = [1 / mean + 1 / typical for mean in means]
    scales = [
        np.mean(each.var(axis=0, ddof=1) / mean**2 / shape) if len(each) > 1 else 1.0
        for each, mean, shape in zip(groups, means, shapes, strict=True)
    ]
    parts = zip(scales, shapes, groups, strict=True)
    return np.asarray(1 / sum(max(scale, 0.1) * shape / len(each) for scale, shape, each in parts))


def _modes(ratios: Floats, precisions: Floats) -> tuple[Floats, Floats]:
    """The distinct modes of the ratios once they are averaged along steps, and their shares."""
    steps = fit_steps(ratios, precisions, np.array([0, len(ratios)]), STEP_PENALTY, TILE_CAP)
    lengths = steps.stop - steps.first
    heights = np.repeat(steps.height, lengths)
    error = float(np.median(np.repeat(steps.precision, lengths)) ** -0.5)
    grid, mass = density(steps.height, lengths / len(ratios), max(BANDWIDTH, error))
    left, right = np.maximum.accumulate(mass), np.maximum.accumulate(mass[::-1])[::-1]
    in_valley = mass < HIGHEST_VALLEY * np.minimum(left, right)
    is_lowest = (mass <= np.roll(mass, 1)) & (mass < np.roll(mass, -1))
    basins = np.searchsorted(grid[in_valley & is_lowest], heights)
    shares = np.bincount(basins) / len(ratios)
    kept = np.flatnonzero(shares >= min(max(LEAST_MASS, FEWEST_TILES / len(ratios)), shares.max()))
    return np.array([densest(heights[basins == each], 0.5) for each in kept]), shares[kept]


def _efficiency_variance(stretch: CaptureReads, controls: Mask, cases: Mask) -> float:
    """That of the difference between the groups' mean log efficiencies, if it is only chance."""
    reads, background = stretch.library_totals()
    groups = [np.log(reads / background)[side] for side in (controls, cases)]
    spreads = [max(each.var(ddof=1) if len(each) > 1 else 0, EFFICIENCY_SD**2) for each in groups]
    return BATCH_SD**2 + float(sum(a / len(b) for a, b in zip(spreads, groups, strict=True)))
