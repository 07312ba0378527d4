"""Explicit vectors over a chain's states, whose loops are too short for LLVM to vectorise.

A vector holds one float64 for each state, in registers. It supports `+`, `*` by a vector or a
number, and indexing. LLVM maps it to whatever vector width the processor has. It is padded with
zeros to a power of two, since LLVM would take any other length apart.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from methloom.compiled.jit import intrinsic

Vector = Any  # exists only inside compiled code

FUSED = ["contract"]  # a product and a sum may become one instruction
_INT = ir.IntType(32)


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, size: int) -> None:
        self.size, self.lanes = size, 1 << (size - 1).bit_length()
        super().__init__(f"StateVector{size}")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, ir.VectorType(ir.DoubleType(), numba_type.lanes))


def _row_address(context: Any, builder: Any, signature: Any, arguments: Any, size: int) -> Any:
    """Of `matrix[row]`, the first two arguments."""
    matrix_type = signature.args[0]
    assert matrix_type.layout == "C" and matrix_type.dtype == types.float64
    data = context.make_array(matrix_type)(context, builder, arguments[0]).data
    first = builder.gep(data, [builder.mul(arguments[1], arguments[1].type(size))])
    return builder.bitcast(first, ir.VectorType(ir.DoubleType(), size).as_pointer())


@intrinsic
def load(typing_context: Any, matrix: Any, row: Any, states: Any) -> Any:
    """`matrix[row]`, which must be as long as the tuple `states`."""
    vector = _VectorType(states.count)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _row_address(context, builder, signature, arguments, states.count)
        return _resized(builder, builder.load(address, align=8), vector.lanes)

    return vector(matrix, types.intp, states), generate


@intrinsic
def store(typing_context: Any, matrix: Any, row: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _row_address(context, builder, signature, arguments, vector.size)
        builder.store(_resized(builder, arguments[2], vector.size), address, align=8)

    return types.void(matrix, types.intp, vector), generate


@intrinsic
def vector_of(typing_context: Any, values: Any) -> Any:
    """From a tuple."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _packed(builder, cgutils.unpack_tuple(builder, arguments[0]))

    return _VectorType(values.count)(values), generate


@intrinsic
def ones(typing_context: Any, states: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _packed(builder, [ir.DoubleType()(1.0)] * states.count)

    return _VectorType(states.count)(states), generate


@intrinsic
def zero_matrix(typing_context: Any, states: Any) -> Any:
    """A square matrix in registers, as a tuple of its rows."""
    matrix = types.UniTuple(_VectorType(states.count), states.count)
    return matrix(states), lambda context, *_: context.get_constant_null(matrix)


@intrinsic
def plus_outer(typing_context: Any, matrix: Any, column: Any, row: Any) -> Any:
    """`matrix + np.outer(column, row)`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sums = []
        for index, old in enumerate(cgutils.unpack_tuple(builder, arguments[0])):
            factor = _like(builder, old, builder.extract_element(arguments[1], _INT(index)))
            product = builder.fmul(arguments[2], factor, flags=FUSED)
            sums.append(builder.fadd(old, product, flags=FUSED))
        return context.make_tuple(builder, matrix, sums)

    return matrix(matrix, column, row), generate


def _packed(builder: Any, values: list[Any]) -> Any:
    vector = ir.VectorType(ir.DoubleType(), _VectorType(len(values)).lanes)(None)
    for index, value in enumerate(values):
        vector = builder.insert_element(vector, value, _INT(index))
    return vector


def _like(builder: Any, vector: Any, number: Any) -> Any:
    """A vector of the same length, with `number` in every lane."""
    return _packed(builder, [number] * vector.type.count)


def _resized(builder: Any, vector: Any, size: int) -> Any:
    """Cut short, or padded with zeros."""
    picks = [min(lane, vector.type.count) for lane in range(size)]
    return builder.shuffle_vector(vector, vector.type(None), ir.VectorType(_INT, size)(picks))


@intrinsic
def total(typing_context: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        zero = ir.DoubleType()(-0.0)
        function_type = ir.FunctionType(zero.type, [zero.type, arguments[0].type])
        name = f"llvm.vector.reduce.fadd.v{vector.lanes}f64"
        function = cgutils.get_or_insert_function(builder.module, function_type, name)
        return builder.call(function, [zero, arguments[0]], fastmath=["reassoc"])

    return types.float64(vector), generate


@intrinsic
def any_above(typing_context: Any, vector: Any, limit: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        above = builder.fcmp_ordered(">", arguments[0], _like(builder, *arguments))
        bits = builder.bitcast(above, ir.IntType(vector.lanes))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(vector, types.float64), generate


@lower_builtin(operator.getitem, _VectorType, types.Integer)  # type: ignore[untyped-decorator]
def _item(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.extract_element(*arguments)


def _define_operator(symbol: Any, instruction: str) -> None:
    def typer(left: Any, right: Any) -> Any:
        return left if isinstance(left, _VectorType) and right in (left, types.float64) else None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left, right = arguments
        right = right if right.type == left.type else _like(builder, left, right)
        return getattr(builder, instruction)(left, right, flags=FUSED)

    type_callable(symbol)(lambda context: typer)
    lower_builtin(symbol, _VectorType, types.Any)(generate)


def _item_type(vector: Any, index: Any) -> Any:
    return types.float64 if isinstance(vector, _VectorType) else None


type_callable(operator.getitem)(lambda context: _item_type)
_define_operator(operator.add, "fadd")
_define_operator(operator.mul, "fmul")
