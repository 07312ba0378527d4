"""The compiled passes over one chain.

`initial` is a tuple, so the number of states is a constant and the loops over states unroll.
`evidence` is (bins, states): P(data | state), times any factor per bin.
"""

import numpy as np
from numpy.typing import NDArray

from methloom.compiled.jit import inner, jit
from methloom.core.emissions import Floats

RESCALE_BELOW = 1e-150


@jit
def forward_backward(
    initial: tuple[float, ...],
    transition: Floats,
    evidence: Floats,
    bounds: NDArray[np.int64],
    posterior: Floats,
    steps: Floats,
) -> float:
    """Fill `posterior` (bins, states) and `steps` (states, states); return the log-likelihood.

    Chain c covers bins bounds[c] to bounds[c + 1]. `steps[i, j] * transition[i, j]` is the
    expected number of steps from state i to state j.
    """
    scales = np.empty(len(evidence))
    backward, weighted = np.empty(len(initial)), np.empty(len(initial))
    log_likelihood = 0.0
    for chain in range(len(bounds) - 1):
        first, stop = bounds[chain], bounds[chain + 1]
        chain_arrays = evidence[first:stop], scales[first:stop], posterior[first:stop]
        log_likelihood += _forward(initial, transition, *chain_arrays)
        _backward(initial, transition, *chain_arrays, backward, weighted, steps)
    return log_likelihood


@inner
def _forward(
    initial: tuple[float, ...],
    transition: Floats,
    evidence: Floats,
    scales: Floats,
    forward: Floats,
) -> float:
    """forward[t] = P(state at t | data up to t), and scales[t] = 1 / P(datum t | those before)."""
    states = len(initial)
    log_likelihood, product = 0.0, 1.0  # a logarithm for each bin would cost as much as the step
    for t in range(len(evidence)):
        total = 0.0
        for j in range(states):
            predicted = 0.0 if t else initial[j]
            if t:
                for i in range(states):
                    predicted += forward[t - 1, i] * transition[i, j]
            forward[t, j] = predicted * evidence[t, j]
            total += forward[t, j]
        scale = scales[t] = 1 / total
        for j in range(states):
            forward[t, j] *= scale
        product *= total
        if not RESCALE_BELOW < product < 1 / RESCALE_BELOW:
            log_likelihood, product = log_likelihood + np.log(product), 1.0
    return float(log_likelihood + np.log(product))


@inner
def _backward(
    initial: tuple[float, ...],
    transition: Floats,
    evidence: Floats,
    scales: Floats,
    forward: Floats,
    backward: Floats,
    weighted: Floats,
    steps: Floats,
) -> None:
    """Turn `forward` into the posterior, in place, and add to `steps`."""
    states = len(initial)
    for j in range(states):
        backward[j] = 1.0
    for t in range(len(evidence) - 1, 0, -1):
        for j in range(states):
            weighted[j] = backward[j] * evidence[t, j] * scales[t]
        for i in range(states):
            before, total = forward[t - 1, i], 0.0
            for j in range(states):
                total += transition[i, j] * weighted[j]
                steps[i, j] += before * weighted[j]
            backward[i] = total
            forward[t - 1, i] = before * total


@jit
def viterbi(
    initial: tuple[float, ...], transition: Floats, evidence: Floats, bounds: NDArray[np.int64]
) -> NDArray[np.int8]:
    """The most probable state of each bin, along the most probable path of each chain."""
    states = len(initial)
    came_from = np.empty((len(evidence), states), np.int8)
    path = np.empty(len(evidence), np.int8)
    best, following = np.empty(states), np.empty(states)
    for chain in range(len(bounds) - 1):
        first, stop = bounds[chain], bounds[chain + 1]
        leader = 0
        for t in range(first, stop):
            for j in range(states):
                highest, source = initial[j] if t == first else 0.0, 0
                if t > first:
                    for i in range(states):
                        if best[i] * transition[i, j] > highest:
                            highest, source = best[i] * transition[i, j], i
                following[j], came_from[t, j] = highest * evidence[t, j], source
            leader = 0
            for j in range(states):
                if following[j] > following[leader]:
                    leader = j
            for j in range(states):
                best[j] = following[j] / following[leader]
        for t in range(stop - 1, first - 1, -1):
            path[t] = leader
            leader = came_from[t, leader]
    return path


@jit
def walk(cumulative: Floats, uniforms: Floats) -> NDArray[np.int8]:
    """A path by inversion. `cumulative` has a row for each state, and a last one for the start."""
    path = np.empty(len(uniforms), np.int8)
    states = previous = cumulative.shape[1]
    for t in range(len(uniforms)):
        state = 0
        while state < states - 1 and cumulative[previous, state] <= uniforms[t]:
            state += 1
        path[t] = previous = state
    return path
