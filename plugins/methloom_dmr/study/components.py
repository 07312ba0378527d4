"""The samples' profiles, and their principal components."""

import numpy as np

from methloom.bins.study import CaptureStudy
from methloom.core.emissions import Floats
from methloom.genome.intervals import tile_sums

MOST_CELLS, WINDOW_BINS = 4_000_000, 8
VARIABLE_SHARE, FEWEST_VARIABLE = 0.03, 12


def sampled_counts(study: CaptureStudy) -> Floats:
    """(samples, bins) in whole windows that have reads."""
    blocks, parts = study.sampled_blocks(), []
    for bins in blocks:
        counts = study.counts(bins)
        whole = counts[:, : counts.shape[1] // WINDOW_BINS * WINDOW_BINS]
        windows = whole.reshape(len(counts), -1, WINDOW_BINS)
        with_reads = np.flatnonzero(windows.any(axis=(0, 2)))
        step = 1 + len(with_reads) * WINDOW_BINS * len(counts) * len(blocks) // MOST_CELLS
        parts.append(windows[:, with_reads[::step]].reshape(len(counts), -1))
    return np.hstack(parts).astype(float)


def log_profiles(study: CaptureStudy) -> Floats:
    """(samples, windows): log reads, less each sample's depth and its trend with abundance."""
    counts = sampled_counts(study)
    if counts.shape[1] < FEWEST_VARIABLE * WINDOW_BINS:
        return np.zeros((len(counts), FEWEST_VARIABLE))
    windows = tile_sums(counts, WINDOW_BINS)
    windows /= windows.mean(axis=1, keepdims=True) + 1e-9
    logs = np.log(windows + 0.5)  # the offset damps the noise of poor windows
    usual = logs.mean(axis=0)
    logs, usual = logs - usual, usual - usual.mean()
    slopes = np.einsum("sw,w", logs, usual) / (usual @ usual + 1e-9)
    return np.asarray(logs - logs.mean(axis=1, keepdims=True) - np.outer(slopes, usual))


def principal_components(profiles: Floats) -> tuple[Floats, Floats]:
    """Over the most variable windows: (samples, components), and each one's share of variance."""
    count = max(int(VARIABLE_SHARE * profiles.shape[1]), FEWEST_VARIABLE)
    variable = profiles[:, np.argsort(-profiles.var(axis=0), kind="stable")[:count]]
    variable = variable - variable.mean(axis=0)
    variances, vectors = np.linalg.eigh(np.einsum("iw,jw", variable, variable) / count)
    variances, vectors = variances[::-1].clip(min=0), vectors[:, ::-1]
    signs = np.where(vectors[0] < 0, -1, 1)
    return vectors * signs * np.sqrt(variances), variances / (variances.sum() + 1e-12)
