"""Scoring models by how well they predict observations that they were not shown."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from methloom.core.errors import InputError
from methloom.core.lineage import Evidence, Floats, is_observed
from methloom.core.sampling import Posterior

Held = Mapping[int, NDArray[np.int64]]
"""Sites, by node."""


def held_out(evidence: Evidence, share: float, seed: int) -> tuple[Evidence, Held]:
    """An observation is one CpG at one node, with all its replicates."""
    rng = np.random.default_rng(seed)
    training, held = {}, {}
    for node, likelihoods in sorted(evidence.likelihoods.items()):
        observed = is_observed(likelihoods)
        held[node] = np.flatnonzero(observed & (rng.random(len(observed)) < share))
        training[node] = likelihoods.copy()
        training[node][held[node]] = 1
    if not any(map(len, held.values())):
        raise InputError("there are too few CpGs to hold any out")
    return replace(evidence, likelihoods=training), held


def island_scores(evidence: Evidence, held: Held, posterior: Posterior) -> Floats:
    """(2, islands): the sum of log predictive probabilities, and the number of observations.

    Each is relative to the state that suits the reads best, so 0 is a perfect prediction.
    """
    assert posterior.states is not None
    offsets = evidence.islands.offsets
    totals = np.zeros((2, len(offsets) - 1))
    for node, sites in held.items():
        likelihoods = evidence.likelihoods[node][sites].astype(float)
        relative = likelihoods / likelihoods.max(axis=1, keepdims=True)
        predicted = (posterior.states[node, sites] * relative).sum(axis=1)
        islands = np.searchsorted(offsets, sites, "right") - 1
        np.add.at(totals[0], islands, np.log(predicted.clip(1e-30)))
        np.add.at(totals[1], islands, 1)
    return totals


def _mean_and_error(sums: Floats, counts: Floats) -> tuple[float, float]:
    """Per observation. Islands are the independent units, so the error comes from their spread."""
    mean, islands = sums.sum() / counts.sum(), np.count_nonzero(counts)
    inflation = islands / (islands - 1) if islands > 1 else np.nan
    return mean, np.sqrt(inflation * ((sums - mean * counts) ** 2).sum()) / counts.sum()


def ranking(scores: Mapping[str, Floats]) -> pl.DataFrame:
    """Best first. Differences from the best are paired, so their errors are much smaller."""
    order = sorted(scores, key=lambda label: -scores[label][0].sum())
    best, counts = scores[order[0]]
    rows = [
        (
            label,
            *_mean_and_error(scores[label][0], counts),
            *_mean_and_error(scores[label][0] - best, counts),
            int(counts.sum()),
        )
        for label in order
    ]
    columns = [
        "model",
        "heldout_log_score",
        "standard_error",
        "difference",
        "difference_error",
        "observations",
    ]
    return pl.DataFrame(rows, columns, orient="row")
