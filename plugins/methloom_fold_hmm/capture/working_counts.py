"""How an emission family's likelihood decides what each count is worth.

A count y with the mean m is replaced by its *working count*, m (1 + u / I). The score u is the
slope of the family's log-likelihood in log m, and the Fisher information I is the variance of u.
So a zero that a zero-inflated family puts down to dropout becomes about m, and counts for neither
group. In an exponential family, such as the negative binomial, the working count is y itself.
"""

from dataclasses import dataclass, replace

import numpy as np

from methloom.compiled.jit import jit
from methloom.core.dmr import Track
from methloom.core.emissions import EmissionFamily, Floats, Parameters
from methloom.genome.intervals import moving_sum
from methloom_fold_hmm.capture.normalisation import REACH
from methloom_fold_hmm.capture.scaled import CaptureBlock, CapturedCounts
from methloom_fold_hmm.regression import FAMILY_VALUES, leverage_corrected

STEPS_PER_LOG, LEAST_MEAN, MOST_MEAN, MOST_COUNT = 12, 0.02, 150.0, 1500
MEANS = LEAST_MEAN * np.exp(np.arange(0, np.log(MOST_MEAN / LEAST_MEAN) + 0.1, 1 / STEPS_PER_LOG))
"""The table's. A higher mean is scaled down to MOST_MEAN, and its count with it."""
SLOPE_STEP, NEGLIGIBLE = 1e-4, 1e-3
ROUNDS, SCORING_STEPS, RICH_SHARE = 4, 3, 0.1
NEAR, PRIOR_READS = 3, 10.0  # bins on either side; pseudo-counts without a change


@dataclass(frozen=True)
class WorkingCounts:
    parameters: Parameters
    """The family's, for single bins."""
    changes: Track | None
    """(MEANS, counts): working count less count, over the mean. None if that is 0 throughout."""

    @classmethod
    def fitted(cls, training: CaptureBlock, family: EmissionFamily) -> WorkingCounts:
        """The parameters and the bins' means are estimated in turn."""
        counts, exposure = _rich_bins(training)
        leverage, seen = np.asarray(exposure / exposure.sum(axis=0), float), counts
        for _ in range(ROUNDS):
            bins = CapturedCounts(seen.astype(float), exposure.astype(float), np.zeros(seen.shape))
            pooled = bins.pooled(bins.counts) + 1e-3
            means, weights = leverage_corrected(bins, pooled, leverage)
            parameters = family.fit(counts.astype(float), means, weights)
            # A corner of the table shows whether the family needs one at all.
            if np.abs(_changes(family, parameters, MEANS[:-40:20])[:, :50]).max() < NEGLIGIBLE:
                return cls(parameters, None)
            changes = _changes(family, parameters, MEANS).astype(np.float32)
            seen = _working_counts(counts, pooled.astype(np.float32), changes)
        return cls(parameters, changes)

    def applied(self, scaled: CaptureBlock) -> CaptureBlock:
        """The means allow for each sample's own change nearby, and take no notice of its label.

        At the pooled mean, the true zeros of a group without methylation would pass for dropout.
        """
        if self.changes is None:
            return scaled
        working = counts = scaled.stretch.counts
        for _ in range(SCORING_STEPS):
            means = scaled.exposure * (working.sum(axis=0) / scaled.exposure.sum(axis=0))
            for own, seen in zip(means, working, strict=True):
                own *= (moving_sum(seen, NEAR) + PRIOR_READS) / (
                    moving_sum(own, NEAR) + PRIOR_READS
                )
            working = _working_counts(counts, means, self.changes)
        return replace(scaled, stretch=scaled.stretch._replace(counts=working))


def _rich_bins(scaled: CaptureBlock) -> tuple[Track, Track]:
    """Counts and exposure of bins that have rich neighbours. Their own reads would bias them."""
    reads = scaled.support
    with_reads = np.flatnonzero(reads)
    around = (moving_sum(reads, REACH) - reads)[with_reads]
    rich = with_reads[around >= np.quantile(around, 1 - RICH_SHARE)]
    some = rich[:: max(1, len(rich) * len(scaled.exposure) // FAMILY_VALUES)]
    return scaled.stretch.counts.take(some, axis=1), scaled.exposure.take(some, axis=1)


def _changes(family: EmissionFamily, parameters: Parameters, means: Floats) -> Floats:
    counts, means = np.meshgrid(np.arange(MOST_COUNT + 1.0), means)
    with np.errstate(divide="ignore", invalid="ignore"):
        below, above = (
            family.log_likelihood(counts, means * np.exp(step), parameters)
            for step in (-SLOPE_STEP, SLOPE_STEP)
        )
        # A count that the family holds impossible says nothing.
        scores = np.nan_to_num((above - below) / (2 * SLOPE_STEP), posinf=0, neginf=0)
    # The covariance of u and y / m is 1. Summed as I is, it makes up for a tail beyond the table.
    chances, excess = np.exp(above), counts / means - 1
    covariance, information = (
        np.sum(chances * scores * each, axis=1, keepdims=True) for each in (excess, scores)
    )
    return np.asarray(scores * covariance / information - excess)


@jit
def _working_counts(counts: Track, means: Track, changes: Track) -> Track:
    working = counts.copy()
    for sample in range(len(counts)):
        for t in range(counts.shape[1]):
            count, mean = counts[sample, t], means[sample, t]
            if mean > LEAST_MEAN:
                scale = min(1.0, MOST_MEAN / mean)
                row = int(np.log(mean * scale / LEAST_MEAN) * STEPS_PER_LOG + 0.5)
                column = np.ceil(count * scale)
                change = changes[row, int(min(column, MOST_COUNT))] * mean
                working[sample, t] = max(count + change * max(1.0, column / MOST_COUNT), 0.0)
    return working
