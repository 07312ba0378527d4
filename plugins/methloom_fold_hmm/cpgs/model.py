"""The model of calls at CpGs, and how it finds wide and sharp regions."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from methloom.core.dmr import Mask
from methloom.core.emissions import Floats, Parameters
from methloom.genome.intervals import Integers, covered, sums_over
from methloom_fold_hmm.chain import SAME, Candidates, candidates, state_folds
from methloom_fold_hmm.cpgs.arcsine import ArcsineScale
from methloom_fold_hmm.cpgs.block import CpgBlock
from methloom_fold_hmm.cpgs.counts import MethylatedCounts, log_odds_of
from methloom_fold_hmm.cpgs.evidence import Scores
from methloom_fold_hmm.cpgs.shift import Shift
from methloom_fold_hmm.cpgs.tiles import Tiling
from methloom_fold_hmm.cpgs.wide import FEWEST_TILES, wide_candidates
from methloom_fold_hmm.design import Design
from methloom_fold_hmm.model import Found, RegionModel, Scored
from methloom_fold_hmm.noise import TYPICAL_LENGTH
from methloom_fold_hmm.regression import Fit
from methloom_fold_hmm.windows import WindowCounts

FEWEST_CPGS = 3
CONVINCING_SCORE = 5.0
"""A wide candidate with less sets no baseline for the sharp ones inside it."""


@dataclass(frozen=True)
class CpgModel(RegionModel[CpgBlock]):
    """A region must go beyond its *baseline*: the range of effects that takes in 0, the
    genome-wide shift and, for a sharp region, any wide one around it.
    """

    cpg_parameters: Parameters
    """The family's, for single CpGs."""
    typical_totals: Floats
    """(samples, 1): those of a window of the typical length."""
    shift: Shift
    least_difference: float
    memory: float
    """Over this many bases, the chain keeps 1 / e of what it knew."""

    def find(self, block: CpgBlock, design: Design) -> Found:
        scores = self.scores(block, design)
        wide, reach = self.wide(block, design, scores)
        evidence = self.evidence(block, design, scores, reach)
        posterior, _ = self.chain.posterior(evidence, block.bounds, self.persistence(block))
        sharp = self._tested(candidates(posterior, block.bounds), block, design, reach)
        return Found(sharp, np.where(reach, 1, 1 - posterior[:, SAME]), wide)

    def scores(self, block: CpgBlock, design: Design) -> Scores:
        noise = self.noise.near(TYPICAL_LENGTH)
        return Scores.of(block, design, self.design, noise, self.typical_totals)

    def evidence(self, block: CpgBlock, design: Design, scores: Scores, reach: Floats) -> Floats:
        baseline = self._baseline(block.local_log_odds.astype(float), design, reach)
        return scores.evidence(np.log(state_folds(self.mild_fold)), baseline)

    def persistence(self, block: CpgBlock) -> Floats:
        places = block.reads.places
        return np.asarray(np.exp(-np.diff(places, prepend=places[0]) / self.memory))

    def wide(self, block: CpgBlock, design: Design, scores: Scores) -> tuple[Scored, Floats]:
        """The wide candidates and, at each CpG, what a sharp region there must go beyond."""
        tiles, places = Tiling.of(block, self.design), block.reads.places
        if len(tiles.first) < FEWEST_TILES:
            return Scored.none(), np.zeros(len(places))
        shift = self.shift.effect if design is self.design else 0.0
        effects, variances = tiles.effects(self.noise, design)
        proposed, reach = wide_candidates(tiles, effects, variances, shift, places, scores)
        wide = self._tested(proposed, block, design, np.zeros(len(places)))
        sure = wide.subset(wide.score > CONVINCING_SCORE)
        return wide, reach * covered(sure.first, sure.stop, len(places))

    def _baseline(self, log_odds: Floats, design: Design, reach: Floats) -> Floats:
        """(2, places). A permutation allows for the true groups, and so has no shift."""
        limits = self.shift.limits(log_odds) if design is self.design else np.zeros((2, 1))
        return np.array([np.minimum(limits[0], reach), np.maximum(limits[1], reach)])

    def _tested(
        self, proposed: Candidates, block: CpgBlock, design: Design, reach: Floats
    ) -> Scored:
        cores = block.windows(proposed.core_first, proposed.core_stop)
        middles = (proposed.core_first + proposed.core_stop) // 2
        low, high = self._baseline(cores.abundance, design, reach[middles])
        # What the flanks show of the baseline is no variation of the samples' own.
        flanks, label = cores.flank_excess, design.labels[-1]
        in_flanks = np.sum(design.project(flanks, cores.totals).contrast * flanks, axis=0)
        cores = replace(cores, flank_excess=flanks - label * in_flanks.clip(low, high))
        found = self.tested(proposed, cores, design, np.where(proposed.is_hyper, high, low))
        pooled = log_odds_of(
            *(sums_over(each, found.first, found.stop) + 1e-3 for each in block.pooled)
        )
        difference = expit(pooled + found.effect / 2) - expit(pooled - found.effect / 2)
        is_long = found.stop - found.first >= FEWEST_CPGS
        return found.subset(is_long & (np.abs(difference) >= self.least_difference))

    def beyond_baseline(self, effects: Floats, windows: WindowCounts) -> Floats:
        low, high = self.shift.limits(windows.abundance)
        return np.asarray(effects - effects.clip(low, high))

    def stabilising_scale(self) -> ArcsineScale:
        return ArcsineScale.of(self.noise.near(TYPICAL_LENGTH).regression)

    def has_reads(self, sums: Floats) -> Mask:
        return np.asarray(sums[2, self.design.controls].any(0) & sums[2, self.design.cases].any(0))

    def region_counts(self, sums: Floats) -> MethylatedCounts:
        return MethylatedCounts.of(sums)

    def described(
        self, sums: Floats, lengths: Integers, fit: Fit, limits: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """A group's level is the mean over the samples of both, had they all been of that group."""
        windows, design = MethylatedCounts.of(sums), self.design
        pooled = log_odds_of(windows.expected.sum(axis=0), windows.totals.sum(axis=0))
        midway = pooled + windows.effects(fit.means) - (design.labels[0] - 0.5) * fit.effect
        weights = (design.cases | design.controls)[:, None] * windows.present

        def level(effect: Floats) -> Floats:
            return np.asarray(np.average(expit(midway + effect / 2), axis=0, weights=weights))

        means = np.array([level(-fit.effect), level(fit.effect)])
        interval = np.array([level(each) - level(-each) for each in limits])
        return np.where(windows.present, windows.counts / windows.totals, np.nan), means, interval

    def parameters(self) -> dict[str, float]:
        own = {"memory_bases": self.memory, "shift_log_odds": self.shift.effect}
        return self.cpg_parameters | super().parameters() | own

    def sample_facts(self) -> dict[str, Floats]:
        levels = {
            "methylated_level": self.shift.methylated,
            "unmethylated_level": self.shift.unmethylated,
        }
        return levels | super().sample_facts()
