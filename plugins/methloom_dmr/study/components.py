"""The samples' profiles, and their principal components."""

from collections.abc import Callable

import numpy as np

from methloom.bins.packed import Counts
from methloom.bins.study import DmrStudy
from methloom.core.emissions import Floats

MOST_VALUES, WINDOW_BINS = 4_000_000, 8
VARIABLE_SHARE, FEWEST_VARIABLE = 0.03, 12


def sampled_counts(study: DmrStudy, counts_in: Callable[[slice], Counts]) -> Floats:
    """(rows, bins) in whole windows that have reads."""
    blocks, parts = study.sampled_blocks(), []
    for bins in blocks:
        counts = counts_in(bins)
        whole = counts[:, : counts.shape[1] // WINDOW_BINS * WINDOW_BINS]
        windows = whole.reshape(len(counts), whole.shape[1] // WINDOW_BINS, WINDOW_BINS)
        with_reads = np.flatnonzero(windows.any(axis=(0, 2)))
        step = 1 + len(with_reads) * WINDOW_BINS * len(counts) * len(blocks) // MOST_VALUES
        parts.append(windows[:, with_reads[::step]].reshape(len(counts), -1))
    return np.hstack(parts).astype(float)


def log_profiles(study: DmrStudy) -> Floats:
    """(samples, windows): log reads, less each sample's depth and its trend with abundance."""
    counts = sampled_counts(study, study.counts)
    windows = counts.reshape(len(counts), -1, WINDOW_BINS).sum(axis=2)
    windows /= windows.sum(axis=1, keepdims=True) / max(windows.shape[1], 1) + 1e-9
    return without_trend(np.log(windows + 0.5))  # the offset damps the noise of poor windows


def without_trend(values: Floats) -> Floats:
    """(samples, windows), less each sample's straight line against the mean of all."""
    if values.shape[1] < FEWEST_VARIABLE:
        return np.zeros((len(values), FEWEST_VARIABLE))
    usual = values.mean(axis=0)
    excess, usual = values - usual, usual - usual.mean()
    slopes = np.einsum("sw,w", excess, usual) / (usual @ usual + 1e-9)
    return np.asarray(excess - excess.mean(axis=1, keepdims=True) - np.outer(slopes, usual))


def principal_components(profiles: Floats) -> tuple[Floats, Floats]:
    """Over the most variable windows: (samples, components), and each one's share of variance."""
    count = max(int(VARIABLE_SHARE * profiles.shape[1]), FEWEST_VARIABLE)
    variable = profiles[:, np.argsort(-profiles.var(axis=0), kind="stable")[:count]]
    variable = variable - variable.mean(axis=0)
    variances, vectors = np.linalg.eigh(np.einsum("iw,jw", variable, variable) / count)
    variances, vectors = variances[::-1].clip(min=0), vectors[:, ::-1]
    signs = np.where(vectors[0] < 0, -1, 1)
    return vectors * signs * np.sqrt(variances), variances / (variances.sum() + 1e-12)
