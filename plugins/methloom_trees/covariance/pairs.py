"""Sums over the sites that each pair of samples shares, in blocks of the genome.

With residuals r, their squares less the reads' noise q, and weights w, a pair's covariance is

    sum(w[i] w[j] (r[i] r[j] - b (q[i] + q[j]) / 2)) / sum(w[i] w[j]) + b (Q[i] + Q[j]) / 2,

where Q is a sample's mean q. The terms with b have mean 0, and cancel the luck of which sites
a pair shares. For a correlation c between samples, b = 2 c / (1 + c^2) leaves the least noise.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from methloom.compiled.jit import jit
from methloom.core.trees import Methylomes
from methloom.trees.survey import inverse_depth
from methloom_trees.covariance.residuals import Scaling, Singles

ENTRIES_AT_ONCE = 1_000_000
DENSE = 0.25  # with more of a matrix filled, its product is faster than a loop over what is there
BAND = 512  # rows of that product at a time
PRIOR_SITES = 2  # a pair that shares no site is as alike as its two samples are to all others


class Entries(NamedTuple):
    """What some sites hold, site by site."""

    bounds: NDArray[np.int64]
    """(sites + 1,): each site's run of entries."""
    samples: NDArray[np.uint32]
    terms: Singles
    """(entries, 3): w r, w q and w."""


class Sums(NamedTuple):
    pairs: Singles
    """(samples, samples): above the diagonal a pair's weighted products, below it their weight."""
    squares: NDArray[np.float64]
    """(2, samples): each sample's sum of w q, and of w, counted once for each pair."""


class PairSums:
    def __init__(self, methylomes: Methylomes, scaling: Scaling, coverage: Singles, blocks: int):
        self._samples, self._scaling = methylomes.samples, scaling
        running = coverage.cumsum(dtype=np.uint32)
        self._parts = 1 + int(running[-1]) // (blocks * ENTRIES_AT_ONCE)
        shares = np.arange(1, blocks * self._parts) / (blocks * self._parts)
        inner = np.searchsorted(running, (shares * running[-1]).astype(np.uint32), "right")
        self._edges = np.r_[0, inner, len(coverage)].astype(np.uint32)
        self._cuts = np.array([each.sites.searchsorted(self._edges) for each in self._samples])
        correlation = self._correlation(coverage > 1, blocks)
        self.control = 2 * correlation / (1 + correlation**2)

    def of(self, blocks: Iterable[int], used: NDArray[np.bool_]) -> Sums:
        """`used` is by site."""
        count = len(self._samples)
        sums = Sums(np.zeros((count, count), np.float32), np.zeros((2, count)))
        for block in blocks:
            for part in range(block * self._parts, (block + 1) * self._parts):
                entries = self._entries(part, used)
                _add_squares(entries, sums.squares)
                if len(entries.samples) > DENSE * count * np.count_nonzero(np.diff(entries.bounds)):
                    _add_dense(entries, self.control / 2, sums.pairs)
                else:
                    _add_sparse(entries, np.float32(self.control / 2), sums.pairs)
        return sums

    def covariances(self, sums: Sums) -> Singles:
        """(samples, samples), with Q on the diagonal. It takes the place of `sums.pairs`."""
        variances = sums.squares[0] / sums.squares[1].clip(1e-9)
        _as_covariances(sums.pairs, self.control / 2 * variances)
        np.fill_diagonal(sums.pairs, variances)
        return sums.pairs

    def _correlation(self, used: NDArray[np.bool_], blocks: int) -> float:
        """Of two samples' residuals, in every eighth block."""
        together = alone = 1e-9
        for block in range(0, blocks, 8):
            entries = self._entries(block * self._parts, used)
            sizes = np.diff(entries.bounds)
            firsts, (scaled, _, weights) = entries.bounds[:-1][sizes > 0], entries.terms.T
            columns = scaled, scaled**2, scaled**2 / weights, weights
            total, squares, plain, weight = (np.add.reduceat(each, firsts) for each in columns)
            together += np.sum(total**2 - squares)
            alone += np.sum(plain * weight - squares)
        return float(np.clip(together / alone, 0, 1))

    def _entries(self, part: int, used: NDArray[np.bool_]) -> Entries:
        starts, stops = self._cuts[:, part : part + 2].T
        slices = map(slice, starts.tolist(), stops.tolist(), strict=True)
        pieces = list(zip(self._samples, slices, strict=True))
        sites = np.concatenate([sample.sites[piece] for sample, piece in pieces])
        levels = np.concatenate([sample.levels(piece) for sample, piece in pieces])
        inverse = np.concatenate([inverse_depth(sample, piece) for sample, piece in pieces])
        first, stop = self._edges[part : part + 2].tolist()
        rows = sites, levels, inverse
        return Entries(*_by_site(rows, stops - starts, first, stop, used, self._scaling))


@jit
def _by_site(
    rows: tuple[NDArray[np.uint32], Singles, Singles],
    sizes: NDArray[np.int64],
    first: int,
    stop: int,
    used: NDArray[np.bool_],
    scaling: Scaling,
) -> tuple[NDArray[np.int64], NDArray[np.uint32], Singles]:
    """A counting sort of rows that come sample by sample, `sizes` of each."""
    sites, levels, inverse = rows
    bounds = np.zeros(stop - first + 2, np.int64)
    for site in sites:
        bounds[site - first + 2] += used[site]
    bounds = bounds.cumsum()
    samples, terms = np.empty(bounds[-1], np.uint32), np.empty((bounds[-1], 3), np.float32)
    ends = sizes.cumsum()
    for sample, end in enumerate(ends):
        offset, factor = scaling.offsets[sample], scaling.factors[sample]
        for row in range(end - sizes[sample], end):
            site = sites[row]
            if used[site]:
                entry, mean = bounds[site - first + 1], scaling.means[site]
                bounds[site - first + 1] += 1
                noise = (1 - scaling.clonality) * inverse[row]
                residual = offset + factor * levels[row] - scaling.centres[site]
                weight = 1 / (scaling.clonality + noise)
                samples[entry], terms[entry, 0], terms[entry, 2] = sample, weight * residual, weight
                terms[entry, 1] = weight * (residual**2 - noise * mean * (1 - mean))
    return bounds[:-1], samples, terms


@jit
def _add_squares(entries: Entries, squares: NDArray[np.float64]) -> None:
    bounds, samples, terms = entries
    for site in range(len(bounds) - 1):
        total = 0.0
        for entry in range(bounds[site], bounds[site + 1]):
            total += terms[entry, 2]
        for entry in range(bounds[site], bounds[site + 1]):
            squares[0, samples[entry]] += terms[entry, 1] * (total - terms[entry, 2])
            squares[1, samples[entry]] += terms[entry, 2] * (total - terms[entry, 2])


@jit
def _add_sparse(entries: Entries, half_control: np.float32, pairs: Singles) -> None:
    """Sample by sample, so that its row of sums stays in the processor's cache."""
    bounds, samples, terms = entries
    count = len(pairs)
    starts = np.zeros(count + 2, np.int64)
    for sample in samples:
        starts[sample + 2] += 1
    starts = starts.cumsum()
    runs = np.empty((len(samples), 2), np.uint32)  # an entry, and the end of its site
    for site in range(len(bounds) - 1):
        for entry in range(bounds[site], bounds[site + 1]):
            place = starts[samples[entry] + 1]
            starts[samples[entry] + 1] += 1
            runs[place, 0], runs[place, 1] = entry, bounds[site + 1]
    row = np.zeros((count, 2), np.float32)
    for sample in range(count):
        for place in range(starts[sample], starts[sample + 1]):
            own = runs[place, 0]
            residual, weight = terms[own, 0], terms[own, 2]
            by_square, by_weight = half_control * weight, half_control * terms[own, 1]
            for entry in range(np.uint64(own + 1), np.uint64(runs[place, 1])):
                controls = by_square * terms[entry, 1] + by_weight * terms[entry, 2]
                row[samples[entry], 0] += residual * terms[entry, 0] - controls
                row[samples[entry], 1] += weight * terms[entry, 2]
        for other in range(sample + 1, count):
            pairs[sample, other] += row[other, 0]
            pairs[other, sample] += row[other, 1]
            row[other, 0] = row[other, 1] = 0


def _add_dense(entries: Entries, half_control: float, pairs: Singles) -> None:
    sizes = np.diff(entries.bounds)
    sizes = sizes[sizes > 0]
    terms = np.zeros((len(pairs), 3, len(sizes)), np.float32)
    terms[entries.samples, :, np.repeat(np.arange(len(sizes)), sizes)] = entries.terms
    right, weights = terms.reshape(len(pairs), -1), terms[:, 2]
    left = np.hstack([terms[:, 0], -half_control * weights, -half_control * terms[:, 1]])
    for start in range(0, len(pairs), BAND):
        band, stop = slice(start, start + BAND), start + BAND
        pairs[band, stop:] += left[band] @ right[stop:].T
        pairs[band, :start] += weights[band] @ weights[:start].T
        pairs[band, band] += np.triu(left[band] @ right[band].T, 1)
        pairs[band, band] += np.tril(weights[band] @ weights[band].T, -1)


@jit
def _as_covariances(pairs: Singles, corrections: NDArray[np.float64]) -> None:
    count = len(pairs)
    totals, weights = np.zeros(count), np.full(count, 1e-9)
    for first in range(count):
        for second in range(first):
            totals[first] += pairs[first, second] * (corrections[first] + corrections[second])
            totals[second] += pairs[first, second] * (corrections[first] + corrections[second])
            weights[first] += pairs[first, second]
            weights[second] += pairs[first, second]
        for second in range(first + 1, count):
            totals[first] += pairs[first, second]
            totals[second] += pairs[first, second]
    usual = (totals + PRIOR_SITES * totals.sum() / weights.sum()) / (weights + PRIOR_SITES)
    for tile in range(0, count, 32):  # so that the rows below the diagonal stay in the cache
        for second in range(tile, count):
            for first in range(tile, min(tile + 32, second)):
                weight, prior = pairs[second, first], (usual[first] + usual[second]) / 2
                total = pairs[first, second] + weight * (corrections[first] + corrections[second])
                covariance = (total + PRIOR_SITES * prior) / (weight + PRIOR_SITES)
                pairs[first, second] = pairs[second, first] = covariance
