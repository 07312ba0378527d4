"""A sample of the genome's CpGs and of short windows of them, for checking the samples."""

import numpy as np

from methloom.bins.study import CpgStudy
from methloom.core.emissions import Floats
from methloom_dmr.study.components import WINDOW_BINS, sampled_counts, without_trend

PRIOR_READS = 8.0


def sampled_reads(study: CpgStudy) -> Floats:
    """(2, samples, CpGs): methylated reads and totals, in whole windows."""
    reads = sampled_counts(study, lambda bins: np.vstack([study.counts(bins), study.totals(bins)]))
    return reads.reshape(2, len(study.samples), -1)


def window_levels(reads: Floats, prior_reads: float = 0) -> Floats:
    """(samples, windows): the pooled level plus each sample's excess at the CpGs that it covers.

    Without `prior_reads` at the pooled level, a sample that has no reads has NaN.
    """
    counts, totals = reads
    expected = totals * counts.sum(axis=0) / totals.sum(axis=0).clip(min=1)
    counts, totals, expected = (
        each.reshape(len(each), -1, WINDOW_BINS).sum(axis=2) for each in (counts, totals, expected)
    )
    weights = np.where(totals + prior_reads > 0, totals + prior_reads, np.nan)
    return np.asarray(counts.sum(axis=0) / totals.sum(axis=0) + (counts - expected) / weights)


def level_profiles(study: CpgStudy) -> Floats:
    """(samples, windows): levels on the arcsine scale, less each sample's genome-wide trend."""
    levels = window_levels(sampled_reads(study), PRIOR_READS)
    return without_trend(np.arcsin(np.sqrt(levels.clip(0, 1))))
