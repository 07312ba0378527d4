"""Captured reads on the scale where the scan for carriers works."""

from dataclasses import dataclass

import numpy as np

from methloom.core.dmr import Mask, Track
from methloom.core.emissions import Floats
from methloom_fold_hmm.capture.scaled import CaptureBlock, CapturedCounts
from methloom_fold_hmm.regression import Regression
from methloom_fold_hmm.stabilising import Stabilised, StabilisingScale
from methloom_fold_hmm.steps import binomial_log_odds

FEWEST_READS = 2.0  # of an average sample, in a window
USUAL_READS = 50.0


@dataclass(frozen=True)
class AnscombeScale(StabilisingScale[CaptureBlock]):
    """Anscombe's transform for a negative binomial."""

    dispersion: float

    @classmethod
    def of(cls, regression: Regression) -> AnscombeScale:
        """The negative binomial that has the family's variance in a usual window."""
        usual = CapturedCounts.as_expected(np.array([USUAL_READS]))
        variance = regression.variance(usual, usual.counts)[0]
        return cls(max(float(variance / USUAL_READS - 1) / USUAL_READS, 1e-3))

    def per_bin(self, block: CaptureBlock) -> Track:
        return block.counts[None]

    def has_enough_reads(self, sums: Track) -> Mask:
        return np.asarray(sums[0].mean(axis=0) >= FEWEST_READS)

    def stabilised(self, sums: Track) -> Stabilised:
        scaled = np.float32(self.dispersion) * (sums[0] + np.float32(3 / 8))
        return Stabilised(sums[0].mean(axis=0), np.log(np.sqrt(scaled) + np.sqrt(scaled + 1)))

    def effect(self, sums: Floats, some: Mask) -> float:
        return float(np.log((sums[0, some].mean() + 0.1) / (sums[0, ~some].mean() + 0.1)))

    def log_odds(self, per_bin: Floats, some: Mask, effect: float) -> Floats:
        own, others = per_bin[0, some].sum(axis=0), per_bin[0, ~some].sum(axis=0)
        return binomial_log_odds(
            own, others, np.asarray(some.sum() / (~some).sum()), np.exp(effect)
        )
