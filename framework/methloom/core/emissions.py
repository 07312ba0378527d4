"""The emission-family interface: how a read count scatters around its expected value."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from methloom.core.settings import Plugin

Floats = NDArray[np.float64]
Parameters = dict[str, float]


class EmissionFamily(Plugin):
    """A distribution of counts, written as numpy expressions over arrays of one shape.

    Callers tabulate it, or apply it to whole batches of regions. No loop over bins calls it, so a
    family needs no compiling.
    """

    kind = "emission"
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
