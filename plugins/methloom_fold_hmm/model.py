"""Everything that is learned once, from a sample of the genome, and its use on any stretch."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from methloom.bins.study import CaptureStudy, Mask, Track
from methloom.core.emissions import EmissionFamily, Floats
from methloom.hmm.chain import Chain
from methloom.intervals.runs import Integers, members
from methloom_fold_hmm.design import Design
from methloom_fold_hmm.noise import LENGTHS, TYPICAL_LENGTH, Noise, fit_noise
from methloom_fold_hmm.normalisation import SizeFactors, Stretch
from methloom_fold_hmm.scan import HYPER, HYPO, SAME, Scanner, candidates, fold_chain

ROUNDS, EM_STEPS = 3, 2
FOLD_VARIANCE = 1.5
"""The prior variance of a region's log fold change."""
LENGTH_POWER = 1.0


class Scaled(NamedTuple):
    """A stretch with its size factors applied."""

    stretch: Stretch
    levels: NDArray[np.uint8]
    exposure: Track
    counts: Track

    @classmethod
    def of(cls, stretch: Stretch, sizes: SizeFactors) -> "Scaled":
        levels = sizes.levels(stretch)
        exposure = sizes.exposure(stretch, levels)
        return cls(stretch, levels, exposure, np.divide(stretch.counts, exposure, dtype=np.float32))

    def observed_and_expected(self, bins: Integers | slice) -> tuple[Floats, Floats]:
        """Both (samples, bins). The expectation shares out each bin's reads as if nothing differed."""
        observed, exposure = self.stretch.counts[:, bins].astype(float), self.exposure[:, bins]
        return observed, exposure * ((observed.sum(axis=0) + 1e-3) / exposure.sum(axis=0))


class Scored(NamedTuple):
    first: Integers
    stop: Integers
    is_hyper: Mask
    peak: Floats
    log_fold: Floats
    score: Floats


@dataclass(frozen=True)
class Model:
    design: Design
    sizes: SizeFactors
    noise: Noise
    chain: Chain

    def evidence(self, scaled: Scaled, design: Design) -> Floats:
        scanner = Scanner.of(design, self.design, self.noise.near(TYPICAL_LENGTH), self.sizes)
        return scanner.evidence(scaled.counts, scaled.levels)

    def find(self, scaled: Scaled, design: Design) -> tuple[Scored, Floats]:
        """The candidate regions of a comparison, and each bin's probability of a change."""
        bounds = scaled.stretch.bounds
        posterior, _ = self.chain.posterior(self.evidence(scaled, design), bounds)
        first, stop, is_hyper, peak = candidates(posterior, bounds)
        bins, offsets = members(first, stop)
        observed, expected = (
            np.add.reduceat(each, offsets, axis=1) for each in scaled.observed_and_expected(bins)
        )
        tests = self.noise.test(observed, expected, stop - first, design)
        # The log posterior odds, up to a constant: Wakefield's approximate Bayes factor, and a prior.
        gain = FOLD_VARIANCE * tests.information * self.design.information / design.information
        score = (tests.chi_square * gain / (1 + gain) - np.log1p(gain)) / 2
        entry = self.chain.transition[SAME]
        score += np.log(np.where(is_hyper, entry[HYPER].sum(), entry[HYPO].sum()) / entry[1:].sum())
        score += LENGTH_POWER * np.log(np.minimum(stop - first, LENGTHS[-1]))
        agreeing = (tests.log_fold > 0) == is_hyper
        columns = first, stop, is_hyper, peak, tests.log_fold, score
        return Scored(*(column[agreeing] for column in columns)), 1 - posterior[:, SAME]


def fit_model(
    study: CaptureStudy, design: Design, training: Stretch, depth: Floats, family: EmissionFamily
) -> Model:
    """Size factors and the chain are fitted in turn, so that changed bins leave the factors."""
    given = np.array([sample.size_factor for sample in study.samples], float)
    estimating = np.isnan(given).any()
    sizes = SizeFactors.constant(depth if estimating else given)
    levels = sizes.levels(training)
    if estimating:
        sizes = sizes.refitted(training, levels, np.ones(len(levels)))
        sizes = sizes.centred(training, levels, study.is_case)
    scaled = Scaled.of(training, sizes)
    noise = fit_noise(*scaled.observed_and_expected(slice(None)), design, family, LENGTHS)

    chain = fold_chain()
    for _ in range(ROUNDS):
        evidence = Model(design, sizes, noise, chain).evidence(scaled, design)
        for _ in range(EM_STEPS):
            posterior, seen = chain.posterior(evidence, training.bounds)
            chain = fold_chain(seen)
        if estimating:
            sizes = sizes.refitted(training, levels, posterior[:, SAME])
            scaled = Scaled.of(training, sizes)
    return Model(design, sizes, noise, chain)
