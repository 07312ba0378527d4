"""From fitted models to a study's regions, one block of bins at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from methloom.bins.packed import BLOCK_BINS
from methloom.bins.study import DmrStudy, Spans
from methloom.core.analysis import Job
from methloom.core.dmr import DmrCalls, Mask, Regions, Track
from methloom.core.emissions import Floats
from methloom_fold_hmm.carriers import CarrierScan
from methloom_fold_hmm.design import Design
from methloom_fold_hmm.error_rates import q_values
from methloom_fold_hmm.measures import measure, region_sums
from methloom_fold_hmm.model import RegionModel, Scored
from methloom_fold_hmm.windows import BinBlock

PERMUTED_BINS, MOST_PERMUTATIONS = 3_000_000, 20
"""A small genome is scanned under several permutations, until about this many bins have been."""
MOST_ROTATIONS = 3
PROBABLE = 0.9


class Findings(NamedTuple):
    """Of one test."""

    found: Scored
    null_scores: Floats
    """Of the regions that it finds where nothing differs."""


@dataclass(frozen=True)
class RegionSearch:
    """For the regions of one group of cases."""

    study: DmrStudy
    model: RegionModel
    carriers: CarrierScan | None
    permutations: list[Design]
    seed: int
    signal: Track
    probability: Track

    @classmethod
    def of(cls, study: DmrStudy, model: RegionModel, training: BinBlock, seed: int) -> RegionSearch:
        design, bins = model.design, len(study.grid)
        permutations = design.permutations(np.random.default_rng(seed))
        carriers = CarrierScan.fitted(model, training) if permutations else None
        tracks = np.empty((2, bins), np.float32), np.empty(bins, np.float32)
        return cls(study, model, carriers, permutations, seed, *tracks)

    @property
    def repeats(self) -> int:
        """How many permutations each block is scanned under."""
        wanted = -(-PERMUTED_BINS // len(self.study.grid))
        return min(wanted, len(self.permutations), MOST_PERMUTATIONS)

    @property
    def rotations(self) -> int:
        return min(self.repeats, MOST_ROTATIONS)

    def scan(self, bins: slice, block: BinBlock) -> dict[str, Findings]:
        """By test. This also fills in the tracks."""
        model, number = self.model, bins.start // BLOCK_BINS
        self.signal[:, bins] = block.signal(np.array([model.design.controls, model.design.cases]))
        sharp, self.probability[bins], wide = model.find(block, model.design)
        null_sharp, null_wide = [np.zeros(0)], [np.zeros(0)]
        for turn in number * self.repeats + np.arange(self.repeats):
            null = model.find(block, self.permutations[turn % len(self.permutations)])
            null_sharp.append(model.null_scores(null.sharp, sharp))
            null_wide += [null.wide.score] if null.wide else []
        tests = {"sharp": (sharp, np.concatenate(null_sharp))}
        if wide:
            tests["wide"] = wide, np.concatenate(null_wide)
        if self.carriers:
            rng = np.random.default_rng([self.seed, number])
            tests["carriers"] = self.carriers.find(block, self.rotations, rng)
        findings = {}
        for name, (found, null_scores) in tests.items():
            kept = model.credible(found, block, bins)
            kept = kept._replace(first=kept.first + bins.start, stop=kept.stop + bins.start)
            findings[name] = Findings(kept, null_scores)
        return findings

    def regions(self, blocks: Sequence[dict[str, Findings]], fdr: float) -> Regions:
        """Each test keeps the rate among regions of its own, and so they keep it together."""
        tests = {
            name: Findings(
                Scored.joined(each[name].found for each in blocks),
                np.concatenate([each[name].null_scores for each in blocks]),
            )
            for name in blocks[0]
        }
        found, q = tests["sharp"].found, self._q_values(tests["sharp"])
        sharp, wide = self._passing(found, q, fdr), None
        if "wide" in tests:
            wide = self._passing(tests["wide"].found, self._q_values(tests["wide"]), fdr)
        if "carriers" in tests:
            carried, null_scores = tests["carriers"]
            new = carried.subset(~_known(carried, sharp, wide))
            q = np.append(q, q_values(new.score, null_scores, self.rotations, expit(-new.score)))
            sharp = self._passing(Scored.joined([found, new]), q, fdr)
        return _at_both_scales(sharp, wide) if wide else sharp

    def _q_values(self, test: Findings) -> Floats:
        if not self.permutations:
            return np.full(len(test.found.score), np.nan)
        return q_values(test.found.score, test.null_scores, self.repeats)

    def _passing(self, found: Scored, q: Floats, fdr: float) -> Regions:
        """In order, with those that a block's edge cut in two made whole."""
        passing = q <= fdr if self.permutations else found.peak >= PROBABLE
        order = np.flatnonzero(passing)[np.argsort(found.first[passing], kind="stable")]
        # A gain and a loss may both claim the bins between them. The earlier keeps them.
        taken = np.maximum.accumulate(np.append(0, found.stop[order]))[:-1]
        clear = found.stop[order] > taken
        order = order[clear]
        first, stop, is_hyper, _, effect, score = found.subset(order)
        first = np.maximum(first, taken[clear])
        continues = np.zeros(len(first), bool)
        continues[1:] = (first[1:] == stop[:-1]) & (is_hyper[1:] == is_hyper[:-1])
        heads = np.flatnonzero(~continues | np.isin(first, self.study.bounds))
        lengths = np.add.reduceat(stop - first, heads)
        return Regions(
            first[heads],
            first[heads] + lengths,
            is_hyper[heads],
            np.add.reduceat(effect * (stop - first), heads) / lengths / np.log(2),
            np.maximum.reduceat(score, heads),
            np.minimum.reduceat(q[order], heads),
        )


def search_study[B: BinBlock](
    study: DmrStudy,
    models: Sequence[RegionModel[B]],
    training: B,
    block_of: Callable[[slice], B],
    fdr: float,
    seed: int,
    job: Job,
) -> list[DmrCalls]:
    """The calls of each model."""
    searches = [RegionSearch.of(study, model, training, seed) for model in models]
    _record_tests(searches, job)

    def scan(bins: slice) -> list[dict[str, Findings]]:
        block = block_of(bins)
        return [each.scan(bins, block) for each in searches]

    by_search = zip(*study.map_blocks(scan, job, "Finding regions"), strict=True)
    regions = [each.regions(blocks, fdr) for each, blocks in zip(searches, by_search, strict=True)]
    lists = [Spans(each.first, each.stop) for each in regions]
    sums = region_sums(study, block_of, [*lists, *filter(None, [study.targets])], job)
    calls = []
    for search, called, own in zip(searches, regions, sums, strict=False):
        model, target_measures = search.model, None
        measures = measure(own, called.stop - called.first, model, called=True)
        if study.targets:
            lengths = study.targets.stop - study.targets.first
            target_measures = measure(
                sums[-1], lengths, model.for_given_regions(training), called=False
            )
        agreeing = np.where(called.is_hyper, measures.log2_fold > 0, measures.log2_fold < 0)
        calls.append(
            DmrCalls(
                replace(called, log2_fold=measures.log2_fold).subset(agreeing),
                search.signal,
                search.probability,
                model.parameters(),
                model.sample_facts(),
                measures=measures.subset(agreeing),
                target_measures=target_measures,
            )
        )
    return calls


def _record_tests(searches: list[RegionSearch], job: Job) -> None:
    job.facts["carrier_test"] = any(each.carriers for each in searches)
    job.facts["replicated"] = bool(searches[0].permutations)
    if not searches[0].permutations:
        job.note(
            "Without replicates there is no estimate of variation: regions are ranked by score, "
            "and q_value is empty."
        )


def _known(carried: Scored, sharp: Regions, wide: Regions | None) -> Mask:
    """Which of the carriers' regions meet a sharp one, or a wide one of their direction."""
    spans, known = Spans(carried.first, carried.stop), np.zeros(len(carried.first), bool)
    known[spans.overlaps(sharp)[0]] = True
    if wide:
        own, other = spans.overlaps(wide)
        known[own[carried.is_hyper[own] == wide.is_hyper[other]]] = True
    return known


def _at_both_scales(sharp: Regions, wide: Regions) -> Regions:
    names = vars(sharp).keys() - {"is_wide"}
    columns = {name: np.append(getattr(wide, name), getattr(sharp, name)) for name in names}
    both = Regions(**columns, is_wide=np.arange(len(columns["first"])) < len(wide.first))
    return both.subset(np.argsort(both.first, kind="stable"))
