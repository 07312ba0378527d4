"""Hamiltonian steps for the global parameters, with the curvature as mass matrix."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from methloom.core.lineage import Floats

LogDensity = Callable[[Floats], tuple[float, Floats]]

QUARTER_TURN = math.pi / 2  # after which a Gaussian has forgotten its start
TARGET_ACCEPTANCE = 0.8
MOST_LEAPS = 24


@dataclass
class Hamiltonian:
    """Works in whitened space, position = centre + scale @ white, where the curvature is about 1."""

    scale: Floats
    step_size: float
    # While adapting: sums over leaps of (change of gradient)(move)' and (move)(move)', whitened.
    response: Floats
    spread: Floats
    adapted_steps: int = 0

    @classmethod
    def at(cls, log_density: LogDensity, position: Floats, least_curvature: float) -> "Hamiltonian":
        """With the curvature at one position, by differences of the gradient."""
        step, size = 0.01, len(position)
        gradient = log_density(position)[1]
        hessian = (
            np.array([log_density(moved)[1] - gradient for moved in position + step * np.eye(size)])
            / step
        )
        scale = _whitener(-hessian, least_curvature, math.inf)
        return cls(scale, size**-0.25, np.zeros((size, size)), np.zeros((size, size)))

    def step(
        self, log_density: LogDensity, start: Floats, rng: np.random.Generator, adapt: bool
    ) -> Floats:
        size = self.step_size * rng.uniform(0.8, 1.2)
        leaps = min(math.ceil(QUARTER_TURN / self.step_size - 0.2), MOST_LEAPS)
        momentum = rng.standard_normal(len(start))
        position = start
        density, gradient = log_density(position)
        force = gradient @ self.scale
        energy = momentum @ momentum / 2 - density
        moves, responses = [], []
        for _ in range(leaps):
            momentum = momentum + size / 2 * force
            position = position + self.scale @ (size * momentum)
            density, gradient = log_density(position)
            if not math.isfinite(density):
                break
            moves.append(size * momentum)
            responses.append(force - (force := gradient @ self.scale))
            momentum = momentum + size / 2 * force
        gain = energy - (momentum @ momentum / 2 - density)
        acceptance = math.exp(min(gain, 0)) if math.isfinite(gain) else 0.0
        if adapt:
            self._adapt(acceptance, np.array(moves), np.array(responses))
        return position if rng.random() < acceptance else start

    def _adapt(self, acceptance: float, moves: Floats, responses: Floats) -> None:
        self.adapted_steps += 1
        self.step_size *= math.exp(
            (acceptance - TARGET_ACCEPTANCE) * 2 / (3 + self.adapted_steps) ** 0.75
        )
        self.step_size = min(self.step_size, 1.2)
        if acceptance > 1e-3:
            self.response += responses.T @ moves
            self.spread += moves.T @ moves

    def renew_mass(self) -> None:
        """Regress the gradient's changes on the moves. That gives the curvature averaged over the
        posterior, at no further cost. It is shrunk towards the present one."""
        size = len(self.scale)
        shrinkage = self.step_size**2 * (2 + size / 2) * np.eye(size)
        curvature = np.linalg.solve(self.spread + shrinkage, (self.response + shrinkage).T)
        self.scale = self.scale @ _whitener(curvature, 0.1, 10)
        self.response, self.spread = np.zeros((size, size)), np.zeros((size, size))
        self.adapted_steps //= 4


def _whitener(curvature: Floats, least: float, most: float) -> Floats:
    eigenvalues, eigenvectors = np.linalg.eigh((curvature + curvature.T) / 2)
    return eigenvectors / np.sqrt(np.abs(eigenvalues).clip(least, most))  # type: ignore[no-any-return]
