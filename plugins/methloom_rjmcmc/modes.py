"""Finding the posterior's modes, and jumping between them.

Where many sites never change there can be two. In one those sites are invariant. In the other the
gamma shape is so small that its slowest category stands in for them, and the lengths are about half
as long. Hamiltonian steps seldom cross the valley between the two.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from methloom.core.lineage import Floats
from methloom_rjmcmc.coordinates import Coordinates
from methloom_rjmcmc.hamiltonian import Density, Hamiltonian, Point

TYPICAL_SHAPES = 8.0, 0.25  # of the two modes
ITERATIONS = 12
DISTINCT = 3.0  # posterior SDs between two points that are not one mode
NEGLIGIBLE = 10.0  # in log density


@dataclass
class Jump:
    """The affine map that takes one mode's Gaussian approximation to the other's."""

    start: Floats
    end: Floats
    forward: Floats
    backward: Floats

    def step(self, density: Density, point: Point, rng: np.random.Generator) -> Point:
        start, end, matrix = self.start, self.end, self.forward
        if rng.random() < 0.5:
            start, end, matrix = end, start, self.backward
        proposed = density(end + matrix @ (point.position - start))
        log_jacobian = np.log(matrix.diagonal()).sum()  # the matrices are triangular
        gain = proposed.log_density - point.log_density + log_jacobian
        return proposed if -rng.standard_exponential() < gain else point


def uphill(density: Density, position: Floats, scale: Floats, reach: float) -> tuple[float, Floats]:
    """The density and position after a short climb, within `reach` along each column of `scale`."""

    def cost(move: Floats) -> tuple[float, Floats]:
        point = density(position + scale @ move)
        return min(-point.log_density, 1e30), -point.gradient @ scale

    bounds = [(-reach, reach)] * len(position)
    best = minimize(
        cost,
        0 * position,
        jac=True,
        method="L-BFGS-B",
        bounds=bounds,
        options={"maxiter": ITERATIONS, "gtol": 0.05},
    )
    return -best.fun, position + scale @ best.x


def settled(
    density: Density, position: Floats, coordinates: Coordinates
) -> tuple[Floats, Hamiltonian, Jump | None]:
    """The higher mode, steps that suit it, and a jump to the other mode if that one matters."""

    def steps_at(point: Floats) -> Hamiltonian:
        return Hamiltonian.at(density, point, coordinates.least_curvature(), coordinates.blocks)

    steps = steps_at(position)
    starts = [coordinates.with_shape(position, shape) for shape in TYPICAL_SHAPES]
    peaks = [uphill(density, start, steps.scale, math.inf) for start in starts]
    (highest, best), (height, other) = sorted(peaks, key=lambda peak: -peak[0])
    if _distance(steps, best - position) > DISTINCT:
        steps = steps_at(best)
    if _distance(steps, best - other) < DISTINCT or height < highest - NEGLIGIBLE:
        return best, steps, None
    here, there = _triangular(steps.scale), _triangular(steps_at(other).scale)
    return best, steps, Jump(best, other, there @ np.linalg.inv(here), here @ np.linalg.inv(there))


def _distance(steps: Hamiltonian, difference: Floats) -> float:
    return float(np.linalg.norm(np.linalg.solve(steps.scale, difference)))


def _triangular(scale: Floats) -> Floats:
    """The upper triangular root of the same covariance, so that two modes' axes correspond."""
    return np.linalg.cholesky((scale @ scale.T)[::-1, ::-1])[::-1, ::-1].astype(float)
