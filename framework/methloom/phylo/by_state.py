"""Arithmetic on one `Lanes` value for each of the three states, and on matrices of those."""

from methloom.compiled.jit import inline
from methloom.compiled.simd.lanes import Lanes, everywhere, larger, load, store
from methloom.phylo.kernels import Row
from methloom.phylo.layout import Singles

ByState = tuple[Lanes, Lanes, Lanes]
Transitions = tuple[ByState, ByState, ByState]
"""A matrix, as its rows."""


@inline
def spread(row: Row | Singles) -> ByState:
    """Three numbers, the same in every lane."""
    return everywhere(row[0]), everywhere(row[1]), everywhere(row[2])


@inline
def get(array: Singles, cell: int) -> ByState:
    """From an array of shape (3 * cells, LANES)."""
    return load(array, 3 * cell), load(array, 3 * cell + 1), load(array, 3 * cell + 2)


@inline
def put(array: Singles, cell: int, values: ByState) -> None:
    store(array, 3 * cell, values[0])
    store(array, 3 * cell + 1, values[1])
    store(array, 3 * cell + 2, values[2])


@inline
def total(x: ByState) -> Lanes:
    return x[0] + x[1] + x[2]


@inline
def plus(x: ByState, y: ByState) -> ByState:
    return x[0] + y[0], x[1] + y[1], x[2] + y[2]


@inline
def times(x: ByState, y: ByState) -> ByState:
    return x[0] * y[0], x[1] * y[1], x[2] * y[2]


@inline
def dot(x: ByState, y: ByState) -> Lanes:
    return total(times(x, y))


@inline
def scaled(x: ByState, factor: Lanes) -> ByState:
    return x[0] * factor, x[1] * factor, x[2] * factor


@inline
def without(x: ByState, factor: ByState) -> ByState:
    """x / factor, where x is 0 if the factor is."""
    tiny = everywhere(2.0**-126)
    return x[0] / (factor[0] + tiny), x[1] / (factor[1] + tiny), x[2] / (factor[2] + tiny)


@inline
def largest(x: ByState) -> Lanes:
    return larger(larger(x[0], x[1]), x[2])


@inline
def at_least_zero(x: ByState) -> ByState:
    zero = everywhere(0)
    return larger(x[0], zero), larger(x[1], zero), larger(x[2], zero)


@inline
def get_matrix(array: Singles, index: int) -> Transitions:
    """From an array of shape (9 * matrices, LANES)."""
    return get(array, 3 * index), get(array, 3 * index + 1), get(array, 3 * index + 2)


@inline
def put_matrix(array: Singles, index: int, matrix: Transitions) -> None:
    put(array, 3 * index, matrix[0])
    put(array, 3 * index + 1, matrix[1])
    put(array, 3 * index + 2, matrix[2])


@inline
def upward(matrix: Transitions, x: ByState) -> ByState:
    """matrix @ x"""
    return dot(matrix[0], x), dot(matrix[1], x), dot(matrix[2], x)


@inline
def downward(x: ByState, matrix: Transitions) -> ByState:
    """x @ matrix"""
    return plus(plus(scaled(matrix[0], x[0]), scaled(matrix[1], x[1])), scaled(matrix[2], x[2]))


@inline
def times_matrix(x: Transitions, y: Transitions) -> Transitions:
    return downward(x[0], y), downward(x[1], y), downward(x[2], y)


@inline
def plus_matrix(x: Transitions, y: Transitions) -> Transitions:
    return plus(x[0], y[0]), plus(x[1], y[1]), plus(x[2], y[2])
