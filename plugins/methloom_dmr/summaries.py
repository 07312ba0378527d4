"""BIMMER's summaries, for any caller: rates by chromosome and class of region, and by gene."""

import numpy as np
import polars as pl

from methloom.bins.study import CaptureStudy, Mask, Regions
from methloom.core.emissions import Floats
from methloom.intervals.runs import Integers, covered
from methloom_dmr.annotation import Genes, Spans

CELLS_AT_A_TIME = 1 << 20


def _changed(regions: Regions, bins: int) -> dict[str, Mask]:
    sides = {"hyper": regions.is_hyper, "hypo": ~regions.is_hyper}
    return {
        key: covered(regions.first[side], regions.stop[side], bins) for key, side in sides.items()
    }


def rate_table(study: CaptureStudy, regions: Regions, genes: Genes | None) -> pl.DataFrame:
    """The share of usable bins that are differential, in all chromosomes and in each."""
    grid, tables = study.grid, []
    masks = {"bins": study.usable, **_changed(regions, len(grid))}
    for name, spans in {"genome": None, **(genes.classes if genes else {})}.items():
        inside = study.usable & covered(*spans, len(grid)) if spans else study.usable
        totals = {}
        for column, mask in masks.items():
            contigs = np.split(mask & inside, grid.contig_bounds[1:-1])
            counts = list(map(np.count_nonzero, contigs))
            totals[column] = [sum(counts), *counts]
        tables.append(pl.DataFrame({"class": name, "chrom": ["all", *grid.contigs], **totals}))
    return pl.concat(tables).with_columns(rate=(pl.col("hyper") + pl.col("hypo")) / pl.col("bins"))


def gene_table(
    study: CaptureStudy, regions: Regions, genes: Genes, permutations: int, seed: int
) -> pl.DataFrame:
    """Each gene that has bins, with its promoter; the most significant first."""
    first, stop = extent = genes.extent
    changed = _changed(regions, len(study.grid))
    hyper, hypo = (_before(mask) for mask in changed.values())
    differential = hyper + hypo
    promoter = genes.classes["promoter"]
    table = genes.table.with_columns(
        bins=stop - first,
        dmrs=np.bincount(extent.overlaps(regions)[0], minlength=len(first)),
        hyper=hyper[stop] - hyper[first],
        hypo=hypo[stop] - hypo[first],
        promoter_rate=pl.Series(differential[promoter.stop] - differential[promoter.first])
        / pl.Series(promoter.stop - promoter.first),
        p_value=_p_values(differential, extent, permutations, np.random.default_rng(seed)),
    )
    gain, loss, p = pl.col("hyper"), pl.col("hypo"), pl.col("p_value")
    benjamini_hochberg = (p * pl.len() / p.rank("max")).cum_min(reverse=True)
    return (
        table.filter(pl.col("bins") > 0)
        .with_columns(
            rate=(gain + loss) / pl.col("bins"),
            direction=pl.when(gain > loss)
            .then(pl.lit("hyper"))
            .when(loss > gain)
            .then(pl.lit("hypo")),
        )
        .sort("p_value", "rate", descending=[False, True], maintain_order=True)
        .select(pl.exclude("p_value"), p, q_value=benjamini_hochberg)
    )


def _before(mask: Mask) -> Integers:
    """How many bins before each are true."""
    return np.append(False, mask).cumsum(dtype=np.int32)


def _p_values(
    before: Integers, genes: Spans, permutations: int, rng: np.random.Generator
) -> Floats:
    """How often a gene holds as many differential bins when the calls are rotated round the genome.

    Rotation keeps the number and lengths of the regions, which shuffling bins would destroy.
    """
    bins, observed = len(before) - 1, before[genes.stop] - before[genes.first]
    shifts = np.sort(rng.integers(bins, size=permutations))
    p_values = np.ones(len(observed))
    tested = np.flatnonzero(observed)
    for some in np.array_split(tested, len(tested) * permutations // CELLS_AT_A_TIME + 1):
        (first_laps, first), (stop_laps, stop) = (
            np.divmod(edge[some, None] + shifts, bins) for edge in genes
        )
        rotated = before[stop] - before[first] + (stop_laps - first_laps) * before[-1]
        p_values[some] = (1 + np.sum(rotated >= observed[some, None], axis=1)) / (1 + permutations)
    return p_values
