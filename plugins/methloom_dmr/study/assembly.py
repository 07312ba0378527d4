"""The steps that both assays share in putting a study together."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations, compress
from pathlib import Path
from typing import Any

import numpy as np

from methloom.bins.packed import PackedCounts
from methloom.bins.study import DmrStudy
from methloom.core.analysis import Job
from methloom.core.dmr import Mask
from methloom.core.emissions import Floats
from methloom.genome.intervals import covered
from methloom.genome.regions import read_regions
from methloom.text.sheet import Row, name_key
from methloom_dmr.placing import placed

FAILED_DEPTH = 0.03  # times what is usual in the sample's group
SHARED_READS = 0.8
"""Libraries of separate reads differ by at least counting noise. Near-copies, by this share."""

Lanes = dict[str, list[Row]]
"""The rows of each sample."""


def sample_fields(row: Row, groups: Sequence[str]) -> dict[str, Any]:
    """The fields of a sample that its row settles."""
    group = groups.index(name_key(row["group"]))
    block = name_key(row["block"]) or None
    return {"is_case": group > 0, "case_group": max(group, 1), "block": block}


def with_samples[S: DmrStudy](study: S, kept: Mask) -> S:
    return replace(study, samples=tuple(compress(study.samples, kept)))


def without_blacklisted[S: DmrStudy](study: S, path: Path | None, job: Job) -> S:
    if path is None:
        return study
    _, *listed = placed(read_regions(path, job), study.grid, path, job)
    bins = covered(*study.grid.overlapping(*listed), len(study.grid))
    return without_bins(study, bins, "blacklisted", job)


def without_bins[S: DmrStudy](study: S, bins: Mask, reason: str, job: Job) -> S:
    """Chains break at the bins that are left out."""
    job.dropped[study.unit][reason] = int(np.count_nonzero(bins & study.usable))
    return replace(
        study,
        usable=study.usable & ~bins,
        excluded=bins if study.excluded is None else bins | study.excluded,
        bounds=np.union1d(study.bounds, np.flatnonzero(np.diff(bins)) + 1),
    )


def check_distinct(rows: list[Row], libraries: list[PackedCounts]) -> None:
    """A copy passed off as a replicate would make every difference look certain."""
    seen: dict[PackedCounts, Row] = {}
    for counts, row in zip(libraries, rows, strict=True):
        first = seen.setdefault(counts, row)
        if first is not row and counts.whole().any():
            cause = f"'{row['sample']}' has the very counts of '{first['sample']}'"
            raise row.error(f"{cause} on line {first.line}. List a library once.")


def near_copies(
    study: DmrStudy, dispersions: Floats, bins: Floats, reads: Floats, job: Job
) -> Mask:
    """Of two replicates that share their reads, the one with fewer.

    `dispersions` are (samples, samples): the variance of two libraries' difference in so many
    `bins`, over that of counting noise.
    """
    copies, membership = np.zeros(len(reads), bool), study.membership
    for deep, shallow in combinations(np.argsort(-reads, kind="stable"), 2):
        limit = SHARED_READS - 4 * np.sqrt(2 / bins[deep, shallow])
        if dispersions[deep, shallow] < limit and not copies[[deep, shallow]].any():
            copy, original = study.samples[shallow].name, study.samples[deep].name
            copies[shallow] = membership[deep] == membership[shallow]
            job.warn(
                f"'{copy}' and '{original}' differ less than counting noise allows, so they share "
                + (f"reads. Left out '{copy}'." if copies[shallow] else "reads, across two groups.")
            )
    return copies
