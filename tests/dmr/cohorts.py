"""Simulated tumours and normals, whose reads follow copies, methylation and CpG density."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import expit, logit

from dmr.studies import BIN, Study, wander

CHROMOSOMES = ("chr1", "chr2", "chr3", "chrX")
ISLAND_BINS, ISLAND_SPACING = 12, 150


@dataclass
class Cohort:
    """Change the `levels` and `copies`, then take its `study`."""

    is_case: np.ndarray
    cpgs: np.ndarray
    islands: list
    """Slices of bins, unmethylated to begin with."""
    levels: np.ndarray
    """(samples, bins)"""
    copies: np.ndarray
    rng: np.random.Generator

    @classmethod
    def of(cls, sizes=(4, 4), bins=24_000, seed=1):
        rng, is_case = np.random.default_rng(seed), np.repeat([False, True], sizes)
        density = np.exp(0.8 * wander(rng, bins, 0.8))
        levels = expit(1.5 + 0.7 * wander(rng, bins, 0.95))
        islands = [slice(at, at + ISLAND_BINS) for at in range(70, bins - 70, ISLAND_SPACING)]
        for island in islands:
            density[island], levels[island] = 7, 0.05
        every = np.tile(levels, (len(is_case), 1))
        return cls(is_case, rng.poisson(density), islands, every, np.ones_like(every), rng)

    def chromosome(self, name):
        size = len(self.cpgs) // len(CHROMOSOMES)
        return slice(CHROMOSOMES.index(name) * size, (CHROMOSOMES.index(name) + 1) * size)

    def study(self, truth=(), variation=0.35):
        """`variation` is of the logit of the level, for all samples or as (samples, 1)."""
        reach = np.convolve(self.cpgs, [0.25, 0.5, 0.25], "same")
        noise = variation * wander(self.rng, self.levels.shape, 0.85)
        efficiency, depth = np.exp(self.rng.normal(0, 0.2, (2, len(self.is_case), 1)))
        captured = efficiency * expit(logit(self.levels) + noise) * 20 * reach**2 / (25 + reach**2)
        means = self.copies * (0.25 + captured)
        counts = self.rng.poisson(3 * depth * means / means.mean(axis=1, keepdims=True))
        planted = [(span.start, span.stop, is_hyper) for span, is_hyper in truth]
        return CohortStudy(counts, self.is_case, planted, self.cpgs)


@dataclass
class CohortStudy(Study):
    """Each chromosome takes up the coordinates where the last left off, so a start names a bin."""

    cpgs: np.ndarray

    def table(self, **more):
        chrom = pl.Series(np.repeat(CHROMOSOMES, len(self.cpgs) // len(CHROMOSOMES)))
        return super().table(chrom, **{"CpG": self.cpgs, **more})

    def called(self, dmrs):
        """(bins,): 1 in a hyper region, and -1 in a hypo one."""
        signs = np.zeros(len(self.cpgs), int)
        for start, end, direction in dmrs.select("start", "end", "direction").rows():
            signs[start // BIN : end // BIN] = 1 if direction == "hyper" else -1
        return signs
