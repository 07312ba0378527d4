"""The characters of the likelihood: CpGs with their states, and stretches with their frequencies.

Both change by F81: an event redraws a character from its stationary distribution. A stretch links
cells that share an event there, even if they cover different CpGs of it.
"""

from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaln, xlogy

from methloom.core.trees import Methylome, Methylomes

Singles = NDArray[np.float32]
Indices = NDArray[np.int64]
States = tuple[tuple[float, float], ...]
"""The beta distribution of each state's level."""

STATE_MODELS: tuple[States, ...] = (
    ((0.25, 25), (6, 6), (25, 0.4)),  # two alleles, which may differ
    ((0.25, 25), (25, 0.4)),  # one allele
    ((0.01, 25), (25, 0.01)),  # one allele, read almost without error
)
MOST_READS, LEAST_LIKELIHOOD = 30, 1e-5
SITE_RATES = np.array([0.01, 0.6, 1.2, 2.2], np.float32)
LONGEST_GAP, MOST_IN_STRETCH, MOST_COUNTED = 1000, 100, 40
GRID_STEPS, EM_STEPS = 8, 12
SITES_AT_ONCE = 2000


class Characters(NamedTuple):
    """Those of a run of stretches."""

    tips: Singles
    """(samples, states, characters): likelihoods."""
    frequencies: Singles
    """(states, characters)"""
    weights: Singles
    """(characters,): how many each stands for."""
    rates: Singles
    """Of equally likely classes."""
    first_stretch: int
    starts: Indices
    """Each stretch's first character."""


class Sites:
    """Those with a weight, in stretches: runs without a long gap, cut up if they are long."""

    def __init__(self, methylomes: Methylomes, weights: Singles, states: States) -> None:
        used = np.flatnonzero(weights)
        self._weights, self._bounds = weights[used], _bounds(methylomes, used)
        self._tips = np.array([_likelihoods(each, used, states) for each in methylomes.samples])
        self._is_ordered = methylomes.gaps is not None
        self.stretch_count = len(self._bounds) - 1

    def chunks(self) -> list[Characters]:
        bounds, frequencies = self._bounds, self._frequencies()
        firsts = np.unique(bounds[:-1] // SITES_AT_ONCE, return_index=True)[1].tolist()
        chunks = []
        for first, stop in pairwise([*firsts, self.stretch_count]):
            sites, starts = slice(bounds[first], bounds[stop]), bounds[first:stop] - bounds[first]
            tips, prior = self._tips[:, :, sites].copy(), frequencies[:, sites].copy()
            chunks.append(Characters(tips, prior, self._weights[sites], SITE_RATES, first, starts))
        return chunks

    def stretches(self) -> Characters | None:
        """A stretch's state is a point on a grid of frequencies. It needs all of its sites."""
        if not self._is_ordered or self._weights.max() > 1:
            return None
        points = product(range(GRID_STEPS + 1), repeat=self._tips.shape[1])
        grid = np.array([each for each in points if sum(each) == GRID_STEPS], np.float32)
        grid = (grid + 0.3) ** 1.5  # finer towards the edges
        grid /= grid.sum(axis=1, keepdims=True)
        starts, count = self._bounds[:-1], self.stretch_count
        likelihoods = np.empty((len(self._tips), len(grid), count), np.float32)
        for each, of_sites in zip(likelihoods, self._tips, strict=True):
            logs = np.add.reduceat(np.log(grid @ of_sites), starts, axis=1)
            covered = np.add.reduceat(of_sites.min(axis=0) < 1, starts, dtype=int)
            logs *= MOST_COUNTED / covered.clip(MOST_COUNTED)  # the grid could not resolve more
            each[:] = np.exp(logs - logs.max(axis=0)).clip(LEAST_LIKELIHOOD**2)
        shares = np.full(len(grid), 1 / len(grid), np.float32)
        for _ in range(EM_STEPS):
            members = shares * np.einsum("nks,ns->k", likelihoods, 1 / (shares @ likelihoods)) + 1
            shares = members / members.sum()
        frequencies, ones = np.repeat(shares[:, None], count, axis=1), np.ones(count, np.float32)
        return Characters(likelihoods, frequencies, ones, ones[:1], 0, np.arange(count))

    def _frequencies(self) -> Singles:
        """(states, sites): each stretch's, by EM, with two CpGs of the genome's as a prior."""
        tips, bounds = self._tips, self._bounds if self._is_ordered else self._bounds[[0, -1]]
        is_covered = tips.min(axis=1) < 1
        frequencies = np.full(tips.shape[1:], 1 / tips.shape[1], np.float32)
        shares = is_covered * (self._weights / is_covered.sum(axis=0).clip(1)).astype(np.float32)
        for _ in range(EM_STEPS):
            scaled = shares / np.einsum("nks,ks->ns", tips, frequencies)
            counts = frequencies * np.einsum("nks,ns->ks", tips, scaled)
            counts = np.add.reduceat(counts, bounds[:-1], axis=1)
            counts += 2 * counts.sum(axis=1, keepdims=True) / counts.sum() + 0.01
            frequencies = np.repeat(counts / counts.sum(axis=0), np.diff(bounds), axis=1)
        return frequencies


def _bounds(methylomes: Methylomes, used: Indices) -> Indices:
    if methylomes.gaps is None:
        return np.append(np.arange(0, len(used), 1 + len(used) // 500), len(used))
    longest_gaps = np.maximum.reduceat(methylomes.gaps[: used[-1] + 1], np.r_[0, used[:-1] + 1])
    runs = np.r_[0, 1 + np.flatnonzero(longest_gaps[1:] > LONGEST_GAP), len(used)].tolist()
    parts = [
        np.linspace(start, stop, 1 + (stop - start - 1) // MOST_IN_STRETCH, endpoint=False)
        for start, stop in pairwise(runs)
    ]
    return np.append(np.concatenate(parts), len(used)).astype(np.int64)


def _likelihoods(sample: Methylome, used: Indices, states: States) -> Singles:
    """(states, used sites), over the likelihood of the reads' own level.

    A level counts as `MOST_READS` reads, and so does any greater depth. But 0 or 1 may be one read.
    """
    levels, (a, b) = sample.levels(), np.array(states).T[:, :, None, None]
    depth = np.where(levels % 1, MOST_READS, 1) if sample.depth is None else sample.depth
    depth = np.minimum(depth, MOST_READS).astype(np.int64)
    methylated = np.rint(levels * depth).astype(np.int64)
    m, u = np.ogrid[: MOST_READS + 1, : MOST_READS + 1]
    own = xlogy(m, m) + xlogy(u, u) - xlogy(m + u, m + u)
    table = np.exp(betaln(a + m, b + u) - betaln(a, b) - own).clip(LEAST_LIKELIHOOD)
    places = np.searchsorted(used, sample.sites)
    wanted = used[places.clip(max=len(used) - 1)] == sample.sites
    likelihoods = np.ones((len(states), len(used)), np.float32)
    likelihoods[:, places[wanted]] = table[:, methylated[wanted], (depth - methylated)[wanted]]
    return likelihoods
