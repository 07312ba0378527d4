"""Explicit vectors for the pruning loops, which are too short for LLVM to vectorise well.

A `Lanes` value holds one float32 for each of 4 rate classes at each of 16 sites, in registers. It
supports `+`, `-`, `*` and `/`. LLVM maps it to whatever vector width the processor has.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

from methloom.compiled.jit import intrinsic

CLASSES = 4
SITES = 16

_FLOATS = ir.VectorType(ir.FloatType(), SITES)
_INT = ir.IntType(32)
_INTS = ir.VectorType(_INT, SITES)
_MANTISSA_BITS, _BIAS = 23, 127

Lanes = Any  # exists only inside compiled code


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("Lanes")


_lanes = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, ir.ArrayType(_FLOATS, CLASSES))


def aligned_zeros(*shape: int) -> NDArray[np.float32]:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = int(np.prod(shape))
    padded = np.zeros(size + SITES, np.float32)
    skip = -padded.ctypes.data % 64 // padded.itemsize
    return padded[skip : skip + size].reshape(shape)


def _split(builder: Any, value: Any) -> list[Any]:
    return [builder.extract_value(value, part) for part in range(CLASSES)]


def _joined(builder: Any, parts: Sequence[Any]) -> Any:
    return cgutils.pack_array(builder, list(parts))


def _splat(builder: Any, scalar: Any) -> Any:
    first = builder.insert_element(_FLOATS(None), scalar, _INT(0))
    return builder.shuffle_vector(first, first, _INTS(None))


def address_of(context: Any, builder: Any, signature: Any, arguments: Any, *last: int) -> Any:
    """Of `array[index]`, the first two arguments. An index may leave out trailing axes.

    `last` gives the sizes of the last axes, which as constants cost nothing at run time.
    """
    array_type, index_type = signature.args[:2]
    assert array_type.layout == "C" and array_type.dtype == types.float32
    array = context.make_array(array_type)(context, builder, arguments[0])
    index = [
        context.cast(builder, value, value_type, types.intp)
        for value, value_type in zip(
            cgutils.unpack_tuple(builder, arguments[1]), index_type, strict=True
        )
    ]
    index += [context.get_constant(types.intp, 0)] * (array_type.ndim - len(index))
    shape, strides = (cgutils.unpack_tuple(builder, each) for each in (array.shape, array.strides))
    shape[len(shape) - len(last) :] = [context.get_constant(types.intp, size) for size in last]
    return cgutils.get_item_pointer2(context, builder, array.data, shape, strides, "C", index)


def _vector_at(builder: Any, address: Any, part: int) -> Any:
    return builder.bitcast(builder.gep(address, [_INT(part * SITES)]), _FLOATS.as_pointer())


def _loader(load_part: Callable[[Any, Any, int], Any], *last: int) -> Any:
    def typer(typing_context: Any, array: Any, index: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            address = address_of(context, builder, signature, arguments, *last)
            return _joined(builder, [load_part(builder, address, part) for part in range(CLASSES)])

        return _lanes(array, index), generate

    return intrinsic(typer)


def _class_loader(stride: int, *last: int) -> Any:
    return _loader(lambda b, at, part: _splat(b, b.load(b.gep(at, [_INT(part * stride)]))), *last)


load = _loader(lambda b, at, part: b.load(_vector_at(b, at, part), align=4), CLASSES, SITES)
"""`load(array, index)`: the (CLASSES, SITES) block at `array[index]`."""
per_site = _loader(lambda b, at, part: b.load(_vector_at(b, at, 0), align=4), SITES)
"""`per_site(array, index)`: the SITES values at `array[index]`, the same in each class."""
per_class = _class_loader(1, CLASSES)
"""`per_class(array, index)`: the CLASSES values at `array[index]`, the same at each site."""
column = _class_loader(SITES, CLASSES, SITES)
"""`column(array, (..., 0, k))`: column k of a (CLASSES, SITES) block, the same at each site."""


def _storer(parts: int, *last: int) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = address_of(context, builder, signature, arguments, *last)
        for part, vector in enumerate(_split(builder, arguments[2])[:parts]):
            builder.store(vector, _vector_at(builder, address, part), align=4)

    return intrinsic(lambda _, array, index, value: (types.void(array, index, value), generate))


store = _storer(CLASSES, CLASSES, SITES)
"""`store(array, index, value)`: the reverse of `load`."""
store_sites = _storer(1, SITES)
"""The reverse of `per_site`."""


@intrinsic
def everywhere(typing_context: Any, number: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        scalar = context.cast(builder, arguments[0], number, types.float32)
        return _joined(builder, [_splat(builder, scalar)] * CLASSES)

    return _lanes(number), generate


@intrinsic
def entries(typing_context: Any, rows: Any) -> Any:
    """A matrix, given as a tuple of rows, laid out along the site axis of each class."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        rows = cgutils.unpack_tuple(builder, arguments[0])
        vector = _FLOATS(None)
        for lane, entry in enumerate(x for row in rows for x in cgutils.unpack_tuple(builder, row)):
            vector = builder.insert_element(
                vector, builder.fptrunc(entry, ir.FloatType()), _INT(lane)
            )
        return _joined(builder, [vector] * CLASSES)

    return _lanes(rows), generate


def _each_part(operation: Callable[..., Any]) -> Callable[..., Any]:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        operands = zip(*(_split(builder, argument) for argument in arguments), strict=True)
        return _joined(builder, [operation(builder, *parts) for parts in operands])

    return generate


def _define_operator(symbol: Any, operation: Callable[..., Any]) -> None:
    def typer(left: Any, right: Any) -> Any:
        return _lanes if left == right == _lanes else None

    type_callable(symbol)(lambda context: typer)
    lower_builtin(symbol, _lanes, _lanes)(_each_part(operation))


def _add(builder: Any, left: Any, right: Any) -> Any:
    return builder.fadd(left, right, flags=["contract"])


def _multiply(builder: Any, left: Any, right: Any) -> Any:
    return builder.fmul(left, right, flags=["contract"])


def _binary(generate: Callable[..., Any]) -> Any:
    return intrinsic(lambda context, left, right: (_lanes(left, right), generate))


def _larger(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


_define_operator(operator.add, _add)
_define_operator(operator.sub, lambda b, x, y: b.fsub(x, y, flags=["contract"]))
_define_operator(operator.mul, _multiply)
_define_operator(operator.truediv, lambda b, x, y: b.fdiv(x, y))
larger = _binary(_each_part(_larger))


def _matrix_product(builder: Any, left: Any, right: Any) -> Any:
    def picked(matrix: Any, lanes: list[int]) -> Any:
        return builder.shuffle_vector(matrix, matrix, _INTS(lanes + list(range(9, SITES))))

    cells = [(i, j) for i in range(3) for j in range(3)]
    a, b, c = (
        _multiply(
            builder,
            picked(left, [3 * i + k for i, _ in cells]),
            picked(right, [3 * k + j for _, j in cells]),
        )
        for k in range(3)
    )
    return _add(builder, _add(builder, a, b), c)


def _first_class_from(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.insert_value(arguments[1], builder.extract_value(arguments[0], 0), 0)


matrix_product = _binary(_each_part(_matrix_product))
"""Of matrices that are laid out as by `entries`."""
first_class_from = _binary(_first_class_from)
"""`first_class_from(a, b)`: the first class of a, and the others of b."""


@intrinsic
def last_class_is_below(typing_context: Any, value: Any, limit: Any) -> Any:
    """At any site."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        limits = _splat(builder, context.cast(builder, arguments[1], limit, types.float32))
        below = builder.fcmp_ordered("<", _split(builder, arguments[0])[-1], limits)
        mask = builder.bitcast(below, ir.IntType(SITES))
        return builder.icmp_unsigned("!=", mask, mask.type(0))

    return types.boolean(value, limit), generate


def _across_sites(operation: Callable[..., Any]) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = builder.fpext(
            _split(builder, arguments[0])[0], ir.VectorType(ir.DoubleType(), SITES)
        )
        for distance in (8, 4, 2, 1):
            partners = _INTS([lane ^ distance for lane in range(SITES)])
            vector = operation(builder, vector, builder.shuffle_vector(vector, vector, partners))
        return builder.extract_element(vector, _INT(0))

    return intrinsic(lambda context, value: (types.float64(value), generate))


sum_of_sites, product_of_sites = _across_sites(_add), _across_sites(_multiply)
"""Of the first class, as a float64."""


def _ints(value: int) -> Any:
    return _INTS([value] * SITES)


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
    whole = builder.fptosi(_larger(builder, vector, _FLOATS([-float(_BIAS)] * SITES)), _INTS)
    return _from_biased_exponent(builder, builder.add(whole, _ints(_BIAS)))


def _unary(generate: Callable[..., Any]) -> Any:
    return intrinsic(lambda context, value: (_lanes(value), generate))


def _across_classes(operation: Callable[..., Any]) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        a, b, c, d = _split(builder, arguments[0])
        total = operation(builder, operation(builder, a, b), operation(builder, c, d))
        return _joined(builder, [total] * CLASSES)

    return _unary(generate)


exponent = _unary(_each_part(_exponent))
"""floor(log2 x), and for 0 a number below that of any likelihood."""
normaliser = _unary(_each_part(_normaliser))
"""2 ** -exponent(x), which brings x into [1, 2) without rounding."""
power_of_two = _unary(_each_part(_power_of_two))
"""2 ** k for a whole k up to 127, and 0 below -126."""
sum_of_classes = _across_classes(_add)
largest_of_classes = _across_classes(_larger)
