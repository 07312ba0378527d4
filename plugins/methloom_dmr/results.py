"""The files that `dmr` writes, and its answer in words."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from methloom.bins.study import CaptureStudy, CpgStudy, DmrStudy, Spans
from methloom.core.analysis import Job
from methloom.core.dmr import DmrCalls
from methloom.genome.intervals import runs_of
from methloom.report.wording import counted, percent
from methloom.storage.tables import write_bed, write_table
from methloom.threads import in_threads
from methloom_dmr.annotation import Annotation, annotated
from methloom_dmr.capture.readout import CaptureReadout
from methloom_dmr.cpgs.readout import CpgReadout
from methloom_dmr.nesting import disjoint
from methloom_dmr.placing import coordinates
from methloom_dmr.readout import Readout
from methloom_dmr.report.shift import shift_words
from methloom_dmr.settings import DmrSettings
from methloom_dmr.summaries import gene_table, rate_table
from methloom_dmr.tables import by_sample, found_table, given_table, sample_tables
from methloom_dmr.tracks import write_bigwig

TOP_BED_SCORE = 1000
TRACK_BYTES_PER_BIN = {"capture": 16, "per-CpG": 40}


def readout_of(study: DmrStudy, comparisons: Sequence[DmrCalls], job: Job) -> Readout:
    if isinstance(study, CpgStudy):
        return CpgReadout(study)
    assert isinstance(study, CaptureStudy)
    return CaptureReadout.of(study, comparisons, job)


def write_results(
    settings: DmrSettings,
    readout: Readout,
    comparisons: Sequence[DmrCalls],
    annotation: Annotation,
    folder: Path,
    job: Job,
) -> None:
    study, first = readout.study, comparisons[0]
    if study.targets and not first.target_measures:
        job.warn(f"The caller '{settings.caller.name}' cannot test given regions.")
    parts, beds = defaultdict(list), []
    for group, calls in zip(study.groups[1:], comparisons, strict=True):
        own = _comparison_tables(settings, readout, calls, annotation, job)
        for name, table in own.items():
            named = table.rename({"bins": study.unit.lower()}, strict=False)
            parts[name].append(
                named.with_columns(group=pl.lit(group)) if comparisons[1:] else named
            )
        beds.append(_bed(study, calls, own["dmrs"], f"{group}:" if comparisons[1:] else ""))
    tables = {name: pl.concat(each) for name, each in parts.items()}
    for name, table in (
        tables | sample_tables(readout, first, job) | readout.own_tables(first)
    ).items():
        write_table(table, folder / f"{name}.tsv")
    write_bed(pl.concat(beds), folder / "dmrs.bed")
    labels = _file_labels(study.groups)
    for case, calls in zip(labels[1:], comparisons, strict=True):
        if calls.methylated is not None:
            for side, methylated in zip((labels[0], case), calls.methylated, strict=True):
                segments = coordinates(study.grid, *runs_of(methylated, study.bounds))
                write_bed(segments, folder / f"states.{side}.bed")
    if settings.tracks:
        _write_tracks(readout, comparisons, folder, job)


def _bed(study: DmrStudy, calls: DmrCalls, dmrs: pl.DataFrame, prefix: str) -> pl.DataFrame:
    pieces, rows = disjoint(calls.regions)
    phred = (-10 * pl.col("q_value").log10()).clip(0, TOP_BED_SCORE).fill_null(0).cast(int)
    labels = dmrs[rows].select(name=pl.lit(prefix) + pl.col("direction"), score=phred)
    places = coordinates(study.grid, pieces.first, pieces.stop)
    return places.hstack(labels).with_columns(strand=pl.lit("."))


def _comparison_tables(
    settings: DmrSettings, readout: Readout, calls: DmrCalls, annotation: Annotation, job: Job
) -> dict[str, pl.DataFrame]:
    study, regions, values = readout.study, calls.regions, np.array([*calls.parameters.values()])
    tables = {
        "dmrs": found_table(readout, calls).hstack(annotated(regions, annotation, study.grid)),
        "parameters": pl.DataFrame({"parameter": list(calls.parameters), "value": values}),
        "rates": rate_table(study, regions, annotation.genes),
    }
    if calls.measures:
        tables["dmr_samples"] = by_sample(study, tables["dmrs"][:, :3], calls.measures.scaled)
    if calls.target_measures and (places := annotation.targets) is not None:
        tables["regions"] = given_table(readout, places, calls.target_measures)
        tables["region_samples"] = by_sample(study, places, calls.target_measures.scaled)
    if genes := annotation.genes:
        permutations, seed = settings.permutations, settings.seed
        tables["genes"] = gene_table(study, regions, genes, permutations, seed, job)
    return tables


def _write_tracks(
    readout: Readout, comparisons: Sequence[DmrCalls], folder: Path, job: Job
) -> None:
    study = readout.study
    labels = _file_labels(study.groups)
    signals = [comparisons[0].signal[0], *(calls.signal[1] for calls in comparisons)]
    tracks = {
        f"{kind}.{label}.bw": track
        for label, signal in zip(labels, signals, strict=True)
        for kind, track in readout.tracks(signal).items()
    }
    for label, calls in zip(labels[1:], comparisons, strict=True):
        tracks[f"probability.{label}.bw" if comparisons[1:] else "probability.bw"] = (
            calls.probability.view
        )

    def write(name: str) -> None:
        write_bigwig(tracks[name](), study.grid, folder / name)

    in_threads(
        write, list(tracks), job, bytes_each=TRACK_BYTES_PER_BIN[study.assay] * len(study.grid)
    )


def _file_labels(groups: Sequence[str]) -> list[str]:
    """The groups' names as parts of file names, which must differ on any file system."""
    labels = [re.sub(r'[/\\:*?"<>|]', "_", group)[:50] for group in groups]
    if len({label.casefold() for label in labels}) == len(labels):
        return labels
    return ["control", *(f"case{n}" if groups[2:] else "case" for n in range(1, len(groups)))]


def summary(
    settings: DmrSettings, study: DmrStudy, comparisons: Sequence[DmrCalls], job: Job
) -> str:
    sizes = zip(study.groups, np.bincount(study.membership), strict=True)
    control, *cases = (f"{group} (n = {size})" for group, size in sizes)
    lines = []
    for group, case, calls in zip(study.groups[1:], cases, comparisons, strict=True):
        lines += shift_words(job.facts, group)
        lines.append(f"{case} against {control}: {_answer(settings, study, calls, job)}")
    return "\n".join([*lines, f"Results: {settings.out}"])


def _answer(settings: DmrSettings, study: DmrStudy, calls: DmrCalls, job: Job) -> str:
    regions = calls.regions
    if not len(regions.first) and job.warnings:
        return "no region differs convincingly, but see the warnings above."
    if not len(regions.first):
        with_reads = np.count_nonzero(
            study.usable if isinstance(study, CpgStudy) else calls.signal.any(axis=0)
        )
        return (
            f"no region differs convincingly. The data were usable: {with_reads:,} of "
            f"{len(study.grid):,} {study.unit} have reads."
        )
    hyper, pieces = int(regions.is_hyper.sum()), disjoint(regions)[0]
    share = study.usable_in(Spans(pieces.first, pieces.stop)).sum() / np.count_nonzero(study.usable)
    rate = "with no error rate" if np.isnan(regions.q_value[0]) else f"at q <= {settings.fdr:g}"
    wide = 0 if regions.is_wide is None else int(regions.is_wide.sum())
    return (
        f"{counted(len(regions.first), 'region')} {rate}, {hyper:,} hypermethylated and "
        f"{len(regions.first) - hyper:,} hypomethylated, in {percent(share)} of the usable "
        f"{study.unit}." + f" {counted(wide, 'is', 'are')} wide." * bool(wide)
    )
