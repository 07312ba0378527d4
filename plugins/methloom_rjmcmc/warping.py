"""Coordinates in which a branch's length has the same curvature whether it is long or short.

By its log, the curvature from the data grows in proportion to the length, while the prior's stays
the same. So no one mass would suit a branch that the data fix only loosely. Here the log length is
knee + 2 log softplus(y). Above the knee, where the data rule, y is a square root; below, a log.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from methloom.core.lineage import Floats
from methloom_rjmcmc.hamiltonian import Density, Hamiltonian, Point

LOWEST = -50  # far beyond any position that has a density


@dataclass
class Warp:
    which: NDArray[np.int64]
    """The coordinates that are warped."""
    knees: Floats

    @classmethod
    def fitted(cls, steps: Hamiltonian, position: Floats, which: NDArray[np.int64]) -> Warp:
        """To the curvature that `steps` have at a position. Their scale is then converted."""
        curvature = np.sum(np.linalg.inv(steps.scale) ** 2, axis=0)
        warp = cls(which, (position - np.log(curvature.clip(1)))[which])
        y = warp._warped(position)[which]
        steps.scale[which] /= (2 * expit(y) / np.logaddexp(0, y))[:, None]
        return warp

    def points(self, density: Density, start: Point) -> tuple[Density, Point]:
        """The density and a point, in warped coordinates."""

        def warped_density(warped: Floats) -> Point:
            return self._pulled_back(density(self.position(warped)), warped)

        return warped_density, self._pulled_back(start, self._warped(start.position))

    def position(self, warped: Floats) -> Floats:
        position = warped.copy()
        position[self.which] = self.knees + 2 * np.log(
            np.logaddexp(0, warped[self.which].clip(LOWEST))
        )
        return position

    def _warped(self, position: Floats) -> Floats:
        warped, root = position.copy(), np.exp((position[self.which] - self.knees) / 2)
        warped[self.which] = root + np.log(-np.expm1(-root))
        return warped

    def _pulled_back(self, point: Point, warped: Floats) -> Point:
        y, gradient = warped[self.which].clip(LOWEST), point.gradient.copy()
        rise = expit(y)
        slope = 2 * rise / np.logaddexp(0, y)  # of the position; its log is the Jacobian's
        gradient[self.which] = slope * gradient[self.which] + 1 - rise - slope / 2
        return Point(warped, point.log_density + np.log(slope).sum(), gradient)
