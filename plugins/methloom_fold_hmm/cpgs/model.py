"""The model of calls at CpGs, and how it finds wide and sharp regions."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import expit

from methloom.core.dmr import Mask
from methloom.core.emissions import Floats, Parameters
from methloom.genome.intervals import Integers, covered, members
from methloom_fold_hmm.chain import SAME, Candidates, candidates, state_folds
from methloom_fold_hmm.cpgs.arcsine import ArcsineScale
from methloom_fold_hmm.cpgs.block import CpgBlock
from methloom_fold_hmm.cpgs.counts import MethylatedCounts, log_odds_of
from methloom_fold_hmm.cpgs.evidence import Scores
from methloom_fold_hmm.cpgs.level_prior import LevelPrior, RegionLevels
from methloom_fold_hmm.cpgs.shift import Shift
from methloom_fold_hmm.cpgs.tiles import MethylatedTiles
from methloom_fold_hmm.cpgs.wide import FEWEST_TILES, wide_candidates
from methloom_fold_hmm.design import Design
from methloom_fold_hmm.model import Found, RegionModel, Scored
from methloom_fold_hmm.noise import TYPICAL_LENGTH, Noise, WindowNoise
from methloom_fold_hmm.regression import Fit
from methloom_fold_hmm.windows import WindowCounts

FEWEST_CPGS = 3
FLANKED_SHARE = 0.4
WIDE_LOG_ODDS = 1.0
CONVINCING_SCORE = 5.0
"""A wide candidate with less sets no baseline for the sharp ones inside it."""


@dataclass(frozen=True)
class CpgModel(RegionModel[CpgBlock]):
    """A region must go beyond its *baseline*: the range of effects that takes in 0, the
    genome-wide shift and, for a sharp region, any wide one around it.
    """

    length_power = 0.3

    flanked_noise: Noise
    """Given the flanks, which `noise` leaves out."""
    tile_noise: WindowNoise
    """Of typical windows, without regard to the spread nearby."""
    cpg_parameters: Parameters
    """The family's, for single CpGs."""
    typical_totals: Floats
    """(samples, 1): those of a window of the typical length."""
    shift: Shift
    least_difference: float
    memory: float
    """Over this many bases, the chain keeps 1 / e of what it knew."""
    level_prior: LevelPrior = field(default_factory=LevelPrior)

    def find(self, block: CpgBlock, design: Design) -> Found:
        scores = self.scores(block, design)
        wide, wide_effects = self.wide(block, design, scores)
        evidence = self.evidence(block, design, scores, wide_effects)
        posterior, _ = self.chain.posterior(evidence, block.bounds, self.persistence(block))
        sharp = self._sharp(candidates(posterior, block.bounds), block, design, wide_effects)
        return Found(sharp, np.where(wide_effects, 1, 1 - posterior[:, SAME]), wide)

    def scores(self, block: CpgBlock, design: Design) -> Scores:
        noise = self.flanked_noise.near(TYPICAL_LENGTH)
        return Scores.of(block, design, self.design, noise, self.typical_totals)

    def evidence(
        self, block: CpgBlock, design: Design, scores: Scores, wide_effects: Floats
    ) -> Floats:
        baseline = self._baseline(block.local_log_odds.astype(float), design, wide_effects)
        return scores.evidence(np.log(state_folds(self.mild_fold)), baseline)

    def persistence(self, block: CpgBlock) -> Floats:
        places = block.reads.places
        return np.asarray(np.exp(-np.diff(places, prepend=places[0]) / self.memory))

    def wide(self, block: CpgBlock, design: Design, scores: Scores) -> tuple[Scored, Floats]:
        """The wide candidates and, at each CpG, what a sharp region there must go beyond."""
        tiles, places = MethylatedTiles.of(block, self.design), block.reads.places
        if len(tiles.first) < FEWEST_TILES:
            return Scored.none(), np.zeros(len(places))
        shift = self.shift.effect if design is self.design else 0.0
        effects, variances = tiles.effects(self.noise, design)
        proposed, wide_effects = wide_candidates(tiles, effects, variances, shift, places, scores)
        windows = block.windows(proposed.first, proposed.stop)
        lengths = proposed.stop - proposed.first
        low, high = self._baseline(windows.abundance, design, np.zeros(len(lengths)))
        tests = self.noise.test(windows, lengths, design, np.where(proposed.is_hyper, high, low))
        effects = self._large_effects(windows, design)
        wide = self.scored(proposed, tests, effects, design, WIDE_LOG_ODDS)
        sure = wide.subset(wide.score > CONVINCING_SCORE)
        return wide, wide_effects * covered(sure.first, sure.stop, len(places))

    def _baseline(self, log_odds: Floats, design: Design, wide_effects: Floats) -> Floats:
        """(2, places). A permutation allows for the true groups, and so has no shift."""
        limits = self.shift.limits(log_odds) if design is self.design else np.zeros((2, 1))
        return np.array([np.minimum(limits[0], wide_effects), np.maximum(limits[1], wide_effects)])

    def _sharp(
        self, proposed: Candidates, block: CpgBlock, design: Design, wide_effects: Floats
    ) -> Scored:
        """Two tests are averaged: of the core as it stands, and of the whole region given its
        flanks. The first suits sloping edges, and the second variation that neighbours share.
        """
        proposed = Candidates._make(
            each[proposed.stop - proposed.first >= FEWEST_CPGS] for each in proposed
        )
        first, stop, core_first, core_stop, is_hyper, _ = proposed
        block = block.with_spreads(self.tile_noise, design)
        cores, wholes = block.windows(core_first, core_stop), block.windows(first, stop)
        low, high = self._baseline(
            cores.abundance, design, wide_effects[(core_first + core_stop) // 2]
        )
        # What the flanks show of the baseline is no variation of the samples' own.
        flanks, null = wholes.flank_excess, np.where(is_hyper, high, low)
        in_flanks = np.sum(design.project(flanks, wholes.totals).contrast * flanks, axis=0)
        wholes = replace(
            wholes, flank_excess=flanks - design.labels[-1] * in_flanks.clip(low, high)
        )
        tests = self.noise.test(cores, core_stop - core_first, design, null)
        flanked = self.flanked_noise.test(wholes, stop - first, design, null).z
        tests = tests._replace(z=(1 - FLANKED_SHARE) * tests.z + FLANKED_SHARE * flanked)
        prior = self.level_prior.log_odds(RegionLevels(is_hyper, cores.abundance))
        found = self.scored(proposed, tests, self._large_effects(cores, design), design, prior)
        return found.subset(found.stop - found.first >= FEWEST_CPGS)

    def _large_effects(self, windows: MethylatedCounts, design: Design) -> Floats:
        """NaN where the levels differ by under the least difference."""
        effects, pooled = self.effects(windows, design), windows.abundance
        differences = expit(pooled + effects / 2) - expit(pooled - effects / 2)
        return np.where(np.abs(differences) >= self.least_difference, effects, np.nan)

    def for_given_regions(self, training: CpgBlock) -> CpgModel:
        return self

    def credible(self, regions: Scored, block: CpgBlock, bins: slice) -> Scored:
        """A variant may change a CpG or two."""
        return regions.subset(regions.stop - regions.first >= FEWEST_CPGS)

    def null_scores(self, permuted: Scored, found: Scored) -> Floats:
        """No false region can arise where a better one lies, though the level prior favours it."""
        best = np.full(max(permuted.stop.max(initial=0), found.stop.max(initial=0)), -np.inf)
        cpgs, _ = members(found.first, found.stop)
        np.maximum.at(best, cpgs, np.repeat(found.score, found.stop - found.first))
        return permuted.score[permuted.score > best[(permuted.first + permuted.stop) // 2]]

    def beyond_baseline(self, effects: Floats, windows: WindowCounts) -> Floats:
        low, high = self.shift.limits(windows.abundance)
        return np.asarray(effects - effects.clip(low, high))

    def stabilising_scale(self) -> ArcsineScale:
        is_case = self.design.cases[self.design.cases | self.design.controls]
        return ArcsineScale.of(self.noise.near(TYPICAL_LENGTH).regression, self.shift, is_case)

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
