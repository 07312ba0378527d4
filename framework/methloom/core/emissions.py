"""The emission interfaces: how a read count scatters around its expected value.

A family is written as numpy expressions over arrays of one shape. Callers tabulate it, or apply it
to whole batches of regions. No loop over bins calls it, so it needs no compiling.
"""

from abc import abstractmethod
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from methloom.core.settings import Plugin

Floats = NDArray[np.float64]
Parameters = dict[str, float]


class Emission(Plugin):
    """What `--emission` chooses. Subclass `EmissionFamily` or `ProportionFamily`."""

    kind = "emission"


class EmissionFamily(Emission):
    """A distribution of counts that have no upper limit, such as captured reads."""

    has_mean: ClassVar[bool] = True
    """False for a family that ignores `means`, and so cannot express depth or a fold change."""

    @abstractmethod
    def fit(self, counts: Floats, means: Floats, weights: Floats) -> Parameters:
        """The parameters that maximise the weighted sum of `log_likelihood`."""

    @abstractmethod
    def log_likelihood(self, counts: Floats, means: Floats, parameters: Parameters) -> Floats:
        """log P(count | mean), for means above zero."""

    @abstractmethod
    def variance(self, means: Floats, parameters: Parameters) -> Floats:
        """The variance of a count with each mean."""

    @abstractmethod
    def simulate(
        self, means: Floats, parameters: Parameters, rng: np.random.Generator
    ) -> NDArray[np.int64]:
        """One count for each mean."""


class ProportionFamily(Emission):
    """A distribution of methylated reads out of a total. A count's mean is its total * level."""

    @abstractmethod
    def fit(self, counts: Floats, totals: Floats, levels: Floats, weights: Floats) -> Parameters:
        """The parameters that maximise the weighted sum of `log_likelihood`."""

    @abstractmethod
    def log_likelihood(
        self, counts: Floats, totals: Floats, levels: Floats, parameters: Parameters
    ) -> Floats:
        """log P(count | total, level), for levels strictly between 0 and 1."""

    @abstractmethod
    def variance(self, totals: Floats, levels: Floats, parameters: Parameters) -> Floats:
        """The variance of a count with each total and level."""

    @abstractmethod
    def simulate(
        self, totals: Floats, levels: Floats, parameters: Parameters, rng: np.random.Generator
    ) -> NDArray[np.int64]:
        """One count for each total and level."""
