"""Copy number as other programs write it: SEG, and tables with like columns."""

import math
from pathlib import Path

import numpy as np

from methloom.bins.segments import LEAST_RATIO, Segments
from methloom.bins.study import CaptureStudy
from methloom.core.analysis import Job
from methloom.core.errors import InputError
from methloom.genome.regions import CHROM_TITLES, Region
from methloom.report.wording import listed
from methloom.text.cells import column_key, coordinate, delimited
from methloom.text.opening import lines
from methloom.text.sheet import DELIMITERS, Row, name_key
from methloom_dmr.placing import placed

TITLES = {
    "sample": ("sample", "id", "sample_id", "sample_name", "name"),
    "chrom": CHROM_TITLES,
    "start": ("start", "loc_start", "chromstart", "start_position", "startpos"),
    "end": ("end", "loc_end", "chromend", "end_position", "endpos", "stop"),
    "log2 ratio": ("log2_ratio", "log2", "seg_mean", "segment_mean", "log2ratio", "logr"),
}
WIDEST_LOG2 = 30


def read_segments(path: Path, study: CaptureStudy, job: Job) -> Segments:
    job.inputs.append(path)
    samples = {name_key(sample.name): index for index, sample in enumerate(study.samples)}
    regions, owners, ratios = [], [], []
    rows = _rows(path)
    for row in rows:
        log2 = row.number("log2 ratio")
        if name_key(row["sample"]) not in samples or log2 is None:
            job.dropped[path.name]["of no sample in the study, or without a ratio"] += 1
            continue
        start, end = (coordinate(row[key], path, row.line) for key in ("start", "end"))
        if end < start or abs(log2) > WIDEST_LOG2:
            raise row.error("a segment needs an end after its start, and the log2 of a ratio")
        regions.append(Region(row["chrom"], start, end))
        owners.append(samples[name_key(row["sample"])])
        ratios.append(max(math.pow(2, log2), LEAST_RATIO))
    if not regions:
        raise InputError(f"has no segment of any sample, such as '{study.samples[-1].name}'", path)
    named = {name_key(row["sample"]) for row in rows}
    lacking = [
        each.name for each in study.samples if each.is_case and name_key(each.name) not in named
    ]
    if lacking and (strangers := sorted(named - samples.keys())):
        job.warn(
            f"{path.name} has no segment of {listed(lacking)}, which were taken to have the usual "
            f"copy number. It does name others, such as '{strangers[0]}': check the spelling."
        )
    indices, *intervals = placed(regions, study.grid, path, job)
    first, stop = study.grid.overlapping(*intervals)
    segments = Segments(np.array(owners)[indices], first, stop, np.array(ratios)[indices])
    segments = segments.subset(np.lexsort((first, segments.sample)))
    # Neighbours may share a bin, and the earlier keeps it.
    offset = segments.sample * (len(study.grid) + 1)
    taken = np.maximum.accumulate(np.append(0, offset + segments.stop))[:-1] - offset
    segments = segments._replace(first=np.maximum(segments.first, taken))
    return segments.subset(segments.stop > segments.first)


def _rows(path: Path) -> list[Row]:
    rows: list[Row] = []
    header: tuple[str, dict[str, int]] | None = None
    for line, text in lines(path):
        if header is None:
            header = _header(text)
        elif (cells := delimited(text, header[0])) and not text.startswith("#"):
            cells += [""] * max(header[1].values())
            rows.append(Row(path, line, {key: cells[at] for key, at in header[1].items()}))
    if header is None:
        raise InputError(
            "needs a header with sample, chrom, start, end and log2_ratio, or with SEG's ID, "
            "chrom, loc.start, loc.end and seg.mean",
            path,
        )
    return rows


def _header(text: str) -> tuple[str, dict[str, int]] | None:
    """The delimiter and the place of each column, if this line names them all."""
    for delimiter in DELIMITERS:
        keys = [column_key(title) for title in delimited(text, delimiter)]
        places = {
            column: keys.index(title)
            for column, titles in TITLES.items()
            for title in reversed(titles)
            if title in keys
        }
        if len(places) == len(TITLES):
            return delimiter, places
    return None
