"""The pruning kernels beside the machine's limits, all measured in one run.

    python tests/benchmarks/pruning_limits.py
    NUMBA_CPU_NAME=haswell NUMBA_CPU_FEATURES= python tests/benchmarks/pruning_limits.py

The second uses AVX2 only, and exits 1 if the code has an AVX-512 register after all.
"""

import os
import sys
from pathlib import Path

import numba
import numpy as np
from measuring import least_seconds

sys.path.insert(0, str(Path(__file__).parents[1]))

from lineage_tools import process_of, simulated
from methloom.compiled.jit import OPTIONS
from methloom.compiled.simd.lanes import (
    LANES,
    aligned_zeros,
    load,
    sum_of_classes,
    sum_of_sites,
)
from methloom.phylo.dynamics import Values
from methloom.phylo.likelihood import Likelihood
from methloom.phylo.pruning import evaluate
from methloom.phylo.staleness import ALL_BELOW
from methloom_simulator.lineage import BLOOD

# Multiplications for a site and branch under F81, in 4 classes. Upward: 7 for the message and 3 to
# join it. Downward: 3 quotients, 7 for the slope, and 10 for the posterior of every other node.
UPWARD, DOWNWARD = 40, 60
EVIDENCE_BYTES = 12
ISLANDS, CPGS = 30_000, 64  # a genome, which no cache holds
uncached = numba.njit(_nrt=False, **OPTIONS)  # cached code cannot be inspected


@uncached
def multiply_adds(zeros, rounds):
    a, b, c, d = load(zeros, 0), load(zeros, 1), load(zeros, 2), load(zeros, 3)
    e, f, g, h = load(zeros, 4), load(zeros, 5), load(zeros, 6), load(zeros, 7)
    for _ in range(rounds):
        a, b, c, d = a * a + a, b * b + b, c * c + c, d * d + d
        e, f, g, h = e * e + e, f * f + f, g * g + g, h * h + h
    return sum_of_sites(sum_of_classes(a + b + c + d + e + f + g + h))


@uncached
def log_likelihood(context, islands, histories):
    total = 0.0
    for island in range(islands[0], islands[1]):
        history = histories[2 * (island - islands[0]) :]
        total += evaluate(context, island, history, 0, ALL_BELOW)[0]
    return total


def seconds_of_passes(substitution):
    """For a site and branch: of the likelihood, and of that with its gradient."""
    rng, process = np.random.default_rng(1), process_of(substitution=substitution)
    lengths = np.r_[0, [0.15] * 12]
    truth = {"gamma_shape": 3.0, "invariant_share": 0.2}
    evidence, _ = simulated(process_of(), BLOOD, lengths, truth, [CPGS] * ISLANDS, rng)
    likelihood = Likelihood(process, evidence)
    histories = likelihood.eventless(np.full((ISLANDS, 3), 1 / 3))
    values = Values(lengths, np.full(len(process.substitution.parameters()), 2.0), **truth)

    def upward(context, chunk):
        return log_likelihood(context, likelihood.chunks[chunk], histories[chunk])

    passes = (likelihood.each_chunk, values, upward), (likelihood.with_slopes, values, histories)
    return [least_seconds(*each) / (ISLANDS * CPGS * 12) for each in passes]


def main():
    rounds, large = 10_000_000, np.ones(100_000_000, np.float32)
    each_round = least_seconds(multiply_adds, aligned_zeros(8, LANES), rounds) / rounds
    multiply_add = each_round / (8 * LANES)
    byte = least_seconds(large.max) / large.nbytes
    print(f"Limits: {2e-9 / multiply_add:.0f} GFLOP/s, {1e-9 / byte:.0f} GB/s.")
    print(f"{'In ns a site and branch':26}{'likelihood':>12}{'gradient':>12}")
    rows = {
        "arithmetic limit": [UPWARD * multiply_add, (UPWARD + DOWNWARD) * multiply_add],
        "memory limit": [EVIDENCE_BYTES * byte] * 2,
        "f81": seconds_of_passes("f81"),
        "gtr": seconds_of_passes("gtr"),
    }
    for name, times in rows.items():
        print(f"{name:26}" + "".join(f"{1e9 * each:12.2f}" for each in times))
    uses_avx512 = any("zmm" in code for code in log_likelihood.inspect_asm().values())
    print(f"AVX-512 registers: {uses_avx512}")
    return uses_avx512 and os.environ.get("NUMBA_CPU_NAME") == "haswell"


if __name__ == "__main__":
    sys.exit(main())
