"""Copy number from input libraries: without it, a deletion looks like lost methylation.

Each input is compared with the pooled inputs of the control group, which share its mappability.
"""

from dataclasses import dataclass

import numpy as np

from methloom.bins.packed import BLOCK_BINS, stacked
from methloom.bins.study import CaptureStudy, Mask, Track
from methloom.core.analysis import Job
from methloom.core.emissions import Floats
from methloom.core.errors import InputError
from methloom.hmm.chain import Chain, evidence_from, normalised
from methloom.intervals import Integers, covered
from methloom_fold_hmm.model import Scored
from methloom_fold_hmm.normalisation import Stretch

RATIOS = np.array([1, 0.05, 0.3, 0.6, 1.5, 2.2, 4])
SWITCH = 1e-5
SEGMENTS = Chain(
    normalised(np.eye(len(RATIOS))[0] + SWITCH), normalised(np.eye(len(RATIOS)) + SWITCH)
)
TILE_READS, WINDOW_TILES = 4, 16
EDGE_READS = 60
"""A segment's edge is uncertain by as many bins as hold this many reads of one input."""
NOTABLE_SHARE = 0.2  # of a group's samples
FLANKS, CONVINCING_LOG_ODDS = (0, 25, 100), 3.0
MEDIAN_CHI_SQUARE = 0.455


@dataclass(frozen=True)
class CopyNumber:
    study: CaptureStudy
    users: Mask
    """(inputs, samples): which samples each input serves."""
    depth: Floats
    """(inputs,): reads per bin at the usual copy number."""
    dispersion: float
    """How many times Poisson's variance the inputs have."""

    @classmethod
    def of(cls, study: CaptureStudy, job: Job) -> "CopyNumber":
        users = np.array([[each.input == name for each in study.samples] for name in study.inputs])
        if not (is_control := users[:, ~study.is_case].any(axis=1)).any():
            raise InputError("copy number needs an input library for a control sample too")
        reads = np.sum(study.map_blocks(lambda bins: _inputs(study, bins).sum(axis=1), job), axis=0)
        depth = np.maximum(reads, 1) / len(study.grid)
        width = _tile(depth) * WINDOW_TILES
        windows = np.hstack(study.map_blocks(lambda bins: _tiled(_inputs(study, bins), width), job))
        baseline = windows[is_control].sum(axis=0)
        windows, baseline = windows[:, baseline > 0], baseline[baseline > 0]
        if len(baseline) < 2:
            raise InputError("the input libraries have too few reads to show copy number")
        shares = np.median(windows / baseline, axis=1).clip(min=1e-3)
        # Differences of neighbours are blind to long segments.
        angles = np.arcsin(np.sqrt(windows / (windows + baseline)))
        noise = 2 * np.diff(angles) ** 2 * (windows + baseline)[:, 1:]
        dispersion = np.median(noise, axis=1).max() / MEDIAN_CHI_SQUARE
        return cls(study, users, shares * depth[is_control].sum(), max(1.0, dispersion))

    def within(self, bins: slice) -> tuple[Track, Mask]:
        """Each sample's relative copy number, (samples, bins), and the bins where it is certain."""
        is_case, size, tile = self.study.is_case, bins.stop - bins.start, _tile(self.depth)
        tiles = _tiled(_inputs(self.study, bins), tile)
        is_control = self.users[:, ~is_case].any(axis=1)
        baseline, baseline_depth = tiles[is_control].sum(axis=0), self.depth[is_control].sum()
        bounds = np.unique(-(-self.study.bounds_within(bins) // tile))
        copies, certain = np.ones((len(is_case), size), np.float32), np.ones(size, bool)
        for reads, depth, users in zip(tiles, self.depth, self.users, strict=True):
            odds = depth / baseline_depth
            logs = _log_odds(reads, baseline, odds, RATIOS[:, None]) / self.dispersion
            path = SEGMENTS.decode(evidence_from(logs), bounds)
            edges = np.flatnonzero(np.diff(path)) + 1
            first = np.union1d(edges, bounds[:-1])
            own, usual = (np.add.reduceat(each, first) + 0.5 for each in (reads, baseline))
            ratios = np.where(path[first] == 0, 1, own / usual / odds).clip(min=RATIOS.min())
            copies[users] = np.repeat(ratios, np.diff(first * tile, append=size))
            if max(users[is_case].mean(), users[~is_case].mean()) >= NOTABLE_SHARE:
                margin = int(EDGE_READS * self.dispersion / depth) + tile
                certain &= ~covered(*_widened(edges * tile, edges * tile, margin, size), size)
        return copies, certain

    def explains(self, bins: slice, stretch: Stretch, regions: Scored) -> Mask:
        """Whether the inputs share each region's change, as in a deletion too short to segment."""
        assert stretch.copies is not None
        reads, is_case = _inputs(self.study, bins), self.study.is_case
        expected = self.depth[:, None] * stretch.copies[self.users.argmax(axis=1)]
        of_case, of_control = (self.users[:, side].any(axis=1) for side in (is_case, ~is_case))
        sides = of_case & ~of_control, of_control & ~of_case
        explained = np.zeros(len(regions.first), bool)
        if not all(side.any() for side in sides):
            return explained
        pooled = np.array([each[side].sum(axis=0) for each in (reads, expected) for side in sides])
        running = np.zeros((len(pooled), pooled.shape[1] + 1))
        np.cumsum(pooled, axis=1, out=running[:, 1:])
        for flank in FLANKS:
            first, stop = _widened(regions.first, regions.stop, flank, reads.shape[1])
            case, control, case_depth, control_depth = running[:, stop] - running[:, first]
            logs = _log_odds(case, control, case_depth / control_depth, np.exp(regions.log_fold))
            explained |= logs / self.dispersion > CONVINCING_LOG_ODDS
        return explained


def _log_odds(reads: Floats, baseline: Floats, odds: Floats, ratio: Floats) -> Floats:
    """The binomial log-likelihood ratio of reads : baseline changing by `ratio`, against not."""
    return reads * np.log(ratio) - (reads + baseline) * np.log((1 + odds * ratio) / (1 + odds))


def _inputs(study: CaptureStudy, bins: slice) -> Floats:
    return stacked(study.inputs.values(), bins).astype(float)


def _tile(depth: Floats) -> int:
    return int(np.clip(TILE_READS / np.median(depth), 5, BLOCK_BINS // WINDOW_TILES))


def _tiled(values: Floats, width: int) -> Floats:
    return np.add.reduceat(values, np.arange(0, values.shape[1], width), axis=1)


def _widened(first: Integers, stop: Integers, margin: int, size: int) -> tuple[Integers, Integers]:
    return (first - margin).clip(min=0), (stop + margin).clip(max=size)
