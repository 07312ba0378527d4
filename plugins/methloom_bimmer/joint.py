"""The second layer: one chain over the differential state d and the groups' states c and n.

P(d', c', n' | d, c, n) = A_d[d, d'] A_c[c, c'] (alpha A_n[n, n'] + (1 - alpha) [n' = c' xor d'])
"""

from dataclasses import dataclass, replace

import numpy as np

from methloom.compiled.jit import jit
from methloom.core.emissions import Floats
from methloom.genome.intervals import Integers
from methloom.hmm.chain import Chain, Expectations, normalised

D, C, N = np.indices((2, 2, 2)).reshape(3, 8)
"""Each joint state's differential, case and control (normal) state."""
CONSISTENT = N == C ^ D
BISECTIONS = 40


@dataclass(frozen=True)
class JointModel:
    differential: Chain
    case: Chain
    control: Chain
    weight: float
    """alpha: how often the control state follows its own chain, not the other two."""

    def chain(self) -> Chain:
        control = self.weight * _rows(self.control, N) + (1 - self.weight) * CONSISTENT
        rows = _rows(self.differential, D) * _rows(self.case, C) * control
        return Chain(rows[-1], rows[:-1])

    def maximised(self, seen: Expectations) -> JointModel:
        """The M-step."""
        starts = seen.starts.reshape(2, 4).sum(axis=1)
        steps = seen.steps.reshape(2, 4, 2, 4).sum(axis=(1, 3))
        return replace(
            self,
            differential=Chain(normalised(starts), normalised(steps)),
            weight=self._best_weight(np.vstack([seen.steps, seen.starts])),
        )

    def _best_weight(self, moves: Floats) -> float:
        """The root of the slope of a concave function, which the paper finds by Newton-Raphson."""
        gain = _rows(self.control, N) - CONSISTENT
        low, high = 0.0, 1.0
        for _ in range(BISECTIONS):
            weight = (low + high) / 2
            slope = np.sum(moves * gain / (CONSISTENT + weight * gain).clip(min=1e-200))
            low, high = (weight, high) if slope > 0 else (low, weight)
        return weight


def joint_evidence(case: Floats, control: Floats) -> Floats:
    """(bins, 8) from each group's (bins, 2)."""
    evidence = np.empty((len(case), len(D)))  # numpy gets large arrays sooner than numba does
    _multiply(case, control, evidence)
    return evidence


@jit
def _multiply(case: Floats, control: Floats, evidence: Floats) -> None:
    for t in range(len(case)):
        for c in range(2):
            for n in range(2):
                evidence[t, 2 * c + n] = evidence[t, 4 + 2 * c + n] = case[t, c] * control[t, n]


def _rows(chain: Chain, states: Integers) -> Floats:
    """(9, 8): a two-state chain's transitions between joint states, and then its start."""
    return np.vstack([chain.transition[np.ix_(states, states)], chain.initial[states]])
