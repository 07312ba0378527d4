"""Playing the IWE-SSE process forward, one event at a time. It shares no algebra with pruning."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from methloom.compiled.jit import inline, jit
from methloom.core.data import Tree
from methloom.core.lineage import Floats, IslandProcess
from methloom.core.priors import Beta, LogNormal, Prior
from methloom.phylo.kernels import Kernels, Row, blaming_kernels, compiled_kernels, filled
from methloom.phylo.rate_classes import class_rates, class_weights

States = NDArray[np.int8]


class TrueEvent(NamedTuple):
    island: int
    node: int
    before: Floats
    after: Floats


def drawn(prior: Prior | float, rng: Generator) -> float:
    if isinstance(prior, LogNormal):
        return rng.lognormal(prior.log_mean, prior.log_sd)
    return rng.beta(prior.a, prior.b) if isinstance(prior, Beta) else prior


def simulate_states(
    process: IslandProcess,
    tree: Tree,
    lengths: Floats,
    values: Mapping[str, float],
    offsets: NDArray[np.int64],
    rng: Generator,
) -> tuple[States, list[TrueEvent]]:
    """Every node's states, (nodes, sites), and the events. `lengths` is by node."""
    kernels, concentration = compiled_kernels(process), process.concentration()
    parameters = np.array([values[name] for name in process.substitution.parameters()], float)
    rates = rng.choice(
        class_rates(values["gamma_shape"]), offsets[-1], p=class_weights(values["invariant_share"])
    )
    states = np.empty((len(tree.names), offsets[-1]), np.int8)
    frequencies = {0: rng.dirichlet(concentration, len(offsets) - 1)}
    limits = np.repeat(frequencies[0].cumsum(axis=1)[:, :2], np.diff(offsets), axis=0)
    states[0] = (rng.random(offsets[-1])[:, None] > limits).sum(axis=1)
    events = []
    for node, parent in enumerate(tree.parents[1:], start=1):
        states[node], frequencies[node] = states[parent], frequencies[parent].copy()
        counts = rng.poisson(values["iwe_rate"] * lengths[node], len(offsets) - 1)
        islands = np.repeat(np.arange(len(counts)), counts)
        times = rng.uniform(0, lengths[node], len(islands))
        times = times[np.lexsort((times, islands))]
        after = rng.dirichlet(concentration, len(islands))
        for island, new in zip(islands.tolist(), after, strict=True):
            events.append(TrueEvent(island, node, frequencies[node][island].copy(), new))
            frequencies[node][island] = new
        with blaming_kernels(process):
            _play_branch(
                kernels,
                parameters,
                states[node],
                rates,
                offsets,
                frequencies[parent],
                lengths[node],
                counts,
                times,
                after,
                rng,
            )
    return states, events


@jit
def _play_branch(
    kernels: Kernels,
    parameters: Floats,
    states: States,
    rates: Floats,
    offsets: NDArray[np.int64],
    start: Floats,
    length: float,
    counts: NDArray[np.int64],
    times: Floats,
    after: Floats,
    rng: Generator,
) -> None:
    scratch = np.empty((3, 3))
    first_event = 0
    for island, count in enumerate(counts):
        frequencies, now = start[island], 0.0
        for event in range(first_event, first_event + count + 1):
            is_end = event == first_event + count
            until = length if is_end else times[event]
            matrix = filled(kernels.fill_rates, frequencies, parameters, 0.0, scratch)
            for site in range(offsets[island], offsets[island + 1]):
                state = states[site]
                left = rates[site] * (until - now) - rng.standard_exponential() / abs(
                    matrix[state][state]
                )
                while left > 0:
                    state = _chosen(matrix[state], state, rng)
                    left -= rng.standard_exponential() / abs(matrix[state][state])
                states[site] = state
            if not is_end:
                matrix = filled(kernels.fill_jump, frequencies, after[event], 1.0, scratch)
                for site in range(offsets[island], offsets[island + 1]):
                    if rng.random() > matrix[states[site]][states[site]]:
                        states[site] = _chosen(matrix[states[site]], states[site], rng)
                frequencies, now = after[event], until
        first_event += count


@inline
def _chosen(row: Row, state: int, rng: Generator) -> int:
    """One of the two other states, in proportion to its entry."""
    one, other = (state + 1) % 3, (state + 2) % 3
    return one if rng.random() * (row[one] + row[other]) < row[one] else other
