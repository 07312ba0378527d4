"""Neighbour joining (Saitou and Nei 1987), which scans only the rows that could hold the best pair.

The pair to join has the least d[i, j] - u[i] - u[j], where u is a row's sum over (nodes - 2).
Each row keeps a lower bound of its least d[i, j] - u[j]. The result is that of the plain method.
"""

import numpy as np
from numpy.typing import NDArray

from methloom.compiled.jit import inner, jit

Singles = NDArray[np.float32]
Floats = NDArray[np.float64]
Indices = NDArray[np.int64]
FAR = np.float32(1e30)


def neighbour_joining(distances: Singles) -> tuple[Indices, Floats]:
    """Each node's parent and length, the tips first. `distances` is used up as working space."""
    np.fill_diagonal(distances, 0)
    parents, lengths = _join(distances, distances.sum(axis=1, dtype=np.float64))
    return parents, lengths.clip(0)


@jit
def _join(distances: Singles, sums: Floats) -> tuple[Indices, Floats]:
    """The nodes that are left fill the first `count` rows and columns."""
    tips = len(distances)
    parents, lengths = np.full(2 * tips - 2, -1), np.zeros(2 * tips - 2)
    nodes, bounds = np.arange(tips), np.full(tips, -FAR, np.float64)
    remoteness = (sums / (tips - 2)).astype(np.float32)
    for count in range(tips, 3, -1):
        first, second = _best_pair(distances, remoteness, bounds, count)
        between, joined, last = distances[first, second], 2 * tips - count, count - 1
        parents[nodes[first]] = parents[nodes[second]] = joined
        lengths[nodes[first]] = (between + remoteness[first] - remoteness[second]) / 2
        lengths[nodes[second]] = between - lengths[nodes[first]]
        total = 0.0
        for other in range(count):
            both = distances[first, other] + distances[second, other]
            distances[first, other] = distances[other, first] = (both - between) / 2
            sums[other] += distances[first, other] - both
            total += distances[first, other] * (other != first and other != second)
        distances[first, first], sums[first], nodes[first], bounds[first] = 0, total, joined, -FAR
        for other in range(count):
            distances[second, other] = distances[other, second] = distances[last, other]
        distances[second, second], sums[second] = 0, sums[last]
        nodes[second], bounds[second] = nodes[last], bounds[last]
        remoteness[second] = remoteness[last]
        _renew(distances[first], first, sums[:last], remoteness, bounds)
    for row in range(3):
        parents[nodes[row]] = len(parents) - 1
        lengths[nodes[row]] = sums[row] - (sums[0] + sums[1] + sums[2]) / 4
    return parents, lengths


@inner
def _renew(
    to_joined: Singles, joined: int, sums: Floats, remoteness: Singles, bounds: Floats
) -> None:
    """Bring u up to date after a join, and keep the bounds true."""
    rise = -np.inf
    for row in range(len(sums)):
        renewed = np.float32(sums[row] / (len(sums) - 2))
        if row != joined:
            rise = max(rise, renewed - remoteness[row])
        remoteness[row] = renewed
    for row in range(len(sums)):
        bounds[row] = min(bounds[row] - rise, to_joined[row] - remoteness[joined])


@inner
def _best_pair(
    distances: Singles, remoteness: Singles, bounds: Floats, count: int
) -> tuple[int, int]:
    best, first, second = np.inf, 0, 1
    for row in range(count):
        if bounds[row] - remoteness[row] < best:
            least, partner = FAR, 0
            for other in range(count):
                score = distances[row, other] - remoteness[other]
                if score < least and other != row:
                    least, partner = score, other
            bounds[row] = least
            if least - remoteness[row] < best:
                best, first, second = least - remoteness[row], row, partner
    return min(first, second), max(first, second)
