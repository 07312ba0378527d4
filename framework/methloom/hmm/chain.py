"""A hidden Markov chain, and what the data say about its states."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from methloom.core.emissions import Floats
from methloom.hmm.passes import forward_backward, viterbi, walk

LOG_EVIDENCE_RANGE = 150.0
"""Evidence weaker than exp(-this) of a bin's best state is raised to that, against underflow."""


class Expectations(NamedTuple):
    """The sufficient statistics of one EM step."""

    starts: Floats
    """(states,): the expected number of chains that start in each state."""
    steps: Floats
    """(states, states): the expected number of steps from the row's state to the column's."""
    log_likelihood: float


@dataclass(frozen=True)
class Chain:
    """`evidence` is (bins, states). Independent chains lie end to end, between their `bounds`."""

    initial: Floats
    transition: Floats

    def posterior(
        self, evidence: Floats, bounds: NDArray[np.int64], persistence: Floats | None = None
    ) -> tuple[Floats, Expectations]:
        """P(state | all data), (bins, states), and the expectations.

        `persistence` is (bins,), for bins at uneven distances: the chance that the step into a bin
        follows `transition`. Otherwise the chain starts anew there, and the step is not counted.
        """
        evidence = self._checked(evidence)
        if persistence is not None and len(persistence) != len(evidence):
            raise ValueError("each bin needs its persistence")
        posterior, steps = np.empty(evidence.shape), np.zeros(self.transition.shape)
        log_likelihood = forward_backward(
            tuple(self.initial),
            np.ascontiguousarray(self.transition),
            evidence,
            persistence,
            bounds,
            posterior,
            steps,
        )
        starts = posterior[bounds[:-1]].sum(axis=0)
        return posterior, Expectations(starts, steps * self.transition, log_likelihood)

    def decode(self, evidence: Floats, bounds: NDArray[np.int64]) -> NDArray[np.int8]:
        """The Viterbi path."""
        return viterbi(tuple(self.initial), self.transition, self._checked(evidence), bounds)

    def draw(self, bins: int, rng: np.random.Generator) -> NDArray[np.int8]:
        """A random path."""
        return walk(np.vstack([self.transition, self.initial]).cumsum(axis=1), rng.random(bins))

    def _checked(self, evidence: Floats) -> Floats:
        """The compiled passes check no index."""
        states = len(self.initial)
        if states < 2 or (*self.transition.shape, *evidence.shape[1:]) != (states,) * 3:
            raise ValueError(f"the transitions and evidence do not suit {states} states")
        return np.ascontiguousarray(evidence, float)


def evidence_from(log_evidence: Floats) -> Floats:
    """(bins, states) evidence, with each bin's best state at 1, from its logs as (states, bins)."""
    relative = np.maximum(log_evidence - log_evidence.max(axis=0), -LOG_EVIDENCE_RANGE)
    return np.ascontiguousarray(np.exp(relative, out=relative).T)


def normalised(weights: Floats) -> Floats:
    """Each row divided by its sum. A row of zeros, a state never visited, becomes uniform."""
    weights = weights + 1e-300
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))
