"""Capture libraries that only pass for replicates: failed ones, near-copies and lanes."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy.sparse.csgraph import connected_components

from methloom.bins.packed import PackedCounts
from methloom.bins.study import CaptureSample, CaptureStudy
from methloom.core.analysis import Job
from methloom.core.dmr import Mask
from methloom.core.emissions import Floats
from methloom.core.errors import InputError
from methloom.genome.intervals import Integers, densest, tile_sums
from methloom_dmr.study.assembly import FAILED_DEPTH, near_copies, with_samples
from methloom_dmr.study.components import WINDOW_BINS, sampled_counts

FEWEST_WINDOWS = 20
FAILED_ENRICHMENT = 0.15  # times what is usual in the sample's group
LOWER_THIRD = 0.43  # of the absolute value of a standard normal


def screened(study: CaptureStudy, job: Job) -> CaptureStudy:
    """The study without the libraries that must not count, which the job is told of."""
    counts = sampled_counts(study, study.counts)
    if counts.shape[1] < FEWEST_WINDOWS * WINDOW_BINS or not counts.any(axis=1).all():
        return study  # for the caller to refuse
    kept = ~_failed(study, counts, job)
    study, counts = with_samples(study, kept), counts[kept]
    with_reads = np.count_nonzero(counts, axis=1)
    shared = np.minimum.outer(with_reads, with_reads).astype(float)
    kept = ~near_copies(study, _dispersions(counts), shared, counts.sum(axis=1), job)
    study, counts = with_samples(study, kept), counts[kept]
    return _with_lanes_summed(study, _libraries(study, counts), job)


def _failed(study: CaptureStudy, counts: Floats, job: Job) -> Mask:
    """Each is held against its own group, since a whole group may truly lack methylation."""
    windows, reads = tile_sums(counts, WINDOW_BINS), counts.sum(axis=1)
    profiles = np.sqrt(windows / windows.mean(axis=1, keepdims=True))
    covariance = np.atleast_2d(np.cov(profiles))
    np.fill_diagonal(covariance, 0)
    with_others = covariance.sum(axis=1) / (len(reads) - 1)
    # Without peaks that the samples share, there is no enrichment to lack.
    has_peaks = with_others.max() > 0.1 * np.median(profiles.var(axis=1)) + 1e-3
    failed = np.zeros(len(reads), bool)
    for index, sample in enumerate(study.samples):
        group = study.membership == study.membership[index]
        depth, enrichment = (
            each[index] / np.quantile(each[group], 0.5, method="higher").clip(min=1e-9)
            for each in (reads, with_others)
        )
        cause = None
        if depth < FAILED_DEPTH:
            cause = f"it has {depth:.1%} of the reads that are usual in its group"
        elif (
            has_peaks
            and enrichment < FAILED_ENRICHMENT <= with_others[group].max() / with_others.max()
        ):
            cause = "its reads do not gather where the other samples' do"
        if cause:
            failed[index] = True
            job.warn(f"Left out '{sample.name}' as a failed library: {cause}.")
    if (share := reads[~failed].min() / reads[~failed].max()) < FAILED_DEPTH**2:
        name = study.samples[np.where(failed, np.inf, reads).argmin()].name
        raise InputError(
            f"there is no usable data: sample '{name}' has {share:.2%} of the reads of the "
            "deepest, and its group has no better."
        )
    return failed


def _dispersions(counts: Floats) -> Floats:
    """(samples, samples): the variance of two libraries' difference, over Poisson's."""
    depth = counts.sum(axis=1, keepdims=True)
    shares, weights = counts / depth, 1 / counts.sum(axis=0).clip(min=1)
    products, poisson = (shares * weights) @ shares.T, (shares / depth) @ weights
    squares = products.diagonal()
    return np.asarray((squares + squares[:, None] - 2 * products) / (poisson + poisson[:, None]))


def _libraries(study: CaptureStudy, counts: Floats) -> Integers:
    """A number for each sample, which lanes of one library share.

    Lanes differ by counting noise alone, while the libraries differ all along the genome.
    """
    windows, separate = tile_sums(counts, WINDOW_BINS), np.arange(len(counts))
    rich = windows[:, windows.sum(axis=0) >= windows.sum(axis=0).mean()]
    if rich.shape[1] < FEWEST_WINDOWS:
        return separate
    error = np.sqrt(2 / rich.shape[1])
    roles = np.array([f"{each.is_case * each.case_group} {each.block}" for each in study.samples])
    dispersions = _dispersions(rich)
    alike = (dispersions < 1.05 + 3 * error) & (roles == roles[:, None])
    libraries = connected_components(alike)[1].astype(np.int64)
    sizes = np.bincount(libraries)
    # One close set beside scattered samples is only a uniform group, such as inbred controls.
    if np.count_nonzero(sizes > 1) < 2 or np.mean(sizes[libraries] > 1) < 0.75:
        return separate
    sums = np.array([rich[libraries == each].sum(axis=0) for each in range(len(sizes))]) + 0.5
    spreads = []
    for one, other in pairwise(sums):
        ratios = np.log(one / other)
        z = (ratios - densest(ratios)) / np.sqrt(1 / one + 1 / other)
        # A change between groups moves neighbouring windows alike, and leaves some unmoved.
        steps = np.diff(ratios) / np.sqrt(np.convolve(1 / one + 1 / other, [1, 1], "valid"))
        spreads.append(min(np.quantile(np.abs(each), 1 / 3) for each in (z, steps)) / LOWER_THIRD)
    within = max(1, np.median(dispersions[np.triu(libraries == libraries[:, None], 1)]))
    return libraries if np.median(spreads) > (1.3 + error) * np.sqrt(within) else separate


def _with_lanes_summed(study: CaptureStudy, libraries: Integers, job: Job) -> CaptureStudy:
    lanes: dict[int, list[CaptureSample]] = {}
    for library, sample in zip(libraries.tolist(), study.samples, strict=True):
        lanes.setdefault(library, []).append(sample)
    if len(lanes) == len(libraries):
        return study
    sets = [" + ".join(each.name for each in same) for same in lanes.values() if len(same) > 1]
    job.warn(
        "Some replicates differ by no more than Poisson noise, while other samples differ all "
        f"along the genome. They look technical, and were summed as lanes: {'; '.join(sets)}."
    )
    summed = (
        replace(
            same[0],
            counts=PackedCounts.summed([each.counts for each in same]),
            size_factor=sum(each.size_factor or 0 for each in same) or None,
        )
        for same in lanes.values()
    )
    return replace(study, samples=tuple(summed))
