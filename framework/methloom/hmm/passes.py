"""The compiled passes over one chain.

`initial` is a tuple, so the number of states is a constant and the loops over states unroll.
`evidence` is (bins, states): P(data | state), times any factor per bin.
"""

import numpy as np
from numpy.typing import NDArray

from methloom.compiled.jit import inline, inner, jit
from methloom.compiled.simd.vectors import (
    Vector,
    any_above,
    load,
    ones,
    plus_outer,
    store,
    total,
    vector_of,
    zero_matrix,
)
from methloom.core.emissions import Floats

RESCALE_BELOW = 1e-50


@jit
def forward_backward(
    initial: tuple[float, ...],
    transition: Floats,
    evidence: Floats,
    persistence: Floats | None,
    bounds: NDArray[np.int64],
    posterior: Floats,
    steps: Floats,
) -> float:
    """Fill `posterior` (bins, states), add to `steps` (states, states); return the log-likelihood.

    Chain c covers bins bounds[c] to bounds[c + 1]. `steps[i, j] * transition[i, j]` is the
    expected number of steps from state i to state j.
    """
    reverse = np.empty_like(transition)
    for i in range(len(initial)):
        for j in range(len(initial)):
            reverse[j, i] = transition[i, j]
    log_likelihood = 0.0
    for chain in range(len(bounds) - 1):
        bins = slice(bounds[chain], bounds[chain + 1])
        log_likelihood += _both_ways(
            initial,
            transition,
            reverse,
            evidence[bins],
            persistence,
            bins.start,
            posterior[bins],
            steps,
        )
    return log_likelihood


@inner
def _both_ways(
    initial: tuple[float, ...],
    transition: Floats,
    reverse: Floats,
    evidence: Floats,
    persistence: Floats | None,
    first: int,
    posterior: Floats,
    steps: Floats,
) -> float:
    """The forward and backward recursions of one chain, side by side.

    Up to a factor, forward is P(state at t, data up to t) and backward P(data from t | state at t).
    Each step waits for the one before, so the processor has time to do both recursions at once.
    Until they meet, each leaves its vectors in `posterior`; then it completes the other's.
    The chain's `persistence` begins at `first`. Without any, numba compiles its branches away.
    """
    last, middle = len(evidence) - 1, len(evidence) // 2
    predicted = forward = vector_of(initial)  # P(state at t, data before t)
    future = backward = ones(initial)  # P(data after t | state at t)
    log_likelihood = 0.0
    moves = zero_matrix(initial)
    for t in range(len(evidence)):
        mirror = last - t
        following, backward = backward, _rescaled(future * load(evidence, mirror, initial))[0]
        if mirror >= middle:
            store(posterior, mirror, backward)
        else:
            earlier = load(posterior, mirror, initial)
            share = _complete(posterior, mirror, earlier * future)
            if mirror < middle - 1:  # the step across the middle is counted below
                if persistence is not None:
                    share *= persistence[first + mirror + 1]
                moves = plus_outer(moves, earlier, following * share)
        future = _times(backward, reverse, initial)
        if persistence is not None:
            kept, anew = persistence[first + mirror], total(backward * vector_of(initial))
            future = future * kept + ones(initial) * ((1 - kept) * anew)

        if t >= middle:
            later = load(posterior, t, initial)
            share = _complete(posterior, t, predicted * later)
            if t > 0:
                if persistence is not None:
                    share *= persistence[first + t]
                moves = plus_outer(moves, forward, later * share)
        forward, log_scale = _rescaled(predicted * load(evidence, t, initial))
        log_likelihood += log_scale
        if t < middle:
            store(posterior, t, forward)
        predicted = _times(forward, transition, initial)
        if persistence is not None:
            kept = persistence[first + min(t + 1, last)]
            predicted = predicted * kept + vector_of(initial) * ((1 - kept) * total(forward))
    for i in range(len(initial)):
        store(steps, i, load(steps, i, initial) + moves[i])
    return float(log_likelihood + np.log(total(forward)))


@inline
def _rescaled(vector: Vector) -> tuple[Vector, float]:
    """Divided by its sum only if underflow or overflow threatens; and the log of the divisor."""
    if any_above(vector, RESCALE_BELOW) and not any_above(vector, 1 / RESCALE_BELOW):
        return vector, 0.0
    mass = total(vector)
    return vector * (1 / mass), np.log(mass)


@inline
def _complete(posterior: Floats, t: int, joint: Vector) -> float:
    """Store `joint` scaled to a sum of 1, and return the factor."""
    share: float = 1 / total(joint)
    store(posterior, t, joint * share)
    return share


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
