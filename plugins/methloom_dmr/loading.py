"""From a sample sheet and its files to a study."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, combinations
from typing import NamedTuple

import numpy as np

from methloom.bins.study import CaptureStudy, CpgStudy, DmrStudy
from methloom.core.analysis import Job
from methloom.core.dmr import Assay
from methloom.core.emissions import Floats
from methloom.core.errors import InputError, suggestion
from methloom.text.sheet import DMR_COLUMNS, SEX_COLUMNS, Row, Sheet, name_key, read_sheet
from methloom_dmr.assay import assay_of
from methloom_dmr.capture.loading import load_capture_study
from methloom_dmr.capture.segment_file import read_segments
from methloom_dmr.cpgs.loading import load_cpg_study
from methloom_dmr.cpgs.windows import level_profiles
from methloom_dmr.settings import DmrInputs
from methloom_dmr.study import covariates
from methloom_dmr.study.assembly import Lanes, without_bins
from methloom_dmr.study.components import log_profiles
from methloom_dmr.study.labels import check_labels
from methloom_dmr.study.sex import sex_from_coverage


class StudyPlan(NamedTuple):
    """What the sheet and the files' first rows say, before the long wait for the reads."""

    assay: Assay
    groups: tuple[str, ...]
    lanes: Lanes


def plan_study(settings: DmrInputs, job: Job) -> StudyPlan:
    named = covariates.named_covariates(settings.covariates)
    required = ["group", *named] if settings.counts else ["group", "file", *named]
    optional = [column for column in DMR_COLUMNS if column != "file"]
    automatic = [*covariates.AUTOMATIC, "format"]
    sheet = read_sheet(settings.samples, job, required, optional, covariates=automatic, lanes=True)
    groups = _groups(sheet, settings)
    lanes = _lanes(sheet, groups, job)
    rows = [first for first, *_ in lanes.values()]
    membership = np.array([groups.index(name_key(row["group"])) for row in rows])
    # Refuse a faulty design early. Its notes are discarded, since `_with_design` gives them.
    covariates.checked(covariates.read_covariates(rows, named), membership, rows, Job(job.registry))
    return StudyPlan(assay_of([*chain(*lanes.values())], settings, job.registry), groups, lanes)


def load_study(settings: DmrInputs, plan: StudyPlan, job: Job) -> DmrStudy:
    load = load_capture_study if plan.assay == "capture" else load_cpg_study
    study: DmrStudy = load(settings, plan.groups, plan.lanes, job)
    if (lanes := sum(map(len, plan.lanes.values()))) > len(plan.lanes):
        job.note(f"Summed {lanes} lanes into {len(plan.lanes)} samples, by their names.")
    rows = [plan.lanes[each.name][0] for each in study.samples]
    study = _with_design(study, rows, covariates.named_covariates(settings.covariates), job)
    check_labels(study, profiles(study), job)
    if isinstance(study, CaptureStudy) and settings.segments:
        return replace(study, segments=read_segments(settings.segments, study, job))
    return study


def profiles(study: DmrStudy) -> Floats:
    """(samples, windows), for principal components."""
    return level_profiles(study) if isinstance(study, CpgStudy) else log_profiles(study)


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
    covariates.check_lanes(by_key, sorted(sheet.columns - {"file", "format"}))
    lanes = {rows[0]["sample"]: rows for rows in by_key.values()}
    lanes = {name: rows for name, rows in lanes.items() if name_key(rows[0]["group"]) in groups}
    if others := len(by_key) - len(lanes):
        job.note(f"Left out {others} samples of other groups.")
    lacking = [row for row, *_ in lanes.values() if not _size_factor(row)]
    if 0 < len(lacking) < len(lanes):
        raise lacking[0].error("give a size_factor for every sample, or for none")
    return lanes


def _with_design(study: DmrStudy, rows: list[Row], named: list[str], job: Job) -> DmrStudy:
    terms = covariates.read_covariates(rows, named)
    if not any(each.name in SEX_COLUMNS for each in terms):
        sex, leave_out = sex_from_coverage(study, terms, job)
        terms += [sex] if sex else []
        if leave_out:
            study = without_bins(study, study.grid.on_contigs("x", "y"), "on chrX or chrY", job)
    terms = covariates.checked(terms, study.membership, rows, job)
    job.facts["design"] = [each.record() for each in terms]
    blocks = next((each for each in terms if each.name in covariates.BLOCKS), None)
    levels = [str(level) for level in blocks.values] if blocks else [None] * len(rows)
    return replace(
        study,
        samples=tuple(replace(a, block=b) for a, b in zip(study.samples, levels, strict=True)),
        covariates={each.name: each.columns for each in terms if each is not blocks},
    )


def _size_factor(row: Row) -> float | None:
    factor = row.number("size_factor")
    if factor is not None and not 1e-12 < factor < 1e12:
        raise row.error("a size_factor must be above 0")
    return factor
