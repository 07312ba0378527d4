"""q-values of regions, from the scores of regions found in decoy comparisons."""

import numpy as np

from methloom.core.emissions import Floats

TAIL = 30
"""Beyond this many of the best decoys, their number is extrapolated as well as counted."""


def q_values(
    scores: Floats, decoy_scores: Floats, decoy_genomes: float, doubts: Floats | None = None
) -> Floats:
    """The least false discovery rate at which each score passes.

    The decoys came from scanning `decoy_genomes` times as many bins as the scores did. `doubts`
    are each region's probability of being false in a way that the decoys do not imitate.
    """
    order = np.argsort(-scores, kind="stable")
    false = _decoys_above(scores[order], np.sort(decoy_scores)) / decoy_genomes
    if doubts is not None:
        false += doubts[order].cumsum()
    # About one standard deviation more, so that the rate holds in most studies, not on average.
    rates = (false + false / np.sqrt(1 + false)) / np.arange(1, len(scores) + 1)
    q = np.empty(len(scores))
    q[order] = np.minimum.accumulate(rates[::-1])[::-1].clip(max=1)
    return q


def _decoys_above(scores: Floats, decoys: Floats) -> Floats:
    """A log Bayes factor's tail under the null falls off as exp(-score), or slower if misfitted."""
    counted = len(decoys) - np.searchsorted(decoys, scores)
    tail = decoys[-TAIL:] if len(decoys) else np.zeros(1)
    decay = max(1.0, float(np.mean(tail - tail[0])))
    extrapolated = (len(tail) + 1) * np.exp(-(scores - tail[0]).clip(min=0) / decay)
    return np.asarray(np.maximum(counted, extrapolated))
