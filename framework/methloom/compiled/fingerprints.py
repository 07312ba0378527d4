"""Hashes that change whenever a function would compile to other code."""

import hashlib
import re
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

IMPORT = re.compile(rb"^from ([\w.]+) import", re.MULTILINE)
ADDRESS = re.compile(r" at 0x\w+")


@cache
def of_module(module: str) -> str:
    """For methloom's own code, which imports as `from package.module import name`: all sources."""
    sources: dict[str, bytes] = {}
    followed = ("methloom", module.partition(".")[0])
    waiting = [module]
    while waiting:
        name = waiting.pop()
        file = getattr(sys.modules.get(name), "__file__", None)
        if file and name not in sources and name.startswith(followed):
            sources[name] = Path(file).read_bytes()
            waiting += [imported.decode() for imported in IMPORT.findall(sources[name])]
    return _digest(sources.values())


def of_function(function: Any) -> str:
    """For a plugin's function: the values that numba would freeze into it, however they came."""
    return _digest(_frozen(function, (), set()))


def _frozen(value: Any, names: tuple[str, ...], seen: set[Any]) -> Iterator[bytes]:
    """`names` are the globals and attributes that the function in hand mentions."""
    value = getattr(value, "py_func", value)  # of a function that numba has wrapped
    if isinstance(value, FunctionType | ModuleType | type):
        if (id(value), names) in seen:
            return
        seen.add((id(value), names))
    parts: list[Any]
    if isinstance(value, FunctionType) and not value.__module__.startswith("numpy"):
        names = _names_in(value.__code__)
        parts = [value.__code__, value.__defaults__, *map(value.__globals__.get, names)]
        parts += [cell.cell_contents for cell in value.__closure__ or ()]
    elif isinstance(value, CodeType):
        yield value.co_code
        parts = [value.co_consts, value.co_names]
    elif isinstance(value, ModuleType | type):
        parts = [value.__name__, *map(vars(value).get, names)]
    elif isinstance(value, tuple):
        parts = [getattr(value, "_fields", len(value)), *value]
    elif isinstance(value, np.ndarray):
        yield value.tobytes()
        parts = [value.dtype, value.shape]
    else:
        yield ADDRESS.sub("", repr(value)).encode()
        return
    for part in parts:
        yield from _frozen(part, names, seen)


def _names_in(code: CodeType) -> tuple[str, ...]:
    nested = (_names_in(each) for each in code.co_consts if isinstance(each, CodeType))
    return sum(nested, code.co_names)


def _digest(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:16]
