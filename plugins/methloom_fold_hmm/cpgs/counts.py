"""Methylated reads out of a total, in windows of CpGs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit, logit

from methloom.core.dmr import Mask
from methloom.core.emissions import Floats, Parameters, ProportionFamily
from methloom_fold_hmm.windows import WindowCounts

NO_READS = 1e-4
"""Stands for a total of 0, so that a sample without reads has next to no weight."""
LEAST_LEVEL = 1e-6


def log_odds_of(counts: Floats, totals: Floats) -> Floats:
    return np.asarray(logit(np.clip(counts / totals, LEAST_LEVEL, 1 - LEAST_LEVEL)))


@dataclass(frozen=True)
class MethylatedCounts(WindowCounts[ProportionFamily]):
    """An effect is a log odds ratio."""

    totals: Floats
    spread: Floats
    """(1, windows): the `nearby_spread`."""

    @classmethod
    def of(cls, sums: Floats) -> MethylatedCounts:
        """From (3, samples, windows): the counts seen, those expected, and the totals."""
        counts, expected, totals = sums
        absent = NO_READS * (totals < NO_READS)
        level = (counts.sum(axis=0) + 0.5) / (totals.sum(axis=0) + 1)
        filled = counts + absent * level, expected + absent * level
        return cls(*filled, np.zeros_like(counts), totals + absent, np.ones((1, len(level))))

    @cached_property
    def _expected_log_odds(self) -> Floats:
        return log_odds_of(self.expected, self.totals)

    @cached_property
    def abundance(self) -> Floats:
        return log_odds_of(self.counts.sum(axis=0) + 0.5, self.totals.sum(axis=0) + 1)

    @property
    def nearby_spread(self) -> Floats:
        return np.asarray(self.spread[0])

    @property
    def present(self) -> Mask:
        return self.totals > 2 * NO_READS

    def level_of(self, some: Mask) -> Floats:
        """(windows,): that of some samples together."""
        return np.asarray(self.counts[some].sum(axis=0) / self.totals[some].sum(axis=0))

    def means(self, effects: Floats) -> Floats:
        return self.totals * self._levels(self.totals * expit(self._expected_log_odds + effects))

    def effects(self, means: Floats) -> Floats:
        return log_odds_of(means, self.totals) - self._expected_log_odds

    def slopes(self, means: Floats) -> Floats:
        levels = self._levels(means)
        return self.totals * levels * (1 - levels)

    def padded(self, counts: Floats, reads: float) -> Floats:
        share = 2 * reads / (self.totals.mean(axis=0) + 2 * reads)
        return np.asarray(counts + (self.totals / 2 - counts) * share)

    def pooled(self, counts: Floats) -> Floats:
        seen, expected, totals = (each.sum(axis=0) for each in (counts, self.expected, self.totals))
        return self.means(log_odds_of(seen, totals) - log_odds_of(expected, totals))

    def smoothed(self, counts: Floats) -> Floats:
        return self.totals * (counts + 0.5) / (self.totals + 1)

    def within_limits(self, means: Floats, fitted: Floats) -> Floats:
        return np.clip(means, fitted / 2, (fitted + self.totals) / 2)

    def fit(self, family: ProportionFamily, means: Floats, weights: Floats) -> Parameters:
        return family.fit(self.counts, self.totals, self._levels(means), weights * self.present)

    def log_likelihood(
        self, family: ProportionFamily, means: Floats, parameters: Parameters
    ) -> Floats:
        return family.log_likelihood(self.counts, self.totals, self._levels(means), parameters)

    def variance(self, family: ProportionFamily, means: Floats, parameters: Parameters) -> Floats:
        return family.variance(self.totals, self._levels(means), parameters)

    def _levels(self, means: Floats) -> Floats:
        return np.clip(means / self.totals, LEAST_LEVEL, 1 - LEAST_LEVEL)
