"""Extending the chains until together they have converged, and pooling what they drew."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from methloom.core.lineage import Evidence, Floats, IslandProcess
from methloom.core.sampling import EventSummary, Posterior, Run
from methloom.phylo.dynamics import Values
from methloom.phylo.workers import workers
from methloom_rjmcmc.chain import Chain
from methloom_rjmcmc.diagnostics import effective_sizes, rhat_limit, rhats
from methloom_rjmcmc.ensemble import Ensemble
from methloom_rjmcmc.frequency_prior import with_learned_prior
from methloom_rjmcmc.settings import ChainSettings
from methloom_rjmcmc.tallies import (
    AFTER,
    BEFORE,
    CHANGES,
    EVENTS,
    RATE_FACTOR,
    SWITCHED,
    VISITS,
)
from methloom_rjmcmc.target import Target

EXTENSION = 1.15
STATE_DRAWS = 120  # each gives exact probabilities, so few are needed
STATE_DRAWS_PER_STEP = 5  # of the global parameters, which move the states far less than events do


@contextmanager
def _prepared(
    process: IslandProcess, evidence: Evidence, settings: ChainSettings, run: Run
) -> Iterator[tuple[Target, Ensemble]]:
    with (
        workers(process, run.job.threads) as helpers,
        run.job.display.progress(run.description) as show,
    ):
        target = Target(with_learned_prior(process, evidence), evidence, helpers)
        yield target, Ensemble(target, settings, run, show)


def run_one_chain(
    process: IslandProcess, evidence: Evidence, settings: ChainSettings, run: Run, index: int
) -> None:
    with _prepared(process, evidence, settings, run) as (_, ensemble):
        ensemble.advance([index])
        ensemble.save()


def sample(
    process: IslandProcess, evidence: Evidence, settings: ChainSettings, run: Run
) -> Posterior:
    with _prepared(process, evidence, settings, run) as (target, ensemble):
        while True:
            chains = ensemble.advance(range(settings.chains))
            posterior = _pooled(target, chains, settings)
            if not posterior.shortfall or all(len(c.draws) >= settings.max_sweeps for c in chains):
                break
            # The diagnostics thin all chains to the shortest, so that is the one to extend.
            least_draws = math.ceil(EXTENSION * min(len(chain.draws) for chain in chains))
            for chain in chains:
                chain.least_draws = least_draws
        ensemble.save()
        run.job.facts["sweeps"] = [
            {"warm_up": c.warm_up_sweeps, "kept": len(c.draws)} for c in chains
        ]
        if not run.needs_states:
            return posterior
        states = target.likelihood.mean_states(_further_draws(target, chains))
        return replace(posterior, states=states)


def _further_draws(
    target: Target, chains: list[Chain]
) -> Iterator[tuple[Values, Sequence[Floats]]]:
    for chain in chains:
        for draw in range(math.ceil(STATE_DRAWS / len(chains))):
            if draw % STATE_DRAWS_PER_STEP:
                target.move_islands(chain.position, chain.islands)
            else:
                chain.advance(target)
            yield target.coordinates.values(chain.position)[0], chain.islands.histories


def _pooled(target: Target, chains: list[Chain], settings: ChainSettings) -> Posterior:
    names = target.coordinates.names
    traces = [np.array(chain.draws) for chain in chains]
    ess = dict(zip(names, effective_sizes(traces).tolist(), strict=True))
    rhat = dict(zip(names, rhats(traces).tolist(), strict=True))
    by_branch = np.concatenate([chain.by_branch for chain in chains])
    rows = {"changes": CHANGES, "iwe_count": EVENTS, "islands_switched": SWITCHED}
    if "iwe_rate_spread" in names:
        rows["iwe_rate_factor"] = RATE_FACTOR
    by_island = np.sum([chain.islands.tallies for chain in chains], axis=0)
    visits = by_island[:, :, VISITS]
    return Posterior(
        target.process,
        draws=dict(zip(names, np.concatenate(traces).T, strict=True)),
        by_branch={name: by_branch[:, row] for name, row in rows.items()},
        chains=[dict(zip(names, trace.T, strict=True)) for trace in traces],
        ess=ess,
        rhat=rhat,
        events=EventSummary(
            visits / len(by_branch),
            by_island[:, :, BEFORE] / visits.clip(1),
            by_island[:, :, AFTER] / visits.clip(1),
        ),
        shortfall=_shortfall(ess, rhat, settings),
    )


def _shortfall(
    ess: dict[str, float], rhat: dict[str, float], settings: ChainSettings
) -> str | None:
    limit = rhat_limit(len(rhat), settings.chains, settings.target_ess)
    thinnest, farthest = min(ess, key=ess.__getitem__), max(rhat, key=rhat.__getitem__)
    faults = []
    if ess[thinnest] < settings.target_ess:
        faults.append(f"{thinnest} has an ESS of {ess[thinnest]:.0f}, below {settings.target_ess}")
    if rhat[farthest] > limit:
        faults.append(f"{farthest} has an R-hat of {rhat[farthest]:.3f}, above {limit:.3f}")
    return ", and ".join(faults) or None
