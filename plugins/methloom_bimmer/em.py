"""What both layers' fits share: the E-step over the whole genome, and the stopping rule."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from methloom.bins.packed import BLOCK_BINS
from methloom.bins.study import CaptureStudy
from methloom.compiled.jit import jit
from methloom.core.analysis import Job
from methloom.core.dmr import Track
from methloom.core.emissions import Floats
from methloom.hmm.chain import Chain, Expectations
from methloom.threads import in_threads

BYTES_PER_BIN = 200


@dataclass(frozen=True)
class Em:
    study: CaptureStudy
    job: Job
    max_iterations: int
    tolerance: float

    def map_chains[R](self, work: Callable[[slice], R]) -> list[R]:
        """The result of `work` on each of some stretches that hold whole chains, in order."""
        bounds = self.study.bounds
        cuts = np.union1d(bounds[np.unique(bounds // BLOCK_BINS, return_index=True)[1]], bounds[-1])
        stretches = [slice(first, stop) for first, stop in pairwise(cuts.tolist())]
        bytes_each = int(np.diff(cuts).max()) * BYTES_PER_BIN
        return in_threads(work, stretches, self.job, bytes_each=bytes_each)

    def expect(
        self, chain: Chain, evidence: Callable[[slice], Floats], upper_half: Track
    ) -> Expectations:
        """Also fills `upper_half` with each bin's probability of the later half of the states."""

        def work(bins: slice) -> Expectations:
            posterior, seen = chain.posterior(evidence(bins), self.study.bounds_within(bins))
            _sum_upper_half(posterior, upper_half[bins])
            return seen

        return Expectations._make(map(sum, zip(*self.map_chains(work), strict=True)))

    def converge[M](self, name: str, model: M, step: Callable[[M], tuple[M, float]]) -> M:
        """`step` gives the next model and the log-likelihood of this one.

        The model returned is the last that `step` was given, so what that filled in belongs to it.
        """
        trace: list[float] = []
        self.job.facts.setdefault("log_likelihoods", {})[name] = trace
        with self.job.display.progress(f"Fitting {name}") as advance:
            while True:
                following, log_likelihood = step(model)
                gain = log_likelihood - trace[-1] if trace else np.inf
                trace.append(log_likelihood)
                advance(len(trace) / self.max_iterations)
                if gain < self.tolerance * len(self.study.grid):
                    return model
                if len(trace) == self.max_iterations:
                    self.job.note(
                        f"The fit of {name} was still improving after {len(trace)} steps."
                    )
                    return model
                model = following


@jit
def _sum_upper_half(posterior: Floats, sums: Track) -> None:
    states = posterior.shape[1]
    for t in range(len(posterior)):
        total = 0.0
        for state in range(states // 2, states):
            total += posterior[t, state]
        sums[t] = total
