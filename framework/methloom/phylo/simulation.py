"""Playing the IWE-SSE process forward, one event at a time. It shares no algebra with pruning."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from methloom.compiled.jit import inline, jit
from methloom.core.data import STATES, ReadCounts, Tree
from methloom.core.lineage import Floats, FrequencyPrior, IslandProcess, Process, SiteProcess
from methloom.core.priors import Beta, LogNormal, Prior
from methloom.core.sampling import Posterior
from methloom.phylo.branch_factors import IWE_RATE, log_branch_factors
from methloom.phylo.kernels import (
    Kernels,
    Matrix,
    Row,
    as_row,
    blaming_kernels,
    change_rate,
    compiled_kernels,
    jump_matrix,
    rate_matrix,
)
from methloom.phylo.rate_classes import class_rates, class_weights

States = NDArray[np.int8]


class TrueEvent(NamedTuple):
    island: int
    node: int
    before: Floats
    after: Floats


class _Branch(NamedTuple):
    start: Floats
    """(islands, 3): the frequencies at its top."""
    length: float
    counts: NDArray[np.int64]
    times: Floats
    after: Floats
    """Each island's number of events, and each event's time and new frequencies."""


def drawn(prior: Prior | float, rng: Generator) -> float:
    if isinstance(prior, LogNormal):
        return rng.lognormal(prior.log_mean, prior.log_sd)
    return rng.beta(prior.a, prior.b) if isinstance(prior, Beta) else prior


def drawn_frequencies(prior: FrequencyPrior, count: int, rng: Generator) -> Floats:
    shares = rng.gamma(rng.choice(prior.concentrations, count, p=prior.weights)).clip(1e-12)
    return shares / shares.sum(axis=1, keepdims=True)  # type: ignore[no-any-return]


def simulate_states(
    process: Process,
    tree: Tree,
    lengths: Floats,
    values: Mapping[str, float],
    offsets: NDArray[np.int64],
    rng: Generator,
    rate_factors: Floats | None = None,
) -> tuple[States, list[TrueEvent]]:
    """Every node's states, (nodes, sites), and the events. `lengths` is by node.

    `values` has each of the process's parameters, and each `frequency_<state>` that it estimates.
    `rate_factors`, by node, multiply the IWE rate; by default they follow `iwe_rate_spread`.
    """
    kernels = compiled_kernels(process)
    parameters = np.array([values[name] for name in process.substitution.parameters()], float)
    rates = rng.choice(
        class_rates(values["gamma_shape"]), offsets[-1], p=class_weights(values["invariant_share"])
    )
    expected_events = values.get("iwe_rate", 0) * lengths
    expected_events *= np.exp(log_branch_factors(process, values, tree)[IWE_RATE])
    if rate_factors is not None:
        expected_events *= rate_factors
    elif spread := values.get("iwe_rate_spread"):
        expected_events *= rng.gamma(spread**-2, spread**2, len(lengths))
    if isinstance(process, IslandProcess):
        frequencies = {0: drawn_frequencies(process.root_prior, len(offsets) - 1, rng)}
    elif isinstance(process, SiteProcess):
        shared = np.array(process.frequencies or [values[f"frequency_{state}"] for state in STATES])
        frequencies = {0: np.tile(shared, (len(offsets) - 1, 1))}
        rates /= change_rate(kernels, shared, parameters)
    states = np.empty((len(tree.names), offsets[-1]), np.int8)
    limits = np.repeat(frequencies[0].cumsum(axis=1)[:, :2], np.diff(offsets), axis=0)
    states[0] = (rng.random(offsets[-1])[:, None] > limits).sum(axis=1)
    events = []
    for node, parent in enumerate(tree.parents[1:], start=1):
        states[node], frequencies[node] = states[parent], frequencies[parent].copy()
        counts = rng.poisson(expected_events[node], len(offsets) - 1)
        islands = np.repeat(np.arange(len(counts)), counts)
        times = rng.uniform(0, lengths[node], len(islands))
        times = times[np.lexsort((times, islands))]
        after = np.empty((0, 3))
        if isinstance(process, IslandProcess):
            after = drawn_frequencies(process.event_prior, len(islands), rng)
        for island, new in zip(islands.tolist(), after, strict=True):
            events.append(TrueEvent(island, node, frequencies[node][island].copy(), new))
            frequencies[node][island] = new
        branch = _Branch(frequencies[parent], lengths[node], counts, times, after)
        with blaming_kernels(process):
            _play_branch(kernels, parameters, branch, states[node], rates, offsets, rng)
    return states, events


def simulate_from_fit(
    posterior: Posterior, tree: Tree, offsets: NDArray[np.int64], rng: Generator
) -> States:
    """New islands and new events, under one random draw of the global parameters."""
    pick = rng.integers(len(posterior.by_branch["changes"]))
    fixed = {name: x for name, x in posterior.process.parameters.items() if isinstance(x, float)}
    values = fixed | {name: float(draws[pick]) for name, draws in posterior.draws.items()}
    lengths = np.array([0, *(values[f"length.{name}"] for name in tree.names[1:])])
    return simulate_states(posterior.process, tree, lengths, values, offsets, rng)[0]


@jit
def _play_branch(
    kernels: Kernels,
    parameters: Floats,
    branch: _Branch,
    states: States,
    rates: Floats,
    offsets: NDArray[np.int64],
    rng: Generator,
) -> None:
    exchange, first_event = np.empty((5, 3)), 0
    for island, count in enumerate(branch.counts):
        frequencies, now = as_row(branch.start[island]), 0.0
        sites = range(offsets[island], offsets[island + 1])
        for event in range(first_event, first_event + count + 1):
            is_end = event == first_event + count
            until = branch.length if is_end else branch.times[event]
            matrix = rate_matrix(kernels, frequencies, parameters, exchange)
            for site in sites:
                states[site] = _evolved(matrix, states[site], rates[site] * (until - now), rng)
            if not is_end:
                after = as_row(branch.after[event])
                matrix = jump_matrix(kernels, frequencies, after, exchange)
                for site in sites:
                    if rng.random() > matrix[states[site]][states[site]]:
                        states[site] = _chosen(matrix[states[site]], states[site], rng)
                frequencies, now = after, until
        first_event += count


@inline
def _evolved(rates: Matrix, state: int, time: float, rng: Generator) -> int:
    while True:
        time -= rng.standard_exponential() / abs(rates[state][state])
        if not time > 0:
            return state
        state = _chosen(rates[state], state, rng)


@inline
def _chosen(row: Row, state: int, rng: Generator) -> int:
    """One of the two other states, in proportion to its entry."""
    one, other = (state + 1) % 3, (state + 2) % 3
    return one if rng.random() * (row[one] + row[other]) < row[one] else other


def simulate_reads(
    states: States, depth: NDArray[np.uint32], levels: Floats, rng: Generator
) -> ReadCounts:
    """`levels`, (3, 2), is each state's beta distribution of methylation."""
    return ReadCounts(rng.binomial(depth, rng.beta(*levels[states].T)).astype(np.uint32), depth)
