"""The one way to compile a function: cached, without the GIL, and with IEEE division.

It uses numba's private options where tests/benchmarks/numba_internals.py shows a gain, here in the
CPU time of `lineage` on 100 islands. With reference counts (`_nrt`), a run takes 6 times as long.
With wrappers around inner functions, the first run takes 1.4 times as long.
"""

from collections.abc import Callable
from typing import Any, cast

import numba.extending
from numba.core.ccallback import CFunc
from numba.core.errors import NumbaError
from numba.core.sigutils import normalize_signature

from methloom.compiled.cache import cache_of
from methloom.compiled.fingerprints import of_function, of_module
from methloom.core.errors import PluginError

OPTIONS = {"error_model": "numpy", "fastmath": {"contract"}}


def jit[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that Python calls."""
    return _cached(function)


def jit_in_place[F: Callable[..., Any]](function: F) -> F:
    """Like `jit`, for a function that allocates no arrays.

    That frees it from reference counting, which costs more than a short loop does.
    """
    return _cached(function, _nrt=False)


def _cached[F: Callable[..., Any]](function: F, **options: bool) -> F:
    compiled = numba.njit(nogil=True, no_cfunc_wrapper=True, **OPTIONS, **options)(function)
    compiled._cache = cache_of(function, of_module(function.__module__))
    return cast(F, compiled)


def inner[F: Callable[..., Any]](function: F) -> F:
    """Like `jit_in_place`, for a function that only compiled code calls."""
    return _internal(function)


def inline[F: Callable[..., Any]](function: F) -> F:
    """Like `inner`, and merged into each caller, so that vectors stay in registers."""
    return _internal(function, forceinline=True)


def _internal[F: Callable[..., Any]](function: F, **options: bool) -> F:
    no_wrappers = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(F, numba.njit(_nrt=False, **no_wrappers, **OPTIONS, **options)(function))


def compile_plugin_function(plugin: str, function: Callable[..., Any], signature: Any) -> Any:
    """A plugin's plain function as a `cfunc`, which cached code can call without recompiling."""
    try:
        compiled: Any = CFunc(function, normalize_signature(signature), {}, dict(OPTIONS))
        compiled._cache = cache_of(function, of_function(function))
        compiled.compile()
        return compiled
    except (NumbaError, TypeError) as error:
        raise PluginError(plugin, f"numba cannot compile {function.__name__}: {error}") from error


def intrinsic(function: Callable[..., Any]) -> Any:
    """numba's decorator for functions that are written in LLVM, with a type that mypy accepts."""
    return numba.extending.intrinsic(function)
