"""Hard calls for single cells and their pooled ancestors, as in Grosser and Metzler (2020)."""

from collections.abc import Mapping

import numpy as np

from methloom.core.analysis import Job
from methloom.core.data import MISSING_STATE, CalledStates, ReadCounts
from methloom.core.lineage import StateEvidence
from methloom_callers.thresholds import Thresholds


class SingleCellCaller(Thresholds):
    """Call a lone cell's CpGs as two states, and pool the cells of one node into three."""

    name = "single-cell"

    def call(self, reads: Mapping[int, Mapping[str, ReadCounts]], job: Job) -> StateEvidence:
        likelihoods = {}
        for node, cells in reads.items():
            # Each cell counts once, however many reads it has.
            covering = np.sum([each.depth > 0 for each in cells.values()], axis=0)
            levels = [each.methylated / each.depth.clip(1) for each in cells.values()]
            level = np.sum(levels, axis=0) / covering.clip(1)
            if len(cells) > 1:
                states = self.states_of(level)
            else:
                states = np.int8(2) * (level > 0.5)
                states[level == 0.5] = MISSING_STATE
                job.dropped[next(iter(cells))]["reads split evenly"] += int(np.sum(level == 0.5))
            states[covering == 0] = MISSING_STATE
            likelihoods[node] = CalledStates(states).likelihoods()
        return StateEvidence(likelihoods)
