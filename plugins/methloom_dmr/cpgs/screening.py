"""Per-CpG libraries that would pass for replicates and are none: failed ones and near-copies."""

import numpy as np

from methloom.bins.study import CpgStudy
from methloom.core.analysis import Job
from methloom.core.dmr import Mask
from methloom.core.emissions import Floats
from methloom_dmr.cpgs.windows import sampled_reads, window_levels
from methloom_dmr.study.assembly import FAILED_DEPTH, near_copies, with_samples

FEWEST_CPGS, MOST_PAIRED_VALUES = 500, 20_000_000
UNMETHYLATED, UNCONVERTED_EXCESS, PRIOR_WINDOWS = 0.2, 0.4, 3
LEAST_SHARED = 0.2


def screened(study: CpgStudy, job: Job) -> CpgStudy:
    """The study without the libraries that must not count, which the job is told of."""
    reads = sampled_reads(study)
    if reads.shape[2] < FEWEST_CPGS:
        return study
    _warn_of_unshared(study, reads[1] > 0, job)
    if not study.has_reads:
        return study
    kept = ~_failed(study, reads, job)
    study, reads = with_samples(study, kept), reads[:, kept]
    dispersions, cpgs = _dispersions(reads)
    return with_samples(study, ~near_copies(study, dispersions, cpgs, reads[1].sum(axis=1), job))


def _warn_of_unshared(study: CpgStudy, covered: Mask, job: Job) -> None:
    shared = np.count_nonzero(covered & (covered.sum(axis=0) > 1), axis=1)
    for sample, some, own in zip(study.samples, shared, covered.sum(axis=1), strict=True):
        if some < LEAST_SHARED * own:
            job.warn(
                f"Only {some / own:.0%} of the CpGs of '{sample.name}' are covered in any other "
                "sample. Check that it was aligned to the same assembly."
            )


def _failed(study: CpgStudy, reads: Floats, job: Job) -> Mask:
    """Each is held against its own group, since a whole group may truly be methylated."""
    levels, cpgs = window_levels(reads), np.count_nonzero(reads[1], axis=1)
    unmethylated = levels[:, np.nanmedian(levels, axis=0) < UNMETHYLATED]
    floors = np.nansum(unmethylated, axis=1) / (
        np.isfinite(unmethylated).sum(axis=1) + PRIOR_WINDOWS
    )
    failed = np.zeros(len(cpgs), bool)
    for index, sample in enumerate(study.samples):
        group = study.membership == study.membership[index]
        share = cpgs[index] / np.quantile(cpgs[group], 0.5, method="higher").clip(min=1)
        usual = np.quantile(floors[group], 0.5, method="lower")
        if share < FAILED_DEPTH:
            cause = f"it covers {share:.1%} of the CpGs that are usual in its group"
        elif floors[index] > usual + UNCONVERTED_EXCESS:
            cause = (
                f"its unmethylated DNA reads {floors[index]:.2f}, against {usual:.2f} in its group"
            )
        else:
            continue
        failed[index] = True
        job.warn(f"Left out '{sample.name}' as a failed library: {cause}.")
    return failed


def _dispersions(reads: Floats) -> tuple[Floats, Floats]:
    """Both (samples, samples): the variance of two libraries' difference, over that of drawing
    their reads from one pool, and the number of CpGs that show it.
    """
    samples = reads.shape[1]
    counts, totals = reads[:, :, :: 1 + reads[0].size * samples // MOST_PAIRED_VALUES]
    squares, cpgs = np.zeros((2, samples, samples))
    for one, (own, of) in enumerate(zip(counts, totals, strict=True)):
        methylated, both = counts + own, totals + of
        variances = totals * of * methylated * (both - methylated) / (both - 1).clip(min=1)
        cpgs[one] = np.count_nonzero(variances, axis=1)
        squares[one] = np.sum(
            (own * both - of * methylated) ** 2 / variances.clip(min=1e-9), axis=1
        )
    return squares / cpgs.clip(min=1), cpgs.clip(min=1)
