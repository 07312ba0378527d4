"""Maximum likelihood over positive parameters, with standard errors.

The search is in the parameters' square roots. There a length's sampling error is about the same at
any length, and a length of zero is no farther than any other.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from methloom.core.lineage import Floats
from methloom.phylo.dynamics import Values
from methloom.phylo.likelihood import Slopes

LogLikelihood = Callable[[Floats], tuple[float, Floats]]
"""From positive parameters to the log-likelihood and its derivatives by their logs."""

LOWEST_ROOT, HIGHEST_ROOT = 1e-3, 15.0


class Curvature(NamedTuple):
    root_covariance: Floats
    remaining_gain: float
    """In log-likelihood, by a Newton step: near 0 at the maximum."""


def as_positive(values: Values) -> Floats:
    """With r the invariant share: length * (1 - r), which the data fix far better than the length;
    the kernel's parameters; the gamma's variance; and the odds r / (1 - r)."""
    odds = values.invariant_share / (1 - values.invariant_share)
    return np.r_[values.lengths[1:] / (1 + odds), values.kernel, 1 / values.gamma_shape, odds]  # type: ignore[no-any-return]


def as_values(positive: Floats, nodes: int) -> Values:
    lengths, kernel, (variance, odds) = np.split(positive, [nodes - 1, len(positive) - 2])
    return Values(np.append(0.0, lengths * (1 + odds)), kernel, 1 / variance, odds / (1 + odds))


def positive_slopes(values: Values, slopes: Slopes) -> Floats:
    by_odds = slopes.invariant_share + values.invariant_share * slopes.lengths.sum()
    return np.r_[slopes.lengths[1:], slopes.kernel, -slopes.gamma_shape, by_odds]  # type: ignore[no-any-return]


def maximised(
    log_likelihood: LogLikelihood, start: Floats, iterations: int, tolerance: float
) -> Floats:
    """Stops when an iteration gains less than `tolerance` in log-likelihood."""
    size = max(abs(log_likelihood(start)[0]), 1)

    def cost(roots: Floats) -> tuple[float, Floats]:
        value, slopes = log_likelihood(roots**2)
        return -value / size, -2 * slopes / roots / size

    best = minimize(
        cost,
        np.sqrt(start).clip(LOWEST_ROOT, HIGHEST_ROOT),
        jac=True,
        method="L-BFGS-B",
        bounds=[(LOWEST_ROOT, HIGHEST_ROOT)] * len(start),
        options={"maxiter": iterations, "ftol": tolerance / size, "gtol": 0, "maxcor": 30},
    )
    return best.x**2


def polished(log_likelihood: LogLikelihood, estimate: Floats) -> tuple[Floats, Curvature]:
    """Finish by Newton steps, which need only the gradient, and so are not troubled by rounding."""

    def gradient(roots: Floats) -> Floats:
        return 2 * log_likelihood(roots**2)[1] / roots

    roots, step = np.sqrt(estimate), 1e-3
    slope = gradient(roots)
    neighbours = roots + step * np.eye(len(roots))
    hessian = (np.array(list(map(gradient, neighbours))) - slope) / step
    eigenvalues, eigenvectors = np.linalg.eigh(-(hessian + hessian.T) / 2)
    # A direction that the data do not fix gets an error of 1, the size of a large root.
    covariance = (eigenvectors / np.abs(eigenvalues).clip(1)) @ eigenvectors.T

    def newton_step(start: Floats) -> tuple[Floats, float]:
        slope = gradient(start)
        slope[(start >= HIGHEST_ROOT) & (slope > 0)] = 0
        move = covariance @ slope
        return np.abs(start + move).clip(LOWEST_ROOT, HIGHEST_ROOT), slope @ move / 2

    ahead, gain = newton_step(roots)
    for _ in range(10):
        beyond, next_gain = newton_step(ahead)
        if not next_gain < 0.9 * gain:
            break
        roots, ahead, gain = ahead, beyond, next_gain
    return roots**2, Curvature(covariance, gain)
