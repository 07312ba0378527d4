"""Explicit vectors for the pruning loops, which are too short for LLVM to vectorise well.

A `Lanes` value holds one float32 for each of 4 rate classes at each of 16 sites, in registers. It
supports `+`, `-`, `*` and `/`. LLVM maps it to whatever vector width the processor has.
"""

import operator
import platform
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

from methloom.compiled.jit import intrinsic, jit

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


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Of `array[index]`, the first two arguments. An index may leave out trailing axes."""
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
    return cgutils.get_item_pointer2(context, builder, array.data, shape, strides, "C", index)


def _vector_at(builder: Any, address: Any, part: int) -> Any:
    return builder.bitcast(builder.gep(address, [_INT(part * SITES)]), _FLOATS.as_pointer())


def _loader(load_part: Callable[[Any, Any, int], Any]) -> Any:
    def typer(typing_context: Any, array: Any, index: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            address = _address(context, builder, signature, arguments)
            return _joined(builder, [load_part(builder, address, part) for part in range(CLASSES)])

        return _lanes(array, index), generate

    return intrinsic(typer)


def _class_loader(stride: int) -> Any:
    return _loader(lambda b, at, part: _splat(b, b.load(b.gep(at, [_INT(part * stride)]))))


load = _loader(lambda b, at, part: b.load(_vector_at(b, at, part), align=4))
"""`load(array, index)`: the (CLASSES, SITES) block at `array[index]`."""
per_site = _loader(lambda b, at, part: b.load(_vector_at(b, at, 0), align=4))
"""`per_site(array, index)`: the SITES values at `array[index]`, the same in each class."""
per_class = _class_loader(1)
"""`per_class(array, index)`: the CLASSES values at `array[index]`, the same at each site."""
column = _class_loader(SITES)
"""`column(array, (..., 0, k))`: column k of a (CLASSES, SITES) block, the same at each site."""


def _storer(parts: int) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments)
        for part, vector in enumerate(_split(builder, arguments[2])[:parts]):
            builder.store(vector, _vector_at(builder, address, part), align=4)

    return intrinsic(lambda _, array, index, value: (types.void(array, index, value), generate))


store = _storer(CLASSES)
"""`store(array, index, value)`: the reverse of `load`."""
store_sites = _storer(1)
"""The reverse of `per_site`."""


@intrinsic
def prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """Start loading a cache line. An index past the array's end is harmless."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments)
        function_type = ir.FunctionType(ir.VoidType(), [address.type, _INT, _INT, _INT])
        function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
        for_reading, keep_close, is_data = _INT(0), _INT(3), _INT(1)
        builder.call(function, [address, for_reading, keep_close, is_data])

    return types.void(array, index), generate


@intrinsic
def each_class(typing_context: Any, value: Any) -> Any:
    """A tuple with each class's values, copied to all classes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        copies = [_joined(builder, [part] * CLASSES) for part in _split(builder, arguments[0])]
        return context.make_tuple(builder, signature.return_type, copies)

    return types.UniTuple(_lanes, CLASSES)(value), generate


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


def _larger(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


_define_operator(operator.add, _add)
_define_operator(operator.sub, lambda b, x, y: b.fsub(x, y, flags=["contract"]))
_define_operator(operator.mul, lambda b, x, y: b.fmul(x, y, flags=["contract"]))
_define_operator(operator.truediv, lambda b, x, y: b.fdiv(x, y))
larger = intrinsic(lambda context, left, right: (_lanes(left, right), _each_part(_larger)))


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


@intrinsic
def _exchange_control_word(typing_context: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        old = cgutils.alloca_once_value(builder, arguments[0])
        new = cgutils.alloca_once_value(builder, arguments[0])
        if platform.machine() == "x86_64":
            for name, cell in (("llvm.x86.sse.stmxcsr", old), ("llvm.x86.sse.ldmxcsr", new)):
                function_type = ir.FunctionType(ir.VoidType(), [cell.type])
                builder.call(
                    cgutils.get_or_insert_function(builder.module, function_type, name), [cell]
                )
        return builder.load(old)

    return types.int32(types.int32), generate


@jit
def _set_control_word(word: int) -> int:
    return _exchange_control_word(word)  # type: ignore[no-any-return]


@contextmanager
def flushing_to_zero() -> Iterator[None]:
    """On x86, round subnormal numbers to 0 in this thread: each can cost a hundred cycles."""
    default, flush_results, flush_operands = 0x1F80, 0x8000, 0x0040
    previous = _set_control_word(default | flush_results | flush_operands)
    try:
        yield
    finally:
        _set_control_word(previous)
