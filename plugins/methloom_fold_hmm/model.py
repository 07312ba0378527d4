"""What is learned once, from a sample of the genome, and how it tests the regions of any block."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from methloom.core.dmr import Mask
from methloom.core.emissions import Floats
from methloom.genome.intervals import Integers
from methloom.hmm.chain import Chain
from methloom_fold_hmm.chain import HYPER, HYPO, SAME, Candidates
from methloom_fold_hmm.design import Design
from methloom_fold_hmm.noise import LENGTHS, TYPICAL_LENGTH, Noise, RegionTests
from methloom_fold_hmm.regression import Fit
from methloom_fold_hmm.stabilising import StabilisingScale
from methloom_fold_hmm.windows import BinBlock, WindowCounts

EFFECT_SD = 1.75
"""The prior standard deviation of a region's effect, over the log of the mild fold."""
MARGIN = 0.15
"""How many bins a region may reach past its core, per unit of information. Where replicates are
few or noisy, a long margin is mostly variation that neighbouring bins share."""
MILD_Z = 3.6
"""The mild fold stands at most this many standard errors out in a typical window."""


class Scored(NamedTuple):
    first: Integers
    stop: Integers
    is_hyper: Mask
    peak: Floats
    effect: Floats
    score: Floats

    def subset(self, which: Integers | Mask) -> Scored:
        return Scored._make(column[which] for column in self)

    @classmethod
    def none(cls) -> Scored:
        return cls._make(np.zeros(0, kind) for kind in (int, int, bool, float, float, float))

    @classmethod
    def joined(cls, parts: Iterable[Scored]) -> Scored:
        return cls._make(map(np.concatenate, zip(*parts, strict=True)))


class Found(NamedTuple):
    """The candidate regions of one comparison in one block."""

    sharp: Scored
    probability: Floats
    """(bins,): of a change."""
    wide: Scored | None = None
    """From a model that looks for them apart."""


@dataclass(frozen=True)
class RegionModel[B: BinBlock = Any](ABC):
    """Of one group of cases against the controls."""

    length_power: ClassVar[float] = 0.6
    """A long region has fewer places to arise by chance, so its prior odds grow with its length."""

    design: Design
    noise: Noise
    chain: Chain
    mild_fold: float

    @abstractmethod
    def find(self, block: B, design: Design) -> Found:
        """`design` is the model's own, or one of its permutations."""

    @abstractmethod
    def stabilising_scale(self) -> StabilisingScale[B]: ...

    @abstractmethod
    def has_reads(self, sums: Floats) -> Mask:
        """(regions,): whether each can be measured, from a block's `sums`."""

    @abstractmethod
    def region_counts(self, sums: Floats) -> WindowCounts:
        """From a block's `sums`."""

    @abstractmethod
    def described(
        self, sums: Floats, lengths: Integers, fit: Fit, limits: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """A `Measures`' scaled, means and interval, given the effect's (2, regions) `limits`."""

    @abstractmethod
    def for_given_regions(self, training: B) -> RegionModel[B]:
        """With noise that leaves out the flanks: a given region may be part of a wider change."""

    def credible(self, regions: Scored, block: B, bins: slice) -> Scored:
        """Without the regions that may have another cause than methylation."""
        return regions

    def null_scores(self, permuted: Scored, found: Scored) -> Floats:
        """Those of a permutation's regions that stand for false ones among the `found`."""
        return permuted.score

    def beyond_baseline(self, effects: Floats, windows: WindowCounts) -> Floats:
        """The part of each effect that no genome-wide difference accounts for."""
        return effects

    def scored(
        self,
        proposed: Candidates,
        tests: RegionTests,
        effect: Floats,
        design: Design,
        prior: Floats | float,
    ) -> Scored:
        """Those whose cores differ in the proposed direction. `prior` is their log prior odds."""
        first, stop, core_first, core_stop, is_hyper, peak = proposed
        # Log posterior odds, but for a constant: Wakefield's approximate Bayes factor, and a prior.
        variance = (EFFECT_SD * np.log(self.mild_fold)) ** 2
        variance_ratio = variance * tests.information * self.design.information / design.information
        score = (
            tests.z**2 * variance_ratio / (1 + variance_ratio) - np.log1p(variance_ratio)
        ) / 2 + prior
        score += self.length_power * np.log(np.minimum(core_stop - core_first, LENGTHS[-1]))
        agreeing = np.where(is_hyper, (tests.z > 0) & (effect > 0), (tests.z < 0) & (effect < 0))
        margin = np.rint(MARGIN * tests.information).astype(int)
        first, stop = np.maximum(first, core_first - margin), np.minimum(stop, core_stop + margin)
        return Scored(first, stop, is_hyper, peak, effect, score).subset(agreeing)

    def effects(self, windows: WindowCounts, design: Design) -> Floats:
        return self.noise.near(TYPICAL_LENGTH).regression.fit(windows, design).effect

    def parameters(self) -> dict[str, float]:
        transition, noise = self.chain.transition, self.noise.near(TYPICAL_LENGTH)
        return {
            "hyper_entry": transition[SAME, HYPER].sum(),
            "hypo_entry": transition[SAME, HYPO].sum(),
            "mild_fold": self.mild_fold,
            "exit": transition[-1, SAME],
            **{f"window_{name}": value for name, value in noise.regression.parameters.items()},
            "scale": float(np.median(noise.scales)),
            "prior_df": noise.prior_df,
        }

    def sample_facts(self) -> dict[str, Floats]:
        return {"weight": self.noise.near(TYPICAL_LENGTH).regression.quality.ravel()}
