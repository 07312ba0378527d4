"""The second test: regions that only some of the cases carry, and that hardly move their mean."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from methloom.bins.study import Mask, Track
from methloom.core.emissions import Floats
from methloom.genome.intervals import Integers, covered, runs_of
from methloom_fold_hmm.design import Design
from methloom_fold_hmm.mixtures import CARRIER_ONSET, Mixture, kind_likelihoods
from methloom_fold_hmm.model import Model, Scored
from methloom_fold_hmm.noise import TYPICAL_LENGTH
from methloom_fold_hmm.scaled import Scaled
from methloom_fold_hmm.steps import binomial_log_odds

WIDTHS = (4, 8, 16, 32)
FEWEST_CASES, FEWEST_CONTROLS, SMALLEST_BATCH = 5, 3, 4
FEWEST_READS = 2.0  # of an average sample, in a window
STRATA, STRATUM_WINDOWS, MOST_WINDOWS = 8, 300, 20_000
SCREEN_Z, LOWEST_SCORE = 2.5, -1.0
SQUARE_CAP = 9.0


class Windows(NamedTuple):
    """Of one width, each overlapping the next by half."""

    first: Integers
    means: Track
    values: Track
    """(samples, windows): reads on a scale where their variance is about constant."""


class Spread(NamedTuple):
    """Each sample's usual offset from its group and its deviation, (samples, strata) of reads."""

    edges: Floats
    offsets: Track
    deviations: Track


@dataclass(frozen=True)
class CarrierScan:
    samples: Mask
    """Those of the two groups. All else is of these alone."""
    is_case: Mask
    nuisance: Track
    """(samples, terms): the covariates and batches."""
    solver: Track
    """(terms, samples): least squares for their effects, as if the groups did not differ."""
    dispersion: float
    spreads: dict[int, Spread]
    mixture: Mixture

    @classmethod
    def fitted(cls, model: Model, training: Scaled) -> CarrierScan | None:
        """None if there are too few samples or windows."""
        design = model.design
        if design.cases.sum() < FEWEST_CASES or design.controls.sum() < FEWEST_CONTROLS:
            return None
        samples = design.cases | design.controls
        regression, reads = model.noise.near(TYPICAL_LENGTH).regression, np.array([50.0])
        excess = regression.family.variance(reads, regression.parameters) / reads - 1
        dispersion = max(float(excess[0] / reads[0]), 1e-3)
        terms = _nuisance(design, samples)
        scan = cls(samples, design.cases[samples], *terms, dispersion, {}, Mixture(np.zeros(0)))
        for width, windows in scan._windows(training).items():
            if len(windows.first) >= STRATUM_WINDOWS:
                scan.spreads[width] = scan._spread(windows)
            if width == TYPICAL_LENGTH:
                typical = windows
        if TYPICAL_LENGTH not in scan.spreads:
            return None
        values, deviations = scan._adjusted(typical, TYPICAL_LENGTH)
        some = slice(None, None, max(2, len(typical.first) // MOST_WINDOWS))
        z = _about_median(values[:, some], deviations[:, some])
        return replace(scan, mixture=Mixture.fitted(kind_likelihoods(z, scan.is_case)))

    def find(self, scaled: Scaled, decoys: int, rng: np.random.Generator) -> tuple[Scored, Floats]:
        """The candidates, and the scores of as many more scans as there are `decoys`.

        A decoy moves each sample along the genome by a distance of its own. That keeps its noise
        and its private changes, and leaves nothing that samples share.
        """
        hits: list[list[Floats]] = [[] for _ in range(1 + decoys)]
        turns = rng.random((decoys, len(self.is_case)))
        for width, windows in self._windows(scaled).items():
            if width not in self.spreads:
                continue
            values, deviations = self._adjusted(windows, width)
            hits[0].append(self._hits(windows.first, width, values, deviations))
            z = self._residuals(values) / deviations
            for turn, own in zip(turns, hits[1:], strict=True):
                moved = np.array(
                    [np.roll(a, int(b * len(a))) for a, b in zip(z, turn, strict=True)]
                )
                own.append(self._hits(windows.first, width, moved, np.ones_like(moved)))
        real, *false = (_clusters(np.hstack(each), scaled.stretch.bounds) for each in hits)
        rows = [self._region(scaled, *each) for each in real.T]
        first, stop, log_fold = np.reshape(rows, (-1, 3)).T
        _, _, side, score, *_ = real
        found = Scored(
            first.astype(int), stop.astype(int), side > 0, np.ones(len(side)), log_fold, score
        )
        return found.subset(log_fold * side > 0), np.concatenate([each[3] for each in false])

    def _windows(self, scaled: Scaled) -> dict[int, Windows]:
        halves, bounds, by_width = scaled.counts[self.samples], scaled.stretch.bounds, {}
        for width in WIDTHS:
            halves = halves[:, :-1:2] + halves[:, 1::2]
            sums = halves[:, :-1] + halves[:, 1:]
            first, means = np.arange(sums.shape[1]) * (width // 2), sums.mean(axis=0)
            whole = np.searchsorted(bounds, first, "right") == np.searchsorted(
                bounds, first + width
            )
            kept = whole & (means >= FEWEST_READS)
            values = self._stabilised(sums.compress(kept, axis=1))
            if len(self.solver):
                values -= np.einsum("sk,kw", self.nuisance, np.einsum("ks,sw", self.solver, values))
            by_width[width] = Windows(first[kept], means[kept], values)
        return by_width

    def _stabilised(self, reads: Track) -> Track:
        """Anscombe's transform for a negative binomial."""
        scaled = np.float32(self.dispersion) * (reads + np.float32(3 / 8))
        return np.asarray(np.log(np.sqrt(scaled) + np.sqrt(scaled + 1)))

    def _residuals(self, values: Track) -> Track:
        """About each sample's own group, and as wide as about its true mean."""
        residuals = np.empty_like(values)
        for group in self.is_case, ~self.is_case:
            own = values[group]
            residuals[group] = (own - own.mean(axis=0)) * (len(own) / (len(own) - 1)) ** 0.5
        return residuals

    def _spread(self, windows: Windows) -> Spread:
        count = min(len(windows.first) // STRATUM_WINDOWS, STRATA)
        strata = np.array_split(np.argsort(windows.means, kind="stable"), count)
        residuals, columns = self._residuals(windows.values), []
        for stratum in strata:
            offsets = residuals[:, stratum].mean(axis=1, keepdims=True)
            squares = (residuals[:, stratum] - offsets) ** 2
            for _ in range(3):
                squares = np.minimum(squares, SQUARE_CAP * squares.mean(axis=1, keepdims=True))
            columns.append([offsets[:, 0], np.sqrt(squares.mean(axis=1) + 1e-9)])
        offsets, deviations = np.moveaxis(np.array(columns, np.float32), 0, 2)
        return Spread(
            np.array([windows.means[each[0]] for each in strata[1:]]), offsets, deviations
        )

    def _adjusted(self, windows: Windows, width: int) -> tuple[Track, Track]:
        """The values less their offsets, and their standard deviations."""
        edges, offsets, deviations = self.spreads[width]
        strata = np.searchsorted(edges, windows.means)
        return windows.values - offsets.take(strata, axis=1), deviations.take(strata, axis=1)

    def _hits(self, first: Integers, width: int, values: Track, deviations: Track) -> Floats:
        """Rows of first, stop, side and score, for the windows that may have carriers."""
        z = (values[self.is_case] - values.mean(axis=0)) / deviations[self.is_case]
        squares = np.minimum(z * z, SQUARE_CAP).mean(axis=0)
        wide = np.flatnonzero(squares > 1 + SCREEN_Z * np.sqrt(2 / len(z)))
        z = _about_median(values[:, wide], deviations[:, wide])
        odds = self.mixture.log_odds(kind_likelihoods(z, self.is_case))
        rows = np.array(
            [first[wide], first[wide] + width, 2 * odds.argmax(axis=0) - 1, odds.max(axis=0)]
        )
        return np.asarray(rows[:, rows[3] > LOWEST_SCORE])

    def _region(self, scaled: Scaled, *cluster: float) -> tuple[int, int, float]:
        """The bins in which the best window's carriers differ, and the cases' log fold there."""
        best_first, best_stop, side, _, first, stop = map(int, cluster)
        counts = scaled.counts[self.samples, first:stop].astype(float)
        reads = counts[:, best_first - first : best_stop - first].sum(axis=1)
        values = side * self._stabilised(reads)
        values -= np.median(values[~self.is_case])
        carriers = self.is_case & (values >= np.sort(values[self.is_case])[-2] / CARRIER_ONSET)
        if not carriers.any():
            return best_first, best_stop, 0.0
        fold = (reads[carriers].mean() + 0.1) / (reads[~carriers].mean() + 0.1)
        own, others = counts[carriers].sum(axis=0), counts[~carriers].sum(axis=0)
        odds = carriers.sum() / (~carriers).sum()
        running = np.append(0, binomial_log_odds(own, others, odds, fold).cumsum())
        high = int(np.argmax((running - np.minimum.accumulate(running))[1:])) + 1
        low = int(running[:high].argmin())
        reads = counts[:, low:high].sum(axis=1) + 0.1
        return (
            first + low,
            first + high,
            np.log(reads[self.is_case].mean() / reads[~self.is_case].mean()),
        )


def _nuisance(design: Design, samples: Mask) -> tuple[Track, Track]:
    """Pairs are left alone: what both members carry is then seen as a polymorphism."""
    batches = [
        np.isin(range(len(samples)), each) for each in design.blocks if len(each) >= SMALLEST_BATCH
    ]
    columns = np.column_stack([np.zeros(len(samples)), *design.covariates, *batches])[samples]
    columns = columns[:, np.ptp(columns, axis=0) > 0]
    columns -= columns.mean(axis=0)
    # Effects fitted within the groups would carry their error into the gap between the groups.
    return columns.astype(np.float32), np.linalg.pinv(columns, 1e-9).astype(np.float32)


def _about_median(values: Track, deviations: Track) -> Floats:
    return np.asarray(
        (values - np.median(values, axis=0)) / deviations if values.size else values, float
    )


def _clusters(hits: Floats, bounds: Integers) -> Floats:
    """The best of each run of overlapping hits of one side, and then that run's first and stop."""
    found = []
    for side in -1, 1:
        these = hits[:, hits[2] == side]
        these = these[:, np.argsort(-these[3], kind="stable")]
        spans = these[:2].astype(int)
        first, stop = runs_of(covered(spans[0], spans[1], bounds[-1]), bounds)
        best = np.unique(np.searchsorted(first, spans[0], "right"), return_index=True)[1]
        found.append(np.vstack([these[:, best], first, stop]))
    return np.hstack(found)
