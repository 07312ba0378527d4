"""The forward-backward kernel beside the machine's limits, all measured in one run.

    python tests/benchmarks/hmm_limits.py
    NUMBA_CPU_NAME=haswell NUMBA_CPU_FEATURES= python tests/benchmarks/hmm_limits.py

The second uses AVX2 only, and exits 1 if the code has an AVX-512 register after all.
"""

import os
import sys

import numba
import numpy as np
from measuring import least_seconds

from methloom.compiled.jit import OPTIONS
from methloom.compiled.simd.vectors import load, total
from methloom.hmm import passes
from methloom.hmm.chain import normalised

SHORT, LONG = 4096, 2_500_000  # bins that stay in the cache, and those of human chromosome 1
EIGHT = (1.0,) * 8
uncached = numba.njit(**OPTIONS)  # cached code cannot be inspected


@uncached
def multiply_adds(rows, rounds):
    """64 a round, none of which waits for another."""
    a, b = load(rows, 0, EIGHT), load(rows, 1, EIGHT)
    c, d = load(rows, 2, EIGHT), load(rows, 3, EIGHT)
    e, f = load(rows, 4, EIGHT), load(rows, 5, EIGHT)
    g, h = load(rows, 6, EIGHT), load(rows, 7, EIGHT)
    for _ in range(rounds):
        a, b, c, d = a * a + a, b * b + b, c * c + c, d * d + d
        e, f, g, h = e * e + e, f * f + f, g * g + g, h * h + h
    return total(a + b + c + d + e + f + g + h)


@uncached
def recursion(states, transition, evidence, rounds):
    """One direction's steps and nothing else. Each must wait for the one before."""
    vector = load(transition, 0, states)
    for _ in range(rounds):
        vector = passes._times(vector * load(evidence, 0, states), transition, states)
    return total(vector)


def main():
    rounds, source = 10_000_000, np.ones((LONG, 8))
    multiply_add = least_seconds(multiply_adds, np.zeros((8, 8)), rounds) / (64 * rounds)
    byte = least_seconds(np.negative, source, source.copy()) / (2 * source.nbytes)
    print(f"Limits: {2e-9 / multiply_add:.0f} GFLOP/s, {1e-9 / byte:.0f} GB/s. In ns a bin:")
    print("states  in cache  in memory  arithmetic  memory  one recursion")
    kernel, rng = uncached(passes.forward_backward.py_func), np.random.default_rng(1)
    for states in 2, 5, 8:
        initial = tuple(normalised(rng.random(states)))
        transition = normalised(rng.random((states, states)) + 20 * np.eye(states))
        times = []
        for bins in SHORT, LONG:
            evidence, steps = rng.random((bins, states)), np.zeros((states, states))
            arrays = transition, evidence, np.array([0, bins]), evidence.copy(), steps
            times.append(least_seconds(kernel, initial, *arrays, repeats=LONG // bins) / bins)
        # Two products with the matrix, one outer product, and five products of vectors.
        arithmetic = (3 * states**2 + 5 * states) * multiply_add
        # Evidence is read twice; the posterior is written, read and written again.
        memory = 5 * 8 * states * byte
        waiting = (
            least_seconds(recursion, initial, transition, np.ones((1, states)), rounds) / rounds
        )
        print(f"{states:6}", *(f"{1e9 * t:10.1f}" for t in (*times, arithmetic, memory, waiting)))
    uses_avx512 = any("zmm" in code for code in kernel.inspect_asm().values())
    print(f"AVX-512 registers: {uses_avx512}")
    return uses_avx512 and os.environ.get("NUMBA_CPU_NAME") == "haswell"


if __name__ == "__main__":
    sys.exit(main())
