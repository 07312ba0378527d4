"""Calling a compiled function by its address.

numba's own way is to pass the `cfunc` object, which cannot be a field of a named tuple in a cached
function, and is unboxed anew in every call from Python.
"""

from typing import Any

from llvmlite import ir
from numba import types

from methloom.compiled.jit import intrinsic

FILLS_MATRIX = types.void(types.float64[::1], types.float64[::1], types.float64[:, ::1])
"""The signature of a function that reads two vectors and fills a matrix."""


@intrinsic
def call_at(typing_context: Any, address: Any, first: Any, second: Any, out: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        return_type = context.get_value_type(FILLS_MATRIX.return_type)
        function_type = ir.FunctionType(return_type, [each.type for each in arguments[1:]])
        builder.call(builder.inttoptr(arguments[0], function_type.as_pointer()), arguments[1:])

    return types.void(types.intp, *FILLS_MATRIX.args), generate
