"""The global parameters of a likelihood, as callers give them and as compiled code reads them."""

from typing import NamedTuple

import numpy as np

from methloom.compiled.simd.lanes import CLASSES, LANES, SITES, aligned_zeros
from methloom.core.lineage import Floats
from methloom.phylo.kernels import Kernels
from methloom.phylo.layout import Singles
from methloom.phylo.rate_classes import class_rates, class_weights

STEP = 1e-6  # relative, for differences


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
    """(3 * nodes, LANES): with e = exp(-time), each node's e, 1 - e and -time e."""
    weights: Singles
    """(1, CLASSES)"""
    parameters: Floats
    frequency_factors: Floats
    """(variants, k) and (variants, 2): the kernel's parameters, and factors on the frequencies of p
    and m. Variant 0 is the model itself. Variant 1 nudges time, and each later one an entry."""


def dynamics(kernels: Kernels, values: Values, variants: int) -> Dynamics:
    times = values.lengths[:, None] * class_rates(values.gamma_shape)
    kept = np.exp(-times)
    survival = aligned_zeros(len(times), 3, CLASSES, SITES)
    survival[:] = np.stack([kept, -np.expm1(-times), -times * kept], axis=1)[..., None]
    survival = survival.reshape(-1, LANES)
    weights = class_weights(values.invariant_share).astype(np.float32)[None]
    k = len(values.kernel)
    parameters = values.kernel * (1 + STEP * np.eye(variants, k, -2))
    frequency_factors = 1 + STEP * np.eye(variants, 2, -2 - k)
    return Dynamics(kernels, times, survival, weights, parameters, frequency_factors)
