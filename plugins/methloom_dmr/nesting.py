"""Wide regions in pieces, for whatever needs each bin to lie in at most one region."""

from dataclasses import replace

import numpy as np

from methloom.core.dmr import Regions
from methloom.genome.intervals import Integers


def disjoint(regions: Regions) -> tuple[Regions, Integers]:
    """The sharp regions and what they leave of the wide ones, and the region that each is of."""
    if regions.is_wide is None or not regions.is_wide.any():
        return regions, np.arange(len(regions.first))
    edges = np.union1d(regions.first, regions.stop)
    owners = np.full(len(edges), -1)  # of the stretch that begins at each edge
    low, high = np.searchsorted(edges, [regions.first, regions.stop])
    for index in np.argsort(~regions.is_wide, kind="stable").tolist():
        owners[low[index] : high[index]] = index
    heads = np.flatnonzero(np.diff(owners, prepend=-1))
    first, stop, owners = edges[heads[:-1]], edges[heads[1:]], owners[heads[:-1]]
    kept = owners >= 0
    pieces = replace(regions.subset(owners[kept]), first=first[kept], stop=stop[kept], is_wide=None)
    return pieces, owners[kept]
