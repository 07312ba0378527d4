"""The hidden chain of fold changes, which says where a region begins and ends."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from methloom.bins.study import Mask, Track
from methloom.compiled.jit import jit
from methloom.core.emissions import Floats
from methloom.hmm.chain import Chain, Expectations, normalised
from methloom.intervals.runs import Integers, members, runs_of
from methloom_fold_hmm.design import Design
from methloom_fold_hmm.noise import TYPICAL_LENGTH, WindowNoise
from methloom_fold_hmm.normalisation import LEVEL_ABUNDANCE, SizeFactors

FOLDS = np.array([1, 1 / 4, 1 / 2, 2, 4])
SAME, HYPO, HYPER = 0, slice(1, 3), slice(3, 5)
ENTRY, EXIT = 2e-4, 0.08
"""The prior chance per bin of entering each changed state, and of leaving it."""
PRIOR_REGIONS = 20
FAINT = 0.05
BIN_EVIDENCE_LIMIT = 30.0


def fold_chain(seen: Expectations | None = None) -> Chain:
    """The prior chain or, given expectations, the next of EM."""
    steps = np.zeros((len(FOLDS),) * 2) if seen is None else seen.steps
    changed = np.arange(1, len(FOLDS))
    entries = np.maximum(steps[SAME, changed] / max(steps[SAME].sum(), 1), ENTRY)
    exit = (steps[changed, SAME].sum() + PRIOR_REGIONS) / (
        steps[changed].sum() + PRIOR_REGIONS / EXIT
    )
    transition = np.diag(np.full(len(FOLDS), 1 - exit))
    transition[SAME] = [1 - entries.sum(), *entries]
    transition[changed, SAME] = exit
    return Chain(normalised(np.array([exit, *entries])), transition)


@dataclass(frozen=True)
class Scanner:
    """Turns scaled counts into the evidence for each fold change, for one comparison.

    A bin's contrast over its own mean is free of its unknown affinity. It is taken as normal, with
    the share of a typical window's information that falls to one bin.
    """

    pooling: Track
    """(samples,): the weights of the mean."""
    contrast: Track
    """(samples,)"""
    shifts: Track
    """(states,): the expected contrast over the mean, in each state."""
    information: Track
    """(levels,): a bin's information per unit of its mean."""

    @classmethod
    def of(cls, design: Design, truth: Design, noise: WindowNoise, sizes: SizeFactors) -> "Scanner":
        """A decoy's contrast is scaled to the variance of the `truth`'s, and scanned alike."""
        means = sizes.by_level * LEVEL_ABUNDANCE * TYPICAL_LENGTH
        information = noise.information(means, truth) / (LEVEL_ABUNDANCE * TYPICAL_LENGTH)
        typical_total = np.expm1(np.median(noise.log_totals)) + 1
        weights = noise.regression.weights(sizes.depth[:, None] * typical_total / sizes.depth.sum())
        contrast, true = (each.project(weights, weights).contrast for each in (design, truth))
        contrast *= np.sqrt(np.sum(true**2 / weights) / np.sum(contrast**2 / weights))
        pooling = weights / weights.sum()
        shifts = (FOLDS - 1) / (1 + np.sum(pooling * truth.labels[-1]) * (FOLDS - 1))
        arrays = pooling, contrast, shifts, information
        return cls(*(each.ravel().astype(np.float32) for each in arrays))

    def evidence(self, scaled: Track, levels: NDArray[np.uint8]) -> Floats:
        """(bins, states), relative to no change."""
        logs = _log_evidence(
            scaled, levels, self.pooling, self.contrast, self.shifts, self.information
        )
        return np.exp(logs, out=logs).astype(np.float64)


@jit
def _log_evidence(
    scaled: Track,
    levels: NDArray[np.uint8],
    pooling: Track,
    contrast: Track,
    shifts: Track,
    information: Track,
) -> Track:
    samples, bins = scaled.shape
    means, differences = np.zeros(bins, np.float32), np.zeros(bins, np.float32)
    for sample in range(samples):
        for t in range(bins):
            means[t] += pooling[sample] * scaled[sample, t]
            differences[t] += contrast[sample] * scaled[sample, t]
    logs = np.empty((bins, len(FOLDS)), np.float32)
    for t in range(bins):
        for state in range(len(FOLDS)):
            shift = shifts[state]
            log = information[levels[t]] * shift * (differences[t] - shift * means[t] / 2)
            logs[t, state] = min(max(log, -BIN_EVIDENCE_LIMIT), BIN_EVIDENCE_LIMIT)
    return logs


class Candidates(NamedTuple):
    first: Integers
    stop: Integers
    is_hyper: Mask
    peak: Floats
    """The highest posterior probability of a change in the region's direction."""


def candidates(posterior: Floats, bounds: Integers) -> Candidates:
    """Wherever a change is faintly probable, the bins where it is over half as probable as at best."""
    found = []
    for states in HYPO, HYPER:
        probability = posterior[:, states.start] + posterior[:, states.start + 1]
        first, stop = runs_of(probability > FAINT, bounds)
        bins, offsets = members(first, stop)
        peaks = np.ones(len(probability))
        peaks[bins] = np.repeat(np.maximum.reduceat(probability[bins], offsets), stop - first)
        first, stop = runs_of(probability > peaks / 2, bounds)
        found.append((first, stop, np.full(len(first), states == HYPER), peaks[first]))
    return Candidates(*map(np.concatenate, zip(*found, strict=True)))
