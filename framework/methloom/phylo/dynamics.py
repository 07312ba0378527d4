"""The global parameters of a likelihood, as callers give them and as compiled code reads them."""

from typing import NamedTuple

import numpy as np

from methloom.compiled.simd.lanes import CLASSES
from methloom.core.lineage import Floats
from methloom.phylo.kernels import Kernels
from methloom.phylo.layout import Singles
from methloom.phylo.rate_classes import class_rates, class_weights

STEP = 1e-6  # relative, for differences

KEPT, LOST, DECAY = range(3)


class Values(NamedTuple):
    lengths: Floats
    """By node, with 0 for the root."""
    kernel: Floats
    gamma_shape: float
    invariant_share: float


class Dynamics(NamedTuple):
    kernels: Kernels
    times: Floats
    """(nodes, CLASSES): length times rate."""
    survival: Singles
    """(nodes, 3, CLASSES): with e = exp(-time), KEPT is e, LOST is 1 - e and DECAY is -time e."""
    weights: Singles
    """(CLASSES,)"""
    parameters: Floats
    frequency_factors: Floats
    """(variants, k) and (variants, 2): the kernel's parameters, and factors on the frequencies of p
    and m. Variant 0 is the model itself. Variant 1 nudges time, and each later one an entry."""


def dynamics(kernels: Kernels, values: Values, variants: int) -> Dynamics:
    times = values.lengths[:, None] * class_rates(values.gamma_shape)
    survival = np.empty((len(times), 3, CLASSES), np.float32)
    survival[:, KEPT] = kept = np.exp(-times)
    survival[:, LOST] = -np.expm1(-times)
    survival[:, DECAY] = -times * kept
    weights = class_weights(values.invariant_share).astype(np.float32)
    k = len(values.kernel)
    parameters = values.kernel * (1 + STEP * np.eye(variants, k, -2))
    frequency_factors = 1 + STEP * np.eye(variants, 2, -2 - k)
    return Dynamics(kernels, times, survival, weights, parameters, frequency_factors)
