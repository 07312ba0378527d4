"""Samples that are mixed with other cells: which cells those are, and the reads without them."""

from dataclasses import replace

import numpy as np

from methloom.core.analysis import Job
from methloom.core.data import CalledStates, Levels, ReadCounts, Sample, Study
from methloom.core.errors import InputError, suggestion
from methloom.report.wording import listed
from methloom.text.sheet import name_key
from methloom_lineage.reads import site_reads


def with_contaminant(study: Study, named: str | None, outgroup: tuple[str, ...], job: Job) -> Study:
    """The contaminant is seen in the pure samples of its node, or else in the nearest ones."""
    if all(each.purity == 1 for each in study.samples):
        if named:
            raise InputError("--contaminant needs a 'purity' column in the sheet, with impure rows")
        return study
    if any(isinstance(each.calls, CalledStates) for each in study.samples):
        raise InputError("a purity below 1 needs read counts or levels, and these are states")
    names, pure = study.tree.names, {each.node for each in study.samples if each.purity == 1}
    keys = list(map(name_key, names))
    if named and name_key(named) not in keys:
        raise InputError(f"the contaminant '{named}' is not a node. {suggestion(named, names)}")
    node = keys.index(name_key(named)) if named else 0
    if outgroup and not named and node not in pure:
        pure &= {keys.index(key) for key in map(name_key, outgroup) if key in keys}
    nodes = study.tree.nearest(node, pure)
    is_guess = not named and not outgroup and nodes != [node]
    if not nodes or (is_guess and study.tree.nearest(node, pure, nodes[0]) and len(nodes) > 1):
        raise InputError(
            "some samples are impure, and no pure sample shows what they are mixed with. Add one "
            "with purity 1, such as the matched normal, and name its node with --contaminant."
        )
    samples = [each.name for each in study.samples if each.purity == 1 and each.node in nodes]
    note = f"Impure samples were taken to be mixed with cells like those of {listed(samples)}."
    if is_guess:
        job.warn(f"{note} The root has no pure sample; if that is wrong, give --contaminant.")
    else:
        job.note(note)
    return replace(study, contaminant=tuple(samples))


def purified(study: Study) -> list[Sample]:
    """The samples as state callers see them: an impure one has the counts of a shallower, pure one.

    Taking out the contaminant's level divides the noise by the purity p, as p^2 of the reads would.
    """
    if not study.contaminant:
        return list(study.samples)
    sources = (each for each in study.samples if each.name in study.contaminant)
    methylated, depth = np.sum(
        [site_reads(each, slice(None)) for each in sources], axis=0, dtype=float
    )
    contaminant = methylated / depth.clip(1)

    def own(sample: Sample) -> Sample:
        calls, purity = sample.calls, sample.purity
        if purity == 1 or isinstance(calls, CalledStates):
            return sample
        if isinstance(calls, Levels):
            level = ((calls.levels - (1 - purity) * contaminant) / purity).clip(0, 1)
            return replace(sample, calls=Levels(np.where(depth, level, np.nan).astype(np.float32)))
        level = (calls.methylated / calls.depth.clip(1) - (1 - purity) * contaminant) / purity
        reads = np.ceil(calls.depth * purity**2) * (depth > 0)
        counts = np.array([np.round(reads * level.clip(0, 1)), reads], np.uint32)
        return replace(sample, calls=ReadCounts(*counts))

    return list(map(own, study.samples))
