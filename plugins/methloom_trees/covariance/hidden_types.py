"""Cell types that no label names and no stretch gives away: patterns of low rank across the tree.

A weak one shows in what the tree leaves unexplained. A strong one has shaped the tree itself, and
is in the leading eigenvectors of the covariances. Either counts only if a tree fits far better
without it, which is not so for a pattern that is part of the lineage.
"""

import numpy as np
from scipy.sparse.linalg import eigsh

from methloom_trees.covariance.cell_types import centred
from methloom_trees.covariance.linkage import Floats, Lift, Singles, fitted_linkage

FEWEST_SAMPLES, MOST_SAMPLES = 24, 2500
RANKS, SAMPLES_PER_RANK, ROUNDS = (1, 2, 3, 5, 9), 8, 5
# Costs, as logs of the misfit. Each rank fits some noise, and more of it among few samples.
COST, EXTRA_COST_OF_STRONG = 0.3, 0.15
RANK_COST, LEAST_RANK_COST = 10, 0.06


def hidden_type(covariances: Singles, weights: Floats) -> Singles | None:
    """The part of the covariances to take off, if there is one."""
    count = len(covariances)
    if not FEWEST_SAMPLES <= count <= MOST_SAMPLES:
        return None
    residuals, misfit = _unexplained(covariances, weights)
    whole, ranks = (
        centred(covariances),
        [each for each in RANKS if each * SAMPLES_PER_RANK <= count],
    )
    best, least = None, misfit
    for source, cost in (residuals, COST), (whole, COST + EXTRA_COST_OF_STRONG):
        if not source.any():
            continue
        values, vectors = _leading(source, ranks[-1])
        for rank in ranks:
            part = (vectors[:, :rank] * values[:rank]) @ vectors[:, :rank].T
            np.fill_diagonal(part, 0)
            part *= np.sum(whole * part) / (np.sum(part**2) or 1)
            penalty = np.exp(cost + rank * max(RANK_COST / count, LEAST_RANK_COST))
            if (score := penalty * _unexplained(covariances - part, weights)[1]) < least:
                best, least = part, score
    return best


def _unexplained(covariances: Singles, weights: Floats) -> tuple[Singles, float]:
    """What the best tree leaves, and its weighted sum of squares."""
    residuals = Lift.of(covariances).raised(covariances.copy())
    residuals -= fitted_linkage(residuals, weights, np.ones(len(weights)), ROUNDS).fitted()
    np.fill_diagonal(residuals, 0)
    return residuals, float(weights @ residuals**2 @ weights)


def _leading(matrix: Singles, rank: int) -> tuple[Singles, Singles]:
    """Eigenvalues and eigenvectors, the largest first. The unknown diagonal is filled from them."""
    matrix, start = matrix.copy(), np.cos(np.arange(len(matrix), dtype=np.float32))
    for _ in range(2):
        values, vectors = eigsh(matrix, rank, which="LA", v0=start, tol=1e-3, rng=0)
        np.fill_diagonal(matrix, vectors**2 @ values)
    return values[::-1], vectors[:, ::-1]
