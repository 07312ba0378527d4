"""Each branch's mean change over the regions, and whether conversion explains it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import stdtrit

from methloom.core.data import Tree
from methloom.core.lineage import Floats
from methloom.phylo.layout import Indices
from methloom_lineage.estimates import INTERVAL
from methloom_lineage.levels.moves import Move
from methloom_lineage.levels.observations import Observations
from methloom_lineage.levels.shifts import FEWEST_REGIONS

USUAL_SAMPLE_SD, PRIOR_DEGREES = 0.005, 10  # of a library's mean level, at a level of a half
UNMETHYLATED = 0.1
USUAL_CONVERSION_GAP = 0.02  # allowed for where no unmethylated region shows the true one
SCHEMA = {
    **dict.fromkeys([f"global_change{end}" for end in ("", "_low", "_high")], pl.Float64),
    **dict.fromkeys([f"global_share{end}" for end in ("", "_low", "_high")], pl.Float64),
    "global_call": pl.String,
}


def global_changes(
    observations: Observations, tree: Tree, proxies: Indices, moves: Sequence[Move]
) -> pl.DataFrame:
    """A row for each branch. It is empty where the same samples stand in for both of its ends."""
    levels = observations.node_levels(len(tree.names))
    replicates = np.bincount(observations.nodes, minlength=len(tree.names))
    sample_variance, degrees = _between_replicates(observations, levels)
    is_floor = np.nansum(levels, axis=0) < UNMETHYLATED * np.isfinite(levels).sum(axis=0)
    moved = np.zeros(levels.shape, bool)
    for move in moves:
        moved[move.span.branches(), move.region] = True
    # The call allows for the number of branches, and the interval does not.
    reach, call_reach = -stdtrit(degrees, INTERVAL[0] / np.array([1, len(tree.names) - 1]))

    def row(node: int) -> dict[str, Any]:
        ends = proxies[[tree.parents[node], node]]
        used = np.isfinite(levels[ends]).all(axis=0)
        if ends[0] == ends[1] or used.sum() < FEWEST_REGIONS:
            return {}
        before, after = at_ends = levels[ends][:, used]
        change, start = (after - before).mean(), before.mean()
        of_libraries = sample_variance * np.sum(
            _variance_factor(at_ends.mean(axis=1)) / replicates[ends]
        )
        error = np.sqrt(_variance_of_mean(after - before) + of_libraries)
        bounds = change + np.array([0, -reach, reach]) * error
        shares = (bounds / start).clip(-1) if start > reach * error else [None] * 3

        uncalled = np.sign(change) * (after - before)[~moved[node, used]]
        is_general = len(uncalled) > 1 and uncalled.mean() > 2 * _variance_of_mean(uncalled) ** 0.5
        unexplained = change - _by_conversion(before, after, is_floor[used], change)
        if abs(change) <= call_reach * error or not is_general:
            call = "none"
        elif np.sign(change) * unexplained <= reach * error:
            call = "conversion"
        else:
            call = "gain" if change > 0 else "loss"
        return dict(zip(SCHEMA, [*bounds, *shares, call], strict=True))

    return pl.DataFrame(list(map(row, range(1, len(tree.names)))), SCHEMA)


def _between_replicates(observations: Observations, levels: Floats) -> tuple[float, float]:
    """The variance of a library's mean level around its node's, and its degrees of freedom."""
    means = levels[observations.nodes]
    gaps = observations.own_levels() - means
    counts = np.isfinite(gaps).sum(axis=1).clip(1)
    squares = (np.nansum(gaps, axis=1) / counts) ** 2
    squares /= _variance_factor(np.sum(means, axis=1, where=np.isfinite(gaps)) / counts)
    degrees = PRIOR_DEGREES + len(means) - len(set(observations.nodes))
    return (PRIOR_DEGREES * USUAL_SAMPLE_SD**2 + squares.sum()) / degrees, degrees


def _variance_factor(levels: Floats) -> Floats:
    """Libraries vary less near 0 and 1."""
    return (4 * levels * (1 - levels)).clip(0.01)


def _variance_of_mean(values: Floats) -> float:
    return float(values.var(ddof=1) / len(values))


def _by_conversion(
    before: Floats, after: Floats, is_floor: NDArray[np.bool_], change: float
) -> float:
    """Failed conversion adds a share of what is unmethylated, which unmethylated regions show."""
    unmethylated = 1 - before.mean()
    if is_floor.sum() < FEWEST_REGIONS:
        return float(np.sign(change) * USUAL_CONVERSION_GAP * unmethylated)
    gap = np.median((after - before)[is_floor]) / (1 - np.median(before[is_floor]))
    return float(gap * unmethylated)
