"""Running chains side by side, and keeping their progress."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from typing import Any

import numpy as np

from methloom.core.sampling import Run
from methloom_rjmcmc.chain import Chain
from methloom_rjmcmc.settings import ChainSettings
from methloom_rjmcmc.target import Target

TURN_SECONDS = 0.1
ALMOST_DONE = 0.95
# One chain's estimates are noisy, so their lowest falls short of what it adds to the pool.
OWN_SHARE = 0.5


class Ensemble:
    def __init__(
        self, target: Target, settings: ChainSettings, run: Run, show: Callable[[float], None]
    ) -> None:
        self._target, self._settings, self._run, self._show = target, settings, run, show
        self._helpers = target.likelihood.helpers
        self._ess_share = OWN_SHARE * settings.target_ess / settings.chains
        # Chains are independent, so their saved states need not be from the same moment.
        saved = run.checkpoint.saved if run.checkpoint else None
        self._states: list[Any] = saved or [None] * settings.chains
        self._chains = [state and Chain.restored(state) for state in self._states]
        self._interval = run.checkpoint.interval_seconds if run.checkpoint else math.inf
        self._saved_at = time.monotonic()
        self._copied_at = [self._saved_at] * settings.chains
        self._lock, self._saving = threading.Lock(), threading.Lock()
        self._halt = threading.Event()

    def advance(self, indices: Sequence[int]) -> list[Chain]:
        """Run these chains until each has its share of the ESS. An interruption saves them."""
        self._take_states()
        waiting = deque(indices)
        drivers = min(len(indices), self._run.job.threads)
        self._helpers.spare = self._run.job.threads - drivers
        try:
            with ThreadPoolExecutor(drivers) as pool:
                try:
                    runs = [pool.submit(self._drive, waiting, indices) for _ in range(drivers)]
                    for run in wait(runs, return_when=FIRST_EXCEPTION).done:
                        run.result()
                except BaseException:
                    self._halt.set()
                    raise
        except KeyboardInterrupt:
            self.save()
            raise
        self._helpers.spare = self._run.job.threads - 1
        return [self._chains[index] for index in indices]

    def save(self) -> None:
        """Only while no chain is running."""
        if self._run.checkpoint:
            self._take_states()
            self._run.checkpoint.save(self._states)

    def _take_states(self) -> None:
        self._states = [chain and chain.state() for chain in self._chains]

    def _drive(self, waiting: deque[int], running: Sequence[int]) -> None:
        """Chains take turns, so that they end together. A thread left without one helps."""
        while not self._halt.is_set():
            with self._lock:
                if not waiting:
                    self._helpers.spare += 1
                    return
                index = waiting.popleft()
            chain = self._take_turn(index)
            self._show(sum(self._share_done(self._chains[each]) for each in running) / len(running))
            self._keep(index)
            if not self._is_done(chain):
                waiting.append(index)

    def _take_turn(self, index: int) -> Chain:
        rng = np.random.default_rng([self._run.seed, index])
        chain = self._chains[index] = self._chains[index] or Chain.started(self._target, rng)
        end = time.monotonic() + TURN_SECONDS
        while time.monotonic() < end and not self._is_done(chain):
            chain.advance(self._target)
        return chain

    def _keep(self, index: int) -> None:
        """Copy a chain's state if its copy is old, and write all copies if the file is."""
        now = time.monotonic()
        if now - self._copied_at[index] >= self._interval or self._is_done(self._chains[index]):
            self._states[index], self._copied_at[index] = self._chains[index].state(), now
            with self._saving:
                if self._run.checkpoint and time.monotonic() - self._saved_at >= self._interval:
                    self._run.checkpoint.save(list(self._states))
                    self._saved_at = time.monotonic()

    def _is_done(self, chain: Chain) -> bool:
        gave_up = len(chain.draws) >= self._settings.max_sweeps
        return chain.warm and (chain.has_its_share(self._ess_share) or gave_up)

    def _share_done(self, chain: Chain | None) -> float:
        """An estimate, for the progress bar. Only the chains together can show convergence."""
        if chain is None or self._is_done(chain):
            return ALMOST_DONE * (chain is not None)
        sweeps_per_sample = chain.block_end / chain.worst_ess if chain.worst_ess else 3
        needed = min(
            max(sweeps_per_sample * self._ess_share, chain.least_draws), self._settings.max_sweeps
        )
        done = chain.warm_up_sweeps + chain.warm * len(chain.draws)
        return min(done / (chain.warm_up_sweeps + needed), 1) * ALMOST_DONE
