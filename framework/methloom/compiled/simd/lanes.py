"""Explicit vectors for the pruning loops, which are too short for LLVM to vectorise well.

A `Lanes` value holds one float32 for each of 4 rate classes at each of 4 sites, class after class.
That is one register with AVX-512, and two with AVX2. It supports `+`, `-`, `*` and `/`.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

from methloom.compiled.jit import intrinsic

CLASSES, SITES = 4, 4
LANES = CLASSES * SITES

_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INT = ir.IntType(32)
_INTS = ir.VectorType(_INT, LANES)
_MANTISSA_BITS, _BIAS = 23, 127

Lanes = Any  # exists only inside compiled code


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("Lanes")


_lanes = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


def aligned_zeros(*shape: int) -> NDArray[np.float32]:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = int(np.prod(shape))
    padded = np.zeros(size + LANES, np.float32)
    skip = -padded.ctypes.data % 64 // padded.itemsize
    return padded[skip : skip + size].reshape(shape)


def _picked(builder: Any, vector: Any, lanes: Iterable[int]) -> Any:
    picks = list(lanes)
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INT, len(picks))(picks))


def _row_address(context: Any, builder: Any, signature: Any, arguments: Any, width: int) -> Any:
    """Of `array[row]`, the first two arguments. The array has `width` columns."""
    array_type = signature.args[0]
    assert array_type.layout == "C" and array_type.dtype == types.float32 and array_type.ndim == 2
    data = context.make_array(array_type)(context, builder, arguments[0]).data
    first = builder.gep(data, [builder.mul(arguments[1], arguments[1].type(width))])
    return builder.bitcast(first, ir.VectorType(ir.FloatType(), width).as_pointer())


def _loader(columns: list[int]) -> Any:
    """`columns` gives the one from which each lane is read."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _row_address(context, builder, signature, arguments, max(columns) + 1)
        return _picked(builder, builder.load(address, align=4), columns)

    return intrinsic(lambda _, array, row: (_lanes(array, types.intp), generate))


load = _loader(list(range(LANES)))
"""`load(array, row)`, from an array of shape (rows, LANES)."""
per_site = _loader([lane % SITES for lane in range(LANES)])
"""From an array of shape (rows, SITES): the same in each class."""
per_class = _loader([lane // SITES for lane in range(LANES)])
"""From an array of shape (rows, CLASSES): the same at each site."""


def _storer(width: int) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _row_address(context, builder, signature, arguments, width)
        builder.store(_picked(builder, arguments[2], range(width)), address, align=4)

    return intrinsic(lambda _, array, row, value: (types.void(array, types.intp, value), generate))


store = _storer(LANES)
"""`store(array, row, value)`: the reverse of `load`."""
store_sites = _storer(SITES)
"""The reverse of `per_site`."""


@intrinsic
def prefetch(typing_context: Any, array: Any, row: Any) -> Any:
    """Start loading what `per_site` would. A row past the array's end is harmless."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _row_address(context, builder, signature, arguments, SITES)
        function_type = ir.FunctionType(ir.VoidType(), [address.type, _INT, _INT, _INT])
        function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
        for_reading, keep_close, is_data = _INT(0), _INT(2), _INT(1)
        builder.call(function, [address, for_reading, keep_close, is_data])

    return types.void(array, types.intp), generate


@intrinsic
def everywhere(typing_context: Any, number: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        scalar = context.cast(builder, arguments[0], number, types.float32)
        return _picked(builder, builder.insert_element(_FLOATS(None), scalar, _INT(0)), [0] * LANES)

    return _lanes(number), generate


def _generator(operation: Callable[..., Any]) -> Callable[..., Any]:
    return lambda context, builder, signature, arguments: operation(builder, *arguments)


def _unary(operation: Callable[..., Any], result: Any = _lanes) -> Any:
    return intrinsic(lambda _, value: (result(value), _generator(operation)))


def _binary(operation: Callable[..., Any], result: Any = _lanes) -> Any:
    return intrinsic(lambda _, left, right: (result(left, right), _generator(operation)))


def _define_operator(symbol: Any, operation: Callable[..., Any]) -> None:
    def typer(left: Any, right: Any) -> Any:
        return _lanes if left == right == _lanes else None

    type_callable(symbol)(lambda context: typer)
    lower_builtin(symbol, _lanes, _lanes)(_generator(operation))


def _add(builder: Any, left: Any, right: Any) -> Any:
    return builder.fadd(left, right, flags=["contract"])


def _multiply(builder: Any, left: Any, right: Any) -> Any:
    return builder.fmul(left, right, flags=["contract"])


def _larger(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def _last_class_is_below(builder: Any, left: Any, right: Any) -> Any:
    last = [_picked(builder, each, range(LANES - SITES, LANES)) for each in (left, right)]
    mask = builder.bitcast(builder.fcmp_ordered("<", *last), ir.IntType(SITES))
    return builder.icmp_unsigned("!=", mask, mask.type(0))


_define_operator(operator.add, _add)
_define_operator(operator.sub, lambda b, x, y: b.fsub(x, y, flags=["contract"]))
_define_operator(operator.mul, _multiply)
_define_operator(operator.truediv, lambda b, x, y: b.fdiv(x, y))
larger = _binary(_larger)
smaller = _binary(lambda b, x, y: b.select(b.fcmp_ordered("<", x, y), x, y))
last_class_is_below = _binary(_last_class_is_below, types.boolean)
"""`last_class_is_below(values, limits)`, at any site."""


def _folded(builder: Any, operation: Callable[..., Any], vector: Any, width: int) -> Any:
    """Halves are combined until so many lanes are left."""
    while (half := vector.type.count // 2) >= width:
        low, high = (_picked(builder, vector, range(at, at + half)) for at in (0, half))
        vector = operation(builder, low, high)
    return vector


def _across_sites(operation: Callable[..., Any]) -> Any:
    def fold(builder: Any, vector: Any) -> Any:
        first_class = _picked(builder, vector, range(SITES))
        doubles = builder.fpext(first_class, ir.VectorType(ir.DoubleType(), SITES))
        return builder.extract_element(_folded(builder, operation, doubles, 1), _INT(0))

    return _unary(fold, types.float64)


def _across_classes(operation: Callable[..., Any]) -> Any:
    sites = [lane % SITES for lane in range(LANES)]
    return _unary(lambda b, vector: _picked(b, _folded(b, operation, vector, SITES), sites))


sum_of_sites, product_of_sites = _across_sites(_add), _across_sites(_multiply)
"""Of the first class, as a float64."""
sum_of_classes, largest_of_classes = _across_classes(_add), _across_classes(_larger)


def _ints(value: int) -> Any:
    return _INTS([value] * LANES)


def _biased_exponent(builder: Any, vector: Any) -> Any:
    return builder.lshr(builder.bitcast(vector, _INTS), _ints(_MANTISSA_BITS))


def _from_biased_exponent(builder: Any, biased: Any) -> Any:
    return builder.bitcast(builder.shl(biased, _ints(_MANTISSA_BITS)), _FLOATS)


def _exponent(builder: Any, vector: Any) -> Any:
    biased = _biased_exponent(builder, vector)
    is_zero = builder.icmp_signed("==", biased, _ints(0))
    unbiased = builder.select(is_zero, _ints(-(2**22)), builder.sub(biased, _ints(_BIAS)))
    return builder.sitofp(unbiased, _FLOATS)


def _normaliser(builder: Any, vector: Any) -> Any:
    negated = builder.sub(_ints(2 * _BIAS), _biased_exponent(builder, vector))
    return _from_biased_exponent(builder, negated)


def _power_of_two(builder: Any, vector: Any) -> Any:
    whole = builder.fptosi(_larger(builder, vector, _FLOATS([-float(_BIAS)] * LANES)), _INTS)
    return _from_biased_exponent(builder, builder.add(whole, _ints(_BIAS)))


exponent = _unary(_exponent)
"""floor(log2 x), and for 0 a number below that of any likelihood."""
normaliser = _unary(_normaliser)
"""2 ** -exponent(x), which brings x into [1, 2) without rounding."""
power_of_two = _unary(_power_of_two)
"""2 ** k for a whole k up to 127, and 0 below -126."""
