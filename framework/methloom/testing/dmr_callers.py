"""Conformance tests for DMR callers, on a small study of each assay that the caller takes."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np
from numpy.testing import assert_equal

from methloom.bins.calls_check import check_calls
from methloom.bins.grid import CONTIG_STRIDE, CpgGrid, Grid
from methloom.bins.packed import PackedCounts
from methloom.bins.study import CaptureSample, CaptureStudy, CpgSample, CpgStudy, DmrStudy, Spans
from methloom.core.analysis import Job
from methloom.core.dmr import DmrCaller, DmrCalls
from methloom.core.emissions import Emission, Floats
from methloom.testing.base import PluginTests

BINS, REPLICATES, FDR = 20_000, 4, 0.05
PLANTED = Spans(np.arange(500, BINS, 1000), np.arange(530, BINS, 1000))
"""Every other one, from the first, is a gain."""
MOST_FALSE_CALLS = 3
GROUPS, CONTIGS = ("control", "case"), ("chr1", "chr2")


class DmrCallerTests(PluginTests[DmrCaller]):
    interface = DmrCaller

    _runs: ClassVar[dict[object, list[tuple[DmrStudy, DmrCalls]]]] = {}

    def calls(self, *, differing: bool, threads: int = 1) -> list[tuple[DmrStudy, DmrCalls]]:
        """For each assay. The tests of a suite share their runs."""
        if (key := (type(self), differing, threads)) not in self._runs:
            self._runs[key] = list(self._called(differing, Job(self.registry(), threads=threads)))
        return self._runs[key]

    def _called(self, differing: bool, job: Job) -> Iterator[tuple[DmrStudy, DmrCalls]]:
        caller = self.plugin()
        for assay in caller.assays:
            simulate, family = SIMULATORS[assay]
            rng = np.random.default_rng(1)
            study = simulate(_levels(rng, differing), rng)
            (calls,) = caller.call_each(study, job.registry.get(Emission, family)(), FDR, 1, job)
            yield study, calls

    def test_results_are_well_formed_even_if_there_is_no_region(self) -> None:
        for differing in True, False:
            for study, calls in self.calls(differing=differing):
                check_calls(self.name, calls, study)
                assert not np.any(calls.regions.q_value > FDR), "a region does not pass `fdr`"

    def test_large_changes_are_found_in_their_direction(self) -> None:
        for study, calls in self.calls(differing=True):
            planted, called = PLANTED.overlaps(calls.regions)
            found = set(planted[calls.regions.is_hyper[called] == (planted % 2 == 0)])
            assert len(found) >= 0.8 * len(PLANTED.first), f"found {len(found)} in {study.assay}"

    def test_few_regions_have_q_values_where_nothing_differs(self) -> None:
        for study, calls in self.calls(differing=False):
            false = np.count_nonzero(calls.regions.q_value <= FDR)
            assert false <= MOST_FALSE_CALLS, f"{false} false regions in {study.assay}"

    def test_one_seed_gives_one_result_on_any_threads(self) -> None:
        runs = (self.calls(differing=True, threads=threads) for threads in (1, 3))
        for (_, one), (_, other) in zip(*runs, strict=True):
            assert_equal(vars(one.regions), vars(other.regions))


def _levels(rng: np.random.Generator, differing: bool) -> Floats:
    """(samples, bins). Each sample has variation of its own, which five neighbours share."""
    log_odds = np.tile(np.repeat(rng.choice([-2.5, 2], BINS // 50), 50), (2 * REPLICATES, 1))
    for index, (first, stop) in enumerate(zip(*PLANTED, strict=True) if differing else []):
        gain = 2.5 * (-1) ** index
        log_odds[:REPLICATES, first:stop], log_odds[REPLICATES:, first:stop] = -gain, gain
    log_odds += np.repeat(rng.normal(0, 0.3, (len(log_odds), BINS // 5)), 5, axis=1)
    return np.asarray(1 / (1 + np.exp(-log_odds)))


def _capture_study(levels: Floats, rng: np.random.Generator) -> DmrStudy:
    grid = Grid.covering(dict.fromkeys(CONTIGS, 100 * BINS // 2), 100)
    samples = tuple(
        CaptureSample(f"s{index}", index >= REPLICATES, PackedCounts.of(counts))
        for index, counts in enumerate(rng.poisson(0.3 + 8 * levels))
    )
    return CaptureStudy(grid, GROUPS, samples, np.ones(BINS, bool), grid.bounds)


def _cpg_study(levels: Floats, rng: np.random.Generator) -> DmrStudy:
    places = rng.integers(2, 150, BINS).cumsum() + CONTIG_STRIDE * (np.arange(BINS) >= BINS // 2)
    grid, totals = CpgGrid(CONTIGS, places), rng.poisson(10, levels.shape)
    samples = tuple(
        CpgSample(
            f"s{index}", index >= REPLICATES, PackedCounts.of(own), totals=PackedCounts.of(of)
        )
        for index, (own, of) in enumerate(zip(rng.binomial(totals, levels), totals, strict=True))
    )
    return CpgStudy(grid, GROUPS, samples, np.ones(BINS, bool), grid.contig_bounds)


SIMULATORS = {
    "capture": (_capture_study, "negative-binomial"),
    "per-CpG": (_cpg_study, "beta-binomial"),
}
