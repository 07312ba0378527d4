"""The gene nearest to each island or region."""

from collections.abc import Sequence

import polars as pl

from methloom.genome.contigs import contig_key
from methloom.genome.genes import Gene


def with_nearest_gene(places: pl.DataFrame, genes: Sequence[Gene]) -> pl.DataFrame:
    """Add the gene whose TSS is nearest each place's middle, and how far downstream that lies."""
    starts = pl.DataFrame(
        [
            (
                contig_key(gene.chrom),
                gene.end if gene.strand == "-" else gene.start,
                gene.name,
                -1 if gene.strand == "-" else 1,
            )
            for gene in genes
        ],
        {"key": pl.String, "tss": pl.Int64, "nearest_gene": pl.String, "sign": pl.Int64},
        orient="row",
    )
    keys = {chrom: contig_key(chrom) for chrom in places["chrom"].drop_nulls().unique()}
    return (
        places.with_row_index()
        .with_columns(
            key=pl.col("chrom").replace(keys), middle=(pl.col("start") + pl.col("end")) // 2
        )
        .sort("middle")
        .join_asof(
            starts.sort("tss", maintain_order=True),
            left_on="middle",
            right_on="tss",
            by="key",
            strategy="nearest",
            check_sortedness=False,
        )
        .sort("index")
        .select(
            *places.columns,
            "nearest_gene",
            tss_distance=(pl.col("middle") - pl.col("tss")) * pl.col("sign"),
        )
    )
