"""Genome-wide shifts: the median change of the regions at each level.

They are taken from the samples directly. Fitted with the rest, a shift and a lopsided distribution
of steps could stand in for each other.
"""

from collections.abc import Collection

import numpy as np
import polars as pl

from methloom.core.data import Tree
from methloom.core.lineage import Floats
from methloom.phylo.layout import Indices, Singles
from methloom_lineage.levels.grid import LEVELS
from methloom_lineage.levels.observations import LEVEL, REGION, Observations

BANDS = 0.1, 0.4, 0.7
FEWEST_REGIONS = 25  # in a band. Fewer could be switches, and are listed as such.
MEDIAN_ERROR = 0.93  # times the interquartile range, over the root of the count
LEAST_BAND_GAP = 0.01  # so that a later branch can still tell the bands apart, and undo a loss
LEAST_Z = 2.0  # standard errors, below which a median is taken for 0


def median_shift(banded_by: Floats, before: Floats, after: Floats) -> Floats:
    """At each of `LEVELS`: a line through the median change in each band. NaN is left out."""
    bands, changes, points = np.digitize(banded_by, BANDS), after - before, [(0.0, 0.0)]
    for band in range(len(BANDS) + 1):
        members = (bands == band) & np.isfinite(changes)
        if (count := members.sum()) >= FEWEST_REGIONS:
            low, median, high = np.quantile(changes[members], [0.25, 0.5, 0.75])
            z_score = abs(median) * count**0.5 / max(MEDIAN_ERROR * (high - low), 1e-9)
            start = max(np.median(before[members]), points[-1][0] + LEAST_BAND_GAP * (band > 0))
            end = start + median * np.clip(z_score - LEAST_Z, 0, 1)
            points.append((start, max(end, LEAST_BAND_GAP * band) - start))
    del points[0]
    if not points:
        return np.zeros(len(LEVELS))
    # Beyond the bands, a loss is a share of what is methylated, and a gain of what is not.
    (first, at_first), (last, at_last) = points[0], points[-1]
    at_none = max(at_first, 0) / (1 - first) if first < BANDS[-1] else 0
    at_all = min(at_last, 0) / last if last > BANDS[0] else 0
    shift = np.interp(LEVELS, *np.transpose([(0, at_none), *points, (1, at_all)]))
    return np.asarray(np.clip(LEVELS + shift, 0, 1) - LEVELS)


def aligned(observations: Observations, nodes: int) -> Observations:
    """With each replicate's own genome-wide shift from its node taken out, as of conversion."""
    table, means = observations.table.copy(), observations.node_levels(nodes)
    for sample, own in enumerate(observations.own_levels()):
        mean = means[observations.nodes[sample]]
        shift = np.interp(np.nan_to_num(mean), LEVELS, median_shift(mean, mean, own))
        levels = table[sample, :, LEVEL] - observations.purities[sample] * shift
        table[sample, :, LEVEL] = levels.clip(0, 1) * table[sample, :, REGION]
    return observations._replace(table=table)


def proxy_nodes(observations: Observations, tree: Tree, outgroup: Collection[str]) -> Indices:
    """(nodes,): the sampled node whose genome-wide level each node is taken to have.

    An unsampled node takes after the child that is most like its neighbours as a whole. A root with
    two children is as like one as the other: it takes after the outgroup, or the more methylated.
    """
    levels, source = observations.node_levels(len(tree.names)), np.arange(len(tree.names))
    sampled, neighbours, children = set(observations.nodes), tree.neighbours, tree.children()
    unsampled = [node for node in source if node not in sampled]
    for node in [*unsampled[::-1], *unsampled]:
        levels[node] = (
            pl.DataFrame(levels[list(neighbours[node])], nan_to_null=True).median().row(0)
        )
    for node in unsampled[::-1]:
        if seen := [source[child] for child in children[node] if source[child] in sampled]:
            changes = levels[seen] - levels[node]
            gaps = np.nansum(changes, axis=1) / np.isfinite(changes).sum(axis=1).clip(1)
            outside = [each for each in seen if tree.names[each] in outgroup]
            if node == 0 and len(seen) == 2:
                source[node] = outside[0] if outside else seen[gaps.argmax()]
            else:
                source[node] = seen[np.abs(gaps).argmin()]
    for node in unsampled:
        if source[node] not in sampled:
            source[node] = source[tree.parents[node]]
    return source


def branch_shifts(
    observations: Observations, tree: Tree, proxies: Indices, smoothed: Singles
) -> Floats:
    """(nodes, points). Regions are banded by their `smoothed` levels, (nodes, regions).

    Banding by the parent's reads would make their noise look like a shift towards the middle.
    """
    levels, above = observations.node_levels(len(tree.names)), proxies[[0, *tree.parents[1:]]]
    return np.array(
        list(map(median_shift, smoothed[above], levels[above], levels[proxies], strict=True))
    )
