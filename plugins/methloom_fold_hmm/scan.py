"""The hidden chain of fold changes, which says where a region begins and ends."""

from typing import NamedTuple

import numpy as np

from methloom.bins.study import Mask, Track
from methloom.compiled.jit import jit
from methloom.core.emissions import Floats
from methloom.genome.intervals import Integers, members, runs_of
from methloom.hmm.chain import Chain, Expectations, normalised
from methloom_fold_hmm.design import Design
from methloom_fold_hmm.noise import TYPICAL_LENGTH, WindowNoise
from methloom_fold_hmm.normalisation import LEVEL_VALUES, Levels, SizeFactors

STATES = 5
SAME, HYPO, HYPER = 0, slice(1, 3), slice(3, 5)
SIBLING = np.array([2, 1, 4, 3])
"""Of each changed state, the other in its direction. A region may pass from one to the other."""
ENTRY = 2e-4, 1e-2
"""Limits of the chance per bin of entering each changed state: there are always candidates, and a
wide change is not cut up by single bins."""
PRIOR_MOVES = np.array([16, 2, 182])
"""Imagined steps from a changed state: to no change, to its sibling, and to itself."""
FAINT = 0.05
EDGE, CORE = 0.4, 0.75
"""A region, and the core of it that is tested, end where the probability of a change falls to these
shares of its peak."""
BIN_EVIDENCE_LIMIT = 30.0


def state_folds(mild: float) -> Floats:
    """No change, and in each direction a `mild` fold and one twice as large."""
    return np.array([1, 0.5 / mild, 1 / mild, mild, 2 * mild])


def fold_chain(seen: Expectations | None = None) -> Chain:
    """The prior chain or, given expectations, the next of EM."""
    steps = np.zeros((STATES,) * 2) if seen is None else seen.steps
    changed = np.arange(1, STATES)
    entries = np.clip(steps[SAME, changed] / max(steps[SAME].sum(), 1), *ENTRY)
    moves = [steps[changed, following].sum() for following in (SAME, SIBLING, changed)]
    exit, switch, stay = normalised(np.array(moves) + PRIOR_MOVES)
    transition = np.zeros_like(steps)
    transition[SAME] = [1 - entries.sum(), *entries]
    transition[changed, SAME], transition[changed, SIBLING] = exit, switch
    transition[changed, changed] = stay
    return Chain(normalised(np.array([exit, *entries])), transition)


class Scanner(NamedTuple):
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
    def of(
        cls, design: Design, truth: Design, noise: WindowNoise, sizes: SizeFactors, folds: Floats
    ) -> Scanner:
        """A decoy's contrast is scaled to the variance of the `truth`'s, and scanned alike."""
        means = sizes.by_abundance.astype(float) * LEVEL_VALUES * TYPICAL_LENGTH
        information = noise.information(means, truth) / (LEVEL_VALUES * TYPICAL_LENGTH)
        typical_total = np.expm1(np.median(noise.log_totals)) + 1
        weights = noise.regression.weights(sizes.depth[:, None] * typical_total / sizes.depth.sum())
        contrast, true = (each.project(weights, weights).contrast for each in (design, truth))
        contrast *= np.sqrt(np.sum(true**2 / weights) / np.sum(contrast**2 / weights))
        pooling = weights * (truth.cases | truth.controls)[:, None]
        pooling /= pooling.sum()
        shifts = (folds - 1) / (1 + np.sum(pooling * truth.labels[-1]) * (folds - 1))
        arrays = pooling, contrast, shifts, information
        return cls(*(each.ravel().astype(np.float32) for each in arrays))

    def evidence(self, scaled: Track, levels: Levels) -> Floats:
        """(bins, states), relative to no change."""
        logs = np.empty((len(levels), STATES), np.float32)
        _log_evidence(scaled, levels, self, logs)
        return np.exp(logs, out=logs).astype(np.float64)


@jit
def _log_evidence(scaled: Track, levels: Levels, scanner: Scanner, logs: Track) -> None:
    pooling, contrast, shifts, information = scanner
    samples, bins = scaled.shape
    means, differences = np.zeros(bins, np.float32), np.zeros(bins, np.float32)
    for sample in range(samples):
        for t in range(bins):
            means[t] += pooling[sample] * scaled[sample, t]
            differences[t] += contrast[sample] * scaled[sample, t]
    for t in range(bins):
        for state in range(STATES):
            shift = shifts[state]
            log = information[levels[t]] * shift * (differences[t] - shift * means[t] / 2)
            logs[t, state] = min(max(log, -BIN_EVIDENCE_LIMIT), BIN_EVIDENCE_LIMIT)


class Candidates(NamedTuple):
    first: Integers
    stop: Integers
    core_first: Integers
    core_stop: Integers
    is_hyper: Mask
    peak: Floats
    """The highest posterior probability of a change in the region's direction."""


def candidates(posterior: Floats, bounds: Integers) -> Candidates:
    """The peaks of the probability of a loss, and of a gain, wherever that is more than faint."""
    found = []
    for states in HYPO, HYPER:
        probability = posterior[:, states.start] + posterior[:, states.start + 1]
        bins, _, relative, _ = _peaks(probability, *runs_of(probability > FAINT, bounds))
        inside = np.zeros(len(probability), bool)
        inside[bins] = relative > EDGE
        first, stop = runs_of(inside, bounds)
        bins, offsets, relative, peaks = _peaks(probability, first, stop)
        core_first = np.minimum.reduceat(np.where(relative > CORE, bins, len(inside)), offsets)
        core_last = np.maximum.reduceat(np.where(relative > CORE, bins, 0), offsets)
        is_hyper = np.full(len(first), states == HYPER)
        found.append((first, stop, core_first, core_last + 1, is_hyper, peaks))
    return Candidates(*map(np.concatenate, zip(*found, strict=True)))


def _peaks(
    values: Floats, first: Integers, stop: Integers
) -> tuple[Integers, Integers, Floats, Floats]:
    """`members` of the intervals, those bins' values as shares of their peak, and the peaks."""
    bins, offsets = members(first, stop)
    peaks = np.maximum.reduceat(values[bins], offsets)
    return bins, offsets, values[bins] / np.repeat(peaks, stop - first), peaks
