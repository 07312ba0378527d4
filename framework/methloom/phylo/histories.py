"""An island's history of frequencies.

A history is an array with a row (node, position, u, p, m) for the root and for each island-wide
event, sorted by node and position, and closed by a row whose node is `END`. The position is a
fraction of the branch. Histories of many islands are stored end to end.
"""

from collections.abc import Sequence

import numpy as np

from methloom.compiled.jit import inline
from methloom.core.lineage import Floats
from methloom.phylo.kernels import Row
from methloom.phylo.layout import Nodes

NODE, POSITION, FREQUENCIES, WIDTH = 0, 1, 2, 5
END = 1e9
LEAST_FREQUENCY = 1e-12


def eventless(root_frequencies: Floats) -> Floats:
    """The histories of islands that keep these frequencies, (islands, 3)."""
    histories = np.zeros((len(root_frequencies), 2, WIDTH))
    histories[:, 0, FREQUENCIES:] = root_frequencies
    histories[:, 1, NODE] = END
    return histories.reshape(-1, WIDTH)


def count_events(histories: Sequence[Floats], nodes: int) -> Floats:
    """By branch."""
    places = np.concatenate([each[:, NODE] for each in histories])
    branches = places[(places > 0) & (places < END)].astype(int)
    return np.bincount(branches, minlength=nodes).astype(float)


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
    u, p, m = max(u, LEAST_FREQUENCY), max(p, LEAST_FREQUENCY), max(m, LEAST_FREQUENCY)
    scale = 1 / (u + p + m)
    return u * scale, p * scale, m * scale


@inline
def row_before(nodes: Nodes, history: Floats, node: int, position: float) -> int:
    """The row whose frequencies hold just before a point on a branch."""
    found, row = 0, 1
    while history[row, NODE] < node or (
        history[row, NODE] == node and history[row, POSITION] < position
    ):
        if node < nodes[int(history[row, NODE])].subtree_end:
            found = row
        row += 1
    return found


@inline
def set_frequencies(history: Floats, row: int, values: Row) -> None:
    for state in range(3):
        history[row, FREQUENCIES + state] = values[state]


@inline
def _copy_row(source: Floats, target: Floats) -> None:
    for column in range(WIDTH):
        target[column] = source[column]


@inline
def copy_history(history: Floats, target: Floats) -> int:
    """Returns the rows written, the closing one included."""
    rows = row_count(history) + 1
    for row in range(rows):
        _copy_row(history[row], target[row])
    return rows


@inline
def remove_event(history: Floats, removed: int) -> None:
    for row in range(removed, row_count(history)):
        _copy_row(history[row + 1], history[row])


@inline
def insert_event(history: Floats, node: int, position: float, values: Row) -> None:
    row = row_count(history) + 1
    while history[row - 1, NODE] > node or (
        history[row - 1, NODE] == node and history[row - 1, POSITION] > position
    ):
        _copy_row(history[row - 1], history[row])
        row -= 1
    history[row, NODE], history[row, POSITION] = node, position
    set_frequencies(history, row, values)
