"""The tree that fits a matrix of covariances, without a clock.

CpGs that are redrawn at some rate forget their past exponentially. So c[i, j] = a[i] a[j] h, where
h belongs to the last common ancestor of i and j, and a sample's factor a is lower the longer its
path from the root and the more errors it has. Given the factors, average linkage on c / (a a)
gives the tree and every h. Given those, least squares gives the factors. The two alternate.

Nodes are numbered tips first, and then in the order in which they are joined.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from methloom.compiled.jit import jit

Singles = NDArray[np.float32]
Floats = NDArray[np.float64]
Indices = NDArray[np.int64]
LOWEST_COVARIANCE = 0.25  # as a share of their range
DAMPING = 0.9
NEARNESS = 0.75
"""A pair counts for a factor in inverse proportion to this power of its clade's size. Near
relatives tell most about the part of a path that decides between them."""


class Lift(NamedTuple):
    """What makes all covariances positive, since those of distant samples scatter about 0."""

    shift: float
    floor: float
    highest: float
    """About the covariance of the closest relatives."""

    @classmethod
    def of(cls, covariances: Singles, is_saturated: bool = False) -> Lift:
        """If `is_saturated`, the least covariance is mostly that of CpGs that never change, and is
        lowered as well."""
        rows = np.arange(0, len(covariances), 1 + len(covariances) // 500)
        others = covariances[rows]
        others[np.arange(len(rows)), rows] = np.nan
        nearest = np.nanmax(others, axis=1)
        low, high = float(np.nanquantile(others, 0.02)), float(np.median(nearest))
        lowest = LOWEST_COVARIANCE * max(high - low, 1e-6)
        return cls(
            lowest - low if is_saturated else max(0, lowest - low),
            lowest / 10,
            float(np.quantile(nearest, 0.9)),
        )

    def raised(self, covariances: Singles) -> Singles:
        """In place."""
        covariances += self.shift
        return np.maximum(covariances, self.floor, out=covariances)


class Linkage(NamedTuple):
    children: Indices
    """(tips - 1, 2), by inner node."""
    heights: Floats
    """h, by inner node."""
    factors: Floats

    def fitted(self) -> Singles:
        """The covariances that the tree stands for, off the diagonal."""
        tips = len(self.factors)
        members, half = [[tip] for tip in range(tips)], np.zeros((tips, tips), np.float32)
        for (first, second), height in zip(self.children, self.heights, strict=True):
            half[np.ix_(members[first], members[second])] = height
            members.append(members[first] + members[second])
        return ((half + half.T) * np.outer(self.factors, self.factors)).astype(np.float32)

    def unrooted(self, variances: Floats) -> tuple[Indices, Floats]:
        """Each node's parent and length. A path's length is minus the log of a correlation."""
        depths = np.log(np.append(variances / self.factors**2, self.heights)) / 2
        parents = np.full(len(depths), -1)
        parents[self.children] = np.arange(len(variances), len(depths))[:, None]
        lengths = depths - depths[parents]
        other, top = np.sort(self.children[-1])
        parents[[other, top]] = top, -1
        lengths[[other, top]] = lengths[other] + lengths[top], 0
        return parents[:-1], lengths[:-1].clip(0).round(6)


def fitted_linkage(covariances: Singles, weights: Floats, factors: Floats, rounds: int) -> Linkage:
    """The covariances are positive. A pair counts as the product of its samples' `weights`."""
    work = np.empty_like(covariances)
    for remaining in reversed(range(rounds)):
        inverse = (1 / factors).astype(np.float32)
        np.multiply(covariances, inverse, out=work)
        work *= inverse[:, None]
        children, heights = average_linkage(work, weights * factors**2)
        if remaining:
            best = best_factors(covariances, weights, Linkage(children, heights, factors))
            logs = DAMPING * np.log(best) + (1 - DAMPING) * np.log(factors)
            factors = np.exp(logs - logs.mean())
    return Linkage(children, heights, factors)


@jit
def average_linkage(similarities: Singles, masses: Floats) -> tuple[Indices, Floats]:
    """By a chain of nearest neighbours (Murtagh 1983), in quadratic time. Both are used up."""
    tips = len(similarities)
    children, heights = np.empty((tips - 1, 2), np.int64), np.empty(tips - 1)
    nodes, rows, chain, size = np.arange(tips), np.arange(tips), np.zeros(tips, np.int64), 0
    for join in range(tips - 1):
        rows_left = rows[: tips - join]
        if not size:
            chain[0], size = rows_left[0], 1
        while True:
            last, before = chain[size - 1], chain[max(size - 2, 0)]
            nearest, best = before, similarities[last, before] if size > 1 else -np.inf
            for row in rows_left:
                if similarities[last, row] > best and row != last:
                    nearest, best = row, similarities[last, row]
            if nearest == before:
                break
            chain[size], size = nearest, size + 1
        size -= 2
        children[join, 0], children[join, 1], heights[join] = nodes[before], nodes[last], best
        share = masses[last] / (masses[last] + masses[before])
        for row in rows_left:
            gap = similarities[last, row] - similarities[before, row]
            similarities[before, row] += share * gap
            similarities[row, before] = similarities[before, row]
        masses[before] += masses[last]
        nodes[before] = tips + join
        for place in range(np.searchsorted(rows_left, last), len(rows_left) - 1):
            rows[place] = rows[place + 1]
    return children, heights


@jit
def best_factors(covariances: Singles, weights: Floats, linkage: Linkage) -> Floats:
    """Each sample's, with all else as it is. In the tree's order, a clade is a run of tips."""
    children, heights, factors = linkage
    tips = len(factors)
    sizes, starts = np.ones(2 * tips - 1, np.int64), np.zeros(2 * tips - 1, np.int64)
    parents, siblings = starts.copy(), starts.copy()
    for join in range(tips - 1):
        first, second = children[join]
        sizes[tips + join] = sizes[first] + sizes[second]
        parents[first] = parents[second] = tips + join
        siblings[first], siblings[second] = second, first
    for join in range(tips - 2, -1, -1):
        first, second = children[join]
        starts[first], starts[second] = starts[tips + join], starts[tips + join] + sizes[first]
    order, masses, sums = np.empty(tips, np.int64), np.zeros(tips + 1), np.zeros(tips + 1)
    for tip in range(tips):
        order[starts[tip]] = tip
    scaled, nearness, best = weights * factors, sizes**-NEARNESS, np.empty(tips)
    for place, other in enumerate(order):
        masses[place + 1] = masses[place] + scaled[other] * factors[other]
    for tip in range(tips):
        for place, other in enumerate(order):
            sums[place + 1] = sums[place] + scaled[other] * covariances[tip, other] * (other != tip)
        node, products, squares = tip, 0.0, 0.0
        while node < 2 * tips - 2:
            start, stop = starts[siblings[node]], starts[siblings[node]] + sizes[siblings[node]]
            node = parents[node]
            height = heights[node - tips]
            products += nearness[node] * height * (sums[stop] - sums[start])
            squares += nearness[node] * height**2 * (masses[stop] - masses[start])
        best[tip] = products / squares
    return best
