"""The files that `dmr` writes, and its answer in words."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from methloom.bins.study import CaptureCalls, CaptureStudy, Spans
from methloom.core.analysis import Job
from methloom.core.dmr import DmrCalls, Track
from methloom.genome.intervals import runs_of
from methloom.report.wording import percent
from methloom.storage.tables import write_bed, write_table
from methloom.threads import in_threads
from methloom_dmr.annotation import Annotation, annotated
from methloom_dmr.levels import Calibration
from methloom_dmr.placing import coordinates
from methloom_dmr.quality import quality_tables
from methloom_dmr.settings import DmrSettings
from methloom_dmr.summaries import gene_table, rate_table
from methloom_dmr.tables import RegionTables
from methloom_dmr.tracks import write_bigwig

TOP_BED_SCORE = 1000
TRACK_BYTES_PER_BIN = 16
ROUGH_LEVELS = 0.2


def write_results(
    settings: DmrSettings,
    study: CaptureStudy,
    comparisons: Sequence[DmrCalls],
    annotation: Annotation,
    folder: Path,
    job: Job,
) -> None:
    first = comparisons[0]
    calibration = Calibration.of(study, first.signal[0]) if first.measures else None
    if first.measures and study.cpgs is not None and not calibration:
        job.note("There are no absolute levels: the controls' reads do not follow CpG density.")
    if calibration and calibration.scatter > ROUGH_LEVELS:
        job.note(
            "Absolute levels are rough: at one CpG density, the controls' methylated bins "
            f"typically differ by {calibration.scatter:.2f} in level, as where mapping is uneven. "
            "Fold changes and q-values do not depend on them."
        )
    if study.targets and not first.target_measures:
        job.warn(f"The caller '{settings.caller.name}' cannot test given regions.")
    maker, parts = RegionTables(study, calibration), defaultdict(list)
    for group, calls in zip(study.groups[1:], comparisons, strict=True):
        for name, table in _comparison_tables(settings, maker, calls, annotation, job).items():
            parts[name].append(
                table.with_columns(group=pl.lit(group)) if comparisons[1:] else table
            )
    tables = {name: pl.concat(each) for name, each in parts.items()}
    tables |= quality_tables(study, comparisons, job)
    if isinstance(first, CaptureCalls) and first.copy_number:
        tables["copy_number"] = maker.copy_number(first.copy_number)
    for name, table in tables.items():
        write_table(table, folder / f"{name}.tsv")

    label = pl.format("{}:{}", "group", "direction") if comparisons[1:] else pl.col("direction")
    phred = (-10 * pl.col("q_value").log10()).clip(0, TOP_BED_SCORE).fill_null(0).cast(int)
    bed = tables["dmrs"].select("chrom", "start", "end", label, phred, strand=pl.lit("."))
    write_bed(bed, folder / "dmrs.bed")
    labels = _file_labels(study.groups)
    for case, calls in zip(labels[1:], comparisons, strict=True):
        if calls.methylated is not None:
            for side, methylated in zip((labels[0], case), calls.methylated, strict=True):
                segments = coordinates(study.grid, *runs_of(methylated, study.bounds))
                write_bed(segments, folder / f"states.{side}.bed")
    if settings.tracks:
        _write_tracks(study, comparisons, calibration, folder, job)


def _comparison_tables(
    settings: DmrSettings, maker: RegionTables, calls: DmrCalls, annotation: Annotation, job: Job
) -> dict[str, pl.DataFrame]:
    study, regions, values = maker.study, calls.regions, np.array([*calls.parameters.values()])
    tables = {
        "dmrs": maker.found(calls).hstack(annotated(regions, annotation, study.grid)),
        "parameters": pl.DataFrame({"parameter": list(calls.parameters), "value": values}),
        "rates": rate_table(study, regions, annotation.genes),
    }
    if calls.measures:
        tables["dmr_samples"] = maker.by_sample(tables["dmrs"][:, :3], calls.measures.scaled)
    if calls.target_measures and (places := annotation.targets) is not None:
        tables["regions"] = maker.given(places, calls.target_measures)
        tables["region_samples"] = maker.by_sample(places, calls.target_measures.scaled)
    if genes := annotation.genes:
        permutations, seed = settings.permutations, settings.seed
        tables["genes"] = gene_table(study, regions, genes, permutations, seed, job)
    return tables


def _write_tracks(
    study: CaptureStudy,
    comparisons: Sequence[DmrCalls],
    calibration: Calibration | None,
    folder: Path,
    job: Job,
) -> None:
    labels = _file_labels(study.groups)
    signals = [comparisons[0].signal[0], *(calls.signal[1] for calls in comparisons)]
    tracks: dict[str, Callable[[], Track]] = {}
    for label, signal in zip(labels, signals, strict=True):
        tracks[f"signal.{label}.bw"] = signal.view
        if calibration:
            tracks[f"level.{label}.bw"] = partial(calibration.track, signal)
    for label, calls in zip(labels[1:], comparisons, strict=True):
        tracks[f"probability.{label}.bw" if comparisons[1:] else "probability.bw"] = (
            calls.probability.view
        )

    def write(name: str) -> None:
        write_bigwig(tracks[name](), study.grid, folder / name)

    in_threads(write, list(tracks), job, bytes_each=TRACK_BYTES_PER_BIN * len(study.grid))


def _file_labels(groups: Sequence[str]) -> list[str]:
    """The groups' names as parts of file names, which must differ on any file system."""
    labels = [re.sub(r'[/\\:*?"<>|]', "_", group)[:50] for group in groups]
    if len({label.casefold() for label in labels}) == len(labels):
        return labels
    return ["control", *(f"case{n}" if groups[2:] else "case" for n in range(1, len(groups)))]


def summary(
    settings: DmrSettings, study: CaptureStudy, comparisons: Sequence[DmrCalls], job: Job
) -> str:
    sizes = zip(study.groups, np.bincount(study.membership), strict=True)
    control, *cases = (f"{group} (n = {size})" for group, size in sizes)
    answers = (
        f"{case} against {control}: {_answer(settings, study, calls, job)}"
        for case, calls in zip(cases, comparisons, strict=True)
    )
    return "\n".join([*answers, f"Results: {settings.out}"])


def _answer(settings: DmrSettings, study: CaptureStudy, calls: DmrCalls, job: Job) -> str:
    regions = calls.regions
    if not len(regions.first) and job.warnings:
        return "no region differs convincingly, but see the warnings above."
    if not len(regions.first):
        with_reads = np.count_nonzero(calls.signal.any(axis=0))
        return (
            f"no region differs convincingly. The data were usable: {with_reads:,} of "
            f"{len(study.grid):,} bins have reads."
        )
    hyper = int(regions.is_hyper.sum())
    share = study.usable_in(Spans(regions.first, regions.stop)).sum() / np.count_nonzero(
        study.usable
    )
    rate = "with no error rate" if np.isnan(regions.q_value[0]) else f"at q <= {settings.fdr:g}"
    return (
        f"{len(regions.first):,} regions {rate}, {hyper:,} hypermethylated and "
        f"{len(regions.first) - hyper:,} hypomethylated, in {percent(share)} of the usable bins."
    )
