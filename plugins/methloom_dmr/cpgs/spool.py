"""Samples' rows, kept compressed in a temporary file until their chromosomes' turn comes."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from threading import Lock
from typing import IO, NamedTuple

import numpy as np

from methloom.bins.packed import pack_block, unpack_block
from methloom.core.readers import Cytosines

POSITION_MASK = 2**32 - 1


class Piece(NamedTuple):
    rows: Counter[str]
    """By chromosome, in the order in which its column of contigs numbers them."""
    edges: list[int]
    """Where each column begins in the file, and where the last ends."""


@dataclass(frozen=True)
class Spool:
    file: IO[bytes]
    lock: Lock = field(default_factory=Lock)

    def put(self, rows: Cytosines) -> Piece:
        sizes = np.bincount(rows.contigs)
        used = np.flatnonzero(sizes).tolist()
        contigs = (np.cumsum(sizes > 0) - 1)[rows.contigs]
        steps = np.diff(rows.positions, prepend=0) & POSITION_MASK
        columns = list(map(pack_block, (contigs, steps, rows.strands, rows.methylated, rows.depth)))
        with self.lock:
            edges = list(accumulate(map(len, columns), initial=self.file.tell()))
            self.file.writelines(columns)
            self.file.flush()
        return Piece(Counter({rows.chroms[at]: int(sizes[at]) for at in used}), edges)

    def rows_on(
        self, pieces: Iterable[Piece], wanted: Mapping[str, int], chroms: Sequence[str]
    ) -> Iterator[Cytosines]:
        """The rows on the `wanted` chromosomes, each of which has an index into `chroms`."""
        for piece in pieces:
            indices = np.array([wanted.get(chrom, -1) for chrom in piece.rows])
            if indices.max() < 0:
                continue
            contigs, steps, strands, methylated, depth = (
                unpack_block(os.pread(self.file.fileno(), stop - start, start))
                for start, stop in pairwise(piece.edges)
            )
            positions = np.cumsum(steps, dtype=np.int64) & POSITION_MASK
            counts = methylated.astype(np.int64), depth.astype(np.int64)
            rows = Cytosines(chroms, indices[contigs], positions, strands.astype(np.int8), *counts)
            yield rows.where(rows.contigs >= 0)
