"""Arithmetic on one `Lanes` value for each of the three states."""

from methloom.compiled.jit import inline
from methloom.compiled.simd.lanes import Lanes, column, everywhere, larger, load, store
from methloom.phylo.layout import Singles

ByState = tuple[Lanes, Lanes, Lanes]


@inline
def total(x: ByState) -> Lanes:
    return x[0] + x[1] + x[2]


@inline
def get(array: Singles, cell: int) -> ByState:
    """From an array of shape (3 * cells, CLASSES, SITES)."""
    return load(array, (3 * cell,)), load(array, (3 * cell + 1,)), load(array, (3 * cell + 2,))


@inline
def put(array: Singles, cell: int, values: ByState) -> None:
    store(array, (3 * cell,), values[0])
    store(array, (3 * cell + 1,), values[1])
    store(array, (3 * cell + 2,), values[2])


@inline
def times(x: ByState, y: ByState) -> ByState:
    return x[0] * y[0], x[1] * y[1], x[2] * y[2]


@inline
def scaled(x: ByState, factor: Lanes) -> ByState:
    return x[0] * factor, x[1] * factor, x[2] * factor


@inline
def largest(x: ByState) -> Lanes:
    return larger(larger(x[0], x[1]), x[2])


@inline
def _line(matrices: Singles, slot: int, which: int, first: int, step: int, x: ByState) -> Lanes:
    """The dot product of x with a row (step 1) or a column (step 3) of a matrix."""
    return (
        column(matrices, (slot, which, 0, first)) * x[0]
        + column(matrices, (slot, which, 0, first + step)) * x[1]
        + column(matrices, (slot, which, 0, first + 2 * step)) * x[2]
    )


@inline
def upward(matrices: Singles, slot: int, which: int, x: ByState) -> ByState:
    """matrix @ x"""
    return (
        _line(matrices, slot, which, 0, 1, x),
        _line(matrices, slot, which, 3, 1, x),
        _line(matrices, slot, which, 6, 1, x),
    )


@inline
def downward(matrices: Singles, slot: int, x: ByState) -> ByState:
    """x @ matrix"""
    return (
        _line(matrices, slot, 0, 0, 3, x),
        _line(matrices, slot, 0, 1, 3, x),
        _line(matrices, slot, 0, 2, 3, x),
    )


@inline
def without(x: ByState, factor: ByState) -> ByState:
    """x / factor, where x is 0 if the factor is."""
    tiny = everywhere(2.0**-126)
    return x[0] / (factor[0] + tiny), x[1] / (factor[1] + tiny), x[2] / (factor[2] + tiny)
