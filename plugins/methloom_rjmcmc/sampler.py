"""The sampler as users see it."""

from dataclasses import replace
from typing import Self

from methloom.core.errors import InputError
from methloom.core.lineage import Evidence, IslandProcess
from methloom.core.sampling import Posterior, Run, Sampler
from methloom_rjmcmc.settings import ChainSettings


class Rjmcmc(Sampler, ChainSettings):
    """Reversible-jump MCMC for events, and Hamiltonian steps for the rest; runs until converged."""

    name = "rjmcmc"
    fits = (IslandProcess,)
    stopping_settings = ("target_ess", "max_sweeps")

    def fit(self, process: IslandProcess, evidence: Evidence, run: Run) -> Posterior:
        from methloom_rjmcmc.fitting import sample

        return sample(process, evidence, self, run)

    def run_chain(self, process: IslandProcess, evidence: Evidence, run: Run, number: int) -> None:
        from methloom_rjmcmc.fitting import run_one_chain

        if number > self.chains:
            raise InputError(f"there is no chain {number}, since sampler.chains is {self.chains}")
        run_one_chain(process, evidence, self, run, number - 1)

    def rough(self) -> Self:
        return replace(self, chains=1, target_ess=30, max_sweeps=min(self.max_sweeps, 600))
