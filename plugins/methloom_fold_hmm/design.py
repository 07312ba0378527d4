"""The linear model of a study: a level for each block, covariates, and the comparison."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from methloom.bins.study import DmrStudy
from methloom.core.dmr import Mask
from methloom.core.emissions import Floats
from methloom.genome.intervals import Integers

SHUFFLES = 400
TOLERANCE = 0.05
NEGLIGIBLE = 1e-9


class Projection(NamedTuple):
    residuals: Floats
    leverage: Floats
    contrast: Floats
    """The weights that estimate the last label's coefficient from the values."""


@dataclass(frozen=True)
class Design:
    """The last of the `labels` is the comparison under test; the others are allowed for."""

    blocks: tuple[Integers, ...]
    """The samples of each block."""
    labels: tuple[Floats, ...]
    """Each is (samples, 1), of zeros and ones."""
    covariates: tuple[Floats, ...]
    """Each is (samples, 1). Further groups of cases are among them."""
    membership: Integers
    """Each sample's group; the controls' is 0."""

    @classmethod
    def of(cls, study: DmrStudy, group: int) -> Design:
        """One group of cases against the controls, in the model of all samples."""
        names, membership = np.array([each.block or "" for each in study.samples]), study.membership
        blocks = tuple(np.flatnonzero(names == name) for name in np.unique(names))
        others = [membership == each for each in range(1, len(study.groups)) if each != group]
        columns = [*others, *(column for each in study.covariates.values() for column in each.T)]
        label, *covariates = (
            each[:, None].astype(float) for each in [membership == group, *columns]
        )
        return cls(blocks, (label,), tuple(covariates), membership)

    @property
    def cases(self) -> Mask:
        return np.asarray(self.labels[0][:, 0] == 1)

    @property
    def controls(self) -> Mask:
        return np.asarray(self.membership == 0)

    @property
    def residual_df(self) -> int:
        return len(self.membership) - len(self.blocks) - len(self.labels) - len(self.covariates)

    @property
    def information(self) -> float:
        """The inverse variance of the comparison, if each sample has variance 1."""
        return float(np.sum(self._adjusted_label**2))

    @property
    def shape(self) -> Floats:
        """The comparison's skewness and excess kurtosis, if each sample's are 1.

        Unequal groups have unequal tails, and a comparison that rests on few samples has theirs.
        """
        weights = self._adjusted_label / np.sqrt(self.information)
        return np.array([np.sum(weights**3), np.sum(weights**4)])

    def adjusted_label(self, weights: Floats) -> Floats:
        """What the other terms leave unexplained of the comparison's label."""
        return self.reduced().project(self.labels[-1], weights).residuals

    @cached_property
    def _adjusted_label(self) -> Floats:
        return self.adjusted_label(np.ones_like(self.labels[-1]))

    def reduced(self) -> Design:
        """The model in which the comparison shows no difference."""
        return replace(self, labels=self.labels[:-1])

    def project(self, values: Floats, weights: Floats) -> Projection:
        """Weighted least squares for each column of (samples, columns), by Gram-Schmidt."""
        leverage = np.empty_like(weights)
        for block in self._block_rows:
            leverage[block] = weights[block] / weights[block].sum(axis=0)
        vectors = [
            self._centred(each, leverage) for each in (*self.covariates, *self.labels, values)
        ]
        contrast = np.zeros_like(weights)
        while len(vectors) > 1:
            label, *vectors = vectors
            contrast = weights * label / np.sum(weights * label**2, axis=0)
            vectors = [each - label * np.sum(contrast * each, axis=0) for each in vectors]
            leverage += contrast * label
        return Projection(vectors[0], leverage, contrast)

    @cached_property
    def _block_rows(self) -> list[slice | Integers]:
        """Slices where possible: numpy copies a few listed rows while holding Python's lock."""
        return [_as_slice(block) for block in self.blocks]

    def _centred(self, values: Floats, shares: Floats) -> Floats:
        centred = np.empty_like(shares)
        for block in self._block_rows:
            centred[block] = values[block] - np.sum(shares[block] * values[block], axis=0)
        return centred

    def permutations(self, rng: np.random.Generator) -> list[Design]:
        """Comparisons of shuffled labels that allow for the true ones, and so hold only noise.

        Those are kept whose information and shape are nearest to the true comparison's.
        """
        if not self.residual_df:
            return []
        label = self.labels[-1]
        shuffles = {}
        for attempt in range(SHUFFLES):
            shuffled = label.copy()
            for block in (np.arange(len(label)),) if attempt % 4 == 3 else self.blocks:
                shuffled[block] = rng.permutation(label[block])
            shuffles[(shuffled != shuffled[0]).tobytes()] = shuffled
        designs = [replace(self, labels=(*self.labels, each)) for each in shuffles.values()]
        designs = [each for each in designs if each.information > NEGLIGIBLE]
        mismatches = [
            abs(np.log(each.information / self.information)) + abs(each.shape - self.shape).sum()
            for each in designs
        ]
        limit = min(mismatches, default=0) + TOLERANCE
        return [each for each, off in zip(designs, mismatches, strict=True) if off <= limit]


def _as_slice(rows: Integers) -> slice | Integers:
    """The same ascending rows, as a slice if they are evenly spaced."""
    steps = set(np.diff(rows).tolist()) or {1}
    return slice(rows[0], rows[-1] + 1, *steps) if len(steps) == 1 else rows
