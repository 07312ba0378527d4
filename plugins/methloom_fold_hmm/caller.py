"""The default caller, from a study to its regions, one block of bins at a time."""

from collections.abc import Callable

import numpy as np

from methloom.bins.packed import BLOCK_BINS
from methloom.bins.study import Calls, CaptureStudy, Mask, Regions
from methloom.core.analysis import Job
from methloom.core.emissions import EmissionFamily, Floats
from methloom.core.errors import InputError
from methloom_fold_hmm.copy_number import CopyNumber
from methloom_fold_hmm.design import Design
from methloom_fold_hmm.error_rates import q_values
from methloom_fold_hmm.model import Model, Scaled, Scored, fit_model
from methloom_fold_hmm.noise import TYPICAL_LENGTH
from methloom_fold_hmm.normalisation import Stretch, density_levels
from methloom_fold_hmm.scan import HYPER, HYPO, SAME

TRAINING_BINS, TRAINING_CELLS, TRAINING_RUN = 1 << 19, 1 << 24, 512
DECOY_BINS, MOST_DECOYS = 3_000_000, 20
FEWEST_BINS_WITH_READS = 200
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
    copy_number = CopyNumber.of(study) if study.inputs else None

    def stretch(bins: slice) -> Stretch:
        counts, bounds = study.counts(bins), study.bounds_within(bins)
        copies = None
        if copy_number:
            copies, certain = copy_number.within(bins)
            counts *= certain
        return Stretch(counts, copies, density_levels(study.cpgs, bins), bounds)

    training, depth = _training_sample(study, stretch, job)
    model = fit_model(study, design, training, depth, family)
    del training
    decoys = design.decoys(np.random.default_rng(seed)) if design.residual_df else []
    per_block = min(-(-DECOY_BINS // len(study.grid)), len(decoys), MOST_DECOYS)
    signal = np.empty((2, len(study.grid)), np.float32)
    probability = np.empty(len(study.grid), np.float32)

    def scan(bins: slice) -> tuple[Scored, list[Floats]]:
        scaled = Scaled.of(stretch(bins), model.sizes)
        signal[:, bins] = [scaled.counts[study.is_case == side].mean(axis=0) for side in (0, 1)]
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


def _training_sample(
    study: CaptureStudy, stretch: Callable[[slice], Stretch], job: Job
) -> tuple[Stretch, Floats]:
    """Short runs of bins from all over the genome, and each sample's number of reads."""
    wanted = min(TRAINING_BINS, TRAINING_CELLS // len(study.samples))
    period = max(TRAINING_RUN, TRAINING_RUN * len(study.grid) // wanted)

    def sample(bins: slice) -> tuple[Stretch, Floats]:
        counts, copies, densities, bounds = stretch(bins)
        kept = np.flatnonzero(np.arange(bins.start, bins.stop) % period < TRAINING_RUN)
        chains = np.searchsorted(bounds, kept, side="right") + kept - np.arange(len(kept))
        starts = np.diff(chains, prepend=-1) != 0
        copies = None if copies is None else copies[:, kept]
        return Stretch(counts[:, kept], copies, densities[:, kept], starts), counts.sum(
            axis=1, dtype=float
        )

    parts, totals = zip(*study.map_blocks(sample, job, "Sampling the genome"), strict=True)
    counts, copies, densities, starts = zip(*parts, strict=True)
    bounds = np.flatnonzero(np.concatenate([*starts, [True]]))
    training = Stretch(
        np.hstack(counts), np.hstack(copies) if study.inputs else None, np.hstack(densities), bounds
    )
    if (with_reads := np.count_nonzero(training.counts.any(axis=0))) < FEWEST_BINS_WITH_READS:
        raise InputError(
            f"there is no usable data: only {with_reads} bins have reads, and it takes "
            f"{FEWEST_BINS_WITH_READS} to learn how replicates vary."
        )
    depth = np.sum(totals, axis=0)
    if not depth.all():
        name = study.samples[depth.argmin()].name
        raise InputError(f"there is no usable data: sample '{name}' has no reads. Leave it out.")
    return training, depth


def _joined(found: Scored, q: Floats, passing: Mask, study: CaptureStudy) -> Regions:
    """The passing regions in order, with those that a block's edge cut in two made whole."""
    order = np.flatnonzero(passing)[np.argsort(found.first[passing], kind="stable")]
    first, stop, is_hyper, _, log_fold, score = found.subset(order)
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
