"""The default caller on calls at CpGs: fitting its models, and saying what they found."""

from dataclasses import replace
from functools import partial

import numpy as np

from methloom.bins.study import CpgStudy
from methloom.core.analysis import Job
from methloom.core.dmr import DmrCalls
from methloom.core.emissions import Floats, ProportionFamily
from methloom.core.errors import InputError
from methloom.genome.intervals import Integers
from methloom_fold_hmm.chain import fold_chain, improved_chain
from methloom_fold_hmm.cpgs.block import STRATA, CpgBlock, CpgReads, SampleOffsets
from methloom_fold_hmm.cpgs.evidence import typical_windows
from methloom_fold_hmm.cpgs.level_prior import LevelPrior, RegionLevels
from methloom_fold_hmm.cpgs.model import CpgModel
from methloom_fold_hmm.cpgs.shift import Shift
from methloom_fold_hmm.cpgs.working_counts import WorkingTable, working_counts
from methloom_fold_hmm.design import Design
from methloom_fold_hmm.error_rates import q_values
from methloom_fold_hmm.model import MILD_Z, Scored
from methloom_fold_hmm.noise import TYPICAL_LENGTH, fit_noise, windows_to_learn_from
from methloom_fold_hmm.regression import Regression
from methloom_fold_hmm.search import search_study
from methloom_fold_hmm.training import FEWEST_BINS_WITH_READS, joined_bounds, training_bins

OFFSET_ROUNDS = 3
PRIOR_PERMUTATIONS, CLEAR_Q_VALUE = 2, 0.15
LARGEST_MILD_FOLD, USUAL_LEVEL = 2.5, 0.7
MEMORIES = (4000.0, 1000.0, 16_000.0, 250.0)
"""The values of `CpgModel.memory` to choose from, in bases. The fit starts at the first."""


def call_at_cpgs(
    study: CpgStudy,
    family: ProportionFamily,
    fdr: float,
    seed: int,
    job: Job,
    least_difference: float,
) -> list[DmrCalls]:
    designs = [Design.of(study, group) for group in range(1, len(study.groups))]
    reads = _training_sample(study, job)
    offsets = SampleOffsets(np.zeros((len(study.samples), len(STRATA))))
    _require_data(reads, designs[0])
    replicated = designs[0] if designs[0].residual_df else designs[0].reduced()
    training = CpgBlock.of(reads, reads.counts, reads.totals, offsets)
    regression = Regression.fitted(windows_to_learn_from(training, 1), replicated, family)
    table = WorkingTable.of(family, regression.parameters)
    training = CpgBlock.of(reads, *working_counts(reads.counts, reads.totals, table), offsets)
    for _ in range(OFFSET_ROUNDS):
        windows = windows_to_learn_from(training, TYPICAL_LENGTH)
        offsets = offsets.refitted(windows, regression, designs[0])
        training = replace(training, offsets=offsets)
    totals = windows.totals.mean(axis=1)[:, None]
    learn = partial(fit_noise, design=designs[0], family=family)
    tile_noise = learn(training, flanks=False, lengths=[TYPICAL_LENGTH]).near(TYPICAL_LENGTH)
    training = training.with_spreads(tile_noise, replicated)
    noise, flanked = learn(training, flanks=False), learn(training)

    def fitted(design: Design) -> CpgModel:
        usual = typical_windows(totals, np.array([USUAL_LEVEL]))
        error = noise.near(TYPICAL_LENGTH).information(usual, design)[0] ** -0.5
        model = CpgModel(
            design=design,
            noise=noise,
            chain=fold_chain(),
            mild_fold=min(np.exp(MILD_Z * error), LARGEST_MILD_FOLD),
            flanked_noise=flanked,
            tile_noise=tile_noise,
            cpg_parameters=regression.parameters,
            typical_totals=totals,
            shift=Shift.fitted(training, noise, design),
            least_difference=least_difference,
            memory=MEMORIES[0],
        )
        return _with_level_prior(_with_chain(model, training), training, seed)

    def block(bins: slice) -> CpgBlock:
        reads = _reads(study, bins, slice(None), study.bounds_within(bins))
        return CpgBlock.of(reads, *working_counts(reads.counts, reads.totals, table), offsets)

    models = list(map(fitted, designs))
    _tell_of_shifts(study, models, job)
    return search_study(study, models, training, block, fdr, seed, job)


def _reads(study: CpgStudy, bins: slice, some: slice | Integers, bounds: Integers) -> CpgReads:
    counts, totals = (
        np.ascontiguousarray(each[:, some], np.float32)
        for each in (study.counts(bins), study.totals(bins))
    )
    return CpgReads(counts, totals, study.grid.places[bins][some], bounds)


def _training_sample(study: CpgStudy, job: Job) -> CpgReads:
    def sample(bins: slice) -> CpgReads:
        return _reads(study, bins, *training_bins(study, bins))

    parts = study.map_blocks(sample, job, "Sampling the genome")
    counts, totals, places, bounds = zip(*parts, strict=True)
    return CpgReads(np.hstack(counts), np.hstack(totals), np.hstack(places), joined_bounds(bounds))


def _require_data(reads: CpgReads, design: Design) -> None:
    """Variation shows only where more samples have reads than the design has terms."""
    samples = len(design.membership)
    needed = min(samples - design.residual_df + 1, samples)
    shared = np.count_nonzero(np.count_nonzero(reads.totals, axis=0) >= needed)
    if shared < FEWEST_BINS_WITH_READS:
        raise InputError(
            f"there is no usable data: only {shared} CpGs are covered in {needed} samples or more, "
            f"and it takes {FEWEST_BINS_WITH_READS} to learn how replicates vary."
        )


def _with_chain(model: CpgModel, training: CpgBlock) -> CpgModel:
    """EM learns the transitions, before and after the likeliest memory is chosen."""
    scores = model.scores(training, model.design)
    _, wide_effects = model.wide(training, model.design, scores)
    evidence, bounds = model.evidence(training, model.design, scores, wide_effects), training.bounds

    def improved(model: CpgModel) -> CpgModel:
        chain, _ = improved_chain(model.chain, evidence, bounds, model.persistence(training))
        return replace(model, chain=chain)

    def likelihood(model: CpgModel) -> float:
        _, seen = model.chain.posterior(evidence, bounds, model.persistence(training))
        return seen.log_likelihood

    model = improved(model)
    return improved(max((replace(model, memory=each) for each in MEMORIES), key=likelihood))


def _with_level_prior(model: CpgModel, training: CpgBlock, seed: int) -> CpgModel:
    permutations = model.design.permutations(np.random.default_rng(seed))[:PRIOR_PERMUTATIONS]
    if not permutations:
        return model
    found = model.find(training, model.design).sharp
    null = Scored.joined(model.find(training, each).sharp for each in permutations)
    clear = found.subset(q_values(found.score, null.score, len(permutations)) <= CLEAR_Q_VALUE)
    # The best third lie where false regions would; the rest could never pass.
    by_chance = null.subset(np.argsort(-null.score, kind="stable")[: len(null.score) // 3])
    levels = (
        RegionLevels(each.is_hyper, training.windows(each.first, each.stop).abundance)
        for each in (clear, by_chance)
    )
    return replace(model, level_prior=LevelPrior.fitted(*levels))


def _tell_of_shifts(study: CpgStudy, models: list[CpgModel], job: Job) -> None:
    def by_group(levels: Floats, design: Design) -> list[float]:
        return [round(float(levels[each].mean()), 3) for each in (design.controls, design.cases)]

    job.facts["shifts"] = {}
    for group, model in zip(study.groups[1:], models, strict=True):
        shift, design = model.shift, model.design
        if shift.is_true_shift(design):
            job.facts["shifts"][group] = by_group(shift.methylated, design)
        elif shift.conversion_differs(design):
            control, case = by_group(shift.unmethylated, design)
            job.note(
                f"All over the genome, unmethylated DNA reads {case:.2f} in {group} and "
                f"{control:.2f} in {study.groups[0]}, as when conversion rates differ. A region "
                "must go beyond that."
            )
