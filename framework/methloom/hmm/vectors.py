"""Explicit vectors over a chain's states, whose loops are too short for LLVM to vectorise.

A vector holds one float64 for each state, in registers. It supports `+`, `*` by a vector or a
number, and indexing. LLVM maps it to whatever vector width the processor has.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from methloom.compiled.jit import intrinsic

Vector = Any  # exists only inside compiled code

_INT = ir.IntType(32)


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, size: int) -> None:
        self.size = size
        super().__init__(f"StateVector{size}")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, ir.VectorType(ir.DoubleType(), numba_type.size))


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

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _row_address(context, builder, signature, arguments, states.count)
        return builder.load(address, align=8)

    return _VectorType(states.count)(matrix, types.intp, states), generate


@intrinsic
def store(typing_context: Any, matrix: Any, row: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _row_address(context, builder, signature, arguments, vector.size)
        builder.store(arguments[2], address, align=8)

    return types.void(matrix, types.intp, vector), generate


@intrinsic
def vector_of(typing_context: Any, values: Any) -> Any:
    """From a tuple."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _packed(builder, cgutils.unpack_tuple(builder, arguments[0]))

    return _VectorType(values.count)(values), generate


def _packed(builder: Any, values: list[Any]) -> Any:
    vector = ir.VectorType(ir.DoubleType(), len(values))(None)
    for index, value in enumerate(values):
        vector = builder.insert_element(vector, value, _INT(index))
    return vector


@intrinsic
def total(typing_context: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        zero = ir.DoubleType()(-0.0)
        function_type = ir.FunctionType(zero.type, [zero.type, arguments[0].type])
        name = f"llvm.vector.reduce.fadd.v{vector.size}f64"
        function = cgutils.get_or_insert_function(builder.module, function_type, name)
        return builder.call(function, [zero, arguments[0]], fastmath=["reassoc"])

    return types.float64(vector), generate


@lower_builtin(operator.getitem, _VectorType, types.Integer)  # type: ignore[untyped-decorator]
def _item(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.extract_element(*arguments)


def _define_operator(symbol: Any, instruction: str) -> None:
    def typer(left: Any, right: Any) -> Any:
        return left if isinstance(left, _VectorType) and right in (left, types.float64) else None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left, right = arguments
        right = right if right.type == left.type else _packed(builder, [right] * left.type.count)
        return getattr(builder, instruction)(left, right, flags=["contract"])

    type_callable(symbol)(lambda context: typer)
    lower_builtin(symbol, _VectorType, types.Any)(generate)


def _item_type(vector: Any, index: Any) -> Any:
    return types.float64 if isinstance(vector, _VectorType) else None


type_callable(operator.getitem)(lambda context: _item_type)
_define_operator(operator.add, "fadd")
_define_operator(operator.mul, "fmul")
