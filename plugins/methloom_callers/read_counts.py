"""Soft evidence from the reads themselves, so that sampling noise does not count as change."""

from collections.abc import Mapping

from methloom.core.analysis import Job
from methloom.core.data import Levels, ReadCounts
from methloom.core.lineage import StateCaller, StateEvidence
from methloom_callers.level_grid import on_grid


class ReadCountCaller(StateCaller):
    """Weigh each CpG's reads under one beta-binomial per state, fitted to each sample."""

    name = "read-counts"

    def call(self, reads: Mapping[int, Mapping[str, ReadCounts]], job: Job) -> StateEvidence:
        from methloom_callers.mixture import soft_calls

        return soft_calls(reads, job)

    def call_levels(self, levels: Mapping[int, Mapping[str, Levels]], job: Job) -> StateEvidence:
        """Each state's beta distribution, fitted to the levels, is their noise."""
        from methloom_callers.mixture import soft_calls

        return soft_calls(on_grid(levels), job)
