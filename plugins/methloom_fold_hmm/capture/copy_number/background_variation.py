"""How far a sample's background varies along the genome where its copy number does not.

Copy number has few steps. A background that changes from every window to the next follows
something else too, such as GC content or methylation outside CpGs, and proves less.
"""

from typing import NamedTuple

import numpy as np

from methloom.core.dmr import Track
from methloom.core.emissions import Floats
from methloom.genome.intervals import tile_sums

NEAR_TILES, FAR_TILES, FEWEST_WINDOWS = 1, 16, 40
MEDIAN_CHI_SQUARE, MEDIAN_ERROR = 0.455, 2.5
"""The relative error of a median of n chi-squares is about MEDIAN_ERROR over the root of n."""


class BackgroundVariation(NamedTuple):
    """Both dispersions are multiples of counting noise."""

    near: float
    far: float
    far_tiles: int

    @classmethod
    def of(cls, poor: Track, usual: Floats) -> BackgroundVariation:
        """From the reads in each tile's poor bins: the sample's, and the controls'."""

        def dispersion(tiles: int) -> tuple[float, int]:
            own, totals = tile_sums(poor, tiles), tile_sums(poor + usual, tiles)
            own, totals = own[totals > 0], totals[totals > 0]
            angles = 2 * np.arcsin(np.sqrt((own + 3 / 8) / (totals + 3 / 4)))
            return neighbour_dispersion(angles, 1 / totals), max(len(totals), 1)

        tiles = int(np.clip(np.count_nonzero(usual) // FEWEST_WINDOWS, NEAR_TILES, FAR_TILES))
        near, (far, windows) = max(1.0, dispersion(NEAR_TILES)[0]), dispersion(tiles)
        return cls(near, max(near, far / (1 + MEDIAN_ERROR / np.sqrt(windows))), tiles)

    def variance(self, tiles: Floats, counting_variance: Floats) -> Floats:
        """Of the mean log ratio over so many tiles. In MeDIP-seq, it falls as one over the root of
        the length: more slowly than counting noise.
        """
        memory = np.sqrt(np.maximum(tiles / self.far_tiles, 1))
        return np.asarray((self.far - self.near) * counting_variance * memory)


def neighbour_dispersion(means: Floats, variances: Floats) -> float:
    """The means' variance over what `variances` say, from a median that is blind to steps."""
    squares = np.diff(means) ** 2 / (variances[1:] + variances[:-1])
    return max(float(np.median(squares)) / MEDIAN_CHI_SQUARE, 0.05) if len(squares) else 1.0
