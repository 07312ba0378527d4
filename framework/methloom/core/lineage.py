"""The interfaces of lineage inference: evidence -> model + sampler -> posterior."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Protocol

import numpy as np
from numpy.typing import NDArray

from methloom.core.analysis import Job
from methloom.core.data import Islands, ReadCounts, Tree
from methloom.core.priors import LogNormal, Prior
from methloom.core.settings import Plugin

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Calls:
    """What a state caller makes of the reads."""

    likelihoods: Mapping[int, NDArray[np.float32]]
    """By node, (sites, 3): P(reads | state), up to a factor for each site. Equal where missing."""
    fitted: Sequence[Mapping[str, Any]] = ()
    """Rows of states.tsv: whatever the caller estimated."""


class StateCaller(Plugin):
    """Turns read counts into evidence about each CpG's state."""

    kind = "state caller"

    @abstractmethod
    def call(self, reads: Mapping[int, Mapping[str, ReadCounts]], job: Job) -> Calls:
        """`reads` holds each observed node's replicates, by sample name."""


class SubstitutionKernel(Plugin):
    """How single CpGs change state between island-wide events."""

    kind = "substitution kernel"
    redraws: ClassVar[bool] = False
    """True if each event redraws the state from the frequencies, which has a faster closed form."""

    def parameters(self) -> Mapping[str, LogNormal | float]:
        """The kernel's own positive parameters, in the order in which `fill_rates` gets them."""
        return {}

    @staticmethod
    @abstractmethod
    def fill_rates(frequencies: Floats, parameters: Floats, rates: Floats) -> None:
        """Fill the zeroed (3, 3) rate matrix Q. Rows sum to 0 and `frequencies @ Q` is 0.

        A plain function that numba can compile. The transition matrix is exp(Q t).
        """


class IweKernel(Plugin):
    """How CpGs move when an island-wide event replaces their island's state frequencies."""

    kind = "IWE kernel"

    def concentration(self) -> tuple[float, float, float]:
        """The Dirichlet prior of frequencies, at the root and in each event."""
        return 1.0, 1.0, 1.0

    @staticmethod
    @abstractmethod
    def fill_jump(old: Floats, new: Floats, jump: Floats) -> None:
        """Fill the zeroed (3, 3) matrix M. Rows sum to 1 and `old @ M` is `new`.

        A plain function that numba can compile.
        """


@dataclass(frozen=True)
class Process:
    """A model as plain data. A sampler declares the subclasses that it can fit."""

    substitution: SubstitutionKernel
    length: LogNormal
    parameters: Mapping[str, Prior | float]
    """All but the lengths: `gamma_shape`, `invariant_share`, the kernel's, and any others."""


@dataclass(frozen=True)
class IslandProcess(Process):
    """Each island has its own frequencies, which events replace at the rate `iwe_rate`."""

    iwe_kernel: IweKernel | None

    def concentration(self) -> tuple[float, float, float]:
        return self.iwe_kernel.concentration() if self.iwe_kernel else (1.0, 1.0, 1.0)


class Model(Plugin):
    """Kernels, rate classes and priors, put together."""

    kind = "model"

    @abstractmethod
    def process(self) -> Process: ...


@dataclass(frozen=True)
class Evidence:
    """All that a sampler sees of the data. `likelihoods` is as in `Calls`."""

    tree: Tree
    islands: Islands
    likelihoods: Mapping[int, NDArray[np.float32]]


@dataclass(frozen=True)
class EventSummary:
    """By island and branch, (islands, nodes). Methylation is given that there was an event."""

    probability: Floats
    methylation_before: Floats
    methylation_after: Floats


@dataclass(frozen=True)
class Posterior:
    """Draws after warm-up. The free parameters and each `length.<node>` have diagnostics."""

    chains: Sequence[Mapping[str, Floats]]
    """Each chain's trace, by parameter."""
    ess: Mapping[str, float]
    rhat: Mapping[str, float]
    by_branch: Mapping[str, Floats] = field(default_factory=dict)
    """(all draws, nodes) of `changes`, `iwe_count` and `islands_switched`."""
    events: EventSummary | None = None
    shortfall: str | None = None
    """Why the draws cannot be trusted yet; None when the chains converged."""

    def draws(self, parameter: str) -> Floats:
        return np.concatenate([chain[parameter] for chain in self.chains])


class Checkpoint(Protocol):
    """Keeps a sampler's progress: nested dicts and lists of arrays, numbers and text."""

    @property
    def interval_seconds(self) -> float: ...

    def load(self) -> Any | None: ...

    def save(self, state: Any) -> None: ...


class Sampler(Plugin):
    """Fits a model to evidence."""

    kind = "sampler"
    fits: ClassVar[tuple[type[Process], ...]]
    stopping_settings: ClassVar[tuple[str, ...]] = ()
    """The settings that may change when a run is resumed."""

    @abstractmethod
    def fit(
        self, process: Any, evidence: Evidence, seed: int, job: Job, checkpoint: Checkpoint
    ) -> Posterior:
        """`process` is an instance of one of `fits`. The result may not depend on `job.threads`."""
