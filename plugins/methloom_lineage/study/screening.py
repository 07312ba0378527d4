"""Samples that cannot be right, found by holding each against the others."""

from dataclasses import replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components

from methloom.core.analysis import Job
from methloom.core.data import Study, Tree
from methloom.core.errors import InputError
from methloom.phylo.layout import Singles
from methloom.report.wording import listed
from methloom_lineage.reads import is_covered, site_levels

Policy = Literal["stop", "drop", "keep"]

MOST_VALUES, FEWEST_SITES, RUN_SITES = 5_000_000, 20, 64  # large studies are judged on runs of CpGs
LEAST_STRAYS, TIMES_USUAL_STRAYS = 0.2, 10
LEAST_OVERLAP, SHARE_OF_USUAL_OVERLAP = 0.01, 0.25
ALL_METHYLATED, NEARLY_ALL, CLEAR_GAP = 0.95, 0.85, 0.3

EMPTY = "no CpG of the regions is covered"
DISJOINT = (
    "few CpGs are shared with the other samples, as when the assembly or the numbering of "
    "positions differs"
)
INVERTED = (
    "levels are high where the other samples' are low and low where theirs are high, as when the "
    "two count columns are exchanged or TAPS reads are called as bisulfite"
)
UNCONVERTED = (
    "CpGs that are unmethylated in the other samples read as methylated, as when bisulfite "
    "conversion fails"
)


def screened(study: Study, policy: Policy, job: Job) -> Study:
    faults = _faults(study)
    causes = {
        cause: [name for name in faults if faults[name] == cause] for cause in faults.values()
    }
    found = " ".join(f"In {listed(names)}, {cause}." for cause, names in causes.items())
    if not found:
        return study
    if policy == "stop":
        raise InputError(
            f"a sample cannot be right. {found} To go on without it, add --suspect-samples drop; "
            "to use it as it is, --suspect-samples keep."
        )
    job.warn(f"{found} {'Left out' if policy == 'drop' else 'Used all the same'}, as was asked.")
    unused = {name for name, cause in faults.items() if policy == "drop" or cause == EMPTY}
    return _without(study, unused)


def _faults(study: Study) -> dict[str, str]:
    faults = {each.name: EMPTY for each in study.samples if not is_covered(each).any()}
    samples = [each for each in study.samples if each.name not in faults]
    if len(samples) > 1:
        count = int(study.islands.offsets[-1])
        sites = np.flatnonzero(
            np.arange(count) // RUN_SITES % (1 + count * len(samples) // MOST_VALUES) == 0
        )
        levels = np.array([site_levels(each, sites) for each in samples])
        covered = np.isfinite(levels)
        tests = {DISJOINT: _is_disjoint(covered) | _is_misplaced(covered), **_wrong_levels(levels)}
        for cause, failed in tests.items():
            for index in np.flatnonzero(failed):
                faults.setdefault(samples[index].name, cause)
    return faults


def _is_disjoint(covered: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Outside the largest group of samples that are linked by shared CpGs.

    Single cells share few, and misplaced positions still hit some, so the limit is the study's own.
    """
    shared = covered.astype(np.float32) @ covered.T.astype(np.float32)
    sizes = shared.diagonal()
    overlap = shared / np.minimum(sizes, sizes[:, None]).clip(1) * (1 - np.eye(len(sizes)))
    limit = max(SHARE_OF_USUAL_OVERLAP * np.median(overlap.max(axis=1)), LEAST_OVERLAP)
    judged = sizes * limit >= 2  # a smaller sample can miss the others' CpGs by chance
    _, groups = connected_components((overlap >= limit) & judged & judged[:, None])
    return judged & (groups != np.bincount(groups, judged).argmax())  # type: ignore[no-any-return]


def _is_misplaced(covered: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Where CpGs are dense, shifted positions hit many by chance, and the rest stray between them.

    A stray is a CpG of one sample alone that lies next to one which that sample lacks. Another
    protocol adds whole runs of CpGs instead, and sparse samples all have strays.
    """
    is_own, lacks = covered & (covered.sum(axis=0) == 1), ~covered
    strays = np.count_nonzero(is_own[:, 1:-1] & (lacks[:, :-2] | lacks[:, 2:]), axis=1)
    shares = strays / covered.sum(axis=1).clip(1)
    limit = max(LEAST_STRAYS, TIMES_USUAL_STRAYS * np.median(shares))
    return (shares > limit) & (strays >= FEWEST_SITES)  # type: ignore[no-any-return]


def _wrong_levels(levels: Singles) -> dict[str, NDArray[np.bool_]]:
    covered, known = np.isfinite(levels), np.nan_to_num(levels)
    with np.errstate(invalid="ignore", divide="ignore"):
        others = (known.sum(axis=0) - known) / (covered.sum(axis=0, dtype=np.float32) - covered)

    def mean_at(sites: NDArray[np.bool_]) -> Singles:
        counts = np.count_nonzero(sites & covered, axis=1)
        return np.vecdot(known, sites) / np.where(counts < FEWEST_SITES, np.nan, counts)  # type: ignore[no-any-return]

    means = mean_at(covered)
    is_saturated = (means > ALL_METHYLATED) & (means - np.fmin.reduce(means) > CLEAR_GAP)
    # With few reads, some CpGs of a methylated genome look unmethylated in the others by chance.
    gaps = np.nansum(levels - others, axis=1) / np.isfinite(levels - others).sum(axis=1).clip(1)
    is_lifted = (mean_at(others < 0.1) > NEARLY_ALL) & (means > NEARLY_ALL) & (gaps > CLEAR_GAP / 2)
    return {
        INVERTED: mean_at(others < 0.35) - mean_at(others > 0.65) > CLEAR_GAP,
        UNCONVERTED: is_saturated | is_lifted,
    }


def _without(study: Study, names: set[str]) -> Study:
    """In a given tree their nodes stay, as unobserved ones. An inferred tree does not get them."""
    samples = tuple(each for each in study.samples if each.name not in names)
    if study.tree_is_known:
        return replace(study, samples=samples)
    nodes = [0, *sorted({each.node for each in samples})]
    star = Tree(tuple(study.tree.names[node] for node in nodes), (-1, *[0] * (len(nodes) - 1)))
    samples = tuple(replace(each, node=nodes.index(each.node)) for each in samples)
    return replace(study, tree=star, samples=samples)
