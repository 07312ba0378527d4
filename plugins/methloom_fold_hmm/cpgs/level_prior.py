"""Where changes tend to lie: losses in methylated DNA, say, and gains in unmethylated DNA.

By chance alone, regions arise at the levels that most of the genome has. So the prior odds of a
region are how common its direction and level are among the study's clear regions, over how common
they are among those of permuted labels. Where nothing is clear, all are alike.
"""

from typing import NamedTuple

import numpy as np

from methloom.core.dmr import Mask
from methloom.core.emissions import Floats

LOG_ODDS = np.linspace(-5, 5, 41)
BANDWIDTH = 0.35
PRIOR_REGIONS, PRIOR_SHARE = 10.0, 0.05
"""Clear regions that are added as if they lay like chance ones: a number, and a share of all."""
RAREST = 0.002


class RegionLevels(NamedTuple):
    """Of some regions."""

    is_hyper: Mask
    log_odds: Floats
    """Of all samples together."""

    def density(self) -> Floats:
        """(2, LOG_ODDS): the smoothed number of losses, and of gains."""
        distances = self.log_odds.clip(LOG_ODDS[0], LOG_ODDS[-1])[:, None] - LOG_ODDS
        kernels = np.exp(-0.5 * (distances / BANDWIDTH) ** 2)
        return np.array([kernels[side].sum(axis=0) for side in (~self.is_hyper, self.is_hyper)])


class LevelPrior(NamedTuple):
    table: Floats = np.zeros((2, len(LOG_ODDS)))

    @classmethod
    def fitted(cls, clear: RegionLevels, by_chance: RegionLevels) -> LevelPrior:
        count = len(clear.is_hyper)
        pseudo_count = PRIOR_REGIONS + PRIOR_SHARE * count
        shares = by_chance.density() / max(len(by_chance.is_hyper), 1) + RAREST
        return cls(np.log((clear.density() / shares + pseudo_count) / (count + pseudo_count)))

    def log_odds(self, regions: RegionLevels) -> Floats:
        losses, gains = (np.interp(regions.log_odds, LOG_ODDS, each) for each in self.table)
        return np.asarray(np.where(regions.is_hyper, gains, losses))
