"""Sparing the processor its slow path for subnormal numbers."""

import platform
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from methloom.compiled.jit import intrinsic, jit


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
