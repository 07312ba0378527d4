"""Between intervals of bins and per-bin arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]


def runs_of(mask: NDArray[np.bool_], bounds: Integers) -> tuple[Integers, Integers]:
    """The first and stop index of each run of true values. No run crosses one of the `bounds`."""
    joined = np.zeros(len(mask) + 1, bool)  # to the bin before
    joined[1:-1] = mask[1:] & mask[:-1]
    joined[bounds] = False
    return np.flatnonzero(mask & ~joined[:-1]), np.flatnonzero(mask & ~joined[1:]) + 1


def covered(first: Integers, stop: Integers, size: int) -> NDArray[np.bool_]:
    """The mask of indices that lie in any interval."""
    order = np.argsort(first)
    stop = np.maximum.accumulate(stop[order])
    first = np.maximum(first[order], np.append(0, stop)[:-1])  # so that none overlap
    lengths = np.diff(np.column_stack([first, stop]).ravel(), prepend=0, append=size)
    return np.repeat(np.arange(len(lengths)) % 2 == 1, lengths)


def count_before(mask: NDArray[np.bool_]) -> NDArray[Any]:
    """How many values before each index are true, up to the index after the last."""
    before = np.zeros(len(mask) + 1, np.int32)
    before[1:] = mask
    return before.cumsum(dtype=np.int32, out=before)


def members(first: Integers, stop: Integers) -> tuple[Integers, Integers]:
    """Every index in each interval in turn, and where in that list each interval begins."""
    lengths = stop - first
    offsets = np.cumsum(lengths) - lengths
    return np.arange(lengths.sum()) + np.repeat(first - offsets, lengths), offsets


def sums_over(values: NDArray[Any], first: Integers, stop: Integers) -> NDArray[np.float64]:
    """The sum along the last axis over each interval, none of which may be empty."""
    indices, offsets = members(first, stop)
    return np.add.reduceat(values.take(indices, axis=-1), offsets, axis=-1, dtype=np.float64)


def tile_sums(values: NDArray[Any], width: int) -> NDArray[np.float64]:
    """The sum of each `width` values along the last axis. The last sum may have fewer."""
    return np.add.reduceat(values.astype(float), np.arange(0, values.shape[-1], width), axis=-1)


def densest(values: NDArray[np.float64], share: float = 1 / 3) -> float:
    """A mode: the mean of the shortest interval that holds `share` of the values."""
    ordered, span = np.sort(values), int(len(values) * share)
    first = np.argmin(ordered[span:] - ordered[: len(ordered) - span])
    return float(ordered[first : first + span + 1].mean())


def moving_sum(values: NDArray[Any], reach: int) -> NDArray[Any]:
    """The sum of each value and the `reach` values on either side; for a mask, their union."""
    padded = np.pad(values, reach)
    total = padded[: len(values)].copy()
    for shift in range(1, 2 * reach + 1):
        total += padded[shift : shift + len(values)]
    return total
