"""The groups' difference in tiles of the genome, and the step function through it."""

from typing import NamedTuple

import numpy as np

from methloom.core.dmr import Mask
from methloom.core.emissions import Floats
from methloom.genome.intervals import Integers
from methloom_fold_hmm.cpgs.block import CpgBlock
from methloom_fold_hmm.cpgs.counts import MethylatedCounts
from methloom_fold_hmm.design import Design
from methloom_fold_hmm.noise import Noise
from methloom_fold_hmm.steps import Steps, fit_steps

TILE_BASES, USUAL_CPGS = 3000, 32
UNMETHYLATED = 0.2
STEP_PENALTY, TILE_CAP = 7.0, 2.0
"""In log-likelihood. A segment has two steps, so it takes over seven tiles."""
ROUGHNESS = 0.25
"""However many the reads, tiles of one segment are taken to differ by this much in effect."""


class MethylatedTiles(NamedTuple):
    """The tiles that are methylated in either group. Others could show no wide loss."""

    first: Integers
    stop: Integers
    windows: MethylatedCounts

    @classmethod
    def of(cls, block: CpgBlock, unpermuted: Design) -> MethylatedTiles:
        first = np.flatnonzero(np.diff(block.reads.places // TILE_BASES, prepend=-1))
        stop = np.append(first[1:], len(block.reads.places))
        windows = block.windows(first, stop)
        higher = np.maximum(
            windows.level_of(unpermuted.controls), windows.level_of(unpermuted.cases)
        )
        kept = is_compared(windows, unpermuted) & (higher >= UNMETHYLATED)
        return cls(first[kept], stop[kept], windows.subset(kept))

    def effects(self, noise: Noise, design: Design) -> tuple[Floats, Floats]:
        """Each tile's effect, and its variance."""
        usual = noise.near(USUAL_CPGS)
        effects, variances, *_ = usual.regression.contrast(self.windows, design)
        return effects, variances.sum(axis=0) * usual.scale(self.windows.abundance)


def steps_through(effects: Floats, variances: Floats, bounds: Integers) -> Steps:
    return fit_steps(effects, 1 / (variances + ROUGHNESS**2), bounds, STEP_PENALTY, TILE_CAP)


def is_compared(windows: MethylatedCounts, unpermuted: Design) -> Mask:
    present = windows.present
    return np.asarray(
        present[unpermuted.controls].any(axis=0) & present[unpermuted.cases].any(axis=0)
    )
