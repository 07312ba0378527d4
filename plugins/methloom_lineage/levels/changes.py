"""All that the reads' levels say about a study."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from methloom.core.analysis import Job
from methloom.core.data import Study
from methloom.phylo.layout import Singles
from methloom.text.sheet import name_key
from methloom_lineage.levels.events import event_table
from methloom_lineage.levels.global_change import global_changes
from methloom_lineage.levels.observations import observed
from methloom_lineage.levels.posterior import DRAWS, inferred_levels
from methloom_lineage.levels.replication import noise_tests
from methloom_lineage.levels.shifts import proxy_nodes
from methloom_lineage.levels.spans import spans_of
from methloom_lineage.outputs import IS_CALL

MOST_DOUBT = 1e-4  # the chance that all of a branch's calls are false
FAR_FROM_ZERO = 0.2  # a call whose interval stays this far from 0 is beyond doubt


class Changes(NamedTuple):
    levels: Singles
    """(nodes, regions)"""
    events: pl.DataFrame
    branches: pl.DataFrame
    """Columns for branches.tsv."""


def level_changes(
    study: Study,
    outgroup: Collection[str],
    min_change: float,
    has_global_change: bool,
    seed: int,
    job: Job,
) -> Changes:
    tree, observations = study.tree, observed(study, job)
    keys = set(map(name_key, outgroup))
    outgroup = [name for name in tree.names if name_key(name) in keys]  # as the tree spells them
    spans = spans_of(tree, set(observations.nodes.tolist()), outgroup)
    proxies = proxy_nodes(observations, tree, outgroup) if has_global_change else None
    levels, moves = inferred_levels(observations, tree, spans, min_change, proxies, seed, job)
    events = event_table(study, observations, moves)
    branches = _call_counts(events.filter(IS_CALL), study).hstack(noise_tests(study, spans))
    if proxies is not None:
        branches = branches.hstack(global_changes(observations, tree, proxies, moves))
    is_clear = pl.Series(_have_sure_calls(events, tree.names[1:]))
    if proxies is not None:
        is_clear |= branches["global_call"].is_in(["gain", "loss"]).fill_null(False)
    branches = branches.with_columns(pl.col("exceeds_noise") | is_clear)
    return Changes(levels, events, branches)


def _have_sure_calls(events: pl.DataFrame, branches: Sequence[str]) -> list[bool]:
    """A few regions can change beyond doubt, and yet add next to nothing to the mean of all."""
    is_near_zero = pl.max_horizontal("change_low", -pl.col("change_high")) < FAR_FROM_ZERO
    all_false = ((1 - pl.col("probability")).clip(1 / DRAWS) * is_near_zero).product()
    doubts = dict(events.filter(IS_CALL).group_by("node").agg(all_false).rows())
    return [doubts.get(name, 1) < MOST_DOUBT for name in branches]


def _call_counts(calls: pl.DataFrame, study: Study) -> pl.DataFrame:
    names = study.tree.names

    def count(direction: str) -> np.ndarray:
        nodes = calls.filter(direction=direction)["node"].cast(pl.Enum(names)).to_physical()
        return np.bincount(nodes.to_numpy(), minlength=len(names))[1:]

    gains, losses = count("hyper"), count("hypo")
    share = (gains + losses) / len(study.islands.names)
    return pl.DataFrame({"share_switched": share, "gains": gains, "losses": losses})
