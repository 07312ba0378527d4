"""The DMR caller's interface, and what a caller returns.

Places are *bins*, numbered along the genome: windows of one width in a capture study, and single
CpGs in a per-CpG study. `methloom.bins` has the two kinds of study.
"""

from abc import abstractmethod
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from methloom.core.analysis import Job
from methloom.core.emissions import Emission, Floats
from methloom.core.settings import Plugin

Assay = Literal["capture", "per-CpG"]
Mask = NDArray[np.bool_]
Track = NDArray[np.float32]


@dataclass(frozen=True)
class Regions:
    """Stretches of bins in the order of their starts, with one item for each in every array."""

    first: NDArray[np.int64]
    stop: NDArray[np.int64]
    is_hyper: Mask
    log2_fold: Floats
    """Of the cases' mean over the controls'."""
    score: Floats
    """Higher is more convincing."""
    q_value: Floats
    """NaN where the caller can give none."""
    is_wide: Mask | None = None
    """From a caller that searches at two scales. Only a wide region may overlap others."""

    def subset(self, which: Mask | NDArray[np.int64]) -> Regions:
        given = {name: column for name, column in vars(self).items() if column is not None}
        return Regions(**{name: column[which] for name, column in given.items()})

    @property
    def order(self) -> NDArray[np.int64]:
        """The regions' indices, the most convincing first."""
        return np.lexsort((-self.score, np.nan_to_num(self.q_value)))


class Measures(NamedTuple):
    """What the samples show in each of some regions. All is NaN in a region without reads."""

    scaled: Floats
    """(samples, regions): normalised reads per bin or, in a per-CpG study, the level."""
    means: Floats
    """(2, regions): those of a control and of a case that are alike in all covariates."""
    interval: Floats
    """(2, regions): 95% limits of the log2 fold change or, in a per-CpG study, of the difference
    in level. They hold for a region that was fixed beforehand."""
    p_value: Floats
    """Likewise for a region that was fixed beforehand."""
    carriers: Floats
    """How many of the cases differ from the controls."""

    def subset(self, which: Mask) -> Measures:
        return Measures._make(each[..., which] for each in self)

    @property
    def log2_fold(self) -> Floats:
        return np.asarray(np.log2(self.means[1] / self.means[0]))


@dataclass(frozen=True)
class DmrCalls:
    """Of one group of cases against the controls."""

    regions: Regions
    signal: Track
    """(2, bins): the controls' and the cases' mean count, as the caller scales them. In a per-CpG
    study it is their level, and NaN where they have no reads."""
    probability: Track
    """(bins,): the posterior probability that the groups differ."""
    parameters: dict[str, float]
    sample_facts: dict[str, Floats] = field(default_factory=dict)
    """Further columns of the table of samples."""
    methylated: Mask | None = None
    """(2, bins): each group's state, for a model that has one."""
    measures: Measures | None = None
    """Of the `regions`, from a caller that measures each sample."""
    target_measures: Measures | None = None
    """Of the study's `targets`."""


class Grouped(Protocol):
    """What this interface itself needs of a study."""

    @property
    def groups(self) -> tuple[str, ...]: ...

    def against_control(self, group: int) -> Self: ...


class DmrCaller[Study: Grouped = Any, Family: Emission = Any](Plugin):
    """A method that finds the regions where two groups differ."""

    kind = "DMR caller"
    assays: ClassVar[tuple[Assay, ...]] = ("capture",)
    """Those that it takes. A capture study is a `CaptureStudy` and comes with an `EmissionFamily`;
    a per-CpG study is a `CpgStudy` and comes with a `ProportionFamily`."""

    @abstractmethod
    def call(self, study: Study, family: Family, fdr: float, seed: int, job: Job) -> DmrCalls:
        """The regions that pass `fdr` or, where there are no q-values, all that are probable.

        The study has two groups.
        """

    def call_each(
        self, study: Study, family: Family, fdr: float, seed: int, job: Job
    ) -> list[DmrCalls]:
        """For each group of cases. Override this to fit all groups at once."""
        pairs = map(study.against_control, range(1, len(study.groups)))
        return [self.call(pair, family, fdr, seed, job) for pair in pairs]
