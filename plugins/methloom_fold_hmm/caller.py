"""The default caller, from a study to its regions, one block of bins at a time."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from methloom.bins.packed import BLOCK_BINS
from methloom.bins.study import CaptureStudy, DmrCalls, Mask, Regions, Spans, Track
from methloom.core.analysis import Job
from methloom.core.emissions import EmissionFamily, Floats
from methloom.core.errors import InputError
from methloom.report.wording import percent
from methloom_fold_hmm.background import Background
from methloom_fold_hmm.carriers import CarrierScan
from methloom_fold_hmm.copy_number.captured import captured_profile
from methloom_fold_hmm.copy_number.inputs import Inputs
from methloom_fold_hmm.copy_number.profile import Profile
from methloom_fold_hmm.design import Design
from methloom_fold_hmm.error_rates import q_values
from methloom_fold_hmm.given_factors import trusted_factors
from methloom_fold_hmm.measures import measure, region_reads
from methloom_fold_hmm.model import Model, Scored, fit_models
from methloom_fold_hmm.noise import TYPICAL_LENGTH, fit_noise
from methloom_fold_hmm.normalisation import Stretch, density_levels
from methloom_fold_hmm.scaled import Scaled
from methloom_fold_hmm.scan import HYPER, HYPO, SAME
from methloom_fold_hmm.training import training_sample

DECOY_BINS, MOST_DECOYS = 3_000_000, 20
"""A small genome is scanned under several decoys, until about this many bins have been."""
MOST_CARRIER_DECOYS = 3
PROBABLE = 0.9


class Findings(NamedTuple):
    """Of one test in one block."""

    found: Scored
    decoy_scores: Floats


@dataclass(frozen=True)
class Search:
    """For the regions of one group of cases."""

    study: CaptureStudy
    group: int
    model: Model
    carriers: CarrierScan | None
    decoys: list[Design]
    inputs: Inputs | None
    seed: int
    signal: Track
    probability: Track

    @property
    def turns(self) -> int:
        """How many decoys each block is scanned under."""
        return min(-(-DECOY_BINS // len(self.study.grid)), len(self.decoys), MOST_DECOYS)

    def scan(self, bins: slice, scaled: Scaled) -> list[Findings]:
        """By each test. This also fills in the tracks."""
        model, block = self.model, bins.start // BLOCK_BINS
        members = np.array([model.design.controls, model.design.cases], np.float32)
        self.signal[:, bins] = np.einsum(
            "gs,st", members / members.sum(axis=1)[:, None], scaled.counts
        )
        found, self.probability[bins] = model.find(scaled, model.design)
        turns = block * self.turns + np.arange(self.turns)
        noise = [
            model.find(scaled, self.decoys[each % len(self.decoys)])[0].score for each in turns
        ]
        tests = [(found, np.concatenate([[], *noise]))]
        if self.carriers:
            rng = np.random.default_rng([self.seed, block])
            tests.append(self.carriers.find(scaled, min(self.turns, MOST_CARRIER_DECOYS), rng))
        findings = []
        for each, decoy_scores in tests:
            kept = each
            if self.inputs:
                kept = each.subset(~self.inputs.explains(bins, scaled.stretch, each, self.group))
            kept = kept._replace(first=kept.first + bins.start, stop=kept.stop + bins.start)
            findings.append(Findings(kept, decoy_scores))
        return findings

    def regions(self, blocks: list[list[Findings]], fdr: float) -> Regions:
        (found, noise), *second = (
            (Scored.joined(each.found for each in test), np.concatenate([each[1] for each in test]))
            for test in zip(*blocks, strict=True)
        )
        if not self.decoys:
            return _joined(
                found, np.full(len(found.score), np.nan), found.peak >= PROBABLE, self.study
            )
        q = q_values(found.score, noise, self.turns)
        for carried, noise in second:
            # Each test keeps the rate among regions of its own, and so the two keep it together.
            called = _joined(found, q, q <= fdr, self.study)
            known = Spans(carried.first, carried.stop).overlaps(called)[0]
            new = carried.subset(~np.isin(np.arange(len(carried.score)), known))
            turns = min(self.turns, MOST_CARRIER_DECOYS)
            found = Scored.joined([found, new])
            q = np.append(q, q_values(new.score, noise, turns, expit(-new.score)))
        return _joined(found, q, q <= fdr, self.study)


def call_regions(
    study: CaptureStudy,
    family: EmissionFamily,
    fdr: float,
    seed: int,
    job: Job,
    estimate_copies: bool,
) -> list[DmrCalls]:
    if not family.has_mean:
        raise InputError(
            f"the '{family.name}' emission has no mean, so it suits only the published BIMMER. "
            "Choose another --emission, or add --preset paper."
        )
    background = Background.of(study)
    inputs = Inputs.of(study, job) if study.inputs and not study.segments else None
    profile = _copy_number(study, inputs, background if estimate_copies else None, job)

    def stretch(bins: slice) -> Stretch:
        counts, copies = study.counts(bins).astype(np.float32), None
        if profile:
            counts *= profile.certain(bins)
            copies = profile.segments.within(bins, len(counts))
        return Stretch(counts, copies, density_levels(study.cpgs, bins), study.bounds_within(bins))

    def scaled(bins: slice) -> Scaled:
        return Scaled.of(stretch(bins), sizes)

    def scan(bins: slice) -> list[list[Findings]]:
        block = scaled(bins)
        return [each.scan(bins, block) for each in searches]

    training, depth = training_sample(study, stretch, background, job)
    given = trusted_factors(study, training, job)
    models = fit_models(study, training, depth, given, family)
    job.facts["size_factors"] = "estimated" if given is None else "given"
    sizes = models[0].sizes
    sample = Scaled.of(training, sizes)
    searches = [_search(study, a, b, sample, inputs, seed) for a, b in enumerate(models, 1)]
    # The user's region may be part of a wider change, so its flanks must not count against it.
    target_noise = study.targets and fit_noise(sample, models[0].design, family, flanks=False)
    del training, sample
    _tell(searches, job)

    by_group = zip(
        searches, zip(*study.map_blocks(scan, job, "Finding regions"), strict=True), strict=True
    )
    regions = [search.regions(list(blocks), fdr) for search, blocks in by_group]
    lists = [Spans(each.first, each.stop) for each in regions]
    lists += [study.targets] if study.targets else []
    reads, calls = region_reads(study, scaled, lists, job), []
    for search, called, own in zip(searches, regions, reads, strict=False):
        model, target_measures = search.model, None
        measures = measure(own, called.stop - called.first, model.design, model.noise, called=True)
        if study.targets and target_noise:
            lengths = study.targets.stop - study.targets.first
            target_measures = measure(reads[-1], lengths, model.design, target_noise, called=False)
        agreeing = np.where(called.is_hyper, measures.log2_fold > 0, measures.log2_fold < 0)
        calls.append(
            DmrCalls(
                replace(called, log2_fold=measures.log2_fold).subset(agreeing),
                search.signal,
                search.probability,
                _parameters(model),
                _sample_facts(model),
                measures=measures.subset(agreeing),
                target_measures=target_measures,
                copy_number=profile.segments if profile else None,
            )
        )
    return calls


def _copy_number(
    study: CaptureStudy, inputs: Inputs | None, background: Background | None, job: Job
) -> Profile | None:
    source, profile = None, None
    if study.segments:
        source, profile = "segments", Profile(study.segments, Spans(*np.zeros((2, 0), np.int64)))
    elif inputs:
        source, profile = "inputs", inputs.profile(job)
    elif background and (profile := captured_profile(study, background, job)):
        source = "capture"
    job.facts["copy_number"] = source
    if profile and (uncertain := int(np.sum(profile.uncertain.stop - profile.uncertain.first))):
        job.dropped["bins"]["at an edge of copy number"] = uncertain
    return profile


def _search(
    study: CaptureStudy, group: int, model: Model, sample: Scaled, inputs: Inputs | None, seed: int
) -> Search:
    design, bins = model.design, len(study.grid)
    decoys = design.decoys(np.random.default_rng(seed)) if design.residual_df else []
    carriers = CarrierScan.fitted(model, sample) if decoys else None
    tracks = np.empty((2, bins), np.float32), np.empty(bins, np.float32)
    return Search(study, group, model, carriers, decoys, inputs, seed, *tracks)


def _tell(searches: list[Search], job: Job) -> None:
    job.facts["carrier_test"] = any(each.carriers for each in searches)
    job.facts["replicated"] = bool(searches[0].decoys)
    if not searches[0].decoys:
        job.note(
            "Without replicates there is no estimate of variation: regions are ranked by score, "
            "and q_value is empty."
        )
    for each in searches:
        share, log_fold = each.model.anchor
        if share > 0.5:
            job.warn(
                f"In {each.study.groups[each.group]}, about {percent(round(share, 2))} of the "
                f"well-captured genome has {'lost' if log_fold < 0 else 'gained'} signal against "
                "the background. The rest was taken as unchanged, which only spike-ins can confirm."
            )


def _joined(found: Scored, q: Floats, passing: Mask, study: CaptureStudy) -> Regions:
    """The passing regions in order, with those that a block's edge cut in two made whole."""
    order = np.flatnonzero(passing)[np.argsort(found.first[passing], kind="stable")]
    # A gain and a loss may both claim the bins between them. The earlier keeps them.
    taken = np.maximum.accumulate(np.append(0, found.stop[order]))[:-1]
    clear = found.stop[order] > taken
    order = order[clear]
    first, stop, is_hyper, _, log_fold, score = found.subset(order)
    first = np.maximum(first, taken[clear])
    continues = np.zeros(len(first), bool)
    continues[1:] = (first[1:] == stop[:-1]) & (is_hyper[1:] == is_hyper[:-1])
    heads = np.flatnonzero(~continues | np.isin(first, study.bounds))
    lengths = np.add.reduceat(stop - first, heads)
    return Regions(
        first[heads],
        first[heads] + lengths,
        is_hyper[heads],
        np.add.reduceat(log_fold * (stop - first), heads) / lengths / np.log(2),
        np.maximum.reduceat(score, heads),
        np.minimum.reduceat(q[order], heads),
    )


def _parameters(model: Model) -> dict[str, float]:
    transition, noise = model.chain.transition, model.noise.near(TYPICAL_LENGTH)
    return {
        "hyper_entry": transition[SAME, HYPER].sum(),
        "hypo_entry": transition[SAME, HYPO].sum(),
        "mild_fold": model.mild_fold,
        "exit": transition[-1, SAME],
        **noise.regression.parameters,
        "scale": float(np.median(noise.scales)),
        "prior_df": noise.prior_df,
    }


def _sample_facts(model: Model) -> dict[str, Floats]:
    background, rich = model.sizes.by_abundance[:, [0, -1]].T.astype(float)
    return {
        "size_factor": rich,
        "efficiency": rich / background,
        "weight": model.noise.near(TYPICAL_LENGTH).regression.quality.ravel(),
    }
