"""What the groups differ by all over the genome: by conversion, or by a true shift."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, stdtr

from methloom.core.emissions import Floats
from methloom_fold_hmm.cpgs.block import CpgBlock
from methloom_fold_hmm.cpgs.counts import MethylatedCounts
from methloom_fold_hmm.cpgs.tiles import UNMETHYLATED, MethylatedTiles, is_compared, steps_through
from methloom_fold_hmm.design import Design
from methloom_fold_hmm.noise import Noise

SHARED = 0.9
"""A shift is genome-wide as far as this share of the methylated tiles has it."""
SAME_HEIGHT, FEWEST_WINDOWS, WINDOW_CPGS, LARGEST_EFFECT = 0.15, 30, 16, 4.0
MODE_STEPS = 10
LOWEST_SHARE, HIGHEST_FLOOR = 0.01, 0.4
"""A group's lowest windows show its failed conversion, unless they are too high even for that."""
CONVERSION_MARGIN = 1.3
NOTABLE_LEVEL, NOTABLE_P_VALUE = 0.03, 0.05


@dataclass(frozen=True)
class Shift:
    """The two levels are (samples,), and NaN if the study has too little such DNA."""

    effect: float
    """In methylated DNA outside the wide regions."""
    methylated: Floats
    conversion: float
    """The effect in unmethylated DNA, times its level: about a difference in conversion."""
    unmethylated: Floats

    @classmethod
    def fitted(cls, training: CpgBlock, noise: Noise, design: Design) -> Shift:
        return cls(*_methylated(training, noise, design), *_unmethylated(training, noise, design))

    def limits(self, log_odds: Floats) -> Floats:
        """(2, places): the least and the most effect that need no local cause, by pooled level.

        They take in 0, and the shift whether it scales the odds or the levels.
        """
        levels, usual = expit(log_odds), np.nan_to_num(self.methylated.mean())
        of_shift = self.effect * np.maximum(1, (1 - usual) / (1 - levels + 1e-6))
        of_conversion = CONVERSION_MARGIN * self.conversion / (levels + 1e-6)
        least, most = np.minimum(of_shift, of_conversion), np.maximum(of_shift, of_conversion)
        return np.array([least.clip(-LARGEST_EFFECT, 0), most.clip(0, LARGEST_EFFECT)])

    def is_true_shift(self, design: Design) -> bool:
        """Whether methylated DNA differs beyond replicates, conversion and regions."""
        failed = np.nan_to_num(self.unmethylated)
        converted = (self.methylated - failed) / (1 - failed)
        # Many regions of one direction move the mean level too, but not the commonest effect.
        case, control = (self.methylated[each].mean() for each in (design.cases, design.controls))
        is_common = abs(self.effect) > abs(logit(case) - logit(control)) / 2
        return bool(is_common) and _differs(self.methylated, design) and _differs(converted, design)

    def conversion_differs(self, design: Design) -> bool:
        return _differs(self.unmethylated, design)


def _methylated(training: CpgBlock, noise: Noise, design: Design) -> tuple[float, Floats]:
    """Most of a genome may lie in wide regions. So the shift is the least that nearly all has."""
    tiles = MethylatedTiles.of(training, design)
    if len(tiles.first) < FEWEST_WINDOWS:
        return 0.0, np.full(len(design.membership), np.nan)
    effects, variances = tiles.effects(noise, design)
    steps = steps_through(effects, variances, np.array([0, len(tiles.first)]))
    heights = np.repeat(steps.height, steps.stop - steps.first)
    distances = np.abs(heights - np.clip(0, *np.quantile(heights, [1 - SHARED, SHARED])))
    ordinary = distances <= distances.min() + SAME_HEIGHT
    effect = _mode(effects[ordinary], variances[ordinary], float(np.median(heights[ordinary])))
    return effect, _sample_levels(tiles.windows.subset(ordinary))


def _unmethylated(training: CpgBlock, noise: Noise, design: Design) -> tuple[float, Floats]:
    first = np.arange(0, training.bounds[-1] - WINDOW_CPGS + 1, WINDOW_CPGS)
    windows = training.windows(first, first + WINDOW_CPGS)
    windows = windows.subset(is_compared(windows, design))
    if len(windows.abundance):
        levels = np.array([windows.level_of(each) for each in (design.controls, design.cases)])
        floors = np.quantile(levels, LOWEST_SHARE, axis=1, keepdims=True)
        windows = windows.subset(
            np.all(levels < UNMETHYLATED + floors * (floors < HIGHEST_FLOOR), 0)
        )
    if len(windows.abundance) < FEWEST_WINDOWS:
        return 0.0, np.full(len(design.membership), np.nan)
    effects = noise.near(WINDOW_CPGS).regression.contrast(windows, design).difference
    scaled = effects * expit(windows.abundance)
    return float(scaled.clip(*np.quantile(scaled, [0.1, 0.9])).mean()), _sample_levels(windows)


def _mode(values: Floats, variances: Floats, start: float) -> float:
    """By mean shift. A mean or a median would follow the regions, if most have one direction."""
    centre = start
    for _ in range(MODE_STEPS):
        weights = np.exp(-((values - centre) ** 2) / variances / 4) / variances
        centre = float(np.average(values, weights=weights + 1e-300))
    return centre


def _sample_levels(windows: MethylatedCounts) -> Floats:
    """Each sample's, had it covered the CpGs that the others do."""
    pooled = windows.counts.sum() / windows.totals.sum()
    expected = windows.totals * expit(windows.abundance)
    return np.asarray(pooled + (windows.counts - expected).sum(axis=1) / windows.totals.sum(axis=1))


def _differs(levels: Floats, design: Design) -> bool:
    residuals, _, contrast = design.project(levels[:, None], np.ones((len(levels), 1)))
    difference, df = abs(float(contrast[:, 0] @ levels)), design.residual_df
    if not df:
        return difference > 2 * NOTABLE_LEVEL
    error = np.sqrt(np.sum(residuals**2) / df / design.information + 1e-12)
    return bool(difference > NOTABLE_LEVEL and 2 * stdtr(df, -difference / error) < NOTABLE_P_VALUE)
