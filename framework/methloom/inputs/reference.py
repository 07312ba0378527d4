"""A reference genome, from plain or gzipped FASTA. No index is needed, and none is written."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from string import ascii_letters
from threading import Lock

import numpy as np
from numpy.typing import NDArray

from methloom.core.errors import InputError
from methloom.inputs.cells import MAX_POSITION
from methloom.inputs.contigs import Contigs
from methloom.inputs.text import BLOCK_BYTES, BOM, MAX_LINE, open_bytes

C, G = b"CG"
UPPER_CASE = bytes(range(256)).upper()
BASES = ascii_letters.encode() + b"-*."
STRETCH = 1 << 22  # bases handled at a time, so that temporary arrays stay small

Sequence = NDArray[np.uint8]
Indices = NDArray[np.int64]

_loading = Lock()
_loaded: "dict[Path, Reference]" = {}


def sequences(path: Path) -> Iterator[tuple[str, Sequence]]:
    """(name, upper-case ASCII bases) of each record, one in memory at a time."""
    names: set[str] = set()
    for header, bases in _records(path):
        name = "".join(header.decode(errors="replace").split()[:1])
        if not name or name in names:
            raise InputError(f"each sequence needs a name of its own, unlike '>{name}'", path)
        names.add(name)
        yield name, np.frombuffer(bases, np.uint8)


def _records(path: Path) -> Iterator[tuple[bytes, bytearray]]:
    with open_bytes(path) as stream:
        block = stream.read(BLOCK_BYTES).removeprefix(BOM).lstrip()
        if not block.startswith(b">"):
            raise InputError("is not FASTA, which starts with a line such as '>chr1'", path)
        header, bases = None, bytearray()
        while block:
            if block.rfind(b">") > block.rfind(b"\n"):
                block += stream.readline(MAX_LINE)
            start = 0
            while True:
                mark = block.find(b">", start)
                piece = block[start : mark if mark >= 0 else None].translate(UPPER_CASE, b" \t\r\n")
                if piece.translate(None, BASES) or len(bases) > MAX_POSITION:
                    cause = f"sequences must be letters, at most {MAX_POSITION:,} of them each"
                    raise InputError(cause, path)
                bases += piece
                if mark < 0:
                    break
                if header is not None:
                    yield header, bases
                start = block.find(b"\n", mark) + 1 or len(block)
                header, bases = block[mark + 1 : start], bytearray()
            block = stream.read(BLOCK_BYTES)
        yield header or b"", bases


def cpg_positions(sequence: Sequence) -> NDArray[np.uint32]:
    """Where each CpG's C is, ascending."""
    found = [np.empty(0, np.uint32)]
    for start in range(0, len(sequence), STRETCH):
        bases = sequence[start : start + STRETCH + 1]
        found.append((start + np.flatnonzero((bases[:-1] == C) & (bases[1:] == G))).astype("u4"))
    return np.concatenate(found)


class Reference:
    """What methylation calls need of a genome: its CpGs, and one bit a base for C or G."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.cpgs: list[NDArray[np.uint32]] = []
        """By index in `contigs.names`, as is `lengths`."""
        self.lengths: list[int] = []
        self._cytosines: list[NDArray[np.uint8]] = []
        names = []
        for name, sequence in sequences(path):
            names.append(name)
            self.lengths.append(len(sequence))
            self.cpgs.append(cpg_positions(sequence))
            stretches = np.split(sequence, range(STRETCH, len(sequence), STRETCH))
            bits = [np.packbits((each == C) | (each == G), bitorder="little") for each in stretches]
            self._cytosines.append(np.concatenate([*bits, np.zeros(1, np.uint8)]))
        self.contigs = Contigs(names)

    def starts_cpg(self, contigs: Indices, positions: Indices) -> NDArray[np.bool_]:
        found = np.zeros(len(positions), bool)
        for contig, rows in _rows_by_contig(contigs):
            if len(cpgs := self.cpgs[contig]):
                nearest = np.searchsorted(cpgs, positions[rows].astype(np.uint32))
                found[rows] = cpgs.take(nearest, mode="clip") == positions[rows]
        return found

    def has_cytosine(self, contigs: Indices, positions: Indices) -> NDArray[np.bool_]:
        """Whether either strand has a C there."""
        found = np.zeros(len(positions), bool)
        for contig, rows in _rows_by_contig(contigs):
            within = np.clip(positions[rows], 0, self.lengths[contig])
            found[rows] = self._cytosines[contig][within >> 3] >> (within & 7) & 1
        return found


def _rows_by_contig(contigs: Indices) -> Iterator[tuple[int, Indices]]:
    """A contig of -1, which the reference lacks, is passed over."""
    order = np.argsort(contigs, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(contigs[order])) + 1):
        if len(rows) and contigs[rows[0]] >= 0:
            yield contigs[rows[0]], rows


def shared_reference(path: Path) -> Reference:
    """The reference at `path`, read once however many samples and threads ask for it."""
    with _loading:
        if path not in _loaded:
            _loaded[path] = Reference(path)
        return _loaded[path]


@contextmanager
def references_shared() -> Iterator[None]:
    """Wraps all reading, so that no genome stays in memory afterwards."""
    try:
        yield
    finally:
        with _loading:
            _loaded.clear()
