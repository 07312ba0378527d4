"""Two hints to the processor, neither of which changes what a pass computes."""

import platform
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from methloom.compiled.jit import intrinsic, jit
from methloom.compiled.simd.lanes import address_of

_INT = ir.IntType(32)


@intrinsic
def prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """Start loading a cache line. An index past the array's end is harmless."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = address_of(context, builder, signature, arguments)
        function_type = ir.FunctionType(ir.VoidType(), [address.type, _INT, _INT, _INT])
        function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
        for_reading, keep_close, is_data = _INT(0), _INT(3), _INT(1)
        builder.call(function, [address, for_reading, keep_close, is_data])

    return types.void(array, index), generate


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
