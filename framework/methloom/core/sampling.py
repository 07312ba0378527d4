"""The sampler interface: model + evidence -> posterior."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from methloom.core.analysis import Job
from methloom.core.errors import InputError
from methloom.core.lineage import Evidence, Floats, Process
from methloom.core.settings import Plugin


@dataclass(frozen=True)
class EventSummary:
    """By island and branch, (islands, nodes). Methylation is given that there was an event."""

    probability: Floats
    methylation_before: Floats
    methylation_after: Floats


@dataclass(frozen=True)
class Posterior:
    """Draws from the posterior, or from the sampling distribution of a point estimate."""

    process: Process
    """As fitted, with any learned prior filled in."""
    draws: Mapping[str, Floats]
    """Of each `length.<node>` and each free parameter."""
    by_branch: Mapping[str, Floats]
    """(draws, nodes): `changes`, and any of `iwe_count`, `islands_switched`, `iwe_rate_factor`."""
    states: NDArray[np.float32] | None = None
    """(nodes, sites, 3): the probability of each state, if the run needs that."""
    is_point_estimate: bool = False
    """If so, the first draw is the estimate itself."""
    chains: Sequence[Mapping[str, Floats]] = ()
    ess: Mapping[str, float] = field(default_factory=dict)
    rhat: Mapping[str, float] = field(default_factory=dict)
    events: EventSummary | None = None
    shortfall: str | None = None
    """Why the result cannot be trusted yet; None when the fit converged."""

    def estimate(self, draws: Floats) -> Any:
        return draws[0] if self.is_point_estimate else draws.mean(axis=0)


def evenly_thinned(chains: Sequence[Any]) -> list[Any]:
    """Chains stop at different lengths. Here the longer ones are thinned to the shortest."""
    draws = min(map(len, chains))
    return [chain[np.arange(draws) * len(chain) // draws] for chain in chains]


class Checkpoint(Protocol):
    """Keeps each chain's progress: nested dicts and lists of arrays, numbers and text."""

    @property
    def interval_seconds(self) -> float: ...

    @property
    def saved(self) -> list[Any] | None: ...

    def save(self, chains: list[Any]) -> None: ...


@dataclass(frozen=True)
class Run:
    """The circumstances of one fit. Its result may not depend on `job.threads`."""

    seed: int
    job: Job
    checkpoint: Checkpoint | None = None
    needs_states: bool = False
    description: str = "Sampling"


class Sampler(Plugin):
    """Fits a model to evidence."""

    kind = "sampler"
    fits: ClassVar[tuple[type[Process], ...]]
    stopping_settings: ClassVar[tuple[str, ...]] = ()
    """The settings that may change when a run is resumed."""

    @abstractmethod
    def fit(self, process: Any, evidence: Evidence, run: Run) -> Posterior:
        """`process` is an instance of one of `fits`."""

    def run_chain(self, process: Any, evidence: Evidence, run: Run, number: int) -> None:
        """Do one chain's part of `fit`, counting from 1, and leave it in the checkpoint."""
        raise InputError(f"the sampler '{self.name}' has no chains to run one at a time")

    def rough(self) -> Self:
        """A cheaper version, for the many fits of which only a mean is needed."""
        return self
