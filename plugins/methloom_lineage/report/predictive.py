"""The posterior predictive check: would the fitted model give data like these?

Each replicate plays the model forward from one posterior draw, with new islands and new events. Its
states then get the data's own gaps and miscalls, so that real and simulated calls are comparable.
"""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from methloom.core.data import MISSING_STATE, STATES, Tree
from methloom.core.lineage import Evidence, Floats, is_observed
from methloom.core.sampling import Posterior
from methloom.phylo.simulation import States, simulate_from_fit
from methloom.report.folder import write_figure_data

REPLICATES = 39  # a 40th falls outside their range one time in 20
MOST_ISLANDS, MOST_SITES = 150, 4500
SHIFT = 0.2
EM_STEPS = 10


def write_predictive_check(
    evidence: Evidence, posterior: Posterior, folder: Path, seed: int
) -> None:
    write_figure_data(folder, "predictive", predictive_check(evidence, posterior, seed))


def predictive_check(evidence: Evidence, posterior: Posterior, seed: int) -> pl.DataFrame:
    """Each statistic of each observed node, beside its range in the replicates."""
    rng, tree = np.random.default_rng(seed), evidence.tree
    sites, offsets = _some_sites(evidence.islands.offsets, rng)
    nodes = sorted(evidence.likelihoods)
    likelihoods = [evidence.likelihoods[node][sites] for node in nodes]
    calls = np.array([called(each) for each in likelihoods])
    limits = np.array([_confusion(each).cumsum(axis=1) for each in likelihoods])
    partners = _partners(tree, nodes)

    replicates = []
    for _ in range(REPLICATES):
        states = simulate_from_fit(posterior, tree, offsets, rng)[nodes]
        chance, rows = rng.random(states.shape), np.arange(len(nodes))[:, None]
        seen = (chance[..., None] > limits[rows, states, :2]).sum(axis=2).astype(np.int8)
        seen[calls == MISSING_STATE] = MISSING_STATE
        replicates.append(_statistics(seen, partners, offsets))

    names = pl.Series(tree.names).gather(nodes)
    tables = [
        pl.DataFrame(
            {
                "statistic": statistic,
                "node": names,
                "other": names.gather(partners),
                "observed": observed,
                "low": np.min([each[statistic] for each in replicates], axis=0),
                "high": np.max([each[statistic] for each in replicates], axis=0),
            }
        )
        for statistic, observed in _statistics(calls, partners, offsets).items()
    ]
    return pl.concat(tables)


def called(likelihoods: NDArray[np.float32]) -> States:
    """The state that each site's data favour."""
    informative = is_observed(likelihoods)
    return np.where(informative, likelihoods.argmax(axis=1), MISSING_STATE).astype(np.int8)


def _some_sites(
    offsets: NDArray[np.int64], rng: np.random.Generator
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Random sites of random islands, and where each island's begin."""
    islands = rng.permutation(len(offsets) - 1)[:MOST_ISLANDS]
    chosen = [
        offsets[i] + rng.permutation(offsets[i + 1] - offsets[i])[: MOST_SITES // len(islands)]
        for i in islands
    ]
    return np.concatenate(chosen), np.cumsum([0, *map(len, chosen)])


def _confusion(likelihoods: NDArray[np.float32]) -> Floats:
    """P(call | state) at one node, with each site shared among the states by its posterior."""
    calls = called(likelihoods)
    known = likelihoods[calls != MISSING_STATE].astype(float)
    shares = np.ones(len(STATES))
    for _ in range(EM_STEPS):
        members = known * shares / (known @ shares)[:, None]
        shares = members.sum(axis=0) + 1
    identity = np.eye(len(STATES))
    counts: Floats = members.T @ identity[calls[calls != MISSING_STATE]] + 1e-6 * identity
    counts /= counts.sum(axis=1, keepdims=True)
    return counts


def _partners(tree: Tree, nodes: list[int]) -> list[int]:
    """For each of `nodes`, the place among them of its nearest ancestor, or else of a neighbour."""
    places, partners = {node: place for place, node in enumerate(nodes)}, []
    for place, node in enumerate(nodes):
        ancestor = tree.parents[node]
        while ancestor >= 0 and ancestor not in places:
            ancestor = tree.parents[ancestor]
        partners.append(places.get(ancestor, abs(place - 1)))
    return partners


def _statistics(
    calls: States, partners: list[int], offsets: NDArray[np.int64]
) -> Mapping[str, Floats]:
    """Shares by node; NaN where there is no CpG to count."""
    known = calls != MISSING_STATE
    both = known & known[partners]
    change = (calls - calls[partners]) * both
    shared = np.add.reduceat(both, offsets[:-1], axis=1, dtype=np.int64)
    net = np.abs(np.add.reduceat(change, offsets[:-1], axis=1, dtype=np.int64)) / 2
    with np.errstate(invalid="ignore"):
        return {
            "unmethylated": np.sum(calls == 0, axis=1) / known.sum(axis=1),
            "cpgs_differ": np.count_nonzero(change, axis=1) / shared.sum(axis=1),
            "islands_shift": np.sum(net > SHIFT * shared, axis=1) / np.sum(shared > 0, axis=1),
        }
