"""Compiling, checking and calling the functions that kernel plugins hand over."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from methloom.compiled.jit import compile_plugin_function, inline, jit
from methloom.compiled.simd.calling import FILLS_MATRIX, call_at
from methloom.core.errors import PluginError
from methloom.core.lineage import Floats, IslandProcess, IweKernel, Process, SubstitutionKernel
from methloom.core.priors import LogNormal

Row = tuple[float, float, float]
Matrix = tuple[Row, Row, Row]

TOLERANCE = 1e-9


class KernelFault(Exception):
    """Raised by compiled code when a plugin's function leaves its matrix unfinished."""


class Kernels(NamedTuple):
    """Addresses of compiled functions. As plain numbers they leave their callers cacheable."""

    fill_rates: int
    fill_jump: int
    redraws: bool
    is_stationary: bool
    """Whether the rate matrix preserves the frequencies that it is given."""


@contextmanager
def blaming_kernels(process: Process) -> Iterator[None]:
    """Turn a `KernelFault` into an error that names the plugins."""
    try:
        yield
    except KernelFault:
        kernels = filter(None, [process.substitution, _iwe_kernel(process)])
        names = "' or '".join(kernel.name for kernel in kernels)
        raise PluginError(names, "its function raised an error or gave an invalid matrix") from None


def compiled_kernels(process: Process) -> Kernels:
    """Compile both plugins' functions, and check their matrices at many frequencies."""
    return _checked_kernels(process.substitution, _iwe_kernel(process))


@cache
def _checked_kernels(substitution: SubstitutionKernel, iwe_kernel: IweKernel | None) -> Kernels:
    rng = np.random.default_rng(0)
    frequencies = np.vstack([np.full((2, 3), 1 / 3), rng.dirichlet([0.5] * 3, 40)])
    fill_rates = _compiled(substitution.name, substitution.fill_rates).address
    drifts = [each @ _checked_rates(substitution, fill_rates, each, rng) for each in frequencies]
    fill_jump = 0
    if iwe_kernel:
        fill_jump = _compiled(iwe_kernel.name, iwe_kernel.fill_jump).address
        for old, new in pairwise(frequencies):
            _check_jump(iwe_kernel.name, fill_jump, old, new)
    return Kernels(
        fill_rates, fill_jump, substitution.redraws, bool(np.abs(drifts).max() < TOLERANCE)
    )


def change_rate(kernels: Kernels, frequencies: Floats, parameters: Floats) -> float:
    """Changes of state per unit of the kernel's time."""
    rates = np.zeros((3, 3))
    _fill(kernels.fill_rates, frequencies, parameters, rates)
    return float(-frequencies @ rates.diagonal())


def _iwe_kernel(process: Process) -> IweKernel | None:
    return process.iwe_kernel if isinstance(process, IslandProcess) else None


@cache  # also keeps the code at each address alive
def _compiled(plugin: str, function: Callable[..., None]) -> Any:
    return compile_plugin_function(plugin, function, FILLS_MATRIX)


def _checked_rates(
    kernel: SubstitutionKernel, address: int, frequencies: Floats, rng: np.random.Generator
) -> Floats:
    parameters = [
        rng.lognormal(prior.log_mean, prior.log_sd) if isinstance(prior, LogNormal) else prior
        for prior in kernel.parameters().values()
    ]
    rates = _matrix_of(kernel.name, address, frequencies, np.array(parameters, float))
    slack = TOLERANCE * max(1, np.abs(rates).max())
    faults = {
        "has a negative rate off the diagonal": (rates - np.diag(rates.diagonal())).min() < 0,
        "has a row that does not sum to 0": np.abs(rates.sum(axis=1)).max() > slack,
        "is not that of a redraw, though the kernel sets `redraws`": kernel.redraws
        and np.abs(rates - (frequencies - np.eye(3))).max() > slack,
    }
    _refuse(kernel.name, f"its rate matrix at frequencies {frequencies}", faults)
    return rates


def _check_jump(name: str, address: int, old: Floats, new: Floats) -> None:
    jump = _matrix_of(name, address, old, new)
    faults = {
        "has a negative entry": jump.min() < -TOLERANCE,
        "has a row that does not sum to 1": np.abs(jump.sum(axis=1) - 1).max() > TOLERANCE,
        "does not lead to the new frequencies": np.abs(old @ jump - new).max() > TOLERANCE,
    }
    _refuse(name, f"its jump matrix from {old} to {new}", faults)


def _matrix_of(name: str, address: int, first: Floats, second: Floats) -> Floats:
    matrix = np.zeros((3, 3))
    _fill(address, first, second, matrix)
    faults = {"is not finite": not np.isfinite(matrix).all(), "was left empty": not matrix.any()}
    _refuse(name, f"its matrix for {first} and {second}", faults)
    return matrix


def _refuse(name: str, subject: str, faults: dict[str, Any]) -> None:
    for fault, found in faults.items():
        if found:
            raise PluginError(name, f"{subject} {fault}")


@jit
def _fill(address: int, first: Floats, second: Floats, matrix: Floats) -> None:
    call_at(address, first, second, matrix)


@inline
def rate_matrix(kernels: Kernels, shares: Row, parameters: Floats, exchange: Floats) -> Matrix:
    """`exchange`, (5, 3), is scratch space."""
    exchange[0, 0], exchange[0, 1], exchange[0, 2] = shares
    return _filled(kernels.fill_rates, exchange[0], parameters, 0.0, exchange[2:])


@inline
def jump_matrix(kernels: Kernels, old: Row, new: Row, exchange: Floats) -> Matrix:
    exchange[0, 0], exchange[0, 1], exchange[0, 2] = old
    exchange[1, 0], exchange[1, 1], exchange[1, 2] = new
    return _filled(kernels.fill_jump, exchange[0], exchange[1], 1.0, exchange[2:])


@inline
def _filled(address: int, first: Floats, second: Floats, row_sum: float, scratch: Floats) -> Matrix:
    for i in range(3):
        for j in range(3):
            scratch[i, j] = 0.0
    call_at(address, first, second, scratch)
    u, p, m = as_row(scratch[0]), as_row(scratch[1]), as_row(scratch[2])
    # A cfunc that raises only prints a warning, so look at what it left.
    error = abs(_sum(u) - row_sum) + abs(_sum(p) - row_sum) + abs(_sum(m) - row_sum)
    if not error < 1e-6 * (row_sum + abs(u[0] + p[1] + m[2])):
        raise KernelFault
    return u, p, m


@inline
def as_row(array: Floats) -> Row:
    return array[0], array[1], array[2]


@inline
def _sum(row: Row) -> float:
    return row[0] + row[1] + row[2]
