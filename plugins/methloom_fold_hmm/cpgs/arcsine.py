"""Levels on the scale where the scan for carriers works."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from methloom.core.dmr import Mask, Track
from methloom.core.emissions import Floats
from methloom_fold_hmm.cpgs.block import CpgBlock
from methloom_fold_hmm.cpgs.counts import MethylatedCounts
from methloom_fold_hmm.cpgs.shift import Shift
from methloom_fold_hmm.regression import Regression
from methloom_fold_hmm.stabilising import Stabilised, StabilisingScale

FEWEST_READS = 8.0  # of an average sample, in a window
USUAL_READS = 100.0


@dataclass(frozen=True)
class ArcsineScale(StabilisingScale[CpgBlock]):
    """The arcsine of the root of a level has a variance of about (1 / total + correlation) / 4."""

    correlation: float
    shift: Shift
    is_case: Mask
    """Among the samples of the two groups."""

    @classmethod
    def of(cls, regression: Regression, shift: Shift, is_case: Mask) -> ArcsineScale:
        """The beta-binomial that has the family's variance in a usual window."""
        usual = MethylatedCounts.of(USUAL_READS * np.array([0.5, 0.5, 1])[:, None, None])
        excess = regression.variance(usual, usual.counts) / usual.slopes(usual.counts) - 1
        return cls(max(excess.item() / USUAL_READS, 1e-3), shift, is_case)

    def per_bin(self, block: CpgBlock) -> Track:
        """Methylated reads seen and expected, and the totals."""
        return np.stack([block.counts, block.totals * block.level, block.totals])

    def has_enough_reads(self, sums: Track) -> Mask:
        return np.asarray(sums[2].mean(axis=0) >= FEWEST_READS)

    def stabilised(self, sums: Track) -> Stabilised:
        """A level is the pooled one plus the sample's excess, whichever CpGs the sample covers.

        The cases' are without what the genome-wide shift accounts for.
        """
        counts, expected, totals = sums
        pooled = (counts.sum(axis=0) + 0.5) / (totals.sum(axis=0) + 1)
        levels = pooled + (counts - expected) / (totals + 0.75)
        low, high = self.shift.limits(logit(pooled)) * pooled * (1 - pooled)
        levels[self.is_case] -= _difference(sums, self.is_case)[0].clip(low, high)
        relative_sds = np.sqrt(1 / (totals + 0.1) + self.correlation)
        return Stabilised(pooled, np.arcsin(np.sqrt(levels.clip(0, 1))), relative_sds)

    def effect(self, sums: Floats, some: Mask) -> float:
        """A difference in level."""
        return float(_difference(sums, some)[0])

    def log_odds(self, per_bin: Floats, some: Mask, effect: float) -> Floats:
        difference, precision = _difference(per_bin, some)
        return np.asarray(precision * effect * (difference - effect / 2))


def _difference(sums: Floats | Track, some: Mask) -> tuple[Floats, Floats]:
    """Of some samples' level from the others', and its precision up to a factor."""
    own, others = (sums[:, each].sum(axis=1) for each in (some, ~some))
    excesses = [(counts - expected) / (totals + 1e-3) for counts, expected, totals in (own, others)]
    return excesses[0] - excesses[1], own[2] * others[2] / (own[2] + others[2] + 1e-3)
