"""Each sample's level in each region, whichever of the region's CpGs it happens to cover."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from methloom.compiled.jit import jit
from methloom.core.analysis import Job
from methloom.core.data import Study
from methloom.core.lineage import Floats
from methloom.phylo.layout import Indices, Singles
from methloom.threads import in_threads
from methloom_lineage.reads import depth_weights, site_reads

OFFSET_PRIOR = 2.0  # in reads: how strongly a CpG is expected to be like its region
ROUNDS = 6
EXTREME_MARGIN = 0.002  # a level this near 0 or 1 stands for reads that are all alike
VALUES_AT_ONCE = 2_000_000
READ_SPAN = 6  # CpGs that can share a read

LEVEL, READS, SHARED_READS, CPGS, UNCOVERED, REGION = range(6)
"""The level, and the sources of noise: sampling reads, CpGs that share a read, each CpG's own, the
CpGs that a sample misses, and the whole region's. The last is 1 wherever a sample has reads."""
NOISE_TERMS = slice(READS, None)


class Observations(NamedTuple):
    table: Singles
    """(samples, regions, 6): the level, and then what multiplies the variance of each source of
    noise. All are 0 where a sample does not cover a region."""
    nodes: Indices
    purities: Singles
    """(samples,)"""
    contaminant: Singles
    """(regions, 6): the same of the contaminating cells, if there are any."""
    contaminant_nodes: Indices
    sizes: Indices
    """(regions,): CpGs."""

    def of(self, regions: Indices) -> Observations:
        return self._replace(
            table=self.table[:, regions],
            contaminant=self.contaminant[regions],
            sizes=self.sizes[regions],
        )

    def with_contaminant_nearer(self, means: Singles) -> Observations:
        """With its level moved towards the posterior `means`, which are (nodes, regions).

        An error e in that level is an error of -e (1 - p) / p in all samples of purity p, which
        looks like a switch. Where those samples decide the means, a step of p cancels it.
        """
        contaminant, step = self.contaminant.copy(), self.purities[self.purities < 1].mean()
        gap = means[self.contaminant_nodes].mean(axis=0) - contaminant[:, LEVEL]
        contaminant[:, LEVEL] += step * gap
        return self._replace(contaminant=contaminant)

    def replicated(self) -> Observations:
        """Only where a node has several samples' reads, and those reads are not all alike.

        Replicates without a methylated read agree exactly, whatever their noise.
        """
        sums = np.zeros((self.nodes.max() + 1, *self.table.shape[1:]), np.float32)
        np.add.at(sums, self.nodes, self.table)
        counts, levels = sums[:, :, REGION], sums[:, :, LEVEL] / sums[:, :, REGION].clip(1)
        is_telling = (counts > 1) & (np.abs(levels - 0.5) < 0.5 - EXTREME_MARGIN)
        return self._replace(table=self.table * is_telling[self.nodes, :, None])

    def own_levels(self) -> Floats:
        """(samples, regions): without the contaminant's part, and NaN where there are no reads."""
        purity = self.purities[:, None]
        levels = (self.table[:, :, LEVEL] - (1 - purity) * self.contaminant[:, LEVEL]) / purity
        return np.where(self.table[:, :, REGION], levels, np.nan).astype(float)

    def node_levels(self, nodes: int) -> Floats:
        """(nodes, regions): the mean of `own_levels` over replicates."""
        sums, counts = np.zeros((2, nodes, len(self.sizes)))
        np.add.at(sums, self.nodes, np.nan_to_num(self.own_levels()))
        np.add.at(counts, self.nodes, self.table[:, :, REGION])
        return sums / np.where(counts, counts, np.nan)


def observed(study: Study, job: Job) -> Observations:
    offsets, samples = study.islands.offsets, study.samples
    cuts = np.searchsorted(offsets, np.arange(0, offsets[-1], VALUES_AT_ONCE // len(samples)))

    def of_regions(bounds: tuple[int, int]) -> Singles:
        own = offsets[bounds[0] : bounds[1] + 1]
        reads = np.array([site_reads(each, slice(own[0], own[-1])) for each in samples])
        return region_levels(reads[:, 0], reads[:, 1], depth_weights(reads[:, 1]), own - own[0])

    chunks = list(pairwise(np.unique(np.append(cuts, len(offsets) - 1)).tolist()))
    table = np.concatenate(in_threads(of_regions, chunks, job), axis=1)
    return Observations(
        table,
        np.array([each.node for each in samples]),
        np.array([each.purity for each in samples], np.float32),
        _contaminant(table, [each.name in study.contaminant for each in samples]),
        np.array([each.node for each in samples if each.name in study.contaminant], np.int64),
        np.diff(offsets),
    )


def _contaminant(table: Singles, is_contaminant: list[bool]) -> Singles:
    """Its samples' mean. Where they have no reads, the study's mean, with the noise of one read."""
    own = table[is_contaminant]
    count = own[:, :, REGION].sum(axis=0)
    mean: Singles = own.sum(axis=0) / count.clip(1)[:, None]
    mean[:, NOISE_TERMS] /= count.clip(1)[:, None]
    overall = table[:, :, LEVEL].sum(axis=0) / table[:, :, REGION].sum(axis=0).clip(1)
    mean[count == 0, LEVEL], mean[count == 0, READS] = overall[count == 0], 1
    return mean


@jit
def region_levels(
    methylated: Singles, depth: Singles, weights: Singles, offsets: Indices
) -> Singles:
    """`Observations.table`, from arrays of (samples, sites).

    A CpG's level in a sample is the sample's level in the region plus an offset that the CpG has in
    all samples. The two are fitted in turn, by weighted least squares with a ridge on the offsets.
    At that fit the offsets sum to 0, and centring them gets there sooner.
    """
    table = np.zeros((len(depth), len(offsets) - 1, REGION + 1), np.float32)
    for region in range(len(offsets) - 1):
        sites = slice(offsets[region], offsets[region + 1])
        size = sites.stop - sites.start
        gaps, precision = np.zeros(size), np.zeros(size)
        for _ in range(ROUNDS):
            site_offsets = gaps / (precision + OFFSET_PRIOR)
            site_offsets -= site_offsets.sum() / max(int((precision > 0).sum()), 1)
            gaps[:], precision[:] = 0, 0
            for sample in range(len(depth)):
                m, n, w = methylated[sample, sites], depth[sample, sites], weights[sample, sites]
                level, total = 0.0, 1e-30
                for site in range(size):
                    level += w[site] * (m[site] / max(n[site], 1) - site_offsets[site])
                    total += w[site]
                level /= total
                table[sample, region, LEVEL] = min(max(level, 0), 1)
                for site in range(size):
                    gaps[site] += w[site] * (m[site] / max(n[site], 1) - level)
                    precision[site] += w[site]
        for sample in range(len(depth)):
            _fill_noise_terms(depth[sample, sites], weights[sample, sites], table[sample, region])
    return table


@jit
def _fill_noise_terms(depth: Singles, weights: Singles, row: Singles) -> None:
    total, squares, by_reads, covered = 0.0, 0.0, 0.0, 0
    for site in range(len(depth)):
        if depth[site]:
            total += weights[site]
            squares += weights[site] ** 2
            by_reads += weights[site] ** 2 / depth[site]
            covered += 1
    if covered:
        row[REGION] = 1
        row[READS], row[CPGS] = by_reads / total**2, squares / total**2
        row[SHARED_READS] = row[READS] * (min(covered, READ_SPAN) - 1)
        row[UNCOVERED] = max(row[CPGS] - 1 / len(depth), 0)
