"""From a sample sheet and its files to a study."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations

import numpy as np

from methloom.bins.grid import Grid
from methloom.bins.packed import PackedCounts
from methloom.bins.study import CPG_REACH, CaptureSample, CaptureStudy
from methloom.core.analysis import Job
from methloom.core.dmr import Mask, Track
from methloom.core.errors import InputError, suggestion
from methloom.genome.intervals import covered, moving_sum
from methloom.genome.regions import read_regions
from methloom.text.sheet import DMR_COLUMNS, SEX_COLUMNS, Row, Sheet, name_key, read_sheet
from methloom.threads import in_threads
from methloom_dmr.capture.files import read_sample
from methloom_dmr.capture.sample import on_one_grid
from methloom_dmr.capture.table import read_count_table
from methloom_dmr.placing import cpgs_per_bin, placed
from methloom_dmr.settings import DmrInputs
from methloom_dmr.study import covariates
from methloom_dmr.study.labels import check_labels
from methloom_dmr.study.screening import screened
from methloom_dmr.study.segment_file import read_segments
from methloom_dmr.study.sex import sex_from_coverage

COUNTING_BYTES = 200_000_000

Libraries = dict[tuple[str, str], PackedCounts]
"""By the sheet's column and the cell's text."""
Lanes = dict[str, list[Row]]
"""The rows of each sample."""


def load_study(settings: DmrInputs, job: Job) -> CaptureStudy:
    named = covariates.named_covariates(settings.covariates)
    required = ["group", *named] if settings.counts else ["group", "file", *named]
    optional = [column for column in DMR_COLUMNS if column != "file"]
    sheet = read_sheet(
        settings.samples, job, required, optional, covariates=covariates.AUTOMATIC, lanes=True
    )
    groups = _groups(sheet, settings)
    lanes = _lanes(sheet, groups, job)
    # A fault in the design is told before the long wait for the reads.
    rows = [first for first, *_ in lanes.values()]
    membership = np.array([groups.index(name_key(row["group"])) for row in rows])
    covariates.checked(covariates.read_covariates(rows, named), membership, rows, Job(job.registry))

    study = screened(_counted(settings, groups, lanes, job), job)
    study = _with_design(study, [lanes[each.name][0] for each in study.samples], named, job)
    check_labels(study, job)
    if settings.segments:
        study = replace(study, segments=read_segments(settings.segments, study, job))
    return study


def _groups(sheet: Sheet, settings: DmrInputs) -> tuple[str, ...]:
    groups = sorted({name_key(row["group"]) for row in sheet.rows})
    control, case = name_key(settings.control), name_key(settings.case or "")
    for group in [control, case] if case else [control]:
        if group not in groups:
            cause = f"there is no group '{group}'. {suggestion(group, groups)}"
            raise InputError(cause, sheet.path)
    others = [group for group in groups if group != control and case in ("", group)]
    if not others:
        raise InputError(f"a group other than '{control}' is needed to compare it with", sheet.path)
    for one, other in combinations(groups if len(others) > 1 else [], 2):
        if one.casefold() == other.casefold():
            cause = f"the groups '{one}' and '{other}' differ only in their capitals"
            raise InputError(f"{cause}. Spell them alike, or give --case.", sheet.path)
    return control, *others


def _lanes(sheet: Sheet, groups: Sequence[str], job: Job) -> Lanes:
    by_key: Lanes = {}
    for row in sheet.rows:
        by_key.setdefault(name_key(row["sample"]), []).append(row)
    covariates.check_lanes(by_key, sorted(sheet.columns - {"file"}))
    lanes = {rows[0]["sample"]: rows for rows in by_key.values()}
    lanes = {name: rows for name, rows in lanes.items() if name_key(rows[0]["group"]) in groups}
    if others := len(by_key) - len(lanes):
        job.note(f"Left out {others} samples of other groups.")
    lacking = [row for row, *_ in lanes.values() if not _size_factor(row)]
    if 0 < len(lacking) < len(lanes):
        raise lacking[0].error("give a size_factor for every sample, or for none")
    return lanes


def _counted(settings: DmrInputs, groups: tuple[str, ...], lanes: Lanes, job: Job) -> CaptureStudy:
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
    _check_distinct(rows, [libraries[source, row[source]] for row in rows])
    samples = tuple(
        CaptureSample(
            name=name,
            is_case=(group := groups.index(name_key(same[0]["group"]))) > 0,
            counts=PackedCounts.summed([libraries[source, row[source]] for row in same]),
            block=name_key(same[0]["block"]) or None,
            input=same[0]["input"] or None,
            size_factor=same[0].number("size_factor"),
            case_group=max(group, 1),
        )
        for name, same in lanes.items()
    )
    if len(rows) > len(samples):
        job.note(f"Summed {len(rows)} lanes into {len(samples)} samples, by their names.")
    inputs = {name: counts for (column, name), counts in libraries.items() if column == "input"}
    study = CaptureStudy(grid, groups, samples, np.ones(len(grid), bool), grid.bounds, inputs)
    if path := settings.blacklist:
        _, *listed = placed(read_regions(path, job), grid, path, job)
        study = _without(study, covered(*grid.overlapping(*listed), len(grid)), "blacklisted", job)
    if settings.reference:
        cpgs = cpgs_per_bin(settings.reference, grid, job).astype(np.float32)
    return study if cpgs is None else _with_cpgs(study, cpgs, job)


def _without(study: CaptureStudy, bins: Mask, reason: str, job: Job) -> CaptureStudy:
    """Chains break at the bins that are left out."""
    job.dropped["bins"][reason] = int(np.count_nonzero(bins & study.usable))
    return replace(
        study,
        usable=study.usable & ~bins,
        excluded=bins if study.excluded is None else bins | study.excluded,
        bounds=np.union1d(study.bounds, np.flatnonzero(np.diff(bins)) + 1),
    )


def _with_cpgs(study: CaptureStudy, cpgs: Track, job: Job) -> CaptureStudy:
    near = moving_sum(cpgs > 0, -(-CPG_REACH // study.grid.width))
    job.dropped["bins"]["no CpG known nearby"] = int(np.count_nonzero(study.usable & ~near))
    return replace(study, cpgs=cpgs, usable=study.usable & near)


def _with_design(study: CaptureStudy, rows: list[Row], named: list[str], job: Job) -> CaptureStudy:
    terms = covariates.read_covariates(rows, named)
    if not any(each.name in SEX_COLUMNS for each in terms):
        sex, leave_out = sex_from_coverage(study, terms, job)
        terms += [sex] if sex else []
        if leave_out:
            study = _without(study, study.grid.on_contigs("x", "y"), "on chrX or chrY", job)
    terms = covariates.checked(terms, study.membership, rows, job)
    job.facts["design"] = [each.record() for each in terms]
    blocks = next((each for each in terms if each.name in covariates.BLOCKS), None)
    levels = [str(level) for level in blocks.values] if blocks else [None] * len(rows)
    return replace(
        study,
        samples=tuple(replace(a, block=b) for a, b in zip(study.samples, levels, strict=True)),
        covariates={each.name: each.columns for each in terms if each is not blocks},
    )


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


def _check_distinct(rows: list[Row], libraries: list[PackedCounts]) -> None:
    """A copy passed off as a replicate would make every difference look certain."""
    seen: dict[PackedCounts, Row] = {}
    for counts, row in zip(libraries, rows, strict=True):
        first = seen.setdefault(counts, row)
        if first is not row and counts.whole().any():
            cause = f"'{row['sample']}' has the very counts of '{first['sample']}'"
            raise row.error(f"{cause} on line {first.line}. List a library once.")


def _size_factor(row: Row) -> float | None:
    factor = row.number("size_factor")
    if factor is not None and not 1e-12 < factor < 1e12:
        raise row.error("a size_factor must be above 0")
    return factor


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
