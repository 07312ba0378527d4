"""Hamiltonian steps for the global parameters, with the curvature as mass matrix.

In whitened space the posterior is nearly a unit Gaussian, whose trajectories are circles. A leap
through the angle a kicks by tan(a / 2) and drifts by sin(a). Like any leapfrog that is reversible
and keeps volume, but it is also exact for a unit Gaussian, so two leaps are usually enough.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from methloom.core.lineage import Floats
from methloom.phylo.layout import Indices
from methloom_rjmcmc.curvature import probed, whitener

QUARTER_TURN = math.pi / 2  # after which a Gaussian has forgotten its start
LEAST_TURN, MOST_TURN = 1.15 * QUARTER_TURN, 1.6 * QUARTER_TURN
TARGET_ACCEPTANCE = 0.85
CAREFUL_SHARE = 0.05  # of steps take twice the leaps, so that a chain cannot stick in a stiff tail
FEWEST_LEAPS, MOST_LEAPS = 2, 24  # one leap sticks wherever the posterior is not Gaussian


class Point(NamedTuple):
    position: Floats
    log_density: float
    gradient: Floats


Density = Callable[[Floats], Point]


@dataclass
class Hamiltonian:
    scale: Floats
    """From whitened space to positions."""
    angle: float
    response: Floats
    spread: Floats
    """While adapting, whitened sums over leaps: (drop in gradient)(move)' and (move)(move)'."""
    adapted_steps: int = 0
    turn: float = LEAST_TURN
    """The whole angle of a step."""

    @classmethod
    def at(
        cls, density: Density, position: Floats, least_curvature: float, blocks: Indices
    ) -> Hamiltonian:
        """With the curvature at one position."""
        curvature = probed(lambda moved: density(moved).gradient, position, blocks)
        scale, size = whitener(curvature, blocks, least_curvature, math.inf), len(position)
        return cls(scale, 0.65 * QUARTER_TURN, np.zeros((size, size)), np.zeros((size, size)))

    def step(self, density: Density, start: Point, rng: np.random.Generator, adapt: bool) -> Point:
        leaps = min(max(math.ceil(self.turn / self.angle - 0.25), FEWEST_LEAPS), MOST_LEAPS)
        leaps *= 2 if rng.random() < CAREFUL_SHARE else 1
        angle = min(self.angle, self.turn / leaps) * rng.uniform(0.9, 1.1)
        kick, drift = math.tan(angle / 2), math.sin(angle)
        point, momentum = start, rng.standard_normal(len(start.position))
        energy = float(momentum @ momentum) / 2 - start.log_density
        forces = [start.gradient @ self.scale]
        moves: list[Floats] = []
        while len(moves) < leaps and math.isfinite(point.log_density):
            momentum = momentum + kick * forces[-1]
            moves.append(drift * momentum)
            point = density(point.position + self.scale @ moves[-1])
            forces.append(point.gradient @ self.scale)
            momentum = momentum + kick * forces[-1]
        gain = energy - (float(momentum @ momentum) / 2 - point.log_density)
        acceptance = math.exp(min(gain, 0)) if math.isfinite(gain) else 0.0
        if adapt:
            self._adapt(acceptance, np.array(moves), -np.diff(forces, axis=0))
        return point if rng.random() < acceptance else start

    def _adapt(self, acceptance: float, moves: Floats, responses: Floats) -> None:
        self.adapted_steps += 1
        gain = 2 / (3 + self.adapted_steps) ** 0.75
        self.angle = min(
            self.angle * math.exp(gain * (acceptance - TARGET_ACCEPTANCE)), QUARTER_TURN
        )
        if acceptance > 1e-3:
            self.response += responses.T @ moves
            self.spread += moves.T @ moves

    def offset_memory(self, memory: float) -> None:
        """Doubtful events follow the parameters, and then pull the next draw towards the last.

        `memory` is their share of all events, which some branches exceed by half. A step past the
        quarter turn pulls the other way.
        """
        self.turn = min(max(math.acos(-min(1.5 * memory, 1)), LEAST_TURN), MOST_TURN)

    def renew_mass(self, blocks: Indices) -> None:
        """Regress the gradient's changes on the moves, shrinking towards the present curvature.

        That gives the curvature averaged over the posterior, at no further cost.
        """
        one_move = math.sin(min(self.angle, self.turn / FEWEST_LEAPS)) ** 2

        def regressed(among: Indices) -> Floats:
            part = np.ix_(among, among)
            shrinkage = one_move * (2 + len(among) / 2) * np.eye(len(among))
            drops = (self.response[part] + shrinkage).T
            return np.linalg.solve(self.spread[part] + shrinkage, drops).astype(float)

        self.scale = np.dot(self.scale, whitener(regressed, blocks, 0.1, 10))
        self.response, self.spread = np.zeros((2, *self.scale.shape))
        self.adapted_steps //= 4
