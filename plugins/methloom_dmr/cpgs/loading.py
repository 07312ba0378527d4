"""From the sheet's files to a study of calls at CpGs."""

from dataclasses import replace

import numpy as np

from methloom.bins.packed import PackedCounts
from methloom.bins.study import CpgSample, CpgStudy
from methloom.calls.sources import account_for_samples, kind_of_calls, open_samples
from methloom.core.analysis import Job
from methloom.core.dmr import Mask
from methloom.core.errors import InputError
from methloom.core.readers import CountReader, ReadingInputs
from methloom.genome.reference import references_shared
from methloom.text.sheet import Row
from methloom_dmr.cpgs.joining import joined_counts, levels_as_counts
from methloom_dmr.cpgs.screening import screened
from methloom_dmr.settings import DmrInputs
from methloom_dmr.study.assembly import Lanes, check_distinct, sample_fields, without_blacklisted

WIDEST_GAP = 1000
"""A sharp region never bridges more bases than this that have no CpG with reads."""
LEAST_CLUSTERED = 0.05


@references_shared()
def load_cpg_study(inputs: DmrInputs, groups: tuple[str, ...], lanes: Lanes, job: Job) -> CpgStudy:
    rows = [row for same in lanes.values() for row in same]
    unused = [
        f"the '{key}' column" for key in ("input", "size_factor") if any(a[key] for a in rows)
    ]
    for each in [*unused, *["--segments"] * bool(inputs.segments)]:
        job.note(f"A level does not depend on depth or copy number, so {each} is not used.")
    job.inputs += filter(None, [inputs.reference])
    libraries = [_library(row, same, inputs) for same in lanes.values() for row in same]
    reading = _reading(inputs)
    opened = open_samples(libraries, reading, job)
    has_reads = kind_of_calls(opened) is CountReader
    if has_reads and inputs.counts:
        cause = (
            "has one sample's calls. Leave out --counts, and name it in the sheet's 'file' column."
        )
        raise InputError(cause, inputs.counts)
    grid, counts = (
        joined_counts(opened, job) if has_reads else levels_as_counts(opened, reading, job)
    )
    account_for_samples(opened, job)
    check_distinct(rows, [methylated for methylated, _ in counts])
    samples, remaining = [], iter(counts)
    for name, same in lanes.items():
        methylated, totals = map(
            PackedCounts.summed, zip(*(next(remaining) for _ in same), strict=True)
        )
        samples.append(
            CpgSample(name, **sample_fields(same[0], groups), counts=methylated, totals=totals)
        )
    gaps = np.flatnonzero(np.diff(grid.places) > WIDEST_GAP) + 1
    bounds, usable = np.union1d(grid.contig_bounds, gaps), np.ones(len(grid), bool)
    if np.diff(bounds)[np.diff(bounds) > 2].sum() < LEAST_CLUSTERED * len(grid):
        job.warn(
            f"Hardly any three CpGs lie within {WIDEST_GAP:,} bases of each other, so sharp "
            "regions cannot be found. --regions tests single CpGs too."
        )
    study = CpgStudy(grid, groups, tuple(samples), usable, bounds, has_reads)
    return _where_compared(screened(without_blacklisted(study, inputs.blacklist, job), job), job)


def _library(row: Row, lanes: list[Row], inputs: DmrInputs) -> Row:
    """The row, with the file to read and a name that no other lane has."""
    name = row["sample"] if row is lanes[0] else f"{row['sample']} (line {row.line})"
    return replace(
        row, cells={**row.cells, "sample": name, "file": str(inputs.counts or row["file"])}
    )


def _reading(inputs: DmrInputs) -> ReadingInputs:
    """--keep-duplicates and --min-mapq hold for the reads of either assay."""
    reading, defaults = inputs.reading, {each.key: each.default for each in inputs.declarations()}
    if inputs.keep_duplicates:
        reading = replace(reading, keep_duplicates=True)
    if inputs.min_mapq != defaults["min_mapq"] and reading.min_mapping_quality is None:
        reading = replace(reading, min_mapping_quality=inputs.min_mapq)
    return ReadingInputs(reference=inputs.reference, manifest=inputs.manifest, reading=reading)


def _where_compared(study: CpgStudy, job: Job) -> CpgStudy:
    def compared(bins: slice) -> Mask:
        totals = study.totals(bins)
        return np.asarray(totals[study.is_case].any(axis=0) & totals[~study.is_case].any(axis=0))

    usable = np.concatenate(study.map_blocks(compared, job))
    lacking = np.count_nonzero(study.usable) - np.count_nonzero(usable)
    job.dropped[study.unit]["covered in only the controls or only the cases"] = int(lacking)
    if not usable.any():
        raise InputError("there is no usable data: the groups share no CpG. Use one assembly.")
    return replace(study, usable=usable)
