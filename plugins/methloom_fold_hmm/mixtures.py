"""What kind of window is this? Empirical Bayes over the ways its samples can spread.

Values are in standard deviations about an unknown centre. A kind gives a distribution to the
controls and one to the cases. Only one family of kinds is a finding: some cases lie out to one
side, and no control does. Its rivals are a window that is noisy in all samples or in the cases, a
polymorphism that both groups carry, and changes private to a case or two. How common each is, the
genome itself says.
"""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from methloom.core.dmr import Mask
from methloom.core.emissions import Floats

SPACING, FARTHEST = 0.25, 20
VALUES = np.arange(-FARTHEST, FARTHEST + SPACING, SPACING)
CENTRES = np.arange(-3, 3.1, SPACING)
SPREADS = (0.75, 1, 1.15, 1.4, 1.8, 2.6, 4.5)
CARRIERS = ((1, 1.8), (1, 2.8), (1, np.inf), (1.3, np.inf))
"""The others' spread, and the carriers' shift. An infinite one stands for any large one."""
CARRIER_VARIATION = 0.3
"""Purity varies, so carriers scatter by this share of their shift."""
PRIVATE_SHARE, SHARES = 0.05, (0.18, 0.35, 0.6)
STRAY_SHARE, STRAY_SCALE, CARRIER_ONSET = 0.01, 4.0, 2.0
"""Any sample may stray, by a Cauchy distribution, which caps what one sample can prove."""
OVERLAP = 4
"""A region is judged by the best of its overlapping windows, worth about this many tries."""
EM_STEPS, CHUNK = 150, 2000


class Shape(NamedTuple):
    """The distribution of one group's samples."""

    spread: float
    share: float = 0
    shift: float = 0


class Kind(NamedTuple):
    controls: Shape
    cases: Shape
    finding: int = 0
    """1 for a gain in some cases, and -1 for a loss."""


def _kinds() -> list[Kind]:
    kinds = [Kind(Shape(spread), Shape(spread)) for spread in SPREADS]
    kinds += [Kind(Shape(1), Shape(spread)) for spread in SPREADS if spread > 1]
    for side in -1, 1:
        for spread, shift in CARRIERS:
            for share in PRIVATE_SHARE, *SHARES:
                carried = Shape(spread, share, side * shift)
                kinds.append(Kind(carried, carried))
                kinds.append(Kind(Shape(spread), carried, side * (share in SHARES)))
    return kinds


KINDS = _kinds()
SHAPES = sorted({shape for kind in KINDS for shape in kind[:2]})
FINDINGS = np.array([*(kind.finding for kind in KINDS), 2])
"""The last kind shifts all cases alike. It is neither rival nor finding: the other test has it."""


def shape_density(shape: Shape, values: Floats) -> Floats:
    def stray(x: Floats) -> Floats:
        return STRAY_SCALE / np.pi / (STRAY_SCALE**2 + x**2)

    def carrier(x: Floats) -> Floats:
        return np.asarray(stray(x) * expit(3 * (x / shape.spread - CARRIER_ONSET)))

    def normal(mean: float, spread: float) -> Floats:
        bell = np.exp(-0.5 * ((values - mean) / spread) ** 2) / (spread * np.sqrt(2 * np.pi))
        return np.asarray((1 - STRAY_SHARE) * bell + STRAY_SHARE * stray(values))

    usual = normal(0, shape.spread)
    if np.isinf(shape.shift):
        carried = carrier(np.sign(shape.shift) * values) / (carrier(VALUES).sum() * SPACING)
    else:
        carried = normal(shape.shift, np.hypot(1, CARRIER_VARIATION * shape.shift))
    return np.asarray((1 - shape.share) * usual + shape.share * carried)


@cache
def _log_densities() -> Floats:
    """(VALUES, SHAPES * CENTRES)"""
    offsets = VALUES[:, None] - CENTRES
    return np.log(np.hstack([shape_density(each, offsets) for each in SHAPES])).astype(np.float32)


def kind_likelihoods(z: Floats, is_case: Mask) -> Floats:
    """(windows, kinds) from (samples, windows), each row up to a factor."""
    chunks = np.array_split(z, z.shape[1] // CHUNK + 1, axis=1)
    return np.vstack([_kind_likelihoods(each, is_case) for each in chunks])


def _kind_likelihoods(z: Floats, is_case: Mask) -> Floats:
    controls, cases = _group_likelihoods(z[~is_case]), _group_likelihoods(z[is_case])
    of_controls, of_cases = np.array([[SHAPES.index(a), SHAPES.index(b)] for a, b, _ in KINDS]).T
    shared = np.einsum("wkc,wkc->wk", controls[:, of_controls], cases[:, of_cases])
    plain = SHAPES.index(Shape(1))
    shifted = controls[:, plain].sum(axis=1) * cases[:, plain].mean(axis=1)
    return np.asarray(np.column_stack([shared, shifted]) + 1e-300)


def _group_likelihoods(z: Floats) -> Floats:
    """(windows, SHAPES, CENTRES)"""
    samples, windows = z.shape
    columns = np.rint((z.T.clip(-FARTHEST, FARTHEST) + FARTHEST) / SPACING).astype(np.int32).ravel()
    rows = samples * np.arange(windows + 1)
    tallies = csr_array((np.ones(z.size, np.float32), columns, rows), (windows, len(VALUES)))
    logs = (tallies @ _log_densities()).astype(float)
    logs -= logs.max(axis=1, keepdims=True)
    return np.asarray(np.exp(logs.clip(min=-300))).reshape(windows, len(SHAPES), len(CENTRES))


@dataclass(frozen=True)
class WindowKinds:
    weights: Floats

    @classmethod
    def fitted(cls, likelihoods: Floats) -> WindowKinds:
        """By EM, with a pseudo-count of half a window for each kind."""
        weights = np.where(FINDINGS == 0, 1, 0.01)
        likelihoods = likelihoods / likelihoods.max(axis=1, keepdims=True)
        for _ in range(EM_STEPS):
            totals = np.einsum("wk,k", likelihoods, weights)
            weights = weights * np.einsum("wk,w", likelihoods, 1 / totals) + 0.5
        return cls(weights / weights.sum())

    def log_odds(self, likelihoods: Floats) -> Floats:
        """(2, windows): of a loss in some cases, and of a gain, against the rivals."""
        loss, gain, rivals = (
            np.einsum("wk,k", likelihoods, self.weights * (each == FINDINGS)) for each in (-1, 1, 0)
        )
        return np.asarray(np.log([loss, gain]) - np.log(OVERLAP * rivals))
