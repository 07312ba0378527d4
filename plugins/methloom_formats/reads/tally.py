"""Summing calls by CpG, in memory that grows with the CpGs covered and not with the reads."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from methloom.calls.sites import POSITION_BITS, Keys
from methloom.core.readers import FORWARD, Cytosines

BUCKETS = 64  # summed one at a time, so that temporary arrays are small
STRETCH_BITS = 20  # neighbours within a stretch of about a megabase share a bucket
MAX_PENDING = 1 << 22

Sums = tuple[Keys, NDArray[np.uint32]]
"""Sorted CpGs, and their (methylated, depth) as (2, CpGs)."""


class Tally:
    def __init__(self) -> None:
        self._pending: list[Keys] = []
        self._pending_calls = 0
        self._buckets: dict[int, Sums] = {}

    def add(self, cpgs: Keys, methylated: NDArray[np.bool_]) -> None:
        self._pending.append(cpgs << 1 | methylated)
        self._pending_calls += len(cpgs)
        if self._pending_calls > MAX_PENDING:
            self._sum_pending()

    def _sum_pending(self) -> None:
        calls = np.concatenate([np.empty(0, np.int64), *self._pending])
        self._pending, self._pending_calls = [], 0
        calls.sort()
        cpgs, counts = _summed(calls >> 1, calls & 1)
        buckets = (cpgs >> STRETCH_BITS) % BUCKETS
        order = np.argsort(buckets.astype(np.uint8), kind="stable")
        for rows in (
            np.split(order, np.flatnonzero(np.diff(buckets[order])) + 1) if len(order) else ()
        ):
            bucket, new = int(buckets[rows[0]]), (cpgs[rows], counts[:, rows])
            self._buckets[bucket] = (
                _merged(self._buckets[bucket], new) if bucket in self._buckets else new
            )

    def rows(self, chroms: Sequence[str], inverted: bool) -> Iterator[Cytosines]:
        self._sum_pending()
        for bucket in sorted(self._buckets):
            keys, counts = self._buckets.pop(bucket)
            contigs, positions = np.divmod(keys, 1 << POSITION_BITS)
            strands = np.full(len(keys), FORWARD, np.int8)
            methylated, depth = counts.astype(np.int64)
            calls = depth - methylated if inverted else methylated, depth, depth > 0
            yield Cytosines(chroms, contigs, positions, strands, *calls, is_screened=True)


def _summed(cpgs: Keys, methylated: Keys) -> Sums:
    """Of sorted calls."""
    first = np.flatnonzero(np.append(len(cpgs) > 0, cpgs[1:] != cpgs[:-1]))
    sums = np.add.reduceat(methylated, first), np.diff(first, append=len(cpgs))
    return cpgs[first], np.array(sums, np.uint32)


def _merged(old: Sums, new: Sums) -> Sums:
    keys, counts = np.append(old[0], new[0]), np.hstack([old[1], new[1]])
    order = np.argsort(keys, kind="stable")
    first = np.flatnonzero(np.diff(keys[order], prepend=-1))
    return keys[order[first]], np.add.reduceat(counts[:, order], first, axis=1, dtype=np.uint32)
