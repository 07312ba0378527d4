"""The characters of the likelihood: CpGs with three states, and stretches with their frequencies.

Both change by F81: an event redraws a character from its stationary distribution. A stretch links
cells that share an event there, even if they cover different CpGs of it.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaln

from methloom.core.trees import Methylome, Methylomes

Singles = NDArray[np.float32]
Indices = NDArray[np.int64]
STATE_LEVELS = np.array([[0.6, 20], [5, 5], [20, 1]])
"""The beta distribution of an unmethylated, a partly methylated and a methylated CpG."""
MOST_READS = 30
SITE_RATES = np.array([0.1, 0.8, 2.1], np.float32)
LONGEST_GAP, MOST_IN_STRETCH, MOST_COUNTED = 1000, 100, 40
GRID_STEPS, EM_STEPS = 8, 12
SITES_AT_ONCE = 2000


class Characters(NamedTuple):
    """Those of a run of stretches."""

    tips: Singles
    """(samples, states, characters): likelihoods."""
    frequencies: Singles
    """(states, characters)"""
    rates: Singles
    """Of equally likely classes."""
    first_stretch: int
    starts: Indices
    """Each stretch's first character."""


def stretch_bounds(methylomes: Methylomes, used: NDArray[np.bool_]) -> Indices:
    """Among the used sites: runs without a long gap, cut into equal parts if they are long."""
    count = int(np.count_nonzero(used))
    if methylomes.gaps is None:
        return np.append(np.arange(0, count, 1 + count // 500), count)
    places = methylomes.gaps.cumsum(dtype=np.int64)[used]
    runs = np.r_[0, 1 + np.flatnonzero(np.diff(places) > LONGEST_GAP), count].tolist()
    parts = [
        np.linspace(start, stop, 1 + (stop - start - 1) // MOST_IN_STRETCH, endpoint=False)
        for start, stop in pairwise(runs)
    ]
    return np.append(np.concatenate(parts), count).astype(np.int64)


def characters_of(
    methylomes: Methylomes, used: NDArray[np.bool_], bounds: Indices
) -> tuple[list[Characters], Characters | None]:
    """The sites in chunks, and the stretches if the sites have an order."""
    tips = np.array([_likelihoods(each, len(used))[:, used] for each in methylomes.samples])
    is_ordered = methylomes.gaps is not None
    frequencies = _frequencies(tips, bounds if is_ordered else bounds[[0, -1]])
    firsts = np.unique(bounds[:-1] // SITES_AT_ONCE, return_index=True)[1].tolist()
    chunks = []
    for first, stop in pairwise([*firsts, len(bounds) - 1]):
        sites, starts = slice(bounds[first], bounds[stop]), bounds[first:stop] - bounds[first]
        chunk = tips[:, :, sites].copy(), frequencies[:, sites].copy()
        chunks.append(Characters(*chunk, SITE_RATES, first, starts))
    return chunks, _stretches(tips, bounds) if is_ordered else None


def _likelihoods(sample: Methylome, site_count: int) -> Singles:
    """(3, sites). A level counts as `MOST_READS` reads, and so does any greater depth."""
    depth = np.minimum(MOST_READS if sample.depth is None else sample.depth, MOST_READS)
    methylated = np.rint(sample.levels() * depth).astype(np.int64)
    counts, (a, b) = np.arange(MOST_READS + 1), STATE_LEVELS.T[:, :, None, None]
    logs = betaln(a + counts[:, None], b + counts) - betaln(a, b)
    table = np.exp(logs - logs.max(axis=0)).clip(1e-4)
    likelihoods = np.ones((3, site_count), np.float32)
    likelihoods[:, sample.sites] = table[:, methylated, depth - methylated]
    return likelihoods


def _frequencies(tips: Singles, bounds: Indices) -> Singles:
    """(3, sites): each stretch's states, by EM, with two CpGs of the genome's as a prior."""
    is_covered = tips.min(axis=1) < 1
    frequencies = np.full(tips.shape[1:], 1 / 3, np.float32)
    shares = is_covered / is_covered.sum(axis=0).clip(1).astype(np.float32)
    for _ in range(EM_STEPS):
        weights = shares / np.einsum("nks,ks->ns", tips, frequencies)
        counts = frequencies * np.einsum("nks,ns->ks", tips, weights)
        counts = np.add.reduceat(counts, bounds[:-1], axis=1)
        counts += 2 * counts.sum(axis=1, keepdims=True) / counts.sum() + 0.01
        frequencies = np.repeat(counts / counts.sum(axis=0), np.diff(bounds), axis=1)
    return frequencies


def _stretches(tips: Singles, bounds: Indices) -> Characters:
    """A stretch's state is a point on a grid of the three frequencies."""
    steps = range(GRID_STEPS + 1)
    corners = [(i, j, GRID_STEPS - i - j) for i in steps for j in steps if i + j <= GRID_STEPS]
    grid = (np.array(corners, np.float32) + 0.3) ** 1.5  # finer towards the edges
    grid /= grid.sum(axis=1, keepdims=True)
    likelihoods = np.empty((len(tips), len(grid), len(bounds) - 1), np.float32)
    for each, of_sites in zip(likelihoods, tips, strict=True):
        logs = np.add.reduceat(np.log(grid @ of_sites), bounds[:-1], axis=1)
        # The grid could not resolve what more CpGs than that would show.
        logs *= MOST_COUNTED / np.add.reduceat(
            of_sites.min(axis=0) < 1, bounds[:-1], dtype=int
        ).clip(MOST_COUNTED)
        np.exp(logs - logs.max(axis=0), out=each)
    weights = np.full(len(grid), 1 / len(grid), np.float32)
    for _ in range(EM_STEPS):
        members = weights * np.einsum("nks,ns->k", likelihoods, 1 / (weights @ likelihoods)) + 1
        weights = members / members.sum()
    frequencies = np.repeat(weights[:, None], len(bounds) - 1, axis=1)
    return Characters(likelihoods, frequencies, np.ones(1, "f4"), 0, np.arange(len(bounds) - 1))
