"""BIMMER's summaries, for any caller: rates by chromosome and class of region, and by gene."""

from itertools import chain

import numpy as np
import polars as pl

from methloom.bins.study import DmrStudy, Spans
from methloom.calls.sites import distinct
from methloom.compiled.jit import jit
from methloom.core.analysis import Job
from methloom.core.dmr import Mask, Regions
from methloom.core.emissions import Floats
from methloom.genome.intervals import Integers, count_before, covered
from methloom.threads import in_threads
from methloom_dmr.annotation import Genes
from methloom_dmr.nesting import disjoint


def _changed(regions: Regions) -> dict[str, Spans]:
    regions = disjoint(regions)[0]
    sides = {"hyper": regions.is_hyper, "hypo": ~regions.is_hyper}
    return {key: Spans(regions.first[side], regions.stop[side]) for key, side in sides.items()}


def rate_table(study: DmrStudy, regions: Regions, genes: Genes | None) -> pl.DataFrame:
    """The share of usable bins that are differential, in all chromosomes and in each."""
    grid, everywhere = study.grid, Spans(np.array([0]), np.array([len(study.grid)]))
    classes = {"genome": everywhere, **(genes.classes if genes else {})}
    columns = {"bins": everywhere, **_changed(regions)}
    # Between two neighbouring edges, all bins belong to the same contig, classes and regions.
    edges = distinct(grid.contig_bounds, *chain(*classes.values(), *columns.values()))
    usable = np.diff(count_before(study.usable)[edges])
    contig_starts = np.searchsorted(edges, grid.contig_bounds[:-1])

    def within(spans: Spans) -> Mask:
        first, stop = np.searchsorted(edges, spans)
        return covered(first, stop, len(usable))

    tables, masks = [], {column: within(spans) for column, spans in columns.items()}
    for name, spans in classes.items():
        totals, inside = {}, usable * within(spans)
        for column, mask in masks.items():
            counts = np.add.reduceat(inside * mask, contig_starts, dtype=np.int64)
            totals[column] = np.append(counts.sum(), counts)
        tables.append(pl.DataFrame({"class": name, "chrom": ["all", *grid.contigs], **totals}))
    return pl.concat(tables).with_columns(rate=(pl.col("hyper") + pl.col("hypo")) / pl.col("bins"))


def gene_table(
    study: DmrStudy, regions: Regions, genes: Genes, permutations: int, seed: int, job: Job
) -> pl.DataFrame:
    """Each gene that has bins, with its promoter; the most significant first.

    Its `q_value` is that of its best region or, for a caller that gives none, the rotation test's.
    """
    first, stop = extent = genes.extent
    shifts = np.random.default_rng(seed).integers(len(study.grid), size=permutations)
    hyper, hypo = (
        count_before(covered(*side, len(study.grid))) for side in _changed(regions).values()
    )
    differential = hyper + hypo
    promoter = genes.classes["promoter"]
    in_gene, region = extent.overlaps(regions)
    best = np.ones(len(first))
    np.minimum.at(best, in_gene, np.nan_to_num(regions.q_value[region], nan=1))
    table = genes.table.with_columns(
        bins=stop - first,
        dmrs=np.bincount(in_gene, minlength=len(first)),
        hyper=hyper[stop] - hyper[first],
        hypo=hypo[stop] - hypo[first],
        promoter_rate=pl.Series(differential[promoter.stop] - differential[promoter.first])
        / pl.Series(promoter.stop - promoter.first),
        p_value=_p_values(differential, extent, np.sort(shifts), job),
        q_value=best,
    )
    gain, loss, p = pl.col("hyper"), pl.col("hypo"), pl.col("p_value")
    direction = pl.when(gain > loss).then(pl.lit("hyper")).when(loss > gain).then(pl.lit("hypo"))
    adjusted = benjamini_hochberg(p)
    q = adjusted if np.isnan(regions.q_value).any() else pl.col("q_value")
    return (
        table.filter(pl.col("bins") > 0)
        .with_columns(rate=(gain + loss) / pl.col("bins"), direction=direction)
        .sort("p_value", "rate", descending=[False, True], maintain_order=True)
        .select(pl.exclude("p_value", "q_value"), p, q_value=q, rotation_q_value=adjusted)
        .sort("q_value", maintain_order=True)
    )


def benjamini_hochberg(p: pl.Expr) -> pl.Expr:
    """A missing p-value stays missing, and is no test."""
    order = p.arg_sort(descending=True, nulls_last=True)
    return (p * p.count() / p.rank("max")).gather(order).cum_min().gather(order.arg_sort())


def _p_values(before: Integers, genes: Spans, shifts: Integers, job: Job) -> Floats:
    """How often a gene holds as many differential bins when the calls are rotated round the genome.

    Rotation keeps the number and lengths of the regions, which shuffling bins would destroy.
    """
    observed = before[genes.stop] - before[genes.first]
    tested = np.flatnonzero(observed)

    def as_many(some: Integers) -> Integers:
        return _rotations_with_as_many(before, genes.first[some], genes.stop[some], shifts)

    p_values = np.ones(len(observed))
    rotations = np.concatenate(in_threads(as_many, np.array_split(tested, job.threads), job))
    p_values[tested] = (1 + rotations) / (1 + len(shifts))
    return p_values


@jit
def _rotations_with_as_many(
    before: Integers, first: Integers, stop: Integers, shifts: Integers
) -> Integers:
    bins, rotations = len(before) - 1, np.zeros(len(first), np.int64)
    for gene in range(len(first)):
        observed = before[stop[gene]] - before[first[gene]]
        for shift in shifts:
            low, high = first[gene] + shift, stop[gene] + shift
            low_laps, high_laps = low >= bins, high >= bins
            rotated = before[high - bins * high_laps] - before[low - bins * low_laps]
            rotations[gene] += rotated + before[bins] * (high_laps > low_laps) >= observed
    return rotations
