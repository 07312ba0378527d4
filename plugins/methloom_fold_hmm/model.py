"""Everything that is learned once, from a sample of the genome, and its use on any stretch."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from methloom.bins.study import CaptureStudy, Mask
from methloom.core.emissions import EmissionFamily, Floats
from methloom.hmm.chain import Chain
from methloom.intervals import Integers
from methloom_fold_hmm.design import Design
from methloom_fold_hmm.noise import LENGTHS, TYPICAL_LENGTH, Noise, fit_noise
from methloom_fold_hmm.normalisation import SizeFactors, Stretch
from methloom_fold_hmm.scaled import Scaled
from methloom_fold_hmm.scan import HYPER, HYPO, SAME, Scanner, candidates, fold_chain

ROUNDS, EM_STEPS = 3, 2
FOLD_VARIANCE = 1.5
"""The prior variance of a region's log fold change."""
LENGTH_POWER = 0.5
"""A long region has fewer places to arise by chance, so its prior odds grow with its length."""
SHOULDER = 0.2
"""How many bins a region may reach past its core, per unit of information. Where replicates are
few or noisy, a long shoulder is mostly variation that neighbouring bins share."""
SURE = 0.05


class Scored(NamedTuple):
    first: Integers
    stop: Integers
    is_hyper: Mask
    peak: Floats
    log_fold: Floats
    score: Floats

    def subset(self, which: Integers | Mask) -> "Scored":
        return Scored._make(column[which] for column in self)


@dataclass(frozen=True)
class Model:
    design: Design
    sizes: SizeFactors
    noise: Noise
    chain: Chain

    def evidence(self, scaled: Scaled, design: Design) -> Floats:
        scanner = Scanner.of(design, self.design, self.noise.near(TYPICAL_LENGTH), self.sizes)
        return scanner.evidence(scaled.counts, scaled.levels[0])

    def find(self, scaled: Scaled, design: Design) -> tuple[Scored, Floats]:
        """The candidate regions of a comparison, and each bin's probability of a change."""
        bounds = scaled.stretch.bounds
        posterior, _ = self.chain.posterior(self.evidence(scaled, design), bounds)
        first, stop, core_first, core_stop, is_hyper, peak = candidates(posterior, bounds)
        windows = scaled.windows(core_first, core_stop)
        tests = self.noise.test(windows, core_stop - core_first, design)
        # Log posterior odds, but for a constant: Wakefield's approximate Bayes factor, and a prior.
        gain = FOLD_VARIANCE * tests.information * self.design.information / design.information
        score = (tests.z**2 * gain / (1 + gain) - np.log1p(gain)) / 2
        entry = self.chain.transition[SAME]
        score += np.log(np.where(is_hyper, entry[HYPER].sum(), entry[HYPO].sum()) / entry[1:].sum())
        score += LENGTH_POWER * np.log(np.minimum(core_stop - core_first, LENGTHS[-1]))
        regression = self.noise.near(TYPICAL_LENGTH).regression
        log_fold = regression.fit(windows.counts, windows.expected, design).log_fold
        agreeing = ((tests.z > 0) == is_hyper) & ((log_fold > 0) == is_hyper)
        shoulder = np.rint(SHOULDER * tests.information).astype(int)
        first = np.maximum(first, core_first - shoulder)
        stop = np.minimum(stop, core_stop + shoulder)
        found = Scored(first, stop, is_hyper, peak, log_fold, score)
        return found.subset(agreeing), 1 - posterior[:, SAME]


def fit_model(
    study: CaptureStudy, design: Design, training: Stretch, depth: Floats, family: EmissionFamily
) -> Model:
    """Size factors and the chain are fitted in turn, so that changed bins leave the factors."""
    given = np.array([sample.size_factor for sample in study.samples], float)
    estimating = np.isnan(given).any()
    sizes = SizeFactors.constant(depth if estimating else given, training)
    levels = sizes.levels(training)
    if estimating:
        sizes = sizes.refitted(training, levels, np.ones(levels.shape[1]))
        sizes = sizes.centred(training, levels, study.is_case)
    scaled = Scaled.of(training, sizes)
    noise = fit_noise(scaled, design, family)

    chain = fold_chain()
    for turn in range(ROUNDS):
        if estimating and turn:
            scaled = Scaled.of(training, sizes)
        evidence = Model(design, sizes, noise, chain).evidence(scaled, design)
        for _ in range(EM_STEPS):
            posterior, seen = chain.posterior(evidence, training.bounds)
            chain = fold_chain(seen)
        if estimating:
            sizes = sizes.refitted(training, levels, _unchanged(posterior[:, SAME]))
    return Model(design, sizes, noise, chain)


def _unchanged(same: Floats) -> Floats:
    """Each bin's weight in the size factors.

    Discounting the merely suspicious bins cuts off one tail of the noise more than the other. That
    is worth it only so far as sure changes are common, and so many weak ones must be real.
    """
    threshold = np.clip(5 * np.mean(same < SURE), SURE, 1)
    return np.asarray(same / threshold).clip(max=1)
