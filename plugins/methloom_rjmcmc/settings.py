"""The sampler as users see it."""

from methloom.core.analysis import Job
from methloom.core.lineage import Checkpoint, Evidence, IslandProcess, Posterior, Sampler
from methloom.core.settings import setting


class Rjmcmc(Sampler):
    """Reversible-jump MCMC for events, and Hamiltonian steps for the rest; runs until converged."""

    name = "rjmcmc"
    fits = (IslandProcess,)
    stopping_settings = ("target_ess", "max_sweeps")

    chains: int = setting(default=4, minimum=1, maximum=64, help="Independent chains.")
    target_ess: int = setting(
        default=400, minimum=20, help="Effective sample size that every parameter must reach."
    )
    max_sweeps: int = setting(
        default=20_000, minimum=10, help="Sweeps after warm-up at which a chain gives up."
    )

    def fit(
        self,
        process: IslandProcess,
        evidence: Evidence,
        seed: int,
        job: Job,
        checkpoint: Checkpoint,
    ) -> Posterior:
        from methloom_rjmcmc.ensemble import Stopping, sample

        stopping = Stopping(self.chains, self.target_ess, self.max_sweeps)
        return sample(process, evidence, stopping, seed, job, checkpoint)
