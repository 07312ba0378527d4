"""q-values of regions, from the scores of regions found where nothing differs."""

import numpy as np

from methloom.core.emissions import Floats

TAIL = 30
"""Beyond this many of the best null scores, their number is extrapolated as well as counted."""


def q_values(
    scores: Floats, null_scores: Floats, null_genomes: float, local_rates: Floats | None = None
) -> Floats:
    """The least false discovery rate at which each score passes.

    The null scores came from scanning `null_genomes` times as many bins as the scores did.
    `local_rates` are each region's probability of being false in a way that those scans lack.
    """
    order = np.argsort(-scores, kind="stable")
    false = _nulls_above(scores[order], np.sort(null_scores)) / null_genomes
    if local_rates is not None:
        false += local_rates[order].cumsum()
    # About one standard deviation more, so that the rate holds in most studies, not on average.
    rates = (false + false / np.sqrt(1 + false)) / np.arange(1, len(scores) + 1)
    q = np.empty(len(scores))
    q[order] = np.minimum.accumulate(rates[::-1])[::-1].clip(max=1)
    return q


def _nulls_above(scores: Floats, nulls: Floats) -> Floats:
    """A log Bayes factor's tail under the null falls off as exp(-score), or slower if misfitted."""
    counted = len(nulls) - np.searchsorted(nulls, scores)
    tail = nulls[-TAIL:] if len(nulls) else np.zeros(1)
    decay = max(1.0, float(np.mean(tail - tail[0])))
    extrapolated = (len(tail) + 1) * np.exp(-(scores - tail[0]).clip(min=0) / decay)
    return np.asarray(np.maximum(counted, extrapolated))
