"""The default caller, from a study to its regions, one block of bins at a time."""

import numpy as np

from methloom.bins.packed import BLOCK_BINS
from methloom.bins.study import Calls, CaptureStudy, Mask, Regions
from methloom.core.analysis import Job
from methloom.core.emissions import EmissionFamily, Floats
from methloom.core.errors import InputError
from methloom_fold_hmm.copy_number import CopyNumber
from methloom_fold_hmm.design import Design
from methloom_fold_hmm.error_rates import q_values
from methloom_fold_hmm.model import Model, Scored, fit_model
from methloom_fold_hmm.noise import TYPICAL_LENGTH
from methloom_fold_hmm.normalisation import Stretch, density_levels
from methloom_fold_hmm.scaled import Scaled
from methloom_fold_hmm.scan import HYPER, HYPO, SAME
from methloom_fold_hmm.training import training_sample

DECOY_BINS, MOST_DECOYS = 3_000_000, 20
"""A small genome is scanned under several decoys, until about this many bins have been."""
PROBABLE = 0.9


def call_regions(
    study: CaptureStudy, family: EmissionFamily, fdr: float, seed: int, job: Job
) -> Calls:
    if not family.has_mean:
        raise InputError(
            f"the '{family.name}' emission has no mean, so it suits only the published BIMMER. "
            "Choose another --emission, or add --preset paper."
        )
    design = Design.of(study)
    copy_number = CopyNumber.of(study, job) if study.inputs else None

    def stretch(bins: slice) -> Stretch:
        counts, bounds = study.counts(bins).astype(np.float32), study.bounds_within(bins)
        copies = None
        if copy_number:
            copies, certain = copy_number.within(bins)
            counts *= certain
        return Stretch(counts, copies, density_levels(study.cpgs, bins), bounds)

    training, depth = training_sample(study, stretch, job)
    model = fit_model(study, design, training, depth, family)
    del training
    decoys = design.decoys(np.random.default_rng(seed)) if design.residual_df else []
    per_block = min(-(-DECOY_BINS // len(study.grid)), len(decoys), MOST_DECOYS)
    members = np.array([~study.is_case, study.is_case], np.float32)
    group_means = members / members.sum(axis=1, keepdims=True)
    signal = np.empty((2, len(study.grid)), np.float32)
    probability = np.empty(len(study.grid), np.float32)

    def scan(bins: slice) -> tuple[Scored, list[Floats]]:
        scaled = Scaled.of(stretch(bins), model.sizes)
        signal[:, bins] = np.einsum("gs,st", group_means, scaled.counts)
        found, probability[bins] = model.find(scaled, design)
        if copy_number:
            found = found.subset(~copy_number.explains(bins, scaled.stretch, found))
        turns = bins.start // BLOCK_BINS * per_block + np.arange(per_block)
        noise = [model.find(scaled, decoys[turn % len(decoys)])[0].score for turn in turns]
        return found._replace(first=found.first + bins.start, stop=found.stop + bins.start), noise

    blocks, decoy_scores = zip(*study.map_blocks(scan, job, "Finding regions"), strict=True)
    found = Scored(*map(np.concatenate, zip(*blocks, strict=True)))
    if decoys:
        noise = np.concatenate([scores for block in decoy_scores for scores in block])
        q = q_values(found.score, noise, per_block)
        passing = q <= fdr
    else:
        job.note(
            "Without replicates there is no estimate of variation: regions are ranked by score, "
            "and q_value is empty."
        )
        q, passing = np.full(len(found.score), np.nan), found.peak >= PROBABLE
    regions = _joined(found, q, passing, study)
    return Calls(regions, signal, probability, _parameters(model), _sample_facts(model))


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
