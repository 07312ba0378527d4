"""One chain: it warms up, tunes itself and stops on its own, whatever the others do."""

import math
from copy import deepcopy
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any

import numpy as np

from methloom.core.lineage import Floats
from methloom_rjmcmc.diagnostics import effective_sizes
from methloom_rjmcmc.hamiltonian import Hamiltonian
from methloom_rjmcmc.modes import Jump, settled, uphill
from methloom_rjmcmc.plan import Plan, doubtful_share, even_plan, learned_plan
from methloom_rjmcmc.tallies import CHANGES, VISITS
from methloom_rjmcmc.target import IslandStates, Target
from methloom_rjmcmc.warping import Warp

APPROACH_STAGES, APPROACH_ROUNDS, APPROACH_REACH = 3, 4, 1.5
FIRST_WINDOW, FEWEST_WINDOWS, MOST_WINDOWS = 15, 2, 7
SETTLED_ESS = 6  # within one window, of the quantities that drift during warm-up
FIRST_BLOCK = 100


@dataclass
class Chain:
    """Everything that a chain is. Saved after any sweep, it carries on to the same draws."""

    rng: np.random.Generator
    islands: IslandStates
    position: Floats
    hamiltonian: Hamiltonian
    warp: Warp
    """The Hamiltonian steps are in its coordinates."""
    jump: Jump | None
    draws: list[Floats] = field(default_factory=list)
    by_branch: list[Floats] = field(default_factory=list)
    """These two and the islands' tallies cover the current window, or all after warm-up."""
    windows: int = 0
    warm: bool = False
    warm_up_sweeps: int = 0
    block_end: int = FIRST_BLOCK
    worst_ess: float = 0.0
    """As measured at the end of the last block."""
    least_draws: int = 0
    """Set from outside when the chains together fall short."""

    @classmethod
    def started(cls, target: Target, rng: np.random.Generator) -> Chain:
        """Climb from a random start to the posterior's bulk, sweeping and optimising in turn."""
        islands = target.eventless_islands(rng, APPROACH_ROUNDS)
        position = target.coordinates.start(rng)
        density = partial(target.density, islands=islands)
        for _ in range(APPROACH_STAGES):
            target.move_islands(position, islands)
            _, position = uphill(density, position, np.eye(len(position)), APPROACH_REACH)
        count, nodes, _ = islands.tallies.shape
        islands.plan, islands.tallies[:] = even_plan(count, nodes, rounds=1), 0
        position, steps, jump = settled(density, position, target.coordinates)
        warp = Warp.fitted(steps, position, target.lengths_to_warp(position))
        return cls(rng, islands, position, steps, warp, jump)

    def state(self) -> dict[str, Any]:
        """A copy, as plain data."""
        streams = [stream.bit_generator.state for stream in self.islands.streams]
        return {
            **vars(self),
            "rng": self.rng.bit_generator.state,
            "islands": deepcopy({**vars(self.islands), "streams": streams}),
            "hamiltonian": asdict(self.hamiltonian),
            "warp": vars(self.warp),
            "jump": self.jump and vars(self.jump),
            "draws": np.array(self.draws),
            "by_branch": np.array(self.by_branch),
        }

    @classmethod
    def restored(cls, state: dict[str, Any]) -> Chain:
        islands = deepcopy(state["islands"])
        islands.update(
            streams=list(map(_generator, islands["streams"])), plan=Plan(*islands["plan"])
        )
        rebuilt = {
            "rng": _generator(state["rng"]),
            "islands": IslandStates(**islands),
            "hamiltonian": Hamiltonian(**deepcopy(state["hamiltonian"])),
            "warp": Warp(**state["warp"]),
            "jump": state["jump"] and Jump(**state["jump"]),
            "draws": list(state["draws"]),
            "by_branch": list(state["by_branch"]),
        }
        return cls(**{**state, **rebuilt})

    def has_its_share(self, ess: float) -> bool:
        return self.worst_ess >= ess and len(self.draws) >= self.least_draws

    def advance(self, target: Target) -> None:
        """One sweep: moves on every island, then on the global parameters."""
        self.by_branch.append(target.move_islands(self.position, self.islands))
        self.draws.append(target.coordinates.free_values(self.position))
        density = partial(target.density, islands=self.islands)
        point = target.resplit_paths(density(self.position), self.islands, self.rng)
        if self.jump:
            point = self.jump.step(density, point, self.rng)
        end = self.hamiltonian.step(*self.warp.points(density, point), self.rng, not self.warm)
        self.position = self.warp.position(end.position)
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
        self.hamiltonian.renew_mass(target.coordinates.blocks)
        islands, (values, rates) = self.islands, target.coordinates.values(self.position)
        occupancy = islands.tallies[:, :, VISITS] / len(self.draws)
        expected = rates.iwe_rate * values.lengths
        islands.plan = learned_plan(islands.plan, occupancy, expected)
        self.hamiltonian.offset_memory(doubtful_share(occupancy, expected))

        changes = np.array(self.by_branch)[:, CHANGES]
        others = np.array(self.draws)[:, changes.shape[1] - 1 :]
        is_steady = effective_sizes([np.c_[changes.sum(axis=1), others]]).min() >= SETTLED_ESS
        self.warm = self.windows >= (FEWEST_WINDOWS if is_steady else MOST_WINDOWS)
        self.draws, self.by_branch, self.islands.tallies[:] = [], [], 0


def _generator(state: dict[str, Any]) -> np.random.Generator:
    rng = np.random.default_rng()
    rng.bit_generator.state = state
    return rng
