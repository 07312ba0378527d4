"""Hamiltonian steps for the global parameters, with the curvature as mass matrix.

In whitened space the posterior is nearly a unit Gaussian, whose trajectories are circles. A leap
through the angle a kicks by tan(a / 2) and drifts by sin(a). Like any leapfrog that is reversible
and keeps volume, but it is also exact for a unit Gaussian, so one or two leaps are usually enough.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from methloom.core.lineage import Floats

LogDensity = Callable[[Floats], tuple[float, Floats]]

QUARTER_TURN = math.pi / 2  # after which a Gaussian has forgotten its start
TARGET_ACCEPTANCE = 0.85
CAREFUL_SHARE = 0.25  # of steps take twice the leaps, so that a chain cannot stick in a stiff tail
MOST_LEAPS = 24


@dataclass
class Hamiltonian:
    scale: Floats
    """From whitened space to positions."""
    angle: float
    response: Floats
    spread: Floats
    """While adapting, whitened sums over leaps: (drop in gradient)(move)' and (move)(move)'."""
    adapted_steps: int = 0

    @classmethod
    def at(cls, log_density: LogDensity, position: Floats, least_curvature: float) -> "Hamiltonian":
        """With the curvature at one position, by differences of the gradient."""
        step, size = 0.01, len(position)
        gradients = [log_density(moved)[1] for moved in position + step * np.eye(size)]
        curvature = (log_density(position)[1] - np.array(gradients)) / step
        scale = _whitener(curvature, least_curvature, math.inf)
        return cls(scale, QUARTER_TURN / 2, np.zeros((size, size)), np.zeros((size, size)))

    def step(
        self, log_density: LogDensity, start: Floats, rng: np.random.Generator, adapt: bool
    ) -> Floats:
        leaps = min(math.ceil(QUARTER_TURN / self.angle - 0.25), MOST_LEAPS)
        leaps *= 2 if rng.random() < CAREFUL_SHARE else 1
        angle = min(self.angle, 1.15 * QUARTER_TURN / leaps) * rng.uniform(0.9, 1.1)
        kick, drift = math.tan(angle / 2), math.sin(angle)
        position, momentum = start, rng.standard_normal(len(start))
        density, gradient = log_density(position)
        energy = float(momentum @ momentum) / 2 - density
        forces = [gradient @ self.scale]
        moves: list[Floats] = []
        while len(moves) < leaps and math.isfinite(density):
            momentum = momentum + kick * forces[-1]
            moves.append(drift * momentum)
            position = position + self.scale @ moves[-1]
            density, gradient = log_density(position)
            forces.append(gradient @ self.scale)
            momentum = momentum + kick * forces[-1]
        gain = energy - (float(momentum @ momentum) / 2 - density)
        acceptance = math.exp(min(gain, 0)) if math.isfinite(gain) else 0.0
        if adapt:
            self._adapt(acceptance, np.array(moves), -np.diff(forces, axis=0))
        return position if rng.random() < acceptance else start

    def _adapt(self, acceptance: float, moves: Floats, responses: Floats) -> None:
        self.adapted_steps += 1
        gain = 2 / (3 + self.adapted_steps) ** 0.75
        self.angle = min(self.angle * math.exp(gain * (acceptance - TARGET_ACCEPTANCE)), 2.0)
        if acceptance > 1e-3:
            self.response += responses.T @ moves
            self.spread += moves.T @ moves

    def renew_mass(self) -> None:
        """Regress the gradient's changes on the moves, shrinking towards the present curvature.

        That gives the curvature averaged over the posterior, at no further cost.
        """
        size = len(self.scale)
        shrinkage = math.sin(self.angle) ** 2 * (2 + size / 2) * np.eye(size)
        curvature = np.linalg.solve(self.spread + shrinkage, (self.response + shrinkage).T)
        self.scale = np.dot(self.scale, _whitener(curvature.astype(float), 0.1, 10))
        self.response, self.spread = np.zeros((size, size)), np.zeros((size, size))
        self.adapted_steps //= 4


def _whitener(curvature: Floats, least: float, most: float) -> Floats:
    eigenvalues, eigenvectors = np.linalg.eigh((curvature + curvature.T) / 2)
    return eigenvectors / np.sqrt(np.abs(eigenvalues).clip(least, most))  # type: ignore[no-any-return]
