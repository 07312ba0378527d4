"""Hard calls, as in Grosser and Metzler (2020)."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from methloom.core.analysis import Job
from methloom.core.data import MISSING_STATE, CalledStates, Levels, ReadCounts
from methloom.core.errors import InputError
from methloom.core.lineage import Floats, StateCaller, StateEvidence
from methloom.core.settings import setting
from methloom_callers.level_grid import on_grid


class Thresholds(StateCaller):
    unmethylated_below: float = setting(
        default=0.1, above=0, below=1, help="A CpG is unmethylated below this share of reads."
    )
    methylated_above: float = setting(
        default=0.8, above=0, below=1, help="A CpG is methylated above this share of reads."
    )

    def __post_init__(self) -> None:
        if self.unmethylated_below > self.methylated_above:
            raise InputError("state_caller.unmethylated_below exceeds methylated_above")

    def call_levels(self, levels: Mapping[int, Mapping[str, Levels]], job: Job) -> StateEvidence:
        return self.call(on_grid(levels), job)

    def states_of(self, level: Floats) -> NDArray[np.int8]:
        return (level >= self.unmethylated_below).astype(np.int8) + (level > self.methylated_above)


class ThresholdCaller(Thresholds):
    """Call each CpG's state from its share of methylated reads, after pooling replicates."""

    name = "thresholds"

    min_depth: int = setting(default=5, minimum=1, help="A CpG with fewer reads is missing.")

    def call(self, reads: Mapping[int, Mapping[str, ReadCounts]], job: Job) -> StateEvidence:
        likelihoods = {}
        for node, replicates in reads.items():
            methylated = np.sum([each.methylated for each in replicates.values()], axis=0)
            depth = np.sum([each.depth for each in replicates.values()], axis=0)
            states = self.states_of(methylated / depth.clip(1))
            shallow = depth < self.min_depth
            states[shallow] = MISSING_STATE
            dropped = int(np.count_nonzero(depth[shallow]))
            job.dropped[" + ".join(replicates)]["below the minimum depth"] += dropped
            likelihoods[node] = CalledStates(states).likelihoods()
        return StateEvidence(likelihoods)
