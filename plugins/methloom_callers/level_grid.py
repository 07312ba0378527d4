"""Levels on a fine grid, so that the callers' code for counts serves them too."""

from collections.abc import Mapping

import numpy as np

from methloom.core.data import Levels, ReadCounts

STEPS = 4096
"""At so many, a beta-binomial is its beta distribution, and the grid adds no noise of its own."""


def on_grid(levels: Mapping[int, Mapping[str, Levels]]) -> dict[int, dict[str, ReadCounts]]:
    def counts(sample: Levels) -> ReadCounts:
        steps = np.rint(STEPS * np.nan_to_num(sample.levels))
        return ReadCounts(steps.astype(np.uint32), np.uint32(STEPS) * ~np.isnan(sample.levels))

    return {
        node: {name: counts(sample) for name, sample in replicates.items()}
        for node, replicates in levels.items()
    }
