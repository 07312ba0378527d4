"""One sample's counts, compressed in fixed blocks so that a whole study fits in memory."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray

Counts = NDArray[np.unsignedinteger[Any]]

BLOCK_BINS = 1 << 17


def blocks_of(bins: int) -> list[slice]:
    return [slice(first, min(first + BLOCK_BINS, bins)) for first in range(0, bins, BLOCK_BINS)]


def pack_block(counts: NDArray[np.integer[Any]]) -> bytes:
    """One byte that gives the size of an item, then the little-endian items, deflated."""
    size = np.min_scalar_type(counts.max()).itemsize
    return bytes([size]) + isal_zlib.compress(counts.astype(f"<u{size}").data, level=1)


@dataclass(frozen=True)
class PackedCounts:
    blocks: tuple[bytes, ...]

    @classmethod
    def of(cls, counts: NDArray[np.integer[Any]]) -> PackedCounts:
        return cls(tuple(pack_block(counts[bins]) for bins in blocks_of(len(counts))))

    @classmethod
    def summed(cls, libraries: Sequence[PackedCounts]) -> PackedCounts:
        if len(libraries) == 1:
            return libraries[0]
        blocks = zip(*(each.blocks for each in libraries), strict=True)
        sums = (
            np.stack([*map(unpack_block, each)]).sum(axis=0, dtype=np.uint64) for each in blocks
        )
        return cls(tuple(map(pack_block, sums)))

    def block(self, bins: slice) -> Counts:
        """The counts in one of `blocks_of`."""
        return unpack_block(self.blocks[bins.start // BLOCK_BINS])

    def whole(self) -> Counts:
        return np.concatenate([unpack_block(block) for block in self.blocks])


@dataclass
class Packer:
    """Packs counts that come in parts of any length."""

    size: int = 0
    _blocks: list[bytes] = field(default_factory=list)
    _rest: Counts = field(default_factory=lambda: np.zeros(0, np.uint8))

    def add(self, counts: Counts) -> None:
        self.size += len(counts)
        counts = np.concatenate([self._rest, counts])
        whole = len(counts) // BLOCK_BINS * BLOCK_BINS
        self._blocks += PackedCounts.of(counts[:whole]).blocks
        self._rest = counts[whole:].copy()

    def finished(self) -> PackedCounts:
        return PackedCounts((*self._blocks, *PackedCounts.of(self._rest).blocks))


def stacked(samples: Iterable[PackedCounts], bins: slice) -> Counts:
    """(samples, bins) in one block."""
    return np.stack([sample.block(bins) for sample in samples])


def unpack_block(block: bytes) -> Counts:
    return np.frombuffer(isal_zlib.decompress(memoryview(block)[1:]), f"<u{block[0]}")
