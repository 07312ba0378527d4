"""How a family's likelihood decides what the reads at a CpG are worth.

With y of n reads methylated at the level p, the score u is the slope of the family's log-likelihood
in logit p, and the Fisher information I is the variance of u. The *working total* is I / p(1 - p),
and the *working count* is that times p, plus u. For a binomial they are n and y. For a
beta-binomial the working total levels off, so that one deep CpG does not outweigh its neighbours.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from methloom.compiled.jit import jit
from methloom.core.dmr import Track
from methloom.core.emissions import Parameters, ProportionFamily

MOST_TOTAL = 80
"""A deeper CpG is looked up with this total, and its own share of methylated reads."""
LEVEL_STEPS, SLOPE_STEP = 24, 1e-4
TABLE_LEVELS = np.sin((np.arange(LEVEL_STEPS) + 0.5) / LEVEL_STEPS * np.pi / 2) ** 2
NEAR, PRIOR_READS = 3, 10.0  # CpGs on either side; pseudo-counts at the pooled level


class WorkingTable(NamedTuple):
    totals: Track
    """(TABLE_LEVELS, totals): the working total."""
    changes: Track
    """(TABLE_LEVELS, totals, counts): the working count, less the working total * count / total."""
    rows: NDArray[np.uint8]
    """For levels in even steps from 0 to 1, the nearest of the TABLE_LEVELS."""

    @classmethod
    def of(cls, family: ProportionFamily, parameters: Parameters) -> WorkingTable:
        totals, counts = np.tril_indices(MOST_TOTAL + 1)
        given = np.broadcast_arrays(counts + 0.0, totals + 0.0, TABLE_LEVELS[:, None])
        below, above = (
            family.log_likelihood(given[0], given[1], expit(logit(given[2]) + step), parameters)
            for step in (-SLOPE_STEP, SLOPE_STEP)
        )
        scores = np.nan_to_num((above - below) / (2 * SLOPE_STEP), posinf=0, neginf=0)
        information = np.add.reduceat(np.exp(above) * scores**2, np.flatnonzero(counts == 0), 1)
        working = information / (TABLE_LEVELS * (1 - TABLE_LEVELS))[:, None]
        changes = np.zeros((LEVEL_STEPS, MOST_TOTAL + 1, MOST_TOTAL + 1), np.float32)
        excess = counts / totals.clip(min=1) - TABLE_LEVELS[:, None]
        changes[:, totals, counts] = scores - working[:, totals] * excess
        middles = (TABLE_LEVELS[1:] + TABLE_LEVELS[:-1]) / 2
        rows = np.searchsorted(middles, np.linspace(0, 1, 1001)).astype(np.uint8)
        return cls(working.astype(np.float32), changes, rows)


@jit
def working_counts(counts: Track, totals: Track, table: WorkingTable) -> tuple[Track, Track]:
    """The working counts and totals, (samples, CpGs).

    p is the CpG's pooled level, plus the sample's own excess nearby. At the pooled level alone, a
    family that allows for outliers would take both groups of a large change for outliers.
    """
    samples, size = counts.shape
    pooled = (counts.sum(axis=0) + np.float32(0.25)) / (totals.sum(axis=0) + np.float32(0.5))
    working_totals, working = np.zeros_like(counts), np.zeros_like(counts)
    for sample in range(samples):
        excess = reads = 0.0
        for t in range(-NEAR, size):
            for edge, sign in ((t + NEAR, 1.0), (t - NEAR - 1, -1.0)):
                if 0 <= edge < size:
                    excess += sign * (counts[sample, edge] - totals[sample, edge] * pooled[edge])
                    reads += sign * totals[sample, edge]
            if t >= 0 and totals[sample, t] > 0:
                level = min(max(pooled[t] + excess / (reads + PRIOR_READS), 0.0), 1.0)
                row = table.rows[int(level * (len(table.rows) - 1) + 0.5)]
                share = counts[sample, t] / totals[sample, t]
                total = int(min(totals[sample, t], MOST_TOTAL))
                most = working_totals[sample, t] = table.totals[row, total]
                count = most * share + table.changes[row, total, int(share * total + 0.5)]
                working[sample, t] = min(max(count, 0.0), most)
    return working, working_totals
