"""From a study to what a sampler sees: calling states."""

import hashlib
from dataclasses import replace
from typing import NamedTuple

from methloom.core.analysis import Job
from methloom.core.data import CalledStates, Levels, ReadCounts, Study
from methloom.core.errors import InputError
from methloom.core.lineage import Evidence, Floats, StateCaller, StateEvidence, is_observed
from methloom.report.wording import listed
from methloom_lineage.study.purity import purified


class Prepared(NamedTuple):
    study: Study
    calls: StateEvidence
    support: Floats | None
    """By node, if the tree was inferred."""

    def evidence(self) -> Evidence:
        return Evidence(self.study.tree, self.study.islands, self.calls.likelihoods)


def calls_of(study: Study, caller: StateCaller, job: Job) -> StateEvidence:
    """Reads and levels go through the caller. Called states are evidence as they are."""
    reads: dict[int, dict[str, ReadCounts]] = {}
    levels: dict[int, dict[str, Levels]] = {}
    for sample in purified(study):
        if isinstance(sample.calls, ReadCounts):
            reads.setdefault(sample.node, {})[sample.name] = sample.calls
        elif isinstance(sample.calls, Levels):
            levels.setdefault(sample.node, {})[sample.name] = sample.calls
    calls = caller.call(reads, job) if reads else StateEvidence({})
    if levels:
        calls = caller.call_levels(levels, job)
    likelihoods = dict(calls.likelihoods)
    for sample in study.samples:
        if isinstance(sample.calls, CalledStates):
            likelihoods[sample.node] = likelihoods.get(sample.node, 1) * sample.calls.likelihoods()
    for node, each in likelihoods.items():
        # Replicates whose calls contradict each other say nothing about that CpG.
        contradicted = ~each.any(axis=1)
        if contradicted.any():
            each[contradicted] = 1
            job.dropped[study.tree.names[node]]["replicates disagree"] = int(contradicted.sum())
    informative = {node: each for node, each in likelihoods.items() if is_observed(each).any()}
    if len(informative) < 2:
        raise InputError(
            f"only {len(informative)} of the nodes have any called CpG, and change needs two. "
            "Check the sheet's `node` column, and any minimum depth of the state caller."
        )
    if uncalled := [study.tree.names[node] for node in likelihoods if node not in informative]:
        job.warn(f"No CpG's state could be called at {listed(uncalled)}.")
    return replace(calls, likelihoods=informative)


def digest(study: Study) -> str:
    """The same for files that say the same, wherever they are."""
    running = hashlib.sha256(repr(study.islands.names).encode() + study.islands.offsets.tobytes())
    for sample in study.samples:
        running.update(repr((sample.name, sample.node)).encode())
        for array in vars(sample.calls).values():
            running.update(array.tobytes())
    if study.contaminant:
        running.update(repr((study.contaminant, [each.purity for each in study.samples])).encode())
    return running.hexdigest()
