"""The model of captured reads, and its fit."""

from dataclasses import dataclass, replace

import numpy as np

from methloom.bins.study import CaptureStudy
from methloom.core.dmr import Mask
from methloom.core.emissions import EmissionFamily, Floats
from methloom.genome.intervals import Integers
from methloom_fold_hmm.capture.anchoring import Anchor, anchored
from methloom_fold_hmm.capture.anscombe import AnscombeScale
from methloom_fold_hmm.capture.copy_number.inputs import InputLibraries
from methloom_fold_hmm.capture.evidence import BinScorer, typical_counts
from methloom_fold_hmm.capture.normalisation import CaptureReads, SizeFactors
from methloom_fold_hmm.capture.scaled import CaptureBlock, CapturedCounts
from methloom_fold_hmm.capture.working_counts import WorkingCounts
from methloom_fold_hmm.chain import (
    HYPER,
    HYPO,
    SAME,
    candidates,
    fold_chain,
    improved_chain,
    state_folds,
)
from methloom_fold_hmm.design import Design
from methloom_fold_hmm.model import MILD_Z, Found, RegionModel, Scored
from methloom_fold_hmm.noise import TYPICAL_LENGTH, Noise, fit_noise
from methloom_fold_hmm.regression import Fit

ROUNDS = 3
SURELY_CHANGED = 0.05  # the probability of no change
WIDE_SHARE = 0.1
"""The mild fold is at most twofold, and at most a change that covers this share of the genome."""


@dataclass(frozen=True)
class CaptureModel(RegionModel[CaptureBlock]):
    sizes: SizeFactors
    working: WorkingCounts
    anchor: Anchor
    inputs: InputLibraries | None

    def scaled(self, stretch: CaptureReads) -> CaptureBlock:
        return self.working.applied(_scaled(stretch, self.sizes))

    def evidence(self, block: CaptureBlock, design: Design) -> Floats:
        noise, folds = self.noise.near(TYPICAL_LENGTH), state_folds(self.mild_fold)
        scorer = BinScorer.of(design, self.design, noise, self.sizes, folds)
        return scorer.evidence(block.counts, block.grades[0])

    def find(self, block: CaptureBlock, design: Design) -> Found:
        posterior, _ = self.chain.posterior(self.evidence(block, design), block.bounds)
        proposed = candidates(posterior, block.bounds)
        cores = block.windows(proposed.core_first, proposed.core_stop)
        tests = self.noise.test(cores, proposed.core_stop - proposed.core_first, design)
        entry = self.chain.transition[SAME]
        shares = (
            np.where(proposed.is_hyper, entry[HYPER].sum(), entry[HYPO].sum()) / entry[1:].sum()
        )
        found = self.scored(proposed, tests, self.effects(cores, design), design, np.log(shares))
        return Found(found, 1 - posterior[:, SAME])

    def for_given_regions(self, training: CaptureBlock) -> CaptureModel:
        family = self.noise.near(TYPICAL_LENGTH).regression.family
        return replace(self, noise=fit_noise(training, self.design, family, flanks=False))

    def credible(self, regions: Scored, block: CaptureBlock, bins: slice) -> Scored:
        if not self.inputs:
            return regions
        group = int(self.design.membership[self.design.cases][0])
        return regions.subset(~self.inputs.explains(bins, block.stretch, regions, group))

    def stabilising_scale(self) -> AnscombeScale:
        return AnscombeScale.of(self.noise.near(TYPICAL_LENGTH).regression)

    def has_reads(self, sums: Floats) -> Mask:
        return np.asarray(sums[0].any(axis=0))

    def region_counts(self, sums: Floats) -> CapturedCounts:
        return CapturedCounts(sums[0], sums[1], np.zeros_like(sums[0]))

    def described(
        self, sums: Floats, lengths: Integers, fit: Fit, limits: Floats
    ) -> tuple[Floats, Floats, Floats]:
        (counts, expected, affinity), design = sums, self.design
        as_controls = fit.means / expected / np.exp(design.labels[0] * fit.effect)
        per_bin = affinity[0] / lengths
        control = per_bin * as_controls[design.cases | design.controls].mean(axis=0)
        means = control * np.exp(np.outer([0, 1], fit.effect))
        return counts / expected * per_bin, means, limits / np.log(2)

    def parameters(self) -> dict[str, float]:
        return self.working.parameters | super().parameters()

    def sample_facts(self) -> dict[str, Floats]:
        background, rich = self.sizes.by_abundance[:, [0, -1]].T.astype(float)
        return {"size_factor": rich, "efficiency": rich / background, **super().sample_facts()}


def fit_models(
    study: CaptureStudy,
    training: CaptureReads,
    depth: Floats,
    given: Floats | None,
    family: EmissionFamily,
    inputs: InputLibraries | None,
) -> list[CaptureModel]:
    """One for each group of cases. They share their size factors and their noise.

    The factors, unless `given`, are fitted in turn with the chains, and without changed bins.
    """
    designs = [Design.of(study, group) for group in range(1, len(study.groups))]
    sizes = SizeFactors.constant(depth if given is None else given, training)
    grades, anchors = sizes.grades(training), [Anchor(0, 0)] * len(designs)
    if given is None:
        sizes = sizes.within_groups(training, grades, study.membership)
        sizes, anchors = anchored(sizes, training, grades, study.membership)
    scaled = _scaled(training, sizes)
    working = WorkingCounts.fitted(scaled, family)
    scaled = working.applied(scaled)
    noise, models = fit_noise(scaled, designs[0], family), []
    for design, anchor in zip(designs, anchors, strict=True):
        mild = _mild_fold(design, sizes, noise, anchor)
        models.append(
            CaptureModel(design, noise, fold_chain(), mild, sizes, working, anchor, inputs)
        )
    for turn in range(ROUNDS):
        if given is None and turn:
            scaled = models[0].scaled(training)
        models, same = map(list, zip(*(_improved(each, scaled) for each in models), strict=True))
        if given is None:
            sizes = sizes.refitted(training, grades, np.min(same, axis=0))
            models = [replace(each, sizes=sizes) for each in models]
    return models


def _scaled(stretch: CaptureReads, sizes: SizeFactors) -> CaptureBlock:
    grades = sizes.grades(stretch)
    return CaptureBlock(stretch, grades, sizes.exposure(stretch, grades))


def _improved(model: CaptureModel, scaled: CaptureBlock) -> tuple[CaptureModel, Floats]:
    """The model after some steps of EM on its chain, and each bin's weight in the size factors."""
    evidence = model.evidence(scaled, model.design)
    chain, posterior = improved_chain(model.chain, evidence, scaled.bounds)
    return replace(model, chain=chain), _unchanged(posterior[:, SAME])


def _mild_fold(design: Design, sizes: SizeFactors, noise: Noise, anchor: Anchor) -> float:
    typical = noise.near(TYPICAL_LENGTH)
    information = typical.information(typical_counts(typical, sizes), design)[0]
    log_fold = min(MILD_Z / np.sqrt(information), np.log(2))
    if anchor.changed_share > WIDE_SHARE:
        log_fold = min(log_fold, abs(anchor.commonest_change))
    return float(np.exp(log_fold))


def _unchanged(same: Floats) -> Floats:
    """Each bin's weight in the size factors.

    Discounting the merely suspicious bins cuts off one tail of the noise more than the other. That
    is worth it only so far as sure changes are common, and so many weak ones must be real.
    """
    threshold = np.clip(5 * np.mean(same < SURELY_CHANGED), SURELY_CHANGED, 1)
    return np.asarray(same / threshold).clip(max=1)
