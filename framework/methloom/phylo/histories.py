"""An island's history of frequencies.

A history is an array with a row (node, position, u, p, m) for the root and for each island-wide
event, sorted by node and position, and closed by a row whose node is `END`. The position is a
fraction of the branch. Histories of many islands are stored end to end.
"""

import numpy as np

from methloom.compiled.jit import inline
from methloom.core.lineage import Floats
from methloom.phylo.kernels import Row

NODE, POSITION, FREQUENCIES, WIDTH = 0, 1, 2, 5
END = 1e9


def eventless(root_frequencies: Floats) -> Floats:
    """The histories of islands that keep these frequencies, (islands, 3)."""
    histories = np.zeros((len(root_frequencies), 2, WIDTH))
    histories[:, 0, FREQUENCIES:] = root_frequencies
    histories[:, 1, NODE] = END
    return histories.reshape(-1, WIDTH)


@inline
def row_count(history: Floats) -> int:
    """The root and the events, without the closing row."""
    rows = 1
    while history[rows, NODE] != END:
        rows += 1
    return rows


@inline
def events_on(history: Floats, node: int, start: int = 1) -> range:
    """The rows of a branch's events, looking from row `start` on."""
    while history[start, NODE] < node:
        start += 1
    stop = start
    while history[stop, NODE] == node:
        stop += 1
    return range(start, stop)


@inline
def frequencies(history: Floats, row: int) -> Row:
    return history[row, FREQUENCIES], history[row, FREQUENCIES + 1], history[row, FREQUENCIES + 2]


@inline
def normalised(u: float, p: float, m: float) -> Row:
    """Frequencies in these proportions, kept inside the simplex."""
    u, p, m = max(u, 1e-12), max(p, 1e-12), max(m, 1e-12)
    scale = 1 / (u + p + m)
    return u * scale, p * scale, m * scale
