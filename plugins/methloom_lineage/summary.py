"""The answer in plain words, and how far to trust it."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from methloom.core.lineage import Evidence, Floats
from methloom.core.sampling import Posterior
from methloom.report.wording import listed, number
from methloom_lineage.estimates import PROBABLE, interval, is_still_prior, length_draws

REMEDY = "Raise sampler.max_sweeps. On the command line, --resume then carries on from here."


def summary(evidence: Evidence, posterior: Posterior, out: Path) -> str:
    def total(draws: Floats) -> str:
        mean, low, high = map(number, interval(posterior, draws.sum(axis=1)))
        return f"{mean} (95% interval {low} to {high})"

    islands, nodes = evidence.islands, len(evidence.tree.names)
    lines = [
        f"Islands: {len(islands.names):,}; CpGs: {islands.offsets[-1]:,}; nodes: {nodes:,}.",
        f"Tree length: {total(length_draws(evidence, posterior))}.",
        f"Single-site changes of state per CpG: {total(posterior.by_branch['changes'])}.",
    ]
    if posterior.events and posterior.by_branch["iwe_count"].any():
        placed = np.count_nonzero(posterior.events.probability >= PROBABLE)
        lines.append(
            f"Island-wide events: {total(posterior.by_branch['iwe_count'])}; "
            f"{placed:,} placed with probability {PROBABLE} or more."
        )
    return "\n".join([*lines, _verdict(posterior), f"Results are in {out}"])


def _verdict(posterior: Posterior) -> str:
    if not posterior.chains:
        fault = f"THE FIT DID NOT CONVERGE: {posterior.shortfall}. Do not rely on these results."
        return fault if posterior.shortfall else "The fit converged."
    if posterior.shortfall:
        return (
            f"THE CHAINS DID NOT CONVERGE: {posterior.shortfall}. Do not rely on these results. "
            + REMEDY
        )
    return (
        f"The chains converged: lowest ESS {min(posterior.ess.values()):,.0f}, "
        f"highest R-hat {max(posterior.rhat.values()):.3f}."
    )


def cautions(evidence: Evidence, posterior: Posterior) -> Iterator[str]:
    process = posterior.process
    names = [
        name
        for name, draws in posterior.draws.items()
        if not posterior.is_point_estimate
        and is_still_prior(draws, process.parameters.get(name, process.length))  # type: ignore[arg-type]
    ]
    if names:
        yield f"The data say little about {listed(names)}: the posterior is close to the prior."
    length_spread = np.log(length_draws(evidence, posterior).sum(axis=1)).std()
    if length_spread > max(0.1, 2 * np.log(posterior.by_branch["changes"].sum(axis=1)).std()):
        yield (
            "The data fix the amount of change much better than the lengths, which trade off "
            "against the share of invariant CpGs. Compare studies by `changes` in branches.tsv."
        )
