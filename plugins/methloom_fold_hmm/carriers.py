"""The second test: regions that only some of the cases carry, and that hardly move their mean."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from methloom.core.dmr import Mask, Track
from methloom.core.emissions import Floats
from methloom.genome.intervals import Integers, covered, runs_of
from methloom_fold_hmm.design import Design
from methloom_fold_hmm.mixtures import CARRIER_ONSET, WindowKinds, kind_likelihoods
from methloom_fold_hmm.model import RegionModel, Scored
from methloom_fold_hmm.noise import TYPICAL_LENGTH
from methloom_fold_hmm.stabilising import Stabilised, StabilisingScale
from methloom_fold_hmm.windows import BinBlock

WIDTHS = (4, 8, 16, 32)
FEWEST_CASES, FEWEST_CONTROLS, SMALLEST_BATCH = 5, 3, 4
STRATA, STRATUM_WINDOWS, MOST_WINDOWS = 8, 300, 20_000
SCREEN_Z, LOWEST_SCORE = 2.5, -1.0
SQUARE_CAP = 9.0
FIRST, STOP, SIDE, SCORE = range(4)
"""The rows of an array of hits, which has a column for each window. A side is -1 or 1."""


SlidingWindows = dict[int, tuple[Integers, Stabilised]]
"""By width: each window's first bin, and its values. A window overlaps the next by half."""


class Spread(NamedTuple):
    """Each sample's usual offset from its group and its deviation, (samples, strata)."""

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
    scale: StabilisingScale
    spreads: dict[int, Spread]
    mixture: WindowKinds

    @classmethod
    def fitted(cls, model: RegionModel, training: BinBlock) -> CarrierScan | None:
        """None if there are too few samples or windows."""
        design = model.design
        if design.cases.sum() < FEWEST_CASES or design.controls.sum() < FEWEST_CONTROLS:
            return None
        samples = design.cases | design.controls
        scale, terms = model.stabilising_scale(), _nuisance(design, samples)
        scan = cls(samples, design.cases[samples], *terms, scale, {}, WindowKinds(np.zeros(0)))
        for width, (first, windows) in scan._windows(training).items():
            if len(first) >= STRATUM_WINDOWS:
                scan.spreads[width] = scan._spread(windows)
            if width == TYPICAL_LENGTH:
                typical = windows
        if TYPICAL_LENGTH not in scan.spreads:
            return None
        values, deviations = scan._adjusted(typical, TYPICAL_LENGTH)
        some = slice(None, None, max(2, len(typical.abundance) // MOST_WINDOWS))
        z = _about_median(values[:, some], deviations[:, some])
        return replace(scan, mixture=WindowKinds.fitted(kind_likelihoods(z, scan.is_case)))

    def find(
        self, block: BinBlock, rotations: int, rng: np.random.Generator
    ) -> tuple[Scored, Floats]:
        """The candidates, and the scores of as many more scans as there are `rotations`.

        A rotation moves each sample along the block by a distance of its own. That keeps its noise
        and its private changes, and leaves nothing that samples share.
        """
        hits: list[list[Floats]] = [[] for _ in range(1 + rotations)]
        turns = rng.random((rotations, len(self.is_case)))
        for width, (first, windows) in self._windows(block).items():
            if width not in self.spreads:
                continue
            values, deviations = self._adjusted(windows, width)
            hits[0].append(self._hits(first, width, values, deviations))
            z = self._residuals(values) / deviations
            for turn, own in zip(turns, hits[1:], strict=True):
                moved = np.array(
                    [np.roll(a, int(b * len(a))) for a, b in zip(z, turn, strict=True)]
                )
                own.append(self._hits(first, width, moved, np.ones_like(moved)))
        real, *rotated = (_clusters(np.hstack(each), block.bounds) for each in hits)
        per_bin = self.scale.per_bin(block)
        first, stop, effect = np.reshape(
            [self._region(per_bin, *each) for each in real.T], (-1, 3)
        ).T
        _, _, side, score, *_ = real
        found = Scored(
            first.astype(int), stop.astype(int), side > 0, np.ones(len(side)), effect, score
        )
        return found.subset(effect * side > 0), np.concatenate([each[SCORE] for each in rotated])

    def _windows(self, block: BinBlock) -> SlidingWindows:
        halves, bounds, by_width = self.scale.per_bin(block)[:, self.samples], block.bounds, {}
        for width in WIDTHS:
            halves = halves[..., :-1:2] + halves[..., 1::2]
            sums = halves[..., :-1] + halves[..., 1:]
            first = np.arange(sums.shape[-1]) * (width // 2)
            whole = np.searchsorted(bounds, first, "right") == np.searchsorted(
                bounds, first + width
            )
            kept = whole & self.scale.has_enough_reads(sums)
            _, values, _ = windows = self.scale.stabilised(sums.compress(kept, axis=-1))
            if len(self.solver):
                values -= np.einsum("sk,kw", self.nuisance, np.einsum("ks,sw", self.solver, values))
            by_width[width] = first[kept], windows
        return by_width

    def _residuals(self, values: Track) -> Track:
        """About each sample's own group, and inflated to their spread about its true mean."""
        residuals = np.empty_like(values)
        for group in self.is_case, ~self.is_case:
            own = values[group]
            residuals[group] = (own - own.mean(axis=0)) * (len(own) / (len(own) - 1)) ** 0.5
        return residuals

    def _spread(self, windows: Stabilised) -> Spread:
        abundance, values, relative_sds = windows
        count = min(len(abundance) // STRATUM_WINDOWS, STRATA)
        strata = np.array_split(np.argsort(abundance, kind="stable"), count)
        residuals, columns = self._residuals(values), []
        for stratum in strata:
            offsets = residuals[:, stratum].mean(axis=1, keepdims=True)
            squares = (residuals[:, stratum] - offsets) ** 2
            squares /= 1 if relative_sds is None else relative_sds[:, stratum] ** 2
            for _ in range(3):
                squares = np.minimum(squares, SQUARE_CAP * squares.mean(axis=1, keepdims=True))
            columns.append([offsets[:, 0], np.sqrt(squares.mean(axis=1) + 1e-9)])
        offsets, deviations = np.moveaxis(np.array(columns, np.float32), 0, 2)
        return Spread(np.array([abundance[each[0]] for each in strata[1:]]), offsets, deviations)

    def _adjusted(self, windows: Stabilised, width: int) -> tuple[Track, Track]:
        """The values less their offsets, and their standard deviations."""
        edges, offsets, by_stratum = self.spreads[width]
        strata = np.searchsorted(edges, windows.abundance)
        deviations = by_stratum.take(strata, axis=1)
        if windows.relative_sds is not None:
            deviations *= windows.relative_sds
        return windows.values - offsets.take(strata, axis=1), deviations

    def _hits(self, first: Integers, width: int, values: Track, deviations: Track) -> Floats:
        """The windows that may have carriers. Only those whose cases scatter widely are scored."""
        z = (values[self.is_case] - values.mean(axis=0)) / deviations[self.is_case]
        squares = np.minimum(z * z, SQUARE_CAP).mean(axis=0)
        dispersed = np.flatnonzero(squares > 1 + SCREEN_Z * np.sqrt(2 / len(z)))
        z = _about_median(values[:, dispersed], deviations[:, dispersed])
        odds = self.mixture.log_odds(kind_likelihoods(z, self.is_case))
        rows = np.array(
            [
                first[dispersed],
                first[dispersed] + width,
                2 * odds.argmax(axis=0) - 1,
                odds.max(axis=0),
            ]
        )
        return np.asarray(rows[:, rows[SCORE] > LOWEST_SCORE])

    def _region(self, per_bin: Track, *cluster: float) -> tuple[int, int, float]:
        """The bins in which the best window's carriers differ, and the cases' effect there."""
        best_first, best_stop, side, _, first, stop = map(int, cluster)
        near = per_bin[:, self.samples, first:stop].astype(float)
        best = near[..., best_first - first : best_stop - first].sum(axis=-1)
        values = side * self.scale.stabilised(best[..., None]).values[:, 0]
        values -= np.median(values[~self.is_case])
        carriers = self.is_case & (values >= np.sort(values[self.is_case])[-2] / CARRIER_ONSET)
        if not carriers.any():
            return best_first, best_stop, 0.0
        log_odds = self.scale.log_odds(near, carriers, self.scale.effect(best, carriers))
        # The run of bins with the highest sum of log odds.
        running = np.append(0, log_odds.cumsum())
        high = int(np.argmax((running - np.minimum.accumulate(running))[1:])) + 1
        low = int(running[:high].argmin())
        effect = self.scale.effect(near[..., low:high].sum(axis=-1), self.is_case)
        return first + low, first + high, effect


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
        these = hits[:, hits[SIDE] == side]
        these = these[:, np.argsort(-these[SCORE], kind="stable")]
        spans = these[[FIRST, STOP]].astype(int)
        first, stop = runs_of(covered(spans[0], spans[1], bounds[-1]), bounds)
        best = np.unique(np.searchsorted(first, spans[0], "right"), return_index=True)[1]
        found.append(np.vstack([these[:, best], first, stop]))
    return np.hstack(found)
