"""Summing calls by CpG, in memory that grows with the CpGs covered and not with the reads."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from methloom.calls.sites import POSITION_BITS, Keys
from methloom.core.readers import FORWARD, Cytosines

BUCKETS = 64  # summed one at a time, so that temporary arrays are small
STRETCH_BITS = 20  # neighbours within a stretch of about a megabase share a bucket
MAX_PENDING = 1 << 23


class Tally:
    def __init__(self) -> None:
        self._pending: list[Keys] = []
        self._pending_calls = 0
        self._buckets: dict[int, tuple[Keys, NDArray[np.uint32]]] = {}
        """Sorted CpGs, and their (methylated, depth) as (2, CpGs)."""

    def add(self, cpgs: Keys, methylated: NDArray[np.bool_]) -> None:
        self._pending.append(cpgs << 1 | methylated)
        self._pending_calls += len(cpgs)
        if self._pending_calls > MAX_PENDING:
            self._sum_pending()

    def _sum_pending(self) -> None:
        calls = np.concatenate([np.empty(0, np.int64), *self._pending])
        self._pending, self._pending_calls = [], 0
        calls.sort()
        buckets = ((calls >> STRETCH_BITS) % BUCKETS).astype(np.uint8)
        for bucket in np.flatnonzero(np.bincount(buckets)).tolist():
            new = calls[buckets == bucket]
            keys, counts = self._buckets.get(bucket, (new[:0], np.empty((2, 0), np.uint32)))
            keys = np.concatenate([keys, new >> 1])
            counts = np.hstack([counts, np.array([new & 1, np.ones_like(new)], np.uint32)])
            order = np.argsort(keys, kind="stable")
            first = np.flatnonzero(np.diff(keys[order], prepend=-1))
            sums = np.add.reduceat(counts[:, order], first, axis=1, dtype=np.uint32)
            self._buckets[bucket] = keys[order[first]], sums

    def rows(self, chroms: Sequence[str], inverted: bool) -> Iterator[Cytosines]:
        self._sum_pending()
        for bucket in sorted(self._buckets):
            keys, counts = self._buckets.pop(bucket)
            contigs, positions = np.divmod(keys, 1 << POSITION_BITS)
            strands = np.full(len(keys), FORWARD, np.int8)
            methylated, depth = counts.astype(np.int64)
            calls = depth - methylated if inverted else methylated, depth, depth > 0
            yield Cytosines(chroms, contigs, positions, strands, *calls, is_screened=True)
