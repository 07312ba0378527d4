"""From a sample sheet and its files to a study."""

from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np

from methloom.bins.files import read_sample
from methloom.bins.grid import Grid
from methloom.bins.packed import PackedCounts
from methloom.bins.sample import on_one_grid
from methloom.bins.study import CaptureSample, CaptureStudy, Mask
from methloom.bins.table import read_count_table
from methloom.core.analysis import Job
from methloom.core.errors import InputError, suggestion
from methloom.inputs.regions import read_regions
from methloom.inputs.sheet import DMR_COLUMNS, Row, Sheet, name_key, read_sheet
from methloom.intervals import Integers, covered, moving_sum
from methloom.threads import in_threads
from methloom_dmr.analysis import Comparison
from methloom_dmr.placing import cpgs_per_bin, placed

LIKE_BLOCK = ("batch", "pair", "patient", "subject", "donor", "individual")
COUNTING_BYTES = 200_000_000
CPG_REACH = 200
"""A captured fragment's midpoint may lie this many bases from its CpGs."""

Libraries = dict[tuple[str, str], PackedCounts]
"""By the sheet's column and the cell's text."""


def load_study(settings: Comparison, job: Job) -> CaptureStudy:
    required = ["group"] if settings.counts else ["group", "file"]
    optional = [column for column in DMR_COLUMNS if column != "file"]
    sheet = read_sheet(settings.samples, job, required, optional)
    control, case = _groups(sheet, settings)
    rows = [row for row in sheet.rows if name_key(row["group"]) in (control, case)]
    if others := len(sheet.rows) - len(rows):
        job.note(f"Left out {others} samples of other groups.")
    _check_design(rows)
    source = "sample" if settings.counts else "file"
    cpg_column = None
    if settings.counts:
        job.inputs.append(settings.counts)
        cells = _cells(rows, source)
        grid, columns, cpg_column = read_count_table(settings.counts, [t for _, t in cells], job)
        libraries = dict(zip(cells, columns, strict=True))
    else:
        grid, libraries = _from_files(settings, rows, job)
    samples = tuple(
        CaptureSample(
            name=row["sample"],
            is_case=name_key(row["group"]) == case,
            counts=libraries[source, row[source]],
            block=name_key(row["block"]) or None,
            input=row["input"] or None,
            size_factor=row.number("size_factor"),
        )
        for row in rows
    )
    _check_distinct(samples, rows)
    inputs = {name: counts for (column, name), counts in libraries.items() if column == "input"}

    usable, bounds = _outside_blacklist(settings.blacklist, grid, job)
    cpgs = None
    if settings.reference:
        cpgs = cpgs_per_bin(settings.reference, grid, job).astype(np.float32)
    elif cpg_column:
        job.note("CpG density is taken from the table's CpG column.")
        cpgs = np.divide(cpg_column.whole(), 100, dtype=np.float32)
    if cpgs is not None:
        near = moving_sum(cpgs > 0, -(-CPG_REACH // grid.width))
        job.dropped["bins"]["no CpG known nearby"] = int(np.count_nonzero(usable & ~near))
        usable &= near
    return CaptureStudy(grid, (control, case), samples, usable, bounds, inputs, cpgs)


def _outside_blacklist(path: Path | None, grid: Grid, job: Job) -> tuple[Mask, Integers]:
    """The bins that are not listed, and the bounds of chains, which break at those that are."""
    if path is None:
        return np.ones(len(grid), bool), grid.bounds
    listed = placed(read_regions(path, job), grid, path, job)
    usable = ~covered(*grid.overlapping(listed.contigs, listed.starts, listed.ends), len(grid))
    job.dropped["bins"]["blacklisted"] = int(np.count_nonzero(~usable))
    return usable, np.union1d(grid.bounds, np.flatnonzero(np.diff(usable)) + 1)


def _groups(sheet: Sheet, settings: Comparison) -> tuple[str, str]:
    groups = sorted({name_key(row["group"]) for row in sheet.rows})
    control, case = name_key(settings.control), name_key(settings.case or "")
    for group in [control, case] if case else [control]:
        if group not in groups:
            cause = f"there is no group '{group}'. {suggestion(group, groups)}"
            raise InputError(cause, sheet.path)
    others = [group for group in groups if group != control and case in ("", group)]
    if not others:
        raise InputError(f"a group other than '{control}' is needed to compare it with", sheet.path)
    if len(others) > 1:
        raise InputError(f"choose one of {', '.join(others):.200} with --case", sheet.path)
    return control, others[0]


def _check_design(rows: list[Row]) -> None:
    for column, value in {"block": lambda row: row["block"], "size_factor": _size_factor}.items():
        lacking = [row for row in rows if not value(row)]
        if 0 < len(lacking) < len(rows):
            raise lacking[0].error(f"give a {column} for every sample, or for none")
    if not rows[0]["block"]:
        for column in LIKE_BLOCK:
            sizes = Counter(row[column] for row in rows)
            if 1 < len(sizes) < len(rows):
                raise InputError(
                    f"the '{column}' column groups the samples. Rename it: to 'block' to compare "
                    "within its groups, or to something else to leave it out.",
                    rows[0].sheet,
                )


def _check_distinct(samples: tuple[CaptureSample, ...], rows: list[Row]) -> None:
    """A copy passed off as a replicate would make every difference look certain."""
    seen: dict[PackedCounts, str] = {}
    for sample, row in zip(samples, rows, strict=True):
        first = seen.setdefault(sample.counts, sample.name)
        if first != sample.name and sample.counts.whole().any():
            cause = f"'{sample.name}' has the very counts of '{first}'. List a sample once."
            raise row.error(cause)


def _size_factor(row: Row) -> float | None:
    factor = row.number("size_factor")
    if factor is not None and not 1e-12 < factor < 1e12:
        raise row.error("a size_factor must be above 0")
    return factor


def _from_files(settings: Comparison, rows: list[Row], job: Job) -> tuple[Grid, Libraries]:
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
