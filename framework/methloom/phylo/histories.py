"""An island's history of frequencies, and the branch matrices that follow from it.

A history is an array with a row (node, position, u, p, m) for the root and for each island-wide
event, sorted by node and position, and closed by a row whose node is `END`. The position is a
fraction of the branch. Histories of many islands are stored end to end.
"""

from typing import NamedTuple

import numpy as np

from methloom.compiled.jit import inline, inner
from methloom.core.lineage import Floats
from methloom.phylo.kernels import Kernels, Matrix, Row, as_row, filled
from methloom.phylo.lanes import CLASSES, SITES, aligned_zeros, entries, per_class, store
from methloom.phylo.layout import (
    PARENT,
    SUBTREE_END,
    Alignment,
    Indices,
    Singles,
    Workspace,
    workspace,
)
from methloom.phylo.pruning import log_likelihood
from methloom.phylo.rate_classes import class_rates, class_weights
from methloom.phylo.small_matrices import IDENTITY, exponential, normalised, product

NODE, POSITION, FREQUENCIES, WIDTH = 0, 1, 2, 5
END = 1e9
STEP = 1e-6  # relative, for differences

KEPT, LOST, DECAY = range(3)


class Values(NamedTuple):
    """The global parameters on which the likelihood depends."""

    lengths: Floats
    """By node, with 0 for the root."""
    kernel: Floats
    gamma_shape: float
    invariant_share: float


class Dynamics(NamedTuple):
    """The global parameters, in the form that the branch matrices need."""

    kernels: Kernels
    times: Floats
    """(nodes, CLASSES): length times rate."""
    survival: Singles
    """(nodes, 3, CLASSES): with e = exp(-time), KEPT is e, LOST is 1 - e and DECAY is -time e."""
    weights: Singles
    """(CLASSES,)"""
    parameters: Floats
    tilts: Floats
    """(variants, k) and (variants, 2): the kernel's parameters, and factors on the frequencies of p
    and m. Variant 0 is the model itself. Variant 1 nudges time, and each later one an entry."""


class Scratch(NamedTuple):
    """One thread's scratch space."""

    work: Workspace
    last_row: Indices
    """(nodes,): the history row that gives each stale node's frequencies."""
    arguments: Floats
    matrix: Floats
    """(2, 3) and (3, 3): frequencies for a plugin to read, and a matrix for it to fill."""
    products: Floats
    """(variants, CLASSES, 3, 3): a branch's matrix so far."""
    marginals: Singles


def dynamics(kernels: Kernels, values: Values, by_frequencies: bool = False) -> Dynamics:
    rates = class_rates(values.gamma_shape)
    if values.invariant_share == 0:  # a class without weight must not set the others' scale
        rates[0] = rates[1]
    times = values.lengths[:, None] * rates
    survival = np.empty((len(times), 3, CLASSES), np.float32)
    survival[:, KEPT] = kept = np.exp(-times)
    survival[:, LOST] = -np.expm1(-times)
    survival[:, DECAY] = -times * kept
    weights = class_weights(values.invariant_share).astype(np.float32)
    k = len(values.kernel)
    variants = 2 + k + 2 * by_frequencies
    parameters = values.kernel * (1 + STEP * np.eye(variants, k, -2))
    tilts = 1 + STEP * np.eye(variants, 2, -2 - k)
    return Dynamics(kernels, times, survival, weights, parameters, tilts)


def scratch_space(data: Alignment, slopes: int) -> Scratch:
    nodes = len(data.nodes)
    return Scratch(
        workspace(data, slopes),
        last_row=np.zeros(nodes, np.int64),
        arguments=np.zeros((2, 3)),
        matrix=np.zeros((3, 3)),
        products=np.zeros((1 + slopes, CLASSES, 3, 3)),
        marginals=aligned_zeros(1, nodes, 3, CLASSES, SITES),
    )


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
def frequencies(history: Floats, row: int) -> Row:
    return history[row, FREQUENCIES], history[row, FREQUENCIES + 1], history[row, FREQUENCIES + 2]


@inline
def _holding(array: Floats, values: Row) -> Floats:
    array[0], array[1], array[2] = values
    return array


@inline
def _jump(model: Dynamics, scratch: Scratch, history: Floats, old: int, new: int) -> Matrix:
    before, after = (
        _holding(scratch.arguments[0], frequencies(history, old)),
        _holding(scratch.arguments[1], frequencies(history, new)),
    )
    return filled(model.kernels.fill_jump, before, after, 1.0, scratch.matrix)


@inline
def rate_matrix(model: Dynamics, scratch: Scratch, shares: Row, variant: int) -> Matrix:
    argument = _holding(scratch.arguments[0], shares)
    return filled(
        model.kernels.fill_rates, argument, model.parameters[variant], 0.0, scratch.matrix
    )


@inline
def _fill_redrawing(
    model: Dynamics,
    scratch: Scratch,
    history: Floats,
    node: int,
    row: int,
    events: range,
    slopes: bool,
) -> None:
    """Event times drop out: e M1 ... Mh + (1 - e) 1 pi, with pi the last frequencies."""
    jumps = IDENTITY
    for event in events:
        jumps = product(jumps, _jump(model, scratch, history, row, event))
        row = event
    last = frequencies(history, row)
    moved, settled = entries(jumps), entries((last, last, last))
    kept, lost = per_class(model.survival, (node, KEPT)), per_class(model.survival, (node, LOST))
    store(scratch.work.matrices, (node, 0), kept * moved + lost * settled)
    if slopes:
        store(
            scratch.work.matrices,
            (node, 1),
            per_class(model.survival, (node, DECAY)) * (moved - settled),
        )


@inner
def _fill_general(
    model: Dynamics,
    scratch: Scratch,
    history: Floats,
    node: int,
    row: int,
    events: range,
    slopes: bool,
) -> None:
    """The product P0 M1 P1 ... Mh Ph, and its slopes by differences."""
    products, matrices = scratch.products, scratch.work.matrices
    variants = len(products) if slopes else 1
    start = 0.0
    for event in range(events.start, events.stop + 1):
        is_last = event == events.stop
        stop = 1.0 if is_last else history[event, POSITION]
        jump = IDENTITY if is_last else _jump(model, scratch, history, row, event)
        for variant in range(variants):
            u, p, m = frequencies(history, row)
            shares = normalised(u, p * model.tilts[variant, 0], m * model.tilts[variant, 1])
            rates = rate_matrix(model, scratch, shares, variant)
            part = (stop - start) * (1 + STEP if variant == 1 else 1.0)
            for rate_class in range(CLASSES):
                so_far = products[variant, rate_class]
                matrix = exponential(rates, shares, part * model.times[node, rate_class])
                if not is_last:
                    matrix = product(matrix, jump)
                if event > events.start:
                    matrix = product(
                        (as_row(so_far[0]), as_row(so_far[1]), as_row(so_far[2])), matrix
                    )
                for i in range(3):
                    so_far[i, 0], so_far[i, 1], so_far[i, 2] = matrix[i]
        row, start = event, stop
    for rate_class in range(CLASSES):
        for i in range(3):
            for j in range(3):
                entry = products[0, rate_class, i, j]
                matrices[node, 0, rate_class, 3 * i + j] = max(entry, 0.0)
                for variant in range(1, variants):
                    matrices[node, variant, rate_class, 3 * i + j] = (
                        products[variant, rate_class, i, j] - entry
                    ) / STEP


@inline
def renew_matrices(
    data: Alignment,
    model: Dynamics,
    scratch: Scratch,
    history: Floats,
    first: int,
    second: int,
    slopes: bool,
) -> int:
    """Mark stale, and give new matrices to, the nodes that an edit on two branches reaches.

    Those are the branches, their ancestors, and their descendants as far as the next event. With
    `first` below 0, every node is stale. Returns the number of stale nodes.
    """
    nodes, last_row = data.nodes, scratch.last_row
    scratch.work.stale[0] = 0
    stale, node, row = 1, 1, 1
    while node < len(nodes):
        end = nodes[node, SUBTREE_END]
        inherited = last_row[nodes[node, PARENT]]
        source = history[inherited, NODE]  # the branch, or root, whose frequencies arrive here
        reached = (
            first < 0
            or source <= first < node < nodes[first, SUBTREE_END]
            or source <= second < node < nodes[second, SUBTREE_END]
        )
        if not (reached or node <= first < end or node <= second < end):
            node = end
            continue
        while history[row, NODE] < node:
            row += 1
        start = row
        while history[row, NODE] == node:
            row += 1
        last_row[node] = row - 1 if row > start else inherited
        if model.kernels.redraws:
            _fill_redrawing(model, scratch, history, node, inherited, range(start, row), slopes)
        else:
            _fill_general(model, scratch, history, node, inherited, range(start, row), slopes)
        scratch.work.stale[stale] = node
        stale += 1
        node += 1
    return stale


@inline
def switch_slots(work: Workspace, stale: int) -> None:
    for index in range(stale):
        work.slot[work.stale[index]] ^= 1


@inner
def evaluate(
    data: Alignment,
    model: Dynamics,
    scratch: Scratch,
    island: int,
    history: Floats,
    first: int,
    second: int,
) -> tuple[float, int]:
    """The log-likelihood after an edit on branches `first` and `second`, or afresh if they are -1.

    Also returns the number of stale nodes, with which `switch_slots` undoes the edit.
    """
    stale = renew_matrices(data, model, scratch, history, first, second, False)
    switch_slots(scratch.work, stale)
    root = frequencies(history, 0)
    return log_likelihood(data, scratch.work, island, stale, root, model.weights), stale
