"""Absolute methylation levels, from normalised reads and CpG density.

reads = background + level * response(density). The response is what the controls show in their
methylated bins of each density, on the assumption that those average METHYLATED_LEVEL.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import isotonic_regression

from methloom.bins.packed import blocks_of
from methloom.bins.study import CaptureStudy, Spans
from methloom.core.dmr import Track
from methloom.core.emissions import Floats
from methloom.genome.intervals import Integers, moving_sum, sums_over

METHYLATED_LEVEL = 0.8
"""The mean level of methylated DNA in a mammal's somatic cells."""
FEWEST_BINS, STRATUM_BINS, MOST_STRATA, ROUNDS = 300, 40, 40, 4
BARE_DENSITY = 0.1
"""CpGs per 100 bases. Bins with fewer hold next to nothing but background."""
ISLAND_DENSITY, UNMETHYLATED_LEVEL = 3.0, 0.25
"""Only bins with this many CpGs per 100 bases are set aside, if they lie below this level. Among
poorer ones, few reads mostly mean poor mapping, and choosing the rest would inflate the response.
"""
WIDEST_SCATTER = 0.75
PRIOR_LEVEL, PRIOR_SIGNAL = 0.7, 0.15
"""Each bin's level is drawn to this, with the weight of so much of a typical bin's response."""


@dataclass(frozen=True)
class Calibration:
    study: CaptureStudy
    background: float
    densities: Floats
    responses: Floats
    """The reads above the background of a fully methylated bin, at each of the `densities`."""
    typical_response: float
    scatter: float
    """Half the interquartile range of the levels of bins that should all be methylated."""

    @classmethod
    def of(cls, study: CaptureStudy, controls: Track) -> Calibration | None:
        """None without CpG density, or if the reads do not follow it."""
        if study.cpgs is None:
            return None
        parts = [
            np.array([study.fragment_cpgs(bins), controls[bins]])[
                :, study.usable[bins] & (moving_sum(controls[bins], 10) > 0)
            ]
            for bins in study.sampled_blocks()
        ]
        density, reads = np.hstack(parts).astype(float)
        if len(reads) < FEWEST_BINS:
            return None
        bare = density <= BARE_DENSITY * study.grid.width / 100
        background = reads[bare].mean() if bare.sum() >= STRATUM_BINS else np.quantile(reads, 0.02)
        signal, strata = reads - background, _strata(density)
        methylated, sizes = np.ones(len(reads), bool), np.bincount(strata)
        densities = np.bincount(strata, density) / sizes
        is_poor = density < ISLAND_DENSITY * study.grid.width / 100
        for _ in range(ROUNDS):
            weights = np.bincount(strata, methylated) + 1e-3
            means = np.bincount(strata, methylated * signal) / weights
            responses = isotonic_regression(means, weights=weights).x.clip(min=0) / METHYLATED_LEVEL
            expected = np.interp(density, densities, responses)
            if np.quantile(expected, 0.9) <= max(2 * responses[0], background / 2):
                return None
            methylated = is_poor | (_nearby(signal) > _nearby(expected) * UNMETHYLATED_LEVEL)
        clear = methylated & (expected >= expected.mean())
        low, high = np.quantile(_nearby(signal)[clear] / _nearby(expected)[clear], [0.25, 0.75])
        typical, scatter = float(expected.mean()), float(high - low) / 2
        calibration = cls(study, float(background), densities, responses, typical, scatter)
        return calibration if scatter < WIDEST_SCATTER else None

    def track(self, signal: Track) -> Track:
        """Each bin's level, with its neighbours' help. One without CpGs takes theirs."""
        levels, prior = np.empty_like(signal), PRIOR_SIGNAL * self.typical_response
        for bins in blocks_of(len(signal)):
            response = self._response(bins)
            above = (signal[bins] - self.background) * (response > 0)
            # Shared alike, a rich neighbour would outweigh the bin itself.
            weights = 1 / np.sqrt(response + prior)
            seen, full = (_nearby(weights * each) for each in (above, response))
            levels[bins] = (seen + PRIOR_LEVEL * prior**0.5) / (full + prior**0.5)
        return levels.clip(0, 1, out=levels)

    def of_regions(self, spans: Spans, means: Floats) -> Floats:
        """The levels that go with (groups, regions) of mean reads per bin."""
        responses = np.zeros(len(spans.first))
        for bins in blocks_of(len(self.study.grid)):
            first, stop = spans.in_block(bins)
            if (here := stop > first).any():
                responses[here] += sums_over(self._response(bins), first[here], stop[here])
        above = means * (spans.stop - spans.first) - self.background * self.study.usable_in(spans)
        return np.asarray(above / np.where(responses > 0, responses, np.nan)).clip(0, 1)

    def _response(self, bins: slice) -> Floats:
        response = np.interp(self.study.fragment_cpgs(bins), self.densities, self.responses)
        return np.asarray(response * self.study.usable[bins])


def _strata(density: Floats) -> Integers:
    """Even in the root of the density, and merged until each has enough bins."""
    edges = np.linspace(0, np.sqrt(np.quantile(density, 0.999)), MOST_STRATA) ** 2
    below = np.searchsorted(np.sort(density), edges).clip(max=len(density) - STRATUM_BINS)
    edges = edges[np.unique(below // STRATUM_BINS, return_index=True)[1]]
    return np.unique(np.searchsorted(edges, density, "right"), return_inverse=True)[1]


def _nearby(values: Floats) -> Floats:
    """A sum over five bins, weighted 1, 2, 3, 2, 1."""
    return moving_sum(moving_sum(values, 1), 1)
