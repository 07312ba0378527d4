"""Keeping cell type apart from lineage.

Epimutations strike single CpGs, whereas a cell type sets whole stretches. And lineage fits a
tree, whereas a type that cuts across the tree does not.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from methloom.compiled.jit import jit
from methloom.core.trees import Methylomes
from methloom.trees.survey import Survey
from methloom_trees.covariance.residuals import Scaling, Singles

STRETCH, MARGIN, PAIRS_IN_STRETCH = 11, 5, 60
FARTHEST_NEIGHBOUR, LONGEST_GAP = 20, 2000  # in sites, and in bases
EXCESS_CORRELATION = 0.3
QUARTETS = 50_000


def concerted_sites(methylomes: Methylomes, scaling: Scaling, survey: Survey) -> NDArray[np.bool_]:
    """Those in stretches where a cell's neighbouring CpGs vary together, far more than is usual."""
    assert methylomes.gaps is not None
    products, squares = np.zeros((2, methylomes.site_count), np.float32)
    pairs = 0
    for sample, offset, factor in zip(methylomes.samples, *scaling[:2], strict=True):
        levels = offset + factor * sample.levels()
        pairs += _add_neighbours(
            sample.sites, levels, survey.means, methylomes.gaps, products, squares
        )
    if pairs < PAIRS_IN_STRETCH:
        return np.zeros(methylomes.site_count, bool)
    width = max(STRETCH, PAIRS_IN_STRETCH * methylomes.site_count // pairs)
    starts = np.arange(0, len(products), width)
    together, alone = (np.add.reduceat(each, starts) for each in (products, squares))
    usual = float(np.median(together[alone > 0] / alone[alone > 0])) if alone.any() else 0
    # The mean square, as a prior, keeps a stretch that hardly varies from counting by chance.
    limit = min(max(usual, 0), 0.5) + EXCESS_CORRELATION
    squares += squares.mean() / 2
    squares *= limit
    products -= squares
    return maximum_filter1d(uniform_filter1d(products, width, output=squares) > 0, MARGIN)


@jit
def _add_neighbours(
    sites: NDArray[np.uint32],
    levels: Singles,
    means: Singles,
    gaps: NDArray[np.uint16],
    products: Singles,
    squares: Singles,
) -> int:
    pairs = 0
    for row in range(1, len(sites)):
        before, site = sites[row - 1], sites[row]
        if site - before <= FARTHEST_NEIGHBOUR and gaps[site] < LONGEST_GAP:
            first, second = levels[row - 1] - means[before], levels[row] - means[site]
            products[site] += first * second
            squares[site] += (first**2 + second**2) / 2
            pairs += 1
    return pairs


def centred(similarities: Singles) -> Singles:
    """Less each row's and column's mean. The diagonal does not count, and becomes 0."""
    count = len(similarities)
    sums = similarities.sum(axis=1) - similarities.diagonal()
    effects = (sums - sums.sum() / (2 * count - 2)) / (count - 2)
    result = similarities - effects
    result -= effects[:, None]
    np.fill_diagonal(result, 0)
    return result  # type: ignore[no-any-return]


def type_similarities(covariances: Singles, types: Sequence[str]) -> Singles:
    """For each pair, the mean excess covariance of all pairs of the same two types."""
    labels, index = np.unique(types, return_inverse=True)
    members = np.eye(len(labels), dtype=np.float32)[index]
    sizes = members.sum(axis=0)
    totals = members.T @ centred(covariances) @ members
    means = totals / (np.outer(sizes, sizes) - np.diag(sizes)).clip(1)
    return means[np.ix_(index, index)]  # type: ignore[no-any-return]


def type_part(
    covariances: Singles, of_type: Singles, improvement: float, seed: int
) -> Singles | None:
    """The multiple of `of_type` whose removal makes the covariances fit a tree best.

    None if it lessens their misfit by a smaller share than `improvement`. On a tree, the lower two
    of a quartet's three sums of pairs are equal. A type that is a clade breaks no such equality,
    and so it stays.
    """
    quartets = np.random.default_rng(seed).integers(len(covariances), size=(QUARTETS, 4))
    a, b, c, d = quartets[(np.diff(np.sort(quartets), axis=1) > 0).all(axis=1)].T
    whole, typed = (
        np.array([each[a, b] + each[c, d], each[a, c] + each[b, d], each[a, d] + each[b, c]])
        for each in (covariances, of_type)
    )
    if not len(a) or not (spread := np.sum((contrasts := typed - typed.mean(axis=0)) ** 2)):
        return None
    multiples = np.linspace(0, 1.2, 25) * max(0, np.sum(whole * contrasts) / spread)
    misfits = []
    for multiple in multiples:
        sums = whole - np.float32(multiple) * typed
        lowest, highest = sums.min(axis=0), sums.max(axis=0)
        misfits.append(np.mean((sums.sum(axis=0) - highest - 2 * lowest) ** 2))
    if min(misfits) >= (1 - improvement) * misfits[0]:
        return None
    return np.float32(multiples[np.argmin(misfits)]) * of_type
