"""What each sample shows in regions that are already chosen, and what follows from that."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import expit, stdtr, stdtrit

from methloom.bins.study import DmrStudy, Spans
from methloom.core.analysis import Job
from methloom.core.dmr import Measures, Track
from methloom.core.emissions import Floats
from methloom.genome.intervals import Integers
from methloom_fold_hmm.design import Design
from methloom_fold_hmm.mixtures import CARRIER_VARIATION
from methloom_fold_hmm.model import RegionModel
from methloom_fold_hmm.windows import BinBlock

CHUNK, EM_STEPS = 5000, 12
PARAMETER_COST = 2.0  # in log-likelihood


def region_sums(
    study: DmrStudy, block_of: Callable[[slice], BinBlock], lists: Sequence[Spans], job: Job
) -> list[Floats]:
    """For each list, the blocks' `sums` over each of its regions."""
    first, stop = np.hstack(lists)
    sums = np.zeros((3, len(study.samples), len(first)), np.float32)

    def within(bins: slice) -> tuple[Integers, Track]:
        these = np.flatnonzero((first < bins.stop) & (stop > bins.start) & (stop > first))
        if not len(these):
            return these, sums[:, :, these]
        low, high = Spans(first[these], stop[these]).in_block(bins)
        return these, block_of(bins).sums(low, high).astype(np.float32)

    for these, part in study.map_blocks(within, job, "Measuring regions"):
        sums[:, :, these] += part
    return np.split(sums, np.cumsum([len(each.first) for each in lists])[:-1], axis=2)


def measure(sums: Floats, lengths: Integers, model: RegionModel, *, called: bool) -> Measures:
    """From `region_sums`. A region that was `called` has at least one carrier."""
    regions = len(lengths)
    rows = [(sums.shape[1], regions), (2, regions), (2, regions), regions, regions]
    measures = Measures(*(np.full(shape, np.nan) for shape in rows))
    with_reads = np.flatnonzero(model.has_reads(sums))
    for these in (
        np.array_split(with_reads, len(with_reads) // CHUNK + 1) if len(with_reads) else []
    ):
        found = _measured(sums[:, :, these].astype(float), lengths[these], model, called)
        for whole, part in zip(measures, found, strict=True):
            whole[..., these] = part
    return measures


def _measured(sums: Floats, lengths: Integers, model: RegionModel, called: bool) -> Measures:
    windows, design = model.region_counts(sums), model.design
    typical = model.noise.near(int(np.median(lengths)))
    fit = typical.regression.fit(windows, design)

    tests = model.noise.test(windows, lengths, design)
    # Wald's standard error fails where a group has few reads. This one agrees with the test.
    clear = tests.t * np.sign(fit.effect) > 1
    error = np.where(clear, fit.effect / np.where(clear, tests.t, 1), np.sqrt(tests.variance))
    error = error if design.residual_df else error * np.nan
    limits = fit.effect + np.outer([-1, 1], stdtrit(tests.df, 0.975) * error)
    p_value = 2 * stdtr(tests.df, -np.abs(model.beyond_baseline(fit.effect, windows)) / error)

    effects = windows.effects(fit.means) - design.labels[0] * fit.effect
    as_controls, abundance = windows.smoothed(windows.means(effects)), windows.abundance
    scales = typical.scale(abundance) * typical.relative(abundance)[design.membership]
    variances = scales / typical.regression.weights(windows, as_controls)
    excess = windows.effects(windows.smoothed(windows.counts)) - windows.effects(as_controls)
    carriers = _carriers(np.where(fit.effect < 0, -excess, excess), variances, design, called)
    return Measures(*model.described(sums, lengths, fit, limits), p_value, carriers)


def _carriers(logs: Floats, variances: Floats, design: Design, called: bool) -> Floats:
    """Whether none, some or all of the cases are shifted upwards; if some, by EM, how many."""
    cases, variance = logs[design.cases], variances[design.cases]
    controls, precision = logs[design.controls], 1 / variances[design.controls]

    def fits(centre: Floats, shift: Floats) -> tuple[Floats, Floats, Floats]:
        """Log-likelihoods: the controls', and each case's as a non-carrier and as a carrier."""
        wider = variance + (CARRIER_VARIATION * shift) ** 2
        return (
            -0.5 * np.sum(precision * (controls - centre) ** 2, axis=0),
            -0.5 * ((cases - centre) ** 2 / variance + np.log(variance)),
            -0.5 * ((cases - centre - shift) ** 2 / wider + np.log(wider)),
        )

    def estimates(carrying: Floats) -> tuple[Floats, Floats]:
        weights = np.vstack([precision, (1 - carrying) / variance])
        centre = np.average(np.vstack([controls, cases]), axis=0, weights=weights)
        return centre, np.average(cases - centre, axis=0, weights=carrying + 1e-9).clip(min=0)

    base, plain, _ = fits(*estimates(np.zeros_like(cases)))
    none = base + plain.sum(axis=0) - (np.inf if called else 0)
    base, _, carried = fits(*estimates(np.ones_like(cases)))
    every = base + carried.sum(axis=0) - PARAMETER_COST
    carrying = (cases >= cases.mean(axis=0)).astype(float)
    for _ in range(EM_STEPS):
        share = (carrying.sum(axis=0) + 0.5) / (len(cases) + 1)
        base, plain, carried = fits(*estimates(carrying))
        plain, carried = plain + np.log1p(-share), carried + np.log(share)
        carrying = expit(carried - plain)
    some = base + np.logaddexp(plain, carried).sum(axis=0) - 2 * PARAMETER_COST
    counted = np.rint(carrying.sum(axis=0)).clip(min=1)
    return np.asarray(np.choose(np.argmax([none, every, some], axis=0), [0, len(cases), counted]))
