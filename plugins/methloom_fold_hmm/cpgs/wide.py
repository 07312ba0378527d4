"""Wide regions, such as partly methylated domains: runs of steps that lie to one side."""

from typing import NamedTuple

import numpy as np

from methloom.core.emissions import Floats
from methloom.genome.intervals import Integers, runs_of
from methloom_fold_hmm.chain import Candidates
from methloom_fold_hmm.cpgs.evidence import Scores
from methloom_fold_hmm.cpgs.tiles import MethylatedTiles, steps_through
from methloom_fold_hmm.steps import Steps

LEAST_EFFECT, FEWEST_TILES, WIDEST_GAP = 0.4, 8, 200_000
ROUGH_DEVIATIONS = 1.5
"""A sharp region inside a wide one must lie this far out among its tiles' true effects."""
DEVIATIONS_PER_MAD = 1.48


class WideCandidates(NamedTuple):
    regions: Candidates
    wide_effects: Floats
    """(CpGs,): in a candidate, the effect that a sharp region must go beyond."""


def wide_candidates(
    tiles: MethylatedTiles,
    effects: Floats,
    variances: Floats,
    shift: float,
    places: Integers,
    scores: Scores,
) -> WideCandidates:
    """`effects` and `variances` are the tiles'. `shift` is the genome-wide effect."""
    gaps = places[tiles.first[1:]] - places[tiles.stop[:-1] - 1]
    bounds = np.concatenate([[0], np.flatnonzero(gaps > WIDEST_GAP) + 1, [len(effects)]])
    steps = steps_through(effects - shift, variances, bounds)
    heights = np.repeat(steps.height, steps.stop - steps.first)
    by_tile = shift + heights + np.sign(heights) * _roughness(steps, effects, variances)
    sides = np.sign(heights) * (np.abs(heights) >= LEAST_EFFECT)
    runs = np.array(runs_of(sides != 0, np.union1d(bounds, np.flatnonzero(np.diff(sides)) + 1)))
    wide_effects, rows, taken = np.zeros(len(places)), [], 0
    for low, high in runs[:, runs[1] - runs[0] >= FEWEST_TILES].T:
        # An edge may lie in the outermost tile, or in the one beyond it.
        chain = np.searchsorted(bounds, low, "right")
        before, after = max(low - 1, bounds[chain - 1]), min(high, bounds[chain] - 1)
        start = slice(max(tiles.first[before], taken), tiles.stop[low + 1])
        end = slice(tiles.first[high - 2], tiles.stop[after])
        into, out = heights[low] + shift, heights[high - 1] + shift
        first = start.stop - _best_length(_log_odds(scores, into, shift, start)[::-1])
        taken = end.start + _best_length(_log_odds(scores, out, shift, end))
        own = np.searchsorted(tiles.first, np.arange(first, taken), "right") - 1
        wide_effects[first:taken] = by_tile[own.clip(low, high - 1)]
        rows.append((first, taken, sides[low] > 0))
    first, stop, is_hyper = np.array(rows, np.int64).reshape(-1, 3).T
    regions = Candidates(first, stop, first, stop, is_hyper > 0, np.ones(len(first)))
    return WideCandidates(regions, wide_effects)


def _roughness(steps: Steps, effects: Floats, variances: Floats) -> Floats:
    """(tiles,): a multiple of how much the true effect varies in each tile's step."""
    roughness = np.zeros(len(effects))
    for first, stop, height, _ in zip(*steps, strict=True):
        if abs(height) >= LEAST_EFFECT:
            own = effects[first:stop]
            seen = (DEVIATIONS_PER_MAD * np.median(np.abs(own - np.median(own)))) ** 2
            roughness[first:stop] = np.sqrt(max(seen - np.median(variances[first:stop]), 0))
    return ROUGH_DEVIATIONS * roughness


def _log_odds(scores: Scores, effect: float, other: float, cpgs: slice) -> Floats:
    return scores.log_odds(effect, cpgs) - scores.log_odds(other, cpgs)


def _best_length(log_odds: Floats) -> int:
    """How many of the first values have the highest sum."""
    return int(np.append(0, log_odds.cumsum()).argmax())
