"""One chain: it warms up, tunes itself and stops on its own, whatever the others do."""

import math
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any

import numpy as np
from scipy.optimize import minimize

from methloom.core.lineage import Floats
from methloom.phylo.layout import Indices, Singles
from methloom_rjmcmc.diagnostics import effective_sizes
from methloom_rjmcmc.hamiltonian import Hamiltonian, LogDensity
from methloom_rjmcmc.sweep import CHANGE_RATE, DEATH_CHANCE, EVENTS, VISITS
from methloom_rjmcmc.target import Chunk, Target

APPROACH_STAGES, APPROACH_ROUNDS, APPROACH_ITERATIONS = 3, 4, 12
FIRST_WINDOW, FEWEST_WINDOWS, MOST_WINDOWS = 15, 2, 7
SETTLED_ESS = 6  # within one window, of the quantities that drift during warm-up
FIRST_BLOCK = 100
LEAST_BIRTH_CHANCE = 0.04


@dataclass
class Chain:
    """Everything that a chain is. Saved after any sweep, it carries on to the same draws."""

    rng: np.random.Generator
    chunks: list[Chunk]
    position: Floats
    hamiltonian: Hamiltonian
    birth_chance: Singles
    rounds: Indices
    by_island: Floats
    """As in `Tallies`. It and the two lists cover the current window, or all after warm-up."""
    draws: list[Floats] = field(default_factory=list)
    by_branch: list[Floats] = field(default_factory=list)
    windows: int = 0
    warm: bool = False
    warm_up_sweeps: int = 0
    block_end: int = FIRST_BLOCK
    worst_ess: float = 0.0
    """As measured at the end of the last block."""
    least_draws: int = 0
    """Set from outside when the chains together fall short."""

    @classmethod
    def started(cls, target: Target, rng: np.random.Generator) -> "Chain":
        """Climb from a random start to the posterior's bulk, sweeping and optimising in turn."""
        chunks = target.eventless_chunks(rng)
        position = target.coordinates.start(rng)
        islands, nodes, _ = target.guides.shape
        birth_chance = np.full((islands, nodes), (1 - DEATH_CHANCE) * target.has_events, np.float32)
        rounds = np.full(islands, APPROACH_ROUNDS)
        by_island = np.zeros((islands, nodes, 3))
        for _ in range(APPROACH_STAGES):
            counts = target.move_islands(position, chunks, birth_chance, rounds, by_island)[EVENTS]
            log_density = partial(target.log_density, chunks=chunks, event_counts=counts)
            position = _uphill(log_density, position)
        hamiltonian = Hamiltonian.at(log_density, position, target.coordinates.least_curvature())
        return cls(
            rng,
            chunks,
            position,
            hamiltonian,
            birth_chance,
            rounds // APPROACH_ROUNDS,
            0 * by_island,
        )

    def state(self) -> dict[str, Any]:
        """A copy, as plain data."""
        return {
            **vars(self),
            "rng": self.rng.bit_generator.state,
            "chunks": [
                {**vars(chunk), "rng": chunk.rng.bit_generator.state} for chunk in self.chunks
            ],
            "hamiltonian": asdict(self.hamiltonian),
            "by_island": self.by_island.copy(),
            "draws": np.array(self.draws),
            "by_branch": np.array(self.by_branch),
        }

    @classmethod
    def restored(cls, state: dict[str, Any]) -> "Chain":
        chunks = [Chunk(**{**chunk, "rng": _generator(chunk["rng"])}) for chunk in state["chunks"]]
        rebuilt = {
            "rng": _generator(state["rng"]),
            "chunks": chunks,
            "hamiltonian": Hamiltonian(**state["hamiltonian"]),
            "by_island": state["by_island"].copy(),
            "draws": list(state["draws"]),
            "by_branch": list(state["by_branch"]),
        }
        return cls(**{**state, **rebuilt})

    def has_its_share(self, ess: float) -> bool:
        return self.worst_ess >= ess and len(self.draws) >= self.least_draws

    def advance(self, target: Target) -> None:
        """One sweep: moves on every island, then one Hamiltonian step."""
        by_branch = target.move_islands(
            self.position, self.chunks, self.birth_chance, self.rounds, self.by_island
        )
        values = target.coordinates.values(self.position)
        by_branch[CHANGE_RATE] *= (
            values.lengths * (1 - values.invariant_share) / target.site_counts.sum()
        )
        self.by_branch.append(by_branch)
        self.draws.append(target.coordinates.free_values(self.position))

        log_density = partial(
            target.log_density, chunks=self.chunks, event_counts=by_branch[EVENTS]
        )
        self.position = self.hamiltonian.step(
            log_density, self.position, self.rng, adapt=not self.warm
        )
        if not self.warm:
            self.warm_up_sweeps += 1
            if len(self.draws) == FIRST_WINDOW * 2**self.windows:
                self._end_window(target)
        elif len(self.draws) == self.block_end:
            self.worst_ess = float(effective_sizes([np.array(self.draws)]).min())
            self.block_end = math.ceil(self.block_end * 1.2)

    def _end_window(self, target: Target) -> None:
        """Tune to the window just run. Windows double until one shows no drift."""
        self.windows += 1
        self.hamiltonian.renew_mass()
        occupancy = self.by_island[:, :, VISITS] / len(self.draws)
        chance = (LEAST_BIRTH_CHANCE + 4 * occupancy).clip(max=1 - DEATH_CHANCE)
        self.birth_chance = (chance * target.has_events).astype(np.float32)

        doubt = (occupancy * (1 - occupancy)).sum(axis=1)
        self.rounds = 1 + np.round(4 * np.sqrt(doubt.clip(max=1))).astype(np.int64)

        totals = np.array(self.by_branch).sum(axis=2)
        others = np.array(self.draws)[:, len(target.data.nodes) - 1 :]
        settled = effective_sizes([np.c_[totals[:, CHANGE_RATE], others]]).min() >= SETTLED_ESS
        self.warm = self.windows >= (FEWEST_WINDOWS if settled else MOST_WINDOWS)
        self.draws, self.by_branch, self.by_island = [], [], 0 * self.by_island


def _generator(state: dict[str, Any]) -> np.random.Generator:
    rng = np.random.default_rng()
    rng.bit_generator.state = state
    return rng


def _uphill(log_density: LogDensity, position: Floats) -> Floats:
    def cost(point: Floats) -> tuple[float, Floats]:
        density, gradient = log_density(point)
        return min(-density, 1e30), -gradient

    reach = np.c_[position - 1.5, position + 1.5]
    return minimize(
        cost,
        position,
        jac=True,
        method="L-BFGS-B",
        bounds=reach,
        options={"maxiter": APPROACH_ITERATIONS},
    ).x
