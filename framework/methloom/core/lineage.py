"""The interfaces that describe a lineage study: state callers, kernels and models."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from methloom.core.analysis import Job
from methloom.core.data import Islands, Levels, ReadCounts, Tree
from methloom.core.errors import InputError
from methloom.core.priors import LogNormal, Prior
from methloom.core.settings import Plugin

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class StateEvidence:
    """What a state caller makes of the reads."""

    likelihoods: Mapping[int, NDArray[np.float32]]
    """By node, (sites, 3): P(reads | state), up to a factor for each site. Equal where missing."""
    fitted: Sequence[Mapping[str, Any]] = ()
    """Rows of states.tsv: whatever the caller estimated."""
    levels: Mapping[str, Floats] = field(default_factory=dict)
    """By sample, (3, 2): each state's beta distribution of methylation, if the caller has one."""


def is_observed(likelihoods: NDArray[np.float32]) -> NDArray[np.bool_]:
    """For each site, whether its likelihoods tell any states apart."""
    u, p, m = likelihoods.T
    return np.asarray((u != p) | (u != m))


class StateCaller(Plugin):
    """Turns read counts into evidence about each CpG's state."""

    kind = "state caller"

    @abstractmethod
    def call(self, reads: Mapping[int, Mapping[str, ReadCounts]], job: Job) -> StateEvidence:
        """`reads` holds each observed node's replicates, by sample name."""

    def call_levels(self, levels: Mapping[int, Mapping[str, Levels]], job: Job) -> StateEvidence:
        """The same for samples that have no reads, such as arrays."""
        raise InputError(f"the state caller '{self.name}' needs read counts, and these are levels")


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

    def concentration(self) -> Sequence[float]:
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
class FrequencyPrior:
    """A mixture of Dirichlet distributions: (components, 3) and (components,)."""

    concentrations: Floats
    weights: Floats

    @classmethod
    def dirichlet(cls, concentration: Sequence[float]) -> FrequencyPrior:
        return cls(np.array([concentration], float), np.ones(1))


@dataclass(frozen=True)
class IslandProcess(Process):
    """Each island has its own frequencies, which events replace at the rate `iwe_rate`.

    That rate is multiplied on each branch by a gamma variable with mean 1 and SD `iwe_rate_spread`.
    """

    iwe_kernel: IweKernel | None
    root_prior: FrequencyPrior
    event_prior: FrequencyPrior
    priors_to_learn: tuple[str, ...] = ()
    """Which of those two fields are still to be fitted to the data."""


@dataclass(frozen=True)
class SiteProcess(Process):
    """Independent sites with one set of frequencies. A unit of length is one change of state."""

    frequencies: tuple[float, ...] | None
    """None if they are to be estimated."""


class Model(Plugin):
    """Kernels, rate classes and priors, put together."""

    kind = "model"
    usual_sampler: ClassVar[str] = "rjmcmc"
    needs_islands: ClassVar[bool] = True

    @abstractmethod
    def process(self) -> Process: ...


@dataclass(frozen=True)
class Evidence:
    """All that a sampler sees of the data. `likelihoods` is as in `StateEvidence`."""

    tree: Tree
    islands: Islands
    likelihoods: Mapping[int, NDArray[np.float32]]
