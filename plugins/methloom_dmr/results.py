"""The files that `dmr` writes, and its answer in words."""

import re
from pathlib import Path

import numpy as np
import polars as pl

from methloom.bins.study import Calls, CaptureStudy
from methloom.bins.tracks import write_bigwig
from methloom.core.analysis import Job
from methloom.intervals import runs_of, sums_over
from methloom.storage.tables import write_bed, write_table
from methloom.threads import in_threads
from methloom_dmr.analysis import Dmr
from methloom_dmr.annotation import Annotation, annotated
from methloom_dmr.placing import coordinates
from methloom_dmr.quality import quality_tables
from methloom_dmr.summaries import gene_table, rate_table

TOP_BED_SCORE = 1000


def write_results(
    settings: Dmr, study: CaptureStudy, calls: Calls, annotation: Annotation, folder: Path, job: Job
) -> None:
    grid, regions = study.grid, calls.regions
    dmrs = _region_table(study, calls).hstack(annotated(regions, annotation, grid))
    values = np.array([*calls.parameters.values()])
    tables = {
        "dmrs": dmrs,
        "parameters": pl.DataFrame({"parameter": list(calls.parameters), "value": values}),
        "rates": rate_table(study, regions, annotation.genes),
        **quality_tables(study, calls, job),
    }
    if genes := annotation.genes:
        permutations, seed = settings.permutations, settings.seed
        tables["genes"] = gene_table(study, regions, genes, permutations, seed, job)
    for name, table in tables.items():
        write_table(table, folder / f"{name}.tsv")

    phred = (-10 * pl.col("q_value").log10()).clip(0, TOP_BED_SCORE).fill_null(0).cast(int)
    bed = dmrs.select("chrom", "start", "end", "direction", phred, strand=pl.lit("."))
    write_bed(bed, folder / "dmrs.bed")
    labels = _file_labels(study.groups)
    if calls.methylated is not None:
        for label, methylated in zip(labels, calls.methylated, strict=True):
            segments = coordinates(grid, *runs_of(methylated, study.bounds))
            write_bed(segments, folder / f"states.{label}.bed")
    if settings.tracks:
        tracks = {f"signal.{label}.bw": calls.signal[side] for side, label in enumerate(labels)}
        tracks["probability.bw"] = calls.probability
        in_threads(lambda name: write_bigwig(tracks[name], grid, folder / name), list(tracks), job)


def _region_table(study: CaptureStudy, calls: Calls) -> pl.DataFrame:
    regions = calls.regions
    first, stop = regions.first, regions.stop
    control, case = sums_over(calls.signal, first, stop) / (stop - first)
    table = coordinates(study.grid, first, stop).with_columns(
        direction=pl.Series(np.where(regions.is_hyper, "hyper", "hypo"), dtype=pl.String),
        log2_fold=regions.log2_fold,
        q_value=pl.Series(regions.q_value).fill_nan(None),
        score=regions.score,
        rank=pl.Series(regions.score).rank("ordinal", descending=True),
        control_mean=control,
        case_mean=case,
    )
    if study.cpgs is None:
        return table
    return table.with_columns(cpgs=sums_over(study.cpgs, first, stop).round().astype(int))


def _file_labels(groups: tuple[str, str]) -> list[str]:
    """The groups' names as parts of file names, which must differ on any file system."""
    labels = [re.sub(r'[/\\:*?"<>|]', "_", group)[:50] for group in groups]
    return labels if labels[0].casefold() != labels[1].casefold() else ["control", "case"]


def summary(settings: Dmr, study: CaptureStudy, calls: Calls) -> str:
    regions, cases = calls.regions, int(study.is_case.sum())
    control, case = study.groups
    compared = f"{case} (n = {cases}) against {control} (n = {len(study.samples) - cases})"
    if not len(regions.first):
        with_reads = np.count_nonzero(calls.signal.any(axis=0))
        answer = (
            f"no region differs convincingly. The data were usable: {with_reads:,} of "
            f"{len(study.grid):,} bins have reads."
        )
    else:
        hyper = int(regions.is_hyper.sum())
        share = np.sum(regions.stop - regions.first) / np.count_nonzero(study.usable)
        rate = "with no error rate" if np.isnan(regions.q_value[0]) else f"at q <= {settings.fdr:g}"
        answer = (
            f"{len(regions.first):,} regions {rate}, {hyper:,} hypermethylated and "
            f"{len(regions.first) - hyper:,} hypomethylated, in {share:.2%} of the bins."
        )
    return f"{compared}: {answer}\nResults: {settings.out}"
