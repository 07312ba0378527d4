"""The compiled passes over one chain.

`initial` is a tuple, so the number of states is a constant and the loops over states unroll.
`evidence` is (bins, states): P(data | state), times any factor per bin.
"""

import numpy as np
from numpy.typing import NDArray

from methloom.compiled.jit import inline, inner, jit
from methloom.core.emissions import Floats
from methloom.hmm.vectors import Vector, load, store, total, vector_of

RESCALE_BELOW = 1e-50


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
    scales, reverse = np.empty(len(evidence)), np.empty_like(transition)
    for i in range(len(initial)):
        for j in range(len(initial)):
            reverse[j, i] = transition[i, j]
    log_likelihood = 0.0
    for chain in range(len(bounds) - 1):
        first, stop = bounds[chain], bounds[chain + 1]
        arrays = evidence[first:stop], scales[first:stop], posterior[first:stop]
        log_likelihood += _forward(initial, transition, *arrays)
        _backward(initial, reverse, *arrays, steps)
    return log_likelihood


@inner
def _forward(
    initial: tuple[float, ...],
    transition: Floats,
    evidence: Floats,
    scales: Floats,
    forward: Floats,
) -> float:
    """forward[t] = P(state at t, data up to t) * the product of the scales so far.

    A scale is 1 unless underflow threatens, which keeps division out of the usual step. The last
    makes the last row sum to 1.
    """
    predicted, log_likelihood = vector_of(initial), 0.0
    for t in range(len(evidence)):
        joint = predicted * load(evidence, t, initial)
        mass, scales[t] = total(joint), 1.0
        if not RESCALE_BELOW < mass < 1 / RESCALE_BELOW or t == len(evidence) - 1:
            scales[t] = 1 / mass
            joint = joint * scales[t]
            log_likelihood += np.log(mass)
        store(forward, t, joint)
        predicted = _times(joint, transition, initial)
    return log_likelihood


@inner
def _backward(
    initial: tuple[float, ...],
    reverse: Floats,
    evidence: Floats,
    scales: Floats,
    forward: Floats,
    steps: Floats,
) -> None:
    """Turn `forward` into the posterior, in place, and add to `steps`."""
    last = len(evidence) - 1
    weighted = load(evidence, last, initial) * scales[last]
    for t in range(last - 1, -1, -1):
        for i in range(len(initial)):
            store(steps, i, load(steps, i, initial) + weighted * forward[t, i])
        backward = _times(weighted, reverse, initial)
        store(forward, t, load(forward, t, initial) * backward)
        weighted = backward * (load(evidence, t, initial) * scales[t])


@inline
def _times(row: Vector, matrix: Floats, states: tuple[float, ...]) -> Vector:
    """row @ matrix, as two sums that do not wait for each other."""
    even, odd = load(matrix, 0, states) * row[0], load(matrix, 1, states) * row[1]
    for i in range(2, len(states)):
        even, odd = odd, even + load(matrix, i, states) * row[i]
    return even + odd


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
