"""Effective sample size and R-hat (Vehtari et al. 2021), and the limit that R-hat must meet."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import chdtri

from methloom.core.lineage import Floats
from methloom.core.sampling import evenly_thinned


def effective_sizes(traces: Sequence[Floats]) -> Floats:
    """Bulk ESS of each column of the chains' (draws, parameters) traces."""
    from arviz_stats.base import array_stats  # slow to load, so chains start without it

    stacked = _stacked(traces)
    sizes = array_stats.ess(stacked, method="bulk")
    return np.where(np.ptp(stacked, axis=(1, 2)) > 0, np.nan_to_num(sizes), 0)  # stuck is not mixed


def rhats(traces: Sequence[Floats]) -> Floats:
    """Rank-normalised split R-hat. A lone chain is judged by its halves."""
    from arviz_stats.base import array_stats

    chains = traces if len(traces) > 1 else np.array_split(traces[0], 2)
    with np.errstate(all="ignore"):
        values = array_stats.rhat(_stacked(chains))
    return np.where(np.isfinite(values), values, math.inf)


def rhat_limit(parameters: int, chains: int, ess: float) -> float:
    """1.01, or else the value that the worst of so many well-mixed parameters typically shows.

    Over h half-chains that agree, R-hat squared is about 1 + h / ESS * (chi2 / (h - 1) - 1).
    """
    halves = 2 * max(chains, 2)
    median_of_worst = chdtri(halves - 1, 1 - 0.5 ** (1 / (2 * parameters)))  # bulk and tail of each
    typical = math.sqrt(1 + halves / ess * (median_of_worst / (halves - 1) - 1))
    return min(max(typical, 1.01), 1.05)


def _stacked(traces: Sequence[Floats]) -> Floats:
    """(parameters, chains, draws)"""
    return np.stack(evenly_thinned(traces)).transpose(2, 0, 1)
