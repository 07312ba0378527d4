"""Fitting a step function to a noisy series of log ratios."""

from typing import NamedTuple

import numpy as np

from methloom.compiled.jit import jit
from methloom.core.dmr import Track
from methloom.core.emissions import Floats
from methloom.genome.intervals import Integers

SPACING, ZERO = 0.06, 50
HEIGHTS = (np.arange(2 * ZERO) - ZERO) * SPACING
"""The log ratios that a path may take."""
CLIP = 2.5  # standard deviations


class Steps(NamedTuple):
    first: Integers
    stop: Integers
    height: Floats
    precision: Floats
    """The inverse variance of the height."""


def fit_steps(
    values: Floats, precisions: Floats, bounds: Integers, penalty: float, cap: float
) -> Steps:
    """A step costs `penalty` in log-likelihood, and no single value can cost more than `cap`."""
    costs = np.square(values.astype(np.float32)[:, None] - HEIGHTS.astype(np.float32))
    costs *= precisions.astype(np.float32)[:, None] / 2
    path = cheapest_path(np.minimum(costs, cap, out=costs), bounds, penalty)
    first = np.union1d(np.flatnonzero(np.diff(path)) + 1, bounds[:-1])
    reach = CLIP / np.sqrt(precisions + 1e-9) + SPACING
    clipped = np.clip(values, HEIGHTS[path] - reach, HEIGHTS[path] + reach)
    precision = np.add.reduceat(precisions, first) + 1e-9
    height = np.add.reduceat(precisions * clipped, first) / precision
    return Steps(first, np.append(first[1:], len(values)), height, precision)


@jit
def cheapest_path(costs: Track, bounds: Integers, penalty: float) -> Integers:
    """Viterbi's path through (places, HEIGHTS). Each chain starts from a height of zero."""
    path, run_starts = np.empty(len(costs), np.int64), np.empty(len(costs), np.int64)
    for chain in range(len(bounds) - 1):
        first, stop = bounds[chain], bounds[chain + 1]
        totals, starts = np.full(costs.shape[1], penalty), np.full(costs.shape[1], first)
        totals[ZERO], jump = 0.0, np.inf
        for t in range(first, stop):
            for state in range(len(totals)):
                if jump < totals[state]:
                    totals[state], starts[state] = jump, t
                totals[state] += costs[t, state]
            path[t] = totals.argmin()
            run_starts[t], jump = starts[path[t]], totals[path[t]] + penalty
        while stop > first:
            start = run_starts[stop - 1]
            path[start:stop] = path[stop - 1]
            stop = start
    return path


def density(heights: Floats, weights: Floats, bandwidth: float) -> tuple[Floats, Floats]:
    """A fine grid of heights, and the weights' kernel density on it."""
    edges = np.linspace(HEIGHTS[0], HEIGHTS[-1], 1200)
    grid, spacing = (edges[1:] + edges[:-1]) / 2, edges[1] - edges[0]
    masses = np.histogram(heights.clip(grid[0], grid[-1]), edges, weights=weights)[0]
    kernel = np.exp(-0.5 * (np.arange(-100, 101) * spacing / bandwidth) ** 2)
    return grid, np.convolve(masses, kernel / kernel.sum(), "same")


def binomial_log_odds(reads: Floats, baseline: Floats, odds: Floats, ratio: Floats) -> Floats:
    """The log-likelihood ratio of reads : baseline changing from `odds` by `ratio`, against not."""
    return reads * np.log(ratio) - (reads + baseline) * np.log((1 + odds * ratio) / (1 + odds))
