"""What the terminal says of the fit."""

from collections.abc import Iterator

import numpy as np

from methloom.core.lineage import Evidence, Floats
from methloom.core.sampling import Posterior
from methloom.report.wording import listed, number
from methloom_lineage.estimates import is_still_prior, length_draws, length_priors, total_interval


def summary(evidence: Evidence, posterior: Posterior, of_calls: list[str]) -> list[str]:
    def total(draws: Floats) -> str:
        mean, low, high = map(number, total_interval(posterior, draws))
        return f"{mean} (95% interval {low} to {high})"

    islands, nodes = evidence.islands, len(evidence.tree.names)
    lines = [
        f"Islands: {len(islands.names):,}; CpGs: {islands.offsets[-1]:,}; nodes: {nodes:,}.",
        f"Tree length: {total(length_draws(evidence, posterior))}.",
        f"Single-site changes of state per CpG: {total(posterior.by_branch['changes'])}.",
    ]
    return [*lines, *of_calls, *_of_convergence(posterior)]


def _of_convergence(posterior: Posterior) -> Iterator[str]:
    if posterior.shortfall:
        yield f"THE {'CHAINS' if posterior.chains else 'FIT'} DID NOT CONVERGE."
    elif posterior.chains:
        yield "The chains converged."


def cautions(evidence: Evidence, posterior: Posterior) -> Iterator[str]:
    priors = {**length_priors(evidence, posterior), **posterior.process.parameters}
    names = [
        name
        for name, draws in posterior.draws.items()
        if not posterior.is_point_estimate
        and name in priors
        and is_still_prior(draws, priors[name])  # type: ignore[arg-type]
    ]
    if names:
        yield f"The data say little about {listed(names)}: the posterior is close to the prior."
    length_spread = np.log(length_draws(evidence, posterior).sum(axis=1)).std()
    if length_spread > max(0.1, 2 * np.log(posterior.by_branch["changes"].sum(axis=1)).std()):
        yield (
            "The data fix the amount of change much better than the lengths, which trade off "
            "against the share of invariant CpGs. Compare studies by `changes` in branches.tsv."
        )
