"""The file that `methloom import` writes. docs/inputs.md gives its layout."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from tokenize import TokenError
from typing import Any, BinaryIO

import numpy as np
from isal import igzip
from numpy.lib import format as npy
from numpy.typing import NDArray

from methloom.calls.sites import narrow
from methloom.core.errors import InputError
from methloom.core.readers import CountReader, Cytosines, Head, Source
from methloom.text.opening import TRUNCATED, open_bytes

MAGIC = b"methloom-cpg-counts\0"
FORMAT_VERSION = 1
SIGNS_OF_DAMAGE = ValueError, LookupError, TypeError, MemoryError, SyntaxError, TokenError
"""What json and numpy raise on bytes that are not theirs."""


def write_count_file(
    path: Path, pieces: Iterable[Cytosines], closing: Callable[[], Mapping[str, Any]]
) -> None:
    """`closing` gives the last record, once all pieces have been read."""
    with path.open("wb") as raw, igzip.IGzipFile("", "wb", 1, raw, mtime=0) as file:
        file.write(MAGIC + b"%d\n" % FORMAT_VERSION)
        for rows in pieces:
            used, contigs = _used(rows)
            file.write(json.dumps({"chroms": used}).encode() + b"\n")
            steps = np.diff(rows.positions, prepend=rows.positions[0]) & 0xFFFFFFFF
            places = contigs, rows.positions[:1], steps, rows.strands
            for column in *places, rows.methylated, rows.depth:
                npy.write_array(file, narrow(column), allow_pickle=False)
        file.write(json.dumps(closing()).encode() + b"\n")


def _used(rows: Cytosines) -> tuple[list[str], NDArray[np.int64]]:
    """The chromosomes that have rows, and each row's index into them."""
    present = np.bincount(rows.contigs) > 0
    used = [rows.chroms[index] for index in np.flatnonzero(present).tolist()]
    renumbered = np.cumsum(present) - 1
    return used, renumbered[rows.contigs]


class CountFile(CountReader):
    """The compact counts that `methloom import` writes."""

    name = "methloom"

    def recognises(self, head: Head) -> bool:
        return head.start.startswith(MAGIC)

    def read(self, source: Source) -> Iterator[Cytosines]:
        if not self.recognises(source.head):
            raise InputError("was not written by `methloom import`", source.path)
        with open_bytes(source.path) as file:
            if (version := file.readline(100)[len(MAGIC) : -1]) != b"%d" % FORMAT_VERSION:
                cause = f"has format version {version.decode(errors='replace')}. Upgrade methloom."
                raise InputError(cause, source.path)
            try:
                while "chroms" in (record := json.loads(file.readline())):
                    yield _piece(record["chroms"], file)
                file.read(1)  # reaches gzip's checksum
                source.dropped.update(record["dropped"])
                source.notes.update(record["notes"])
                source.losses.update(record.get("losses", {}))
                source.facts.update(record.get("facts", {}))
            except SIGNS_OF_DAMAGE as error:
                raise InputError(TRUNCATED, source.path) from error


def _piece(chroms: list[str], file: BinaryIO) -> Cytosines:
    contigs, first, steps, strands, methylated, depth = (
        npy.read_array(file).astype(np.int64) for _ in range(6)
    )
    # Damage may be met well before gzip's checksum is.
    lengths = set(map(len, [contigs, steps, strands, methylated, depth]))
    if contigs.max() >= len(chroms) or len(lengths) > 1:
        raise ValueError
    positions = (first[0] + np.cumsum(steps)) & 0xFFFFFFFF
    in_cpg = np.ones(len(depth), bool)
    counts = methylated, depth, in_cpg
    return Cytosines(chroms, contigs, positions, strands.astype(np.int8), *counts, is_screened=True)
