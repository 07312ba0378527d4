"""The test for island-wide events of Grosser and Metzler (2020), a parametric bootstrap.

The statistic is the posterior mean number of events. Replicate 0 is the data. Each other one is
simulated from the fitted null model, with the data's own depths and gaps, and then treated alike.
"""

import json
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from methloom.core.analysis import Job
from methloom.core.data import MISSING_STATE, CalledStates, Levels, ReadCounts
from methloom.core.errors import InputError
from methloom.core.lineage import Evidence, Model, StateCaller, is_observed
from methloom.core.sampling import Checkpoint, Posterior, Run, Sampler
from methloom.phylo.simulation import simulate_from_fit, simulate_reads
from methloom.storage.checkpoints import differences
from methloom.storage.provenance import RUN_FILE
from methloom.storage.tables import write_table
from methloom.threads import in_threads
from methloom_lineage.evidence import Prepared, calls_of
from methloom_lineage.study.purity import purified

FACT = "iwe_test"


class EventTest:
    def __init__(
        self, inputs: Prepared, caller: StateCaller, most_islands: int, seed: int, job: Job
    ) -> None:
        study = inputs.study
        chosen = np.random.default_rng(seed).permutation(len(study.islands.names)) < most_islands
        # The simulated reads are of pure samples, so those that they are compared with are too.
        samples = tuple(replace(each, purity=1.0) for each in purified(study))
        self._study = replace(study, samples=samples, contaminant=()).subset(chosen)
        self._caller, self._seed, self._job = caller, seed, job
        self._calls = calls_of(self._study, caller, Job(job.registry))
        self.evidence = Evidence(study.tree, self._study.islands, self._calls.likelihoods)

    def event_counts(
        self,
        replicates: Sequence[int],
        null: Posterior,
        model: Model,
        sampler: Sampler,
        earlier: Mapping[int, float],
        checkpoint: Checkpoint,
    ) -> dict[int, float]:
        """The `earlier` counts, and those of these replicates."""
        counts, saving, saved_at = dict(earlier), threading.Lock(), time.monotonic()

        def count(replicate: int) -> None:
            nonlocal saved_at
            rng, job = np.random.default_rng([self._seed, replicate]), Job(self._job.registry)
            evidence = self._simulated(null, rng, job) if replicate else self.evidence
            posterior = sampler.fit(model.process(), evidence, Run(int(rng.integers(2**62)), job))
            with saving:
                counts[replicate] = float(posterior.by_branch["iwe_count"].sum(axis=1).mean())
                if time.monotonic() - saved_at >= checkpoint.interval_seconds:
                    checkpoint.save(list(counts.items()))
                    saved_at = time.monotonic()

        in_threads(count, replicates, self._job, "Testing for events")
        checkpoint.save(list(counts.items()))
        return counts

    def _simulated(self, null: Posterior, rng: np.random.Generator, job: Job) -> Evidence:
        study, levels = self._study, self._calls.levels
        states = simulate_from_fit(null, study.tree, study.islands.offsets, rng)
        if not levels:  # hard calls are the states themselves
            likelihoods = {}
            for node, seen in self.evidence.likelihoods.items():
                states[node, ~is_observed(seen)] = MISSING_STATE
                likelihoods[node] = CalledStates(states[node]).likelihoods()
            return replace(self.evidence, likelihoods=likelihoods)
        samples = []
        for each in study.samples:
            if isinstance(each.calls, ReadCounts):
                reads = simulate_reads(states[each.node], each.calls.depth, levels[each.name], rng)
                samples.append(replace(each, calls=reads))
            elif isinstance(each.calls, Levels):
                drawn = rng.beta(*levels[each.name][states[each.node]].T) + 0 * each.calls.levels
                samples.append(replace(each, calls=Levels(drawn.astype(np.float32))))
        calls = calls_of(replace(study, samples=tuple(samples)), self._caller, job)
        return replace(self.evidence, likelihoods=calls.likelihoods)


def record(
    counts: Mapping[int, float], identity: Mapping[str, Any], folder: Path, job: Job, complete: bool
) -> None:
    table = pl.DataFrame({"replicate": list(counts), "iwe_count": list(counts.values())})
    write_table(table, folder / f"{FACT}.tsv")
    job.facts[FACT] = {"identity": identity, "counts": list(counts.items())}
    if complete:
        as_many = sum(each >= counts[0] for each in counts.values())
        job.facts[FACT]["p_value"] = as_many / len(counts)


def earlier_counts(folders: Sequence[Path], identity: Mapping[str, Any]) -> dict[int, float]:
    counts: dict[int, float] = {}
    for folder in folders:
        try:
            earlier = json.loads((folder / RUN_FILE).read_bytes())[FACT]
        except (OSError, ValueError, LookupError) as error:
            raise InputError("holds no part of a test for events", folder) from error
        if changed := differences(identity, earlier["identity"]):
            raise InputError(f"is part of another test: it differs in {changed}", folder)
        counts |= earlier["counts"]
    return counts
