"""The interfaces that describe a lineage study: state callers, kernels and models."""

import re
from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from methloom.core.analysis import Job
from methloom.core.data import Islands, Levels, ReadCounts, Tree
from methloom.core.errors import InputError, PluginError
from methloom.core.priors import Beta, LogNormal, Prior
from methloom.core.settings import Plugin

Floats = NDArray[np.float64]

RESERVED_NAMES = re.compile(
    r"gamma_shape|invariant_share|iwe_rate(_spread)?|frequency_.*|length\..*|state|parents|branch_lengths"
)
"""Columns and keys that the results have whatever the model."""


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
        """Fill the zeroed (3, 3) rate matrix Q. Its rows sum to 0.

        A plain function that numba can compile. The transition matrix is exp(Q t). `frequencies`
        are the island's, which Q may preserve, pull away from, or ignore.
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


@dataclass(frozen=True, kw_only=True)
class Process:
    """A model as plain data. A sampler declares the subclasses that it can fit.

    A prior marks a parameter to be estimated, and a number fixes it.
    """

    substitution: SubstitutionKernel
    length: LogNormal
    gamma_shape: LogNormal | float
    invariant_share: Beta | float

    def __post_init__(self) -> None:
        added = self._added_parameters()
        if taken := [name for name, _ in added if RESERVED_NAMES.fullmatch(name)]:
            raise ValueError(f"the parameter name '{taken[0]}' has a meaning already")
        for name, count in Counter(name for name, _ in added).items():
            if count > 1:
                raise ValueError(f"the model and its kernel both have a parameter '{name}'")
        for name, each in [*self._own_parameters().items(), *added]:
            prior = Beta if name == "invariant_share" else LogNormal
            if not isinstance(each, prior | Real):
                raise ValueError(f"the parameter '{name}' needs a {prior.__name__} or a number")

    @property
    def parameters(self) -> Mapping[str, Prior | float]:
        """All but the lengths, by the names that parameters.tsv gives them."""
        named = [*self._own_parameters().items(), *self._added_parameters()]
        return {name: each if isinstance(each, Prior) else float(each) for name, each in named}

    def _own_parameters(self) -> dict[str, Prior | float]:
        return {"gamma_shape": self.gamma_shape, "invariant_share": self.invariant_share}

    def _added_parameters(self) -> list[tuple[str, LogNormal | float]]:
        return list(self.substitution.parameters().items())


@dataclass(frozen=True)
class FrequencyPrior:
    """A mixture of Dirichlet distributions: (components, 3) and (components,)."""

    concentrations: Floats
    weights: Floats

    @classmethod
    def dirichlet(cls, concentration: Sequence[float]) -> FrequencyPrior:
        return cls(np.array([concentration], float), np.ones(1))


BranchFactors = Callable[[Mapping[str, float], Tree], Sequence[float] | Floats]
"""From the values of a model's extra parameters to a positive factor for each node's branch."""


@dataclass(frozen=True, kw_only=True)
class IslandProcess(Process):
    """Each island has its own frequencies, which events replace at the rate `iwe_rate`."""

    root_prior: FrequencyPrior
    event_prior: FrequencyPrior
    priors_to_learn: tuple[str, ...] = ()
    """Which of those two fields are still to be fitted to the data."""
    iwe_kernel: IweKernel | None = None
    iwe_rate: LogNormal | float = 0.0
    iwe_rate_spread: LogNormal | None = None
    """If given, the SD of a gamma variable with mean 1 that multiplies the rate on each branch."""
    extra_parameters: Mapping[str, LogNormal | float] = field(default_factory=dict)
    """Positive numbers of the model's own, which act through the next two functions."""
    iwe_rate_factors: BranchFactors | None = None
    length_factors: BranchFactors | None = None
    """On the median of each branch's prior, `length`."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.iwe_rate != 0 and self.iwe_kernel is None:
            raise ValueError("events need an `iwe_kernel`")
        if self.extra_parameters and not (self.iwe_rate_factors or self.length_factors):
            raise ValueError(
                f"nothing uses the parameter '{next(iter(self.extra_parameters))}'. Give "
                "`iwe_rate_factors` or `length_factors`."
            )

    def _own_parameters(self) -> dict[str, Prior | float]:
        spread = {"iwe_rate_spread": self.iwe_rate_spread} if self.iwe_rate_spread else {}
        return {**super()._own_parameters(), "iwe_rate": self.iwe_rate, **spread}

    def _added_parameters(self) -> list[tuple[str, LogNormal | float]]:
        return [*super()._added_parameters(), *self.extra_parameters.items()]


@dataclass(frozen=True, kw_only=True)
class SiteProcess(Process):
    """Independent sites with one set of frequencies. A unit of length is one change of state
    at those frequencies.
    """

    frequencies: tuple[float, ...] | None
    """None if they are to be estimated."""


class Model(Plugin):
    """Kernels, rate classes and priors, put together."""

    kind = "model"
    usual_sampler: ClassVar[str] = "rjmcmc"
    needs_islands: ClassVar[bool] = True

    def __post_init__(self) -> None:
        try:
            self.process()
        except (TypeError, ValueError) as error:
            kernel = getattr(self, "substitution", None)
            cause = f"with the kernel '{kernel.name}', {error}" if kernel else str(error)
            raise PluginError(self.name, cause) from error

    @abstractmethod
    def process(self) -> Process: ...


@dataclass(frozen=True)
class Evidence:
    """All that a sampler sees of the data. `likelihoods` is as in `StateEvidence`."""

    tree: Tree
    islands: Islands
    likelihoods: Mapping[int, NDArray[np.float32]]
