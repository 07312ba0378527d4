"""Everything that is learned once, from a sample of the genome, and its use on any stretch."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from methloom.bins.study import CaptureStudy, Mask
from methloom.core.emissions import EmissionFamily, Floats
from methloom.genome.intervals import Integers
from methloom.hmm.chain import Chain
from methloom_fold_hmm.anchoring import Anchor, anchored
from methloom_fold_hmm.design import Design
from methloom_fold_hmm.noise import LENGTHS, TYPICAL_LENGTH, Noise, fit_noise
from methloom_fold_hmm.normalisation import SizeFactors, Stretch
from methloom_fold_hmm.scaled import Scaled
from methloom_fold_hmm.scan import HYPER, HYPO, SAME, Scanner, candidates, fold_chain, state_folds

ROUNDS, EM_STEPS = 3, 2
FOLD_SD = 1.75
"""The prior standard deviation of a region's log fold change, over the log of the mild fold."""
LENGTH_POWER = 0.6
"""A long region has fewer places to arise by chance, so its prior odds grow with its length."""
SHOULDER = 0.15
"""How many bins a region may reach past its core, per unit of information. Where replicates are
few or noisy, a long shoulder is mostly variation that neighbouring bins share."""
SURE = 0.05
MILD_Z, WIDE_SHARE = 3.6, 0.1
"""The mild fold stands this many standard errors out in a typical window, unless that is over
twofold, or a smaller change covers this share of the genome."""


class Scored(NamedTuple):
    first: Integers
    stop: Integers
    is_hyper: Mask
    peak: Floats
    log_fold: Floats
    score: Floats

    def subset(self, which: Integers | Mask) -> Scored:
        return Scored._make(column[which] for column in self)

    @classmethod
    def joined(cls, parts: Iterable[Scored]) -> Scored:
        return cls._make(map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True)
class Model:
    design: Design
    sizes: SizeFactors
    noise: Noise
    chain: Chain
    anchor: Anchor
    mild_fold: float

    def evidence(self, scaled: Scaled, design: Design) -> Floats:
        noise, folds = self.noise.near(TYPICAL_LENGTH), state_folds(self.mild_fold)
        scanner = Scanner.of(design, self.design, noise, self.sizes, folds)
        return scanner.evidence(scaled.counts, scaled.levels[0])

    def find(self, scaled: Scaled, design: Design) -> tuple[Scored, Floats]:
        """The candidate regions of a comparison, and each bin's probability of a change."""
        bounds = scaled.stretch.bounds
        posterior, _ = self.chain.posterior(self.evidence(scaled, design), bounds)
        first, stop, core_first, core_stop, is_hyper, peak = candidates(posterior, bounds)
        windows = scaled.windows(core_first, core_stop)
        tests = self.noise.test(windows, core_stop - core_first, design)
        # Log posterior odds, but for a constant: Wakefield's approximate Bayes factor, and a prior.
        prior = (FOLD_SD * np.log(self.mild_fold)) ** 2
        gain = prior * tests.information * self.design.information / design.information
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


def fit_models(
    study: CaptureStudy,
    training: Stretch,
    depth: Floats,
    given: Floats | None,
    family: EmissionFamily,
) -> list[Model]:
    """One for each group of cases. They share their size factors and their noise.

    The factors, unless `given`, are fitted in turn with the chains, and without changed bins.
    """
    designs = [Design.of(study, group) for group in range(1, len(study.groups))]
    sizes = SizeFactors.constant(depth if given is None else given, training)
    levels, anchors = sizes.levels(training), [Anchor(0, 0)] * len(designs)
    if given is None:
        sizes = sizes.within_groups(training, levels, study.membership)
        sizes, anchors = anchored(sizes, training, levels, study.membership)
    scaled = Scaled.of(training, sizes)
    noise = fit_noise(scaled, designs[0], family)
    models = [
        Model(design, sizes, noise, fold_chain(), anchor, _mild_fold(design, sizes, noise, anchor))
        for design, anchor in zip(designs, anchors, strict=True)
    ]
    for turn in range(ROUNDS):
        if given is None and turn:
            scaled = Scaled.of(training, sizes)
        models, same = map(list, zip(*(_improved(each, scaled) for each in models), strict=True))
        if given is None:
            sizes = sizes.refitted(training, levels, np.min(same, axis=0))
            models = [replace(each, sizes=sizes) for each in models]
    return models


def _improved(model: Model, scaled: Scaled) -> tuple[Model, Floats]:
    """The model after some steps of EM on its chain, and each bin's weight in the size factors."""
    evidence, chain = model.evidence(scaled, model.design), model.chain
    for _ in range(EM_STEPS):
        posterior, seen = chain.posterior(evidence, scaled.stretch.bounds)
        chain = fold_chain(seen)
    return replace(model, chain=chain), _unchanged(posterior[:, SAME])


def _mild_fold(design: Design, sizes: SizeFactors, noise: Noise, anchor: Anchor) -> float:
    typical = noise.near(TYPICAL_LENGTH)
    means = sizes.depth[:, None] / sizes.depth.sum() * (np.expm1(np.median(typical.log_totals)) + 1)
    log_fold = min(MILD_Z / np.sqrt(typical.information(means, design)[0]), np.log(2))
    if anchor.changed_share > WIDE_SHARE:
        log_fold = min(log_fold, abs(anchor.commonest_change))
    return float(np.exp(log_fold))


def _unchanged(same: Floats) -> Floats:
    """Each bin's weight in the size factors.

    Discounting the merely suspicious bins cuts off one tail of the noise more than the other. That
    is worth it only so far as sure changes are common, and so many weak ones must be real.
    """
    threshold = np.clip(5 * np.mean(same < SURE), SURE, 1)
    return np.asarray(same / threshold).clip(max=1)
