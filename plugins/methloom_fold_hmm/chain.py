"""The hidden chain of fold changes, which says where a region begins and ends."""

from typing import NamedTuple

import numpy as np

from methloom.core.dmr import Mask
from methloom.core.emissions import Floats
from methloom.genome.intervals import Integers, members, runs_of
from methloom.hmm.chain import Chain, Expectations, normalised

STATES = 5
SAME, HYPO, HYPER = 0, slice(1, 3), slice(3, 5)
SIBLING = np.array([2, 1, 4, 3])
"""Of each changed state, the other in its direction. A region may pass from one to the other."""
ENTRY = 2e-4, 1e-2
"""Limits of the chance per bin of entering each changed state: there are always candidates, and a
wide change is not cut up by single bins."""
PRIOR_MOVES = np.array([16, 2, 182])
"""Pseudo-counts of steps from a changed state: to no change, to its sibling, and to itself."""
EM_STEPS = 2
LEAST_PROBABILITY = 0.05
"""Of a change, for a candidate region."""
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
    leave, switch, stay = normalised(np.array(moves) + PRIOR_MOVES)
    transition = np.zeros_like(steps)
    transition[SAME] = [1 - entries.sum(), *entries]
    transition[changed, SAME], transition[changed, SIBLING] = leave, switch
    transition[changed, changed] = stay
    return Chain(normalised(np.array([leave, *entries])), transition)


def improved_chain(
    chain: Chain, evidence: Floats, bounds: Integers, persistence: Floats | None = None
) -> tuple[Chain, Floats]:
    """The chain after some steps of EM, and the posterior of the last."""
    for _ in range(EM_STEPS):
        posterior, seen = chain.posterior(evidence, bounds, persistence)
        chain = fold_chain(seen)
    return chain, posterior


class Candidates(NamedTuple):
    first: Integers
    stop: Integers
    core_first: Integers
    core_stop: Integers
    is_hyper: Mask
    peak: Floats
    """The highest posterior probability of a change in the region's direction."""


def candidates(posterior: Floats, bounds: Integers) -> Candidates:
    """The peaks of the probability of a loss, and of a gain."""
    found = []
    for states in HYPO, HYPER:
        probability = posterior[:, states.start] + posterior[:, states.start + 1]
        bins, _, relative, _ = _peaks(
            probability, *runs_of(probability > LEAST_PROBABILITY, bounds)
        )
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
