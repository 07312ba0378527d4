"""Running the chains side by side until together they have converged."""

import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from methloom.core.analysis import Job
from methloom.core.lineage import Checkpoint, EventSummary, Evidence, IslandProcess, Posterior
from methloom.phylo.kernels import blaming_kernels
from methloom_rjmcmc.chain import Chain
from methloom_rjmcmc.diagnostics import effective_sizes, rhat_limit, rhats
from methloom_rjmcmc.sweep import AFTER, BEFORE, CHANGE_RATE, EVENTS, SWITCHED, VISITS
from methloom_rjmcmc.target import Target

EXTENSION = 1.25


class Stopping(NamedTuple):
    chains: int
    target_ess: int
    max_sweeps: int


def sample(
    process: IslandProcess,
    evidence: Evidence,
    stopping: Stopping,
    seed: int,
    job: Job,
    checkpoint: Checkpoint,
) -> Posterior:
    with (
        threadpool_limits(1),  # a threaded BLAS would make sums depend on the machine's CPUs
        blaming_kernels(process),
        ThreadPoolExecutor(job.threads) as pool,
        job.display.progress("Sampling") as show,
    ):
        target = Target(process, evidence, pool if job.threads > 1 else None)
        ensemble = Ensemble(target, stopping, seed, checkpoint, show)
        while True:
            chains = ensemble.run(job.threads)
            posterior = _posterior(target, chains, stopping)
            if not posterior.shortfall or all(len(c.draws) >= stopping.max_sweeps for c in chains):
                break
            for chain in chains:
                chain.least_draws = math.ceil(EXTENSION * len(chain.draws))
    ensemble.save()
    job.facts["sweeps"] = [{"warm_up": c.warm_up_sweeps, "kept": len(c.draws)} for c in chains]
    return posterior


class Ensemble:
    def __init__(
        self,
        target: Target,
        stopping: Stopping,
        seed: int,
        checkpoint: Checkpoint,
        show: Callable[[float], None],
    ) -> None:
        self.target, self.stopping, self.seed = target, stopping, seed
        self._checkpoint, self._show = checkpoint, show
        # Chains are independent, so their states need not be from the same moment.
        self._states: list[Any] = checkpoint.load() or [None] * stopping.chains
        self._chains = [state and Chain.restored(state) for state in self._states]
        self._saved_at = time.monotonic()
        self._saving = threading.Lock()
        self._halt = threading.Event()

    def run(self, threads: int) -> list[Chain]:
        """Advance every chain until it has its share of the ESS. An interruption saves them."""
        self._take_states()
        # Where the islands are shared out among threads, a chain's own thread mostly waits.
        drivers = self.stopping.chains if self.target.is_shared_out else threads
        try:
            with ThreadPoolExecutor(drivers) as pool:
                try:
                    runs = [
                        pool.submit(self._run_chain, index) for index in range(self.stopping.chains)
                    ]
                    for run in wait(runs, return_when=FIRST_EXCEPTION).done:
                        run.result()
                except BaseException:
                    self._halt.set()
                    raise
        except KeyboardInterrupt:
            self.save()
            raise
        return self._chains

    def save(self) -> None:
        """Only while no chain is running."""
        self._take_states()
        self._checkpoint.save(self._states)

    def _take_states(self) -> None:
        self._states = [chain and chain.state() for chain in self._chains]

    def _run_chain(self, index: int) -> None:
        if self._halt.is_set():
            return
        chain = self._chains[index] or Chain.started(
            self.target, np.random.default_rng([self.seed, index])
        )
        self._chains[index] = chain
        taken_at = time.monotonic()
        while not (self._halt.is_set() or self._is_done(chain)):
            chain.advance(self.target)
            self._show(
                float(np.mean([self._share_done(each) if each else 0 for each in self._chains]))
            )
            if time.monotonic() - taken_at >= self._checkpoint.interval_seconds:
                self._keep(index)
                taken_at = time.monotonic()
        self._keep(index)

    def _keep(self, index: int) -> None:
        self._states[index] = self._chains[index].state()
        with self._saving:
            if time.monotonic() - self._saved_at >= self._checkpoint.interval_seconds:
                self._checkpoint.save(list(self._states))
                self._saved_at = time.monotonic()

    def _is_done(self, chain: Chain) -> bool:
        share = self.stopping.target_ess / self.stopping.chains
        return chain.warm and (
            chain.has_its_share(share) or len(chain.draws) >= self.stopping.max_sweeps
        )

    def _share_done(self, chain: Chain) -> float:
        """An estimate, for the progress bar."""
        share = self.stopping.target_ess / self.stopping.chains
        needed = chain.block_end * share / chain.worst_ess if chain.worst_ess else 3 * share
        needed = min(max(needed, chain.least_draws), self.stopping.max_sweeps)
        done = chain.warm_up_sweeps + chain.warm * len(chain.draws)
        return 1.0 if self._is_done(chain) else min(done / (chain.warm_up_sweeps + needed), 0.99)


def _posterior(target: Target, chains: list[Chain], stopping: Stopping) -> Posterior:
    names = target.coordinates.names
    traces = [np.array(chain.draws) for chain in chains]
    ess = dict(zip(names, effective_sizes(traces).tolist(), strict=True))
    rhat = dict(zip(names, rhats(traces).tolist(), strict=True))
    by_branch = np.concatenate([chain.by_branch for chain in chains])
    by_island = np.sum([chain.by_island for chain in chains], axis=0)
    visits = by_island[:, :, VISITS]
    return Posterior(
        chains=[dict(zip(names, trace.T, strict=True)) for trace in traces],
        ess=ess,
        rhat=rhat,
        by_branch={
            "changes": by_branch[:, CHANGE_RATE],
            "iwe_count": by_branch[:, EVENTS],
            "islands_switched": by_branch[:, SWITCHED],
        },
        events=EventSummary(
            visits / len(by_branch),
            by_island[:, :, BEFORE] / visits.clip(1),
            by_island[:, :, AFTER] / visits.clip(1),
        ),
        shortfall=_shortfall(ess, rhat, stopping),
    )


def _shortfall(ess: dict[str, float], rhat: dict[str, float], stopping: Stopping) -> str | None:
    limit = rhat_limit(len(rhat), stopping.chains, stopping.target_ess)
    thinnest, farthest = min(ess, key=ess.__getitem__), max(rhat, key=rhat.__getitem__)
    faults = []
    if ess[thinnest] < stopping.target_ess:
        faults.append(f"{thinnest} has an ESS of {ess[thinnest]:.0f}, below {stopping.target_ess}")
    if rhat[farthest] > limit:
        faults.append(f"{farthest} has an R-hat of {rhat[farthest]:.3f}, above {limit:.3f}")
    return ", and ".join(faults) or None
