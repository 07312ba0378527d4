"""The table of calls: each probable move of a region, beside what its reads show."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import polars as pl

from methloom.core.data import Sample, Study
from methloom_lineage.levels.moves import Move
from methloom_lineage.levels.observations import REGION, Observations
from methloom_lineage.outputs import island_places, with_q_values
from methloom_lineage.reads import depth_weights, levels_of, site_reads

SCHEMA = {
    "node": pl.String,
    **dict.fromkeys(["probability", "methylation_before", "methylation_after"], pl.Float64),
    "direction": pl.String,
    **dict.fromkeys(["change", "change_low", "change_high"], pl.Float64),
    "cpgs": pl.Int64,
    **dict.fromkeys(["observed_before", "observed_after"], pl.Float64),
    **dict.fromkeys(["from_node", "other_branch"], pl.String),
}


def event_table(study: Study, observations: Observations, moves: Sequence[Move]) -> pl.DataFrame:
    """Most probable first, and then largest. A move needs reads on both of its sides."""
    names, by_node = study.tree.names, defaultdict(list)
    for sample in study.samples:
        by_node[sample.node].append(sample)
    rows = []
    for move in sorted(moves, key=lambda each: -abs(each.after - each.before)):
        path, covering = move.span.nodes, observations.table[:, move.region, REGION] > 0
        with_reads = set(observations.nodes[covering].tolist())
        ends = [
            [each for node in study.tree.nearest(end, with_reads, inward) for each in by_node[node]]
            for end, inward in ((path[0], path[1]), (path[-1], path[-2]))
        ]
        if not all(ends):
            continue
        others = [names[node] for node in move.span.branches() if node != move.node]
        rows.append(
            (
                *(names[move.node], move.probability, move.before, move.after),
                "hyper" if move.after > move.before else "hypo",
                *(move.after - move.before, move.low, move.high),
                *_observed(ends, slice(*study.islands.offsets[move.region : move.region + 2])),
                *(names[path[0]], ",".join(others) or None),
                move.region,
            )
        )
    table = pl.DataFrame(rows, {**SCHEMA, "region": pl.Int64}, orient="row")
    places = island_places(study.islands)[table.drop_in_place("region")]
    events = with_q_values(places.hstack(table))
    first = [*places.columns, *list(SCHEMA)[:5], "q_value"]
    return events.select(*first, pl.exclude(first))


def _observed(ends: list[list[Sample]], sites: slice) -> tuple[int, float | None, float | None]:
    """The CpGs that both ends cover, and each end's mean level at those."""
    nothing = np.zeros((2, sites.stop - sites.start), np.float32)
    reads = [sum((site_reads(each, sites) for each in end), nothing) for end in ends]
    weights = depth_weights(np.minimum(reads[0][1], reads[1][1]))
    if not weights.any():
        return 0, None, None
    before, after = (np.nansum(weights * levels_of(each)) / weights.sum() for each in reads)
    return int(np.count_nonzero(weights)), float(before), float(after)
