"""From the sheet's files, or a table, to a study of captured reads."""

from dataclasses import replace
from functools import partial

import numpy as np

from methloom.bins.grid import Grid
from methloom.bins.packed import PackedCounts
from methloom.bins.study import CPG_REACH, CaptureSample, CaptureStudy
from methloom.core.analysis import Job
from methloom.core.dmr import Track
from methloom.genome.intervals import moving_sum
from methloom.text.sheet import Row
from methloom.threads import in_threads
from methloom_dmr.capture.files import read_sample
from methloom_dmr.capture.sample import on_one_grid
from methloom_dmr.capture.screening import screened
from methloom_dmr.capture.table import read_count_table
from methloom_dmr.placing import cpgs_per_bin
from methloom_dmr.settings import DmrInputs
from methloom_dmr.study.assembly import Lanes, check_distinct, sample_fields, without_blacklisted

COUNTING_BYTES = 200_000_000

Libraries = dict[tuple[str, str], PackedCounts]
"""By the sheet's column and the cell's text."""


def load_capture_study(
    settings: DmrInputs, groups: tuple[str, ...], lanes: Lanes, job: Job
) -> CaptureStudy:
    """The samples' counts, and which bins are of use."""
    rows = [row for same in lanes.values() for row in same]
    cpgs = None
    if settings.counts:
        job.inputs.append(settings.counts)
        source = _check_table_lanes(lanes)
        cells = _cells(rows, source)
        grid, columns, hundredths = read_count_table(
            settings.counts, [text for _, text in cells], job
        )
        libraries = dict(zip(cells, columns, strict=True))
        if hundredths and not settings.reference:
            job.note("CpG density is taken from the table's CpG column.")
            cpgs = np.divide(hundredths.whole(), 100, dtype=np.float32)
    else:
        source, (grid, libraries) = "file", _from_files(settings, rows, job)
    check_distinct(rows, [libraries[source, row[source]] for row in rows])
    samples = tuple(
        CaptureSample(
            name=name,
            **sample_fields(same[0], groups),
            counts=PackedCounts.summed([libraries[source, row[source]] for row in same]),
            input=same[0]["input"] or None,
            size_factor=same[0].number("size_factor"),
        )
        for name, same in lanes.items()
    )
    inputs = {name: counts for (column, name), counts in libraries.items() if column == "input"}
    study = CaptureStudy(grid, groups, samples, np.ones(len(grid), bool), grid.bounds, inputs)
    study = without_blacklisted(study, settings.blacklist, job)
    if settings.reference:
        cpgs = cpgs_per_bin(settings.reference, grid, job).astype(np.float32)
    return screened(study if cpgs is None else _with_cpgs(study, cpgs, job), job)


def _with_cpgs(study: CaptureStudy, cpgs: Track, job: Job) -> CaptureStudy:
    near = moving_sum(cpgs > 0, -(-CPG_REACH // study.grid.width))
    job.dropped["bins"]["no CpG known nearby"] = int(np.count_nonzero(study.usable & ~near))
    return replace(study, cpgs=cpgs, usable=study.usable & near)


def _check_table_lanes(lanes: Lanes) -> str:
    """The sheet's column that names the table's. Lanes need names of their own there."""
    split = [same for same in lanes.values() if len(same) > 1]
    for first, second, *_ in split:
        if not all(row["file"] for same in lanes.values() for row in same):
            raise second.error(
                f"sample '{first['sample']}' is already on line {first.line}. If these are lanes "
                "of one library, keep the name, and give each row's column of the table under "
                "'file': they are then summed. Do not rename them, as lanes are no replicates."
            )
    return "file" if split else "sample"


def _from_files(settings: DmrInputs, rows: list[Row], job: Job) -> tuple[Grid, Libraries]:
    cells = _cells(rows, "file")
    paths = {cell: row.file(cell[0]) for cell, row in cells.items()}
    job.inputs += paths.values()
    distinct = list(dict.fromkeys(paths.values()))
    read = partial(read_sample, rules=settings)
    counted = in_threads(read, distinct, job, "Counting reads", COUNTING_BYTES)
    samples = dict(zip(distinct, counted, strict=True))
    for (column, text), row in cells.items():
        library = row["sample"] if column == "file" else text
        job.dropped[library] += samples[paths[column, text]].dropped
    grid, counts = on_one_grid(samples, job)
    return grid, {cell: counts[path] for cell, path in paths.items()}


def _cells(rows: list[Row], source: str) -> dict[tuple[str, str], Row]:
    """Each cell that names a library, with a row that has it."""
    return {(key, row[key]): row for key in (source, "input") for row in rows if row[key]}
