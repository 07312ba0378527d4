"""Copy number from the captured reads themselves.

A sample's rich bins, against the controls', show precisely where its reads step up or down and by
how much. Its poor bins tell why: they step with the copies, and hardly with methylation.
"""

from typing import NamedTuple

import numpy as np

from methloom.bins.segments import LEAST_RATIO, Segments
from methloom.bins.study import CaptureStudy, Spans
from methloom.core.analysis import Job
from methloom.core.dmr import Mask, Track
from methloom.core.emissions import Floats
from methloom.genome.intervals import Integers, covered, runs_of, tile_sums
from methloom.threads import in_threads
from methloom_fold_hmm.capture.background import POOR_SIGNALS, Background
from methloom_fold_hmm.capture.copy_number.background_variation import (
    BackgroundVariation,
    neighbour_dispersion,
)
from methloom_fold_hmm.capture.copy_number.profile import CopyProfile, is_notable
from methloom_fold_hmm.steps import (
    HEIGHTS,
    SPACING,
    ZERO,
    Steps,
    binomial_log_odds,
    cheapest_path,
    density,
    fit_steps,
)

TILE_BASES, TILE_READS, MOST_TILES, FEWEST_TILES = 3200, 40, 1 << 17, 60
STEP_PENALTY, TILE_CAP = 10.0, 4.0
"""In log-likelihood. A segment has two steps, so it takes over five tiles."""
CAUSE_PENALTY = 3.0
"""Of each step, once it is put down to copy number or to methylation."""
EVEN_ODDS_BASES = 1_000_000
"""A shift this long is as likely to be copy number as methylation; a shorter one, less so."""
SMALLEST_SHIFT, SIGNIFICANT_Z, MOST_SUPPORT = 0.04, 3.5, 20.0
PLAIN_VARIATION = 1.4
"""A background whose far dispersion is this many times its near one proves no loss alone."""
VARIATION_Z = -7.0, 3.5
"""For a loss and for a gain. Methylation is lost over long stretches, and seldom gained."""
NOISE_TILES, WIDEST_MARGIN = 4, 4
SAMPLE_BYTES = 150_000_000


class Tiles(NamedTuple):
    edges: Integers
    """The first bin of each tile, and then the number of bins."""
    bounds: Integers
    """The first tile of each contig, and then the number of tiles."""
    rich: Track
    """(samples, tiles) of reads."""
    poor: Track


class CoverageShifts(NamedTuple):
    """One sample's steps, with heights measured from its commonest."""

    steps: Steps
    fits: Floats
    """(steps, HEIGHTS): the log-likelihood of the poor bins' reads, for each log copy ratio."""
    tile_variance: float
    variation: BackgroundVariation
    poor_information: Floats
    """(steps,): the inverse variance of the poor bins' log ratio, by counting noise alone."""

    @property
    def height_index(self) -> Integers:
        """The nearest of the HEIGHTS to each step's."""
        index = np.rint(self.steps.height / SPACING) + ZERO
        return np.asarray(index.clip(0, len(HEIGHTS) - 1), np.int64)


def captured_profile(study: CaptureStudy, background: Background, job: Job) -> CopyProfile | None:
    """None if the study is too small to show any."""
    tiles = _tiles(study, background, job)
    rich, poor = (each[~study.is_case].sum(axis=0, dtype=float) for each in tiles[2:])
    if np.count_nonzero(rich) < FEWEST_TILES:
        return None

    def shifts_of(sample: int) -> CoverageShifts:
        return _shifts(tiles.rich[sample], tiles.poor[sample], rich, poor, tiles.bounds)

    shifts = in_threads(shifts_of, range(len(study.samples)), job, "Copy number", SAMPLE_BYTES)
    supports = _supports(shifts, len(rich), int(np.sum(~study.is_case)))
    parts, near_edges = [], []
    for sample, (each, support) in enumerate(zip(shifts, supports, strict=True)):
        logs = _log_copies(each, support, tiles, study.grid.width)
        first, stop = each.steps.first[logs != 0], each.steps.stop[logs != 0]
        ratios = np.exp(logs[logs != 0]).clip(min=LEAST_RATIO)
        parts.append(
            Segments(np.full(len(first), sample), tiles.edges[first], tiles.edges[stop], ratios)
        )
        near_edges.append(_near_edges(each, logs, tiles.bounds))
    uncertain = runs_of(is_notable(np.array(near_edges), study.membership), tiles.bounds)
    return CopyProfile(Segments.joined(parts), Spans(*tiles.edges[np.array(uncertain)]))


def _tiles(study: CaptureStudy, background: Background, job: Job) -> Tiles:
    grid, blocks = study.grid, study.sampled_blocks()
    rates = np.mean([study.counts(bins).mean(axis=1) for bins in blocks], axis=0)
    least = max(
        TILE_BASES / grid.width, TILE_READS / (np.median(rates) + 1e-3), len(grid) / MOST_TILES
    )
    width = 1 << int(np.ceil(np.log2(max(least, 1))))  # so that blocks hold whole tiles
    edges = np.union1d(np.arange(0, len(grid), width), grid.contig_bounds)

    def sums(bins: slice) -> Track:
        counts = study.coverage(bins)
        first = edges[slice(*np.searchsorted(edges, [bins.start, bins.stop]))] - bins.start
        reads, poor = (
            np.add.reduceat(each, first, axis=1, dtype=np.float32)
            for each in (counts, counts * background.poor(bins, counts))
        )
        return np.array([reads - poor, poor])

    rich, poor = np.concatenate(study.map_blocks(sums, job, "Reading the background"), axis=2)
    return Tiles(edges, np.searchsorted(edges, grid.contig_bounds), rich, poor)


def _shifts(
    rich: Track, poor: Track, usual_rich: Floats, usual_poor: Floats, bounds: Integers
) -> CoverageShifts:
    expected = usual_rich * np.median((rich[usual_rich > 0] + 0.5) / usual_rich[usual_rich > 0])
    values = np.log((rich + 0.5) / (expected + 0.5))
    # Counting noise, and as much again in a typical tile for the variation between samples.
    precisions = expected / (1 + expected / np.median(expected[expected > 0]))
    precisions /= _dispersion(values, precisions)
    steps = fit_steps(values, precisions, bounds, STEP_PENALTY, TILE_CAP)
    grid, mass = density(steps.height, steps.precision, SMALLEST_SHIFT)
    usual = np.abs(steps.height - grid[mass.argmax()]) < 2 * SMALLEST_SHIFT
    usual[np.abs(steps.height - grid[mass.argmax()]).argmin()] = True
    heights = steps.height - np.average(steps.height[usual], weights=steps.precision[usual])
    heights *= np.abs(heights) > np.maximum(
        SMALLEST_SHIFT, SIGNIFICANT_Z / np.sqrt(steps.precision)
    )

    reads, baseline = (
        np.add.reduceat(each, steps.first, dtype=float) for each in (poor, usual_poor)
    )
    odds = (reads[usual].sum() + 0.5) / (baseline[usual].sum() + 0.5)
    signal = np.array(POOR_SIGNALS)[:, None, None]
    ratios = (1 - signal) * np.exp(HEIGHTS) + signal * np.exp(heights)[:, None]
    fits = binomial_log_odds(reads[:, None], baseline[:, None], odds, ratios).max(axis=0)
    variation, information = (
        BackgroundVariation.of(poor, usual_poor),
        (odds * baseline + 0.5) / (1 + odds),
    )
    tile_variance = 1 / np.median(precisions[precisions > 0])
    return CoverageShifts(
        steps._replace(height=heights), fits / variation.far, tile_variance, variation, information
    )


def _dispersion(values: Floats, precisions: Floats) -> float:
    """The variance of short runs, over what `precisions` say."""
    weights = tile_sums(precisions, NOISE_TILES)
    means = tile_sums(values * precisions, NOISE_TILES)[weights > 0] / weights[weights > 0]
    return neighbour_dispersion(means, 1 / weights[weights > 0])


def _supports(shifts: list[CoverageShifts], tiles: int, controls: int) -> list[Floats]:
    """For each step, the log odds of copy number by the other samples that shift the same way."""
    totals, owns = np.zeros((2, 3, tiles)), []
    for each in shifts:
        first, stop, heights, _ = each.steps
        own = each.fits[np.arange(len(first)), each.height_index] - each.fits[:, ZERO]
        signs = np.repeat(np.sign(heights).astype(int), stop - first)
        totals[0, signs, np.arange(tiles)] += np.repeat(own / (stop - first), stop - first)
        totals[1, signs, np.arange(tiles)] += 1
        owns.append(own)
    supports, running = [], np.pad(totals, ((0, 0), (0, 0), (1, 0))).cumsum(axis=2)
    for each, own in zip(shifts, owns, strict=True):
        first, stop, heights, _ = each.steps
        signs = np.sign(heights).astype(int)
        odds, samples = running[:, signs, stop] - running[:, signs, first]
        # All are held against the same controls, whose noise does not average out.
        supports.append((odds - own) * controls / (controls + samples / (stop - first)))
    return supports


def _log_copies(shifts: CoverageShifts, support: Floats, tiles: Tiles, bin_width: int) -> Floats:
    """Of each step. What the copies leave unexplained is a change of methylation."""
    first, stop, heights, _ = shifts.steps
    bases = (tiles.edges[stop] - tiles.edges[first]) * bin_width
    log_odds = support.clip(-MOST_SUPPORT, MOST_SUPPORT) + np.log(bases / EVEN_ODDS_BASES)
    mostly_copies = np.abs(HEIGHTS - heights[:, None]) < np.abs(heights[:, None]) / 2
    only_copies = np.arange(len(HEIGHTS)) == shifts.height_index[:, None]
    costs = 2 * CAUSE_PENALTY * ~only_copies - log_odds[:, None] * mostly_copies - shifts.fits
    bounds = np.searchsorted(first, tiles.bounds)
    path = cheapest_path(costs.astype(np.float32), bounds, CAUSE_PENALTY)
    logs = np.where(np.abs(path - shifts.height_index) <= (path != ZERO), heights, HEIGHTS[path])
    # The rich bins share a loss of copies, unless methylation rose there, or fell everywhere else.
    shared = np.where(logs < 0, np.clip(heights, logs, 0), logs)
    logs = shared if shifts.variation.far > PLAIN_VARIATION * shifts.variation.near else logs
    return np.asarray(logs * _beyond_variation(logs, shifts, tiles.bounds))


def _beyond_variation(logs: Floats, shifts: CoverageShifts, bounds: Integers) -> Mask:
    """Whether each step's run of gains, or of losses, is more than the background does anyway."""
    first, stop, *_ = shifts.steps
    runs = np.cumsum((np.diff(np.sign(logs), prepend=0) != 0) | np.isin(first, bounds)) - 1
    information, tiles, totals = (
        np.bincount(runs, each)
        for each in (shifts.poor_information, stop - first, shifts.poor_information * logs)
    )
    deviations = np.sqrt(shifts.variation.variance(tiles, 1 / information))
    means, (low, high) = (totals / information)[runs], np.outer(VARIATION_Z, deviations[runs])
    return np.asarray(np.where(logs < 0, means < low, means > high) | (high == 0))


def _near_edges(shifts: CoverageShifts, logs: Floats, bounds: Integers) -> Integers:
    """(tiles,): 1 where it is unsure on which side of an edge a tile lies."""
    edges, jumps = shifts.steps.first[1:], np.diff(logs)
    inner = (np.abs(jumps) > 2 * SMALLEST_SHIFT) & ~np.isin(edges, bounds)
    margins = np.ceil(4 * shifts.tile_variance / jumps[inner] ** 2).clip(max=WIDEST_MARGIN)
    first, stop = (
        np.clip(edges[inner] + side * margins.astype(int), 0, bounds[-1]) for side in (-1, 1)
    )
    return covered(first, stop, bounds[-1]).astype(np.int8)
