"""The answer in plain words, and how far to trust it."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from methloom.core.lineage import Evidence, Floats, Posterior, Process
from methloom_lineage.outputs import INTERVAL, branch_table, parameter_table

MOST_NAMES = 8


def summary(evidence: Evidence, posterior: Posterior, out: Path) -> str:
    islands, nodes = evidence.islands, len(evidence.tree.names)
    totals = {name: _with_interval(each.sum(axis=1)) for name, each in posterior.by_branch.items()}
    lines = [
        f"{len(islands.names):,} islands, {islands.offsets[-1]:,} CpGs, {nodes:,} nodes.",
        f"Tree length: {_with_interval(_tree_length(evidence, posterior))}.",
        f"Single-site changes of state per CpG: {totals['changes']}.",
    ]
    if posterior.events and posterior.by_branch["iwe_count"].any():
        placed = np.count_nonzero(posterior.events.probability >= 0.5)
        lines.append(
            f"Island-wide events: {totals['iwe_count']}; "
            f"{placed:,} placed with probability 0.5 or more."
        )
    if posterior.shortfall:
        lines.append(
            f"THE CHAINS DID NOT CONVERGE: {posterior.shortfall}. Do not rely on these results. "
            "To carry on, add --resume and a higher --set sampler.max_sweeps=N."
        )
    else:
        lines.append(
            f"The chains converged: lowest ESS {min(posterior.ess.values()):,.0f}, "
            f"highest R-hat {max(posterior.rhat.values()):.3f}."
        )
    return "\n".join([*lines, f"Results are in {out}"])


def cautions(process: Process, evidence: Evidence, posterior: Posterior) -> Iterator[str]:
    parameters, branches = (
        parameter_table(process, posterior),
        branch_table(process, evidence, posterior),
    )
    names = [
        *parameters.filter(set_by="prior")["parameter"],
        *(f"length.{node}" for node in branches.filter(set_by="prior")["node"]),
    ]
    if names:
        more = f" and {len(names) - MOST_NAMES} more" if len(names) > MOST_NAMES else ""
        listed = ", ".join(names[:MOST_NAMES]) + more
        yield f"The data say little about {listed}: the posterior is close to the prior."
    length_spread = np.log(_tree_length(evidence, posterior)).std()
    if length_spread > max(0.1, 2 * np.log(posterior.by_branch["changes"].sum(axis=1)).std()):
        yield (
            "The data fix the amount of change much better than the lengths, which trade off "
            "against the share of invariant CpGs. Compare studies by `changes` in branches.tsv."
        )


def _tree_length(evidence: Evidence, posterior: Posterior) -> Floats:
    return np.sum([posterior.draws(f"length.{name}") for name in evidence.tree.names[1:]], axis=0)  # type: ignore[no-any-return]


def _with_interval(draws: Floats) -> str:
    mean, low, high = (
        f"{x:,.0f}" if x >= 100 else f"{x:.3g}"
        for x in (draws.mean(), *np.quantile(draws, INTERVAL))
    )
    return f"{mean} (95% interval {low} to {high})"
