"""Every method's branch lengths side by side, and how well each follows elapsed time."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from methloom.core.analysis import Job
from methloom.core.data import Study
from methloom.core.errors import InputError
from methloom.core.lineage import Evidence, is_observed
from methloom.core.sampling import Posterior
from methloom_lineage.estimates import branch_table


def length_table(evidence: Evidence, fits: Mapping[str, Posterior]) -> pl.DataFrame:
    """A model's `value` is its single-site changes of state per CpG, which all models share."""
    models = [
        branch_table(evidence, posterior).select(
            "node",
            "parent",
            "length",
            method=pl.lit(label),
            value="changes",
            low="changes_low",
            high="changes_high",
        )
        for label, posterior in fits.items()
    ]
    distances = pl.DataFrame(
        [_distances(evidence, node) for node in range(1, len(evidence.tree.names))],
        {"hamming": pl.Float64, "euclidean": pl.Float64},
        orient="row",
    )
    branches = models[0].select("node", "parent")
    others = [branches.with_columns(method=pl.lit(each.name), value=each) for each in distances]
    value = pl.col("value").fill_nan(None)
    share = pl.when(value.is_not_null().all()).then(value / value.sum()).over("method")
    table = pl.concat([*models, *others], how="diagonal")
    return table.select(
        "node", "parent", "method", value, "low", "high", share.alias("share_of_tree"), "length"
    )


def _distances(evidence: Evidence, node: int) -> tuple[float, float]:
    """The share of CpGs whose likeliest states differ, and the root mean square difference of the
    islands' mean methylation. Both need CpGs that are observed at both ends of the branch."""
    ends = [
        evidence.likelihoods[end]
        for end in (node, evidence.tree.parents[node])
        if end in evidence.likelihoods
    ]
    shared = np.all([is_observed(each) for each in ends], axis=0)
    if len(ends) < 2 or not shared.any():
        return np.nan, np.nan
    change = (ends[0].argmax(axis=1) - ends[1].argmax(axis=1)) * shared
    net, counts = (
        np.add.reduceat(each, evidence.islands.offsets[:-1], dtype=float)
        for each in (change / 2, shared)
    )
    shifts = net[counts > 0] / counts[counts > 0]
    return np.count_nonzero(change) / shared.sum(), np.sqrt(np.mean(shifts**2))


def node_times(study: Study) -> dict[str, float]:
    """By node name, as far as the sheet gives them."""
    times: dict[str, float] = {}
    for sample in study.samples:
        name = study.tree.names[sample.node]
        if sample.time is not None and times.setdefault(name, sample.time) != sample.time:
            raise InputError(f"the samples of the node '{name}' have different times in the sheet")
    for name, parent in zip(study.tree.names[1:], study.tree.parents[1:], strict=True):
        if times.get(name, np.inf) < times.get(study.tree.names[parent], -np.inf):
            raise InputError(
                f"'{name}' has an earlier time than its parent. Times count from one start."
            )
    return times


def time_fit(times: Mapping[str, float], lengths: pl.DataFrame, job: Job) -> pl.DataFrame:
    """Each method's regression through the origin on elapsed time. As in R, R2 is uncentred."""
    end, start = (pl.col(key).replace_strict(times, default=None) for key in ("node", "parent"))
    timed = lengths.with_columns(elapsed=end - start).drop_nulls(["elapsed", "value"])
    if timed["node"].n_unique() < 2:
        job.note("The fit to time needs two or more branches with a time at both ends.")
    x, y, count = pl.col("elapsed"), pl.col("value"), pl.len()
    explained = x.dot(y) ** 2 / x.dot(x) / y.dot(y)
    return timed.group_by("method", maintain_order=True).agg(
        slope=x.dot(y) / x.dot(x),
        adjusted_r2=pl.when(count > 1).then(1 - (1 - explained) * count / (count - 1)),
        branches=count,
    )
