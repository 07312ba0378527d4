"""Numbering a sparse sample's CpGs among the tens of millions of a whole study."""

import numpy as np
from numpy.typing import NDArray

from methloom.calls.sites import NO_CPG, Keys, Observed, Pairing, count_ambiguous, narrow
from methloom.compiled.jit import jit
from methloom.core.readers import UNSTRANDED, Source
from methloom.core.trees import Methylome

STRIDE = 32


class SortedKeys:
    """`searchsorted` for keys that come in runs. Binary search would wait for memory at each step,
    and take five times as long."""

    def __init__(self, keys: Keys) -> None:
        self._keys, self._every_stride = keys, keys[::STRIDE].copy()

    def places(self, wanted: Keys) -> NDArray[np.int64]:
        """Each of them is among the keys."""
        return _places(self._keys, self._every_stride, wanted)


@jit
def _places(keys: Keys, every_stride: Keys, wanted: Keys) -> NDArray[np.int64]:
    places, stride = np.empty(len(wanted), np.int64), 0
    for row, key in enumerate(wanted):
        while every_stride[stride] > key:
            stride -= 1
        while stride + 1 < len(every_stride) and every_stride[stride + 1] <= key:
            stride += 1
        places[row] = stride * STRIDE
    for row, key in enumerate(wanted):  # without a branch on the keys, so that reads overlap
        below = 0
        for each in keys[places[row] : places[row] + STRIDE]:
            below += each < key
        places[row] += below
    return places


class Numbering:
    def __init__(self, pairing: Pairing) -> None:
        self._bases, self._cpgs = SortedKeys(pairing.bases), SortedKeys(pairing.cpgs)
        self._site_of_base = np.searchsorted(pairing.cpgs, pairing.cpg_of_base).astype(np.int32)
        self._site_of_base[pairing.cpg_of_base == NO_CPG] = NO_CPG

    def methylome(self, name: str, sample: Observed, source: Source) -> Methylome:
        """With both strands of a CpG together."""
        sites, unstranded = np.empty(len(sample.keys), np.int32), sample.strands == UNSTRANDED
        sites[unstranded] = self._site_of_base[self._bases.places(sample.keys[unstranded])]
        sites[~unstranded] = self._cpgs.places((sample.keys - sample.strands)[~unstranded])
        rows = np.argsort(sites, kind="stable")[np.count_nonzero(sites == NO_CPG) :]
        count_ambiguous(source, len(sites) - len(rows), len(sites))
        sites = sites[rows]
        lasts = np.flatnonzero(np.diff(sites, append=NO_CPG))
        methylated, depth = (
            narrow(np.diff(reads[rows].cumsum(dtype=np.int64)[lasts], prepend=0))
            for reads in (sample.methylated, sample.depth)
        )
        return Methylome(name, sites[lasts].astype(np.uint32), methylated, depth)
