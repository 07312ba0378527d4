"""Conformance tests for state callers."""

from unittest import SkipTest

import numpy as np
from numpy.typing import NDArray

from methloom.core.analysis import Job
from methloom.core.data import Levels, ReadCounts
from methloom.core.lineage import StateCaller, StateEvidence, is_observed
from methloom.testing.base import PluginTests

SITES, DEPTH = 3000, 40
STATE_LEVELS = np.array([0.02, 0.5, 0.97])
NODES = {0: ("a", "b"), 2: ("c",)}


class StateCallerTests(PluginTests[StateCaller]):
    """For a state caller. It gets two replicates on one node, and one sample on another."""

    interface = StateCaller

    def truth(self) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
        """Each site's state, and whether it is covered."""
        rng = np.random.default_rng(1)
        return rng.choice(3, SITES, p=[0.5, 0.2, 0.3]), rng.random(SITES) < 0.9

    def reads(self) -> dict[int, dict[str, ReadCounts]]:
        (states, covered), rng = self.truth(), np.random.default_rng(2)
        depth = (DEPTH * covered).astype(np.uint32)

        def sample() -> ReadCounts:
            return ReadCounts(rng.binomial(depth, STATE_LEVELS[states]).astype(np.uint32), depth)

        return {node: {name: sample() for name in names} for node, names in NODES.items()}

    def check(self, evidence: StateEvidence) -> None:
        states, covered = self.truth()
        assert evidence.likelihoods.keys() == NODES.keys(), "each node needs its likelihoods"
        for each in evidence.likelihoods.values():
            assert each.shape == (SITES, 3) and each.dtype == np.float32, "(sites, 3) of float32"
            assert np.isfinite(each).all() and each.min() >= 0, "likelihoods must be 0 or more"
            assert each.max(axis=1).min() > 0, "each site needs a possible state"
            assert not is_observed(each)[~covered].any(), "a missing site must favour no state"
            clear = covered & (states != 1)
            assert np.mean(each.argmax(axis=1)[clear] == states[clear]) > 0.9, "states are missed"

    def test_reads_give_their_states(self) -> None:
        self.check(self.plugin().call(self.reads(), Job(self.registry())))

    def test_levels_give_their_states_if_it_takes_them(self) -> None:
        caller = self.plugin()
        with np.errstate(invalid="ignore"):
            levels = {
                node: {
                    name: Levels((each.methylated / each.depth).astype(np.float32))
                    for name, each in samples.items()
                }
                for node, samples in self.reads().items()
            }
        if type(caller).call_levels is StateCaller.call_levels:
            raise SkipTest("it needs read counts")
        self.check(caller.call_levels(levels, Job(self.registry())))
