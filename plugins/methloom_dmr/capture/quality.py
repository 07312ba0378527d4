"""Each capture library's reads, likeness to the others, and enrichment."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import stdtr

from methloom.bins.study import CaptureStudy, Spans
from methloom.core.analysis import Job
from methloom.core.dmr import DmrCalls
from methloom.core.emissions import Floats
from methloom.genome.intervals import covered, tile_sums
from methloom_dmr.study.components import WINDOW_BINS

SEPARATIONS = {
    "cpg_enrichment": ("CpG enrichment", 0.03),
    "efficiency": ("capture efficiency", 0.2),
}
"""By column: its name in words, and the least log ratio between groups that matters."""
APART_P_VALUE, OVERLAPPING_P_VALUE = 0.05, 0.001


@dataclass(frozen=True)
class LibraryQuality:
    study: CaptureStudy
    reads: Floats
    correlations: Floats
    """Of log counts in windows."""
    cpgs: Floats
    """(samples,): CpGs in the bins of all reads."""
    uncalled_density: Floats
    """(samples,): the mean of that for the reads outside the regions."""

    @classmethod
    def of(cls, study: CaptureStudy, comparisons: Sequence[DmrCalls], job: Job) -> LibraryQuality:
        called = Spans(
            *np.hstack([[each.regions.first, each.regions.stop] for each in comparisons])
        )

        def moments(bins: slice) -> tuple[Floats, Floats, Floats]:
            counts = study.counts(bins)
            windows = tile_sums(counts, WINDOW_BINS)
            logs = np.log1p(windows[:, windows.any(axis=0)])
            logs = np.vstack([logs, np.ones(logs.shape[1])])
            cpgs = np.zeros((3, len(counts)))
            if study.cpgs is not None:
                size, density = bins.stop - bins.start, study.cpgs[bins].astype(float)
                outside = ~covered(*called.in_block(bins), size)
                cpgs = np.einsum("st,kt", counts, np.array([density, density * outside, outside]))
            return windows.sum(axis=1), np.einsum("it,jt", logs, logs), cpgs

        parts = study.map_blocks(moments, job, "Comparing samples")
        reads, products, cpgs = (np.sum(each, axis=0) for each in zip(*parts, strict=True))
        cpgs, cpgs_outside, reads_outside = cpgs
        sums, windows = products[-1, :-1], products[-1, -1]
        covariance = products[:-1, :-1] - np.outer(sums, sums) / windows
        spread = np.sqrt(np.diag(covariance).clip(min=1e-9))
        correlation = covariance / np.outer(spread, spread)
        return cls(study, reads, correlation, cpgs, (cpgs_outside + 1) / (reads_outside + 1))

    def checked(self, samples: pl.DataFrame, job: Job) -> pl.DataFrame:
        study, uncalled = self.study, samples
        if study.cpgs is not None:
            enrichment = self.cpgs / self.reads.clip(min=1) / study.cpgs.mean(where=study.usable)
            samples = samples.with_columns(cpg_enrichment=enrichment)
            uncalled = samples.with_columns(cpg_enrichment=self.uncalled_density)
        if job.facts.get("size_factors") == "estimated":
            _check_enrichment(study, samples, uncalled, job)
        return samples


def _check_enrichment(
    study: CaptureStudy, samples: pl.DataFrame, uncalled: pl.DataFrame, job: Job
) -> None:
    """A library with less of its DNA methylated looks like one that was captured less well.

    The regions themselves move the enrichment, so it must differ in the `uncalled` bins too.
    """
    for index, group in enumerate(study.groups[1:], 1):
        for column in (each for each in SEPARATIONS if each in samples):
            name, least = SEPARATIONS[column]
            (controls, cases), _ = tables = [
                [table[column].to_numpy()[study.membership == each] for each in (0, index)]
                for table in (samples, uncalled)
            ]
            if all(_separate(np.log(one), np.log(other), least) for one, other in tables):
                own, usual = (f"{each.min():.2f} to {each.max():.2f}" for each in (cases, controls))
                job.warn(
                    f"Enrichment separates the groups: {name} is {own} in {group}, and {usual} in "
                    f"{study.groups[0]}. That is a batch of capture or a change of methylation all "
                    "over the genome, and only spike-ins can tell which. The regions are relative "
                    "to any change that is uniform."
                )
                break


def _separate(one: Floats, other: Floats, least: float) -> bool:
    difference, df = abs(one.mean() - other.mean()), len(one) + len(other) - 2
    if df < 2:
        return bool(difference > 3 * least)
    variance = (len(one) * one.var() + len(other) * other.var()) / df
    p_value = 2 * stdtr(
        df, -difference / np.sqrt(variance * (1 / len(one) + 1 / len(other)) + 1e-12)
    )
    apart = one.max() < other.min() or other.max() < one.min()
    return bool(difference > least and p_value < (APART_P_VALUE if apart else OVERLAPPING_P_VALUE))
