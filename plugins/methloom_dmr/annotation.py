"""Genes and CpG islands as stretches of bins, and what they say about each region."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from methloom.bins.grid import Bins
from methloom.bins.study import Spans
from methloom.core.analysis import Job
from methloom.core.dmr import Regions
from methloom.genome.genes import Gene, matched_genes, read_genes
from methloom.genome.losses import warn_of_bare_chromosomes
from methloom.genome.nearest_gene import with_nearest_gene
from methloom.genome.regions import read_regions, region_names
from methloom_dmr.placing import coordinates, placed

PROMOTER_REACH, DOWNSTREAM_REACH = 2_000, 100_000


@dataclass(frozen=True)
class Genes:
    table: pl.DataFrame
    """gene, chrom, start, end and strand."""
    records: list[Gene]
    classes: dict[str, Spans]
    """promoter, exon, gene_body and downstream. All but the exons have one span for each gene."""
    extent: Spans
    """Each gene with its promoter."""


@dataclass(frozen=True)
class IslandSpans:
    names: pl.Series
    spans: Spans


class Annotation(NamedTuple):
    genes: Genes | None
    islands: IslandSpans | None
    targets: pl.DataFrame | None = None
    """chrom, start, end and name of the user's own regions."""


def read_annotation(genes: Path | None, islands: Path | None, grid: Bins, job: Job) -> Annotation:
    return Annotation(
        _genes(genes, grid, job) if genes else None,
        _islands(islands, grid, job) if islands else None,
    )


def read_targets(path: Path, grid: Bins, job: Job) -> tuple[pl.DataFrame, Spans]:
    """Every row of the file. A region takes each bin that it overlaps."""
    regions = read_regions(path, job)
    indices, *intervals = placed(regions, grid, path, job)
    spans = np.zeros((2, len(regions)), np.int64)
    spans[:, indices] = grid.overlapping(*intervals)
    columns = {key: [getattr(each, key) for each in regions] for key in ("chrom", "start", "end")}
    return pl.DataFrame({**columns, "name": region_names(regions)}), Spans(*spans)


def _genes(path: Path, grid: Bins, job: Job) -> Genes:
    everywhere = matched_genes(read_genes(path, job), grid.lengths, path, job)
    indices, contigs, starts, ends = placed(everywhere, grid, path, job)
    genes = [everywhere[index] for index in indices]
    table = pl.DataFrame(
        {
            "gene": [gene.name for gene in genes],
            "chrom": pl.Series(grid.contigs).gather(contigs),
            "start": starts,
            "end": ends,
            "strand": [gene.strand for gene in genes],
        }
    )
    reverse = (table["strand"] == "-").to_numpy()
    tss = np.where(reverse, ends, starts)
    after = np.where(reverse, starts - DOWNSTREAM_REACH, ends)
    exons = np.array([exon for gene in genes for exon in gene.exons]).T
    intervals = {
        "promoter": (contigs, tss - PROMOTER_REACH, tss + PROMOTER_REACH),
        "exon": (np.repeat(contigs, [len(gene.exons) for gene in genes]), *exons),
        "gene_body": (contigs, starts, ends),
        "downstream": (contigs, after, after + DOWNSTREAM_REACH),
    }
    classes = {name: Spans(*grid.overlapping(*each)) for name, each in intervals.items()}
    promoter, body = classes["promoter"], classes["gene_body"]
    extent = Spans(np.minimum(promoter.first, body.first), np.maximum(promoter.stop, body.stop))
    return Genes(table, genes, classes, extent)


def _islands(path: Path, grid: Bins, job: Job) -> IslandSpans:
    islands = read_regions(path, job)
    indices, *intervals = placed(islands, grid, path, job)
    warn_of_bare_chromosomes(grid.lengths, {each.chrom for each in islands}, "island", path, job)
    names = region_names(islands)
    return IslandSpans(pl.Series(names).gather(indices), Spans(*grid.overlapping(*intervals)))


def annotated(regions: Regions, annotation: Annotation, grid: Bins) -> list[pl.Series]:
    """Further columns of the table of regions."""
    columns = []
    if genes := annotation.genes:
        feature = np.full(len(regions.first), "intergenic")
        for name, label in ("gene_body", "intron"), ("exon", "exon"), ("promoter", "promoter"):
            feature[genes.classes[name].overlaps(regions)[1]] = label
        columns += [
            _listed(genes.table["gene"], genes.extent, regions).alias("genes"),
            pl.Series("feature", feature, pl.String),
            *_nearest(genes, regions, grid),
        ]
    if islands := annotation.islands:
        columns.append(_listed(islands.names, islands.spans, regions).alias("islands"))
    return columns


def _listed(names: pl.Series, spans: Spans, regions: Regions) -> pl.Series:
    span, region = spans.overlaps(regions)
    pairs = pl.DataFrame({"region": region, "name": names.gather(span)})
    lists = pairs.group_by("region").agg(pl.col("name").unique(maintain_order=True).str.join(","))
    empty = pl.Series([None] * len(regions.first), dtype=pl.String)
    return empty.scatter(lists["region"], lists["name"])


def _nearest(genes: Genes, regions: Regions, grid: Bins) -> list[pl.Series]:
    places = coordinates(grid, regions.first, regions.stop)
    return with_nearest_gene(places, genes.records).drop(places.columns).get_columns()
