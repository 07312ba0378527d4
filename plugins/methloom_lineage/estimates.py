"""The tables of parameters and of branches."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from scipy.special import gammainc

from methloom.core.lineage import Evidence, Floats, IslandProcess
from methloom.core.priors import Beta, LogNormal, Prior
from methloom.core.sampling import Posterior
from methloom.phylo.branch_factors import LENGTH, log_branch_factors

INTERVAL = 0.025, 0.975
INTENSITY_DRAWS = 300
PROBABLE = 0.5  # from here on, an event counts as placed on its branch
ESTIMATE_SCHEMA = {
    **dict.fromkeys(["mean", "low", "high"], pl.Float64),
    "ess": pl.Int64,
    **dict.fromkeys(["rhat", "standard_error"], pl.Float64),
    "set_by": pl.String,
}


def is_still_prior(draws: Floats, prior: Prior) -> bool:
    """True if the data have neither narrowed the prior by a fifth nor moved it by one SD."""
    if isinstance(prior, LogNormal):
        draws, mean, sd = np.log(draws), prior.log_mean, prior.log_sd
    else:
        mean = prior.a / (prior.a + prior.b)
        sd = (mean * (1 - mean) / (prior.a + prior.b + 1)) ** 0.5
    return bool(draws.std() > 0.8 * sd and abs(draws.mean() - mean) < sd)


def interval(posterior: Posterior, draws: Floats) -> tuple[Any, Any, Any]:
    """The estimate and its 95% interval. An estimate at a boundary is inside its interval."""
    estimate, (low, high) = posterior.estimate(draws), np.quantile(draws, INTERVAL, axis=0)
    if posterior.is_point_estimate:
        low, high = np.minimum(low, estimate), np.maximum(high, estimate)
    return estimate, low, high


def total_interval(posterior: Posterior, draws: Floats) -> tuple[Any, Any, Any]:
    """Of the sum over branches. No draw around a point estimate is negative, so with many short
    branches their sum lies above the estimate's, and is scaled back to it."""
    totals = draws.sum(axis=1)
    if posterior.is_point_estimate:
        totals[1:] *= totals[0] / np.median(totals[1:])
    return interval(posterior, totals)


def _estimate(name: str, prior: Prior | float | None, posterior: Posterior) -> dict[str, Any]:
    if name not in posterior.draws:
        return {"mean": prior, "low": prior, "high": prior, "set_by": "fixed"}
    draws = posterior.draws[name]
    has_prior = isinstance(prior, LogNormal | Beta) and not posterior.is_point_estimate
    return {
        **dict(zip(["mean", "low", "high"], interval(posterior, draws), strict=True)),
        "ess": round(posterior.ess[name]) if posterior.ess else None,
        "rhat": posterior.rhat.get(name),
        "standard_error": draws.std(),
        "set_by": "prior" if has_prior and is_still_prior(draws, prior) else "data",  # type: ignore[arg-type]
    }


def parameter_table(posterior: Posterior) -> pl.DataFrame:
    priors = posterior.process.parameters
    free = [name for name in posterior.draws if not name.startswith("length.")]
    names = list(dict.fromkeys([*priors, *free]))
    rows = [_estimate(name, priors.get(name), posterior) for name in names]
    return pl.DataFrame(rows, ESTIMATE_SCHEMA).insert_column(0, pl.Series("parameter", names))


def length_priors(evidence: Evidence, posterior: Posterior) -> dict[str, LogNormal]:
    """By `length.<node>`, at the estimates of the model's other parameters."""
    process, tree = posterior.process, evidence.tree
    fixed = {name: each for name, each in process.parameters.items() if isinstance(each, float)}
    values = fixed | {name: posterior.estimate(draws) for name, draws in posterior.draws.items()}
    medians = process.length.log_mean + log_branch_factors(process, values, tree)[LENGTH]
    return {
        f"length.{name}": replace(process.length, log_mean=median)
        for name, median in zip(tree.names[1:], medians[1:], strict=True)
    }


def length_draws(evidence: Evidence, posterior: Posterior) -> Floats:
    """(draws, branches)"""
    return np.column_stack([posterior.draws[f"length.{name}"] for name in evidence.tree.names[1:]])


def branch_table(
    evidence: Evidence, posterior: Posterior, support: Floats | None = None
) -> pl.DataFrame:
    names, islands = evidence.tree.names, len(evidence.islands.names)
    rows = [_estimate(*each, posterior) for each in length_priors(evidence, posterior).items()]
    lengths = pl.DataFrame(rows, ESTIMATE_SCHEMA)
    by_branch = {name: draws[:, 1:] for name, draws in posterior.by_branch.items()}
    counts = by_branch.get("iwe_count", np.zeros((1, len(rows))))
    columns = {
        "node": names[1:],
        "parent": [names[parent] for parent in evidence.tree.parents[1:]],
        **_with_bounds("length", *lengths["mean", "low", "high"]),
        "iwe_count": counts.mean(axis=0),
        "ess": lengths["ess"],
        "rhat": lengths["rhat"],
        "standard_error": lengths["standard_error"],
        **_with_bounds("changes", *interval(posterior, by_branch["changes"])),
        "share_switched": by_branch.get("islands_switched", counts).mean(axis=0) / islands,
    }
    process = posterior.process
    if isinstance(process, IslandProcess) and process.iwe_rate != 0:
        exposure = length_draws(evidence, posterior) * islands
        columns |= _with_bounds("iwe_intensity", *_intensity(counts, exposure))
    if (factors := by_branch.get("iwe_rate_factor")) is not None:
        columns |= _with_bounds("iwe_rate_factor", *interval(posterior, factors))
    if support is not None:
        columns["support"] = pl.Series(support[1:]).fill_nan(None)
    observed = [node in evidence.likelihoods for node in range(1, len(names))]
    return pl.DataFrame({**columns, "observed": observed, "set_by": lengths["set_by"]})


def _with_bounds(name: str, estimate: Any, low: Any, high: Any) -> dict[str, Any]:
    return {name: estimate, f"{name}_low": low, f"{name}_high": high}


def _intensity(counts: Floats, exposure: Floats) -> tuple[Floats, Floats, Floats]:
    """Events per island and unit length, with 95% intervals that hold for all branches at once.

    The intervals are Bonferroni's, of the rate behind the counts: given a draw, that rate is
    Gamma(count + 1/2, exposure). So a branch with few events does not seem to differ by chance.
    """
    thinned = slice(None, None, 1 + len(counts) // INTENSITY_DRAWS)
    tail = INTERVAL[0] / counts.shape[1]
    quantiles = np.array([[tail], [1 - tail]])
    log_bounds, step = np.full((2, counts.shape[1]), -10.0), 10.0
    for _ in range(16):  # bisection
        below = gammainc(counts[thinned] + 0.5, np.exp(log_bounds)[:, None] * exposure[thinned])
        log_bounds += np.where(below.mean(axis=1) < quantiles, step, -step)
        step /= 2
    estimate, (low, high) = (counts / exposure).mean(axis=0), np.exp(log_bounds)
    return estimate, np.minimum(low, estimate), high
