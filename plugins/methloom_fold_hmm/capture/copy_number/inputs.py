"""Copy number from input libraries.

Each input is compared with the pooled inputs of the control group, which share its mappability.
"""

from dataclasses import dataclass

import numpy as np

from methloom.bins.packed import BLOCK_BINS, stacked
from methloom.bins.segments import LEAST_RATIO, Segments
from methloom.bins.study import CaptureStudy, Spans
from methloom.core.analysis import Job
from methloom.core.dmr import Mask
from methloom.core.emissions import Floats
from methloom.core.errors import InputError
from methloom.genome.intervals import Integers, tile_sums
from methloom.hmm.chain import Chain, evidence_from, normalised
from methloom_fold_hmm.capture.copy_number.background_variation import MEDIAN_CHI_SQUARE
from methloom_fold_hmm.capture.copy_number.profile import CopyProfile, is_notable
from methloom_fold_hmm.capture.normalisation import CaptureReads
from methloom_fold_hmm.model import Scored
from methloom_fold_hmm.steps import binomial_log_odds

RATIOS = np.array([1, LEAST_RATIO, 0.3, 0.6, 1.5, 2.2, 4])
SWITCH = 1e-5
SEGMENTS = Chain(
    normalised(np.eye(len(RATIOS))[0] + SWITCH), normalised(np.eye(len(RATIOS)) + SWITCH)
)
TILE_READS, WINDOW_TILES = 4, 16
EDGE_READS = 60
"""A segment's edge is uncertain by as many bins as hold this many reads of one input."""
FLANKS, CONVINCING_LOG_ODDS = (0, 25, 100), 3.0


@dataclass(frozen=True)
class InputLibraries:
    study: CaptureStudy
    users: Mask
    """(inputs, samples): which samples each input serves."""
    depth: Floats
    """(inputs,): reads per bin at the usual copy number."""
    dispersion: float
    """How many times Poisson's variance the inputs have."""

    @classmethod
    def of(cls, study: CaptureStudy, job: Job) -> InputLibraries:
        users = np.array([[each.input == name for each in study.samples] for name in study.inputs])
        if not (is_control := users[:, ~study.is_case].any(axis=1)).any():
            raise InputError("copy number needs an input library for a control sample too")
        reads = np.sum(study.map_blocks(lambda bins: _inputs(study, bins).sum(axis=1), job), axis=0)
        depth = np.maximum(reads, 1) / len(study.grid)
        width = _tile(depth) * WINDOW_TILES
        windows = np.hstack(
            study.map_blocks(lambda bins: tile_sums(_inputs(study, bins), width), job)
        )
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

    def profile(self, job: Job) -> CopyProfile:
        segments, uncertain = zip(
            *self.study.map_blocks(self._within, job, "Copy number"), strict=True
        )
        return CopyProfile(Segments.joined(segments), Spans(*np.hstack(uncertain)))

    def _within(self, bins: slice) -> CopyProfile:
        is_case, size, tile = self.study.is_case, bins.stop - bins.start, _tile(self.depth)
        tiles = tile_sums(_inputs(self.study, bins), tile)
        is_control = self.users[:, ~is_case].any(axis=1)
        baseline, baseline_depth = tiles[is_control].sum(axis=0), self.depth[is_control].sum()
        bounds = np.unique(-(-self.study.bounds_within(bins) // tile))
        parts, uncertain = [], [np.zeros((2, 0), np.int64)]
        for reads, depth, users in zip(tiles, self.depth, self.users, strict=True):
            odds = depth / baseline_depth
            logs = binomial_log_odds(reads, baseline, odds, RATIOS[:, None]) / self.dispersion
            path = SEGMENTS.decode(evidence_from(logs), bounds)
            edges = np.flatnonzero(np.diff(path)) + 1
            first = np.union1d(edges, bounds[:-1])
            own, usual = (np.add.reduceat(each, first) + 0.5 for each in (reads, baseline))
            ratios = np.where(path[first] == 0, 1, own / usual / odds).clip(min=RATIOS.min())
            spans = bins.start + np.array([first * tile, np.append(first[1:] * tile, size)])
            spans, ratios = spans[:, ratios != 1], ratios[ratios != 1]
            for sample in np.flatnonzero(users):
                parts.append(Segments(np.full(len(ratios), sample), spans[0], spans[1], ratios))
            if is_notable(users[:, None].astype(int), self.study.membership)[0]:
                margin = int(EDGE_READS * self.dispersion / depth) + tile
                uncertain.append(
                    bins.start + np.array(_widened(edges * tile, edges * tile, margin, size))
                )
        return CopyProfile(Segments.joined(parts), Spans(*np.hstack(uncertain)))

    def explains(self, bins: slice, stretch: CaptureReads, regions: Scored, group: int) -> Mask:
        """Whether the inputs share each region's change, as in a deletion too short to segment."""
        reads, membership = _inputs(self.study, bins), self.study.membership
        expected = np.broadcast_to(self.depth[:, None], reads.shape)
        if stretch.copies is not None:
            expected = expected * stretch.copies[self.users.argmax(axis=1)]
        of_case, of_control = (self.users[:, membership == each].any(axis=1) for each in (group, 0))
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
            logs = binomial_log_odds(
                case, control, case_depth / control_depth, np.exp(regions.effect)
            )
            explained |= logs / self.dispersion > CONVINCING_LOG_ODDS
        return explained


def _inputs(study: CaptureStudy, bins: slice) -> Floats:
    return stacked(study.inputs.values(), bins).astype(float)


def _tile(depth: Floats) -> int:
    return int(np.clip(TILE_READS / np.median(depth), 5, BLOCK_BINS // WINDOW_TILES))


def _widened(first: Integers, stop: Integers, margin: int, size: int) -> tuple[Integers, Integers]:
    return (first - margin).clip(min=0), (stop + margin).clip(max=size)
