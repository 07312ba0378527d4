"""Simulated per-CpG studies with known regions, and helpers to run and score them.

The counts follow no model of methloom's: variation between replicates is local and heavy-tailed,
coverage is uneven, and each library has its own depth and conversion.
"""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy.special import expit, logit

from dmr.studies import TwoGroups, call, wander


@dataclass
class CpgCounts(TwoGroups):
    precision_key = "cpg_precision"

    positions: np.ndarray
    """Of each C, from 0."""
    methylated: np.ndarray
    """(samples, CpGs)"""
    depth: np.ndarray
    is_case: np.ndarray
    truth: list
    """(first CpG, stop CpG, is hyper)"""

    @property
    def size(self):
        return len(self.positions)

    def rows(self, sample, chroms="chr1"):
        """In Bismark's coverage format."""
        own, total, start = self.methylated[sample], self.depth[sample], self.positions + 1
        counts = {"percent": 100 * own / total.clip(min=1), "C": own, "T": total - own}
        return pl.DataFrame({"chrom": chroms, "start": start, "end": start, **counts}).filter(
            total > 0
        )

    def sheet(self, **more):
        return super().sheet(**{"file": [f"{name}.cov" for name in self.names], **more})

    def write(self, folder, chroms="chr1", **columns):
        folder.mkdir(parents=True, exist_ok=True)
        for index, name in enumerate(self.names):
            rows = self.rows(index, chroms)
            rows.write_csv(folder / f"{name}.cov", separator="\t", include_header=False)
        self.sheet(**columns).write_csv(folder / "samples.csv")
        return folder / "samples.csv"

    def call(self, folder, columns=None, **settings):
        return call(folder / "out", samples=self.write(folder, **columns or {}), **settings)

    def spans(self, dmrs):
        return np.searchsorted(self.positions, dmrs["start", "end"].to_numpy())

    def scaled(self, rng, kept, samples=None, cpgs=slice(None)):
        """With each methylated read of the cases, or of `samples`, kept at that rate."""
        methylated, samples = self.methylated.copy(), self.is_case if samples is None else samples
        methylated[samples, cpgs] = rng.binomial(methylated[samples, cpgs], kept)
        return replace(self, methylated=methylated)

    def unconverted(self, rng, share):
        """With a share of the cases' unmethylated reads read as methylated."""
        more = rng.binomial(self.depth - self.methylated, share * self.is_case[:, None])
        return replace(self, methylated=self.methylated + more)


def simulate(
    seed=1,
    sizes=(3, 3),
    cpgs=12_000,
    regions=30,
    depths=(15, 15),
    variation=0.25,
    carriers=1.0,
    pair_variation=0.0,
    shift=0.0,
):
    rng, samples = np.random.default_rng(seed), sum(sizes)
    in_island = wander(rng, cpgs, 0.98) > 0.9
    positions = 100 + np.cumsum(3 + rng.geometric(np.where(in_island, 0.08, 0.01)))
    usual = expit(np.where(in_island, -3.2, 1.6) + 0.7 * wander(rng, cpgs, 0.7))
    is_case, levels, truth = np.arange(samples) >= sizes[0], np.tile(usual, (samples, 1)), []
    for first in 50 + 150 * np.sort(rng.choice(cpgs // 150 - 1, regions, replace=False)):
        span = slice(first, first + rng.integers(10, 40))
        change = rng.uniform(0.25, 0.5) * (1 if usual[span].mean() < 0.5 else -1)
        carrying = rng.permutation(np.flatnonzero(is_case))[: round(carriers * sizes[1])]
        levels[carrying, span] = np.clip(usual[span] + change, 0.02, 0.98)
        truth.append((span.start, span.stop, change > 0))
    noise = wander(rng, levels.shape, 0.85) * np.exp(0.3 * wander(rng, levels.shape, 0.95))
    of_pairs = wander(rng, (max(sizes), cpgs), 0.85)[np.arange(samples) - sizes[0] * is_case]
    levels = expit(
        logit(levels) + variation * noise + pair_variation * of_pairs + shift * is_case[:, None]
    )
    levels += (1 - levels) * rng.uniform(0.002, 0.015, (samples, 1))
    libraries = np.repeat(depths, sizes)[:, None] * rng.lognormal(0, 0.2, (samples, 1))
    depth = rng.poisson(libraries * rng.gamma(4, 1 / 4, cpgs) * rng.gamma(8, 1 / 8, levels.shape))
    return CpgCounts(positions, rng.binomial(depth, levels), depth, is_case, truth)
