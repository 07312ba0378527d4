"""What each bin's captured reads say of the chain's states."""

from typing import NamedTuple

import numpy as np

from methloom.compiled.jit import jit
from methloom.core.dmr import Track
from methloom.core.emissions import Floats
from methloom_fold_hmm.capture.normalisation import GRADE_VALUES, Grades, SizeFactors
from methloom_fold_hmm.capture.scaled import CapturedCounts
from methloom_fold_hmm.chain import BIN_EVIDENCE_LIMIT, STATES
from methloom_fold_hmm.design import Design
from methloom_fold_hmm.noise import TYPICAL_LENGTH, WindowNoise


def typical_counts(noise: WindowNoise, sizes: SizeFactors) -> CapturedCounts:
    """One window of the usual abundance."""
    shares = sizes.depth[:, None] / sizes.depth.sum()
    return CapturedCounts.as_expected(shares * np.exp(np.median(noise.abundances)))


class BinScorer(NamedTuple):
    """Turns scaled working counts into the evidence for each fold change, for one comparison.

    Their contrast is the family's score for a difference between the groups. Over the bin's own
    mean, it is free of the bin's unknown affinity. The log-likelihood is taken to be quadratic with
    that slope, and with the share of a typical window's information that falls to one bin.
    """

    pooling: Track
    """(samples,): the weights of the mean."""
    contrast: Track
    """(samples,)"""
    shifts: Track
    """(states,): the expected contrast over the mean, in each state."""
    information: Track
    """(grades,): a bin's information per unit of its mean."""

    @classmethod
    def of(
        cls,
        design: Design,
        unpermuted: Design,
        noise: WindowNoise,
        sizes: SizeFactors,
        folds: Floats,
    ) -> BinScorer:
        """A permutation's contrast is scaled to the variance of the `unpermuted` design's."""
        reads = GRADE_VALUES * TYPICAL_LENGTH
        by_grade = CapturedCounts.as_expected(sizes.by_abundance.astype(float) * reads)
        information, typical = (
            noise.information(by_grade, unpermuted) / reads,
            typical_counts(noise, sizes),
        )
        weights = noise.regression.weights(typical, typical.counts)
        contrast, true = (each.project(weights, weights).contrast for each in (design, unpermuted))
        contrast *= np.sqrt(np.sum(true**2 / weights) / np.sum(contrast**2 / weights))
        pooling = weights * (unpermuted.cases | unpermuted.controls)[:, None]
        pooling /= pooling.sum()
        shifts = (folds - 1) / (1 + np.sum(pooling * unpermuted.labels[-1]) * (folds - 1))
        arrays = pooling, contrast, shifts, information
        return cls(*(each.ravel().astype(np.float32) for each in arrays))

    def evidence(self, scaled: Track, grades: Grades) -> Floats:
        """(bins, states), relative to no change."""
        logs = np.empty((len(grades), STATES), np.float32)
        _log_evidence(scaled, grades, self, logs)
        return np.exp(logs, out=logs).astype(np.float64)


@jit
def _log_evidence(scaled: Track, grades: Grades, scorer: BinScorer, logs: Track) -> None:
    pooling, contrast, shifts, information = scorer
    samples, bins = scaled.shape
    means, differences = np.zeros(bins, np.float32), np.zeros(bins, np.float32)
    for sample in range(samples):
        for t in range(bins):
            means[t] += pooling[sample] * scaled[sample, t]
            differences[t] += contrast[sample] * scaled[sample, t]
    for t in range(bins):
        for state in range(STATES):
            shift = shifts[state]
            log = information[grades[t]] * shift * (differences[t] - shift * means[t] / 2)
            logs[t, state] = min(max(log, -BIN_EVIDENCE_LIMIT), BIN_EVIDENCE_LIMIT)
