"""What the scan for carriers needs of an assay: a scale on which windows vary about alike."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

from methloom.core.dmr import Mask, Track
from methloom.core.emissions import Floats


class Stabilised(NamedTuple):
    abundance: Track
    """(windows,): the variance that remains is learned by strata of this."""
    values: Track
    """(samples, windows)"""
    relative_sds: Track | None = None
    """(samples, windows): the values' relative standard deviations, if depth makes them differ."""


class StabilisingScale[B = Any](ABC):
    """`sums` are the `per_bin` values, added up over each window."""

    @abstractmethod
    def per_bin(self, block: B) -> Track:
        """(quantities, samples, bins)"""

    @abstractmethod
    def has_enough_reads(self, sums: Track) -> Mask:
        """(windows,)"""

    @abstractmethod
    def stabilised(self, sums: Track) -> Stabilised: ...

    @abstractmethod
    def effect(self, sums: Floats, some: Mask) -> float:
        """That of some samples against the others, from one window's (quantities, samples)."""

    @abstractmethod
    def log_odds(self, per_bin: Floats, some: Mask, effect: float) -> Floats:
        """(bins,): the log-likelihood ratio of that effect in some samples, against none."""
