"""A reference genome, from plain or gzipped FASTA. No index is needed, and none is written."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from string import ascii_letters
from threading import Lock

import numpy as np
from numpy.typing import NDArray

from methloom.core.errors import InputError
from methloom.core.readers import FORWARD, REVERSE, Cytosines
from methloom.genome.contigs import Contigs
from methloom.genome.intervals import Integers
from methloom.text.cells import MAX_POSITION
from methloom.text.opening import BLOCK_BYTES, BOM, NOT_TEXT, TRUNCATED, open_bytes

C, G = b"CG"
BASES, NO_BASE = ascii_letters.encode() + b"-*.", 0
UPPER_CASE = bytes(byte if byte in BASES else NO_BASE for byte in range(256)).upper()
STRETCH = 1 << 22  # bases handled at a time, so that temporary arrays stay small

Bases = NDArray[np.uint8]

_loading = Lock()
_loaded: dict[Path, Reference] = {}


def sequences(path: Path) -> Iterator[tuple[str, Bases]]:
    """(name, upper-case ASCII bases) of each record, one in memory at a time."""
    for name, pieces in records(path):
        yield name, np.concatenate(list(pieces))


def records(path: Path) -> Iterator[tuple[str, Iterator[Bases]]]:
    """Like `sequences`, in stretches of modest size."""
    import pysam  # here, since most runs have no reference

    with open_bytes(path) as stream:
        if not stream.read(BLOCK_BYTES).removeprefix(BOM).lstrip().startswith(b">"):
            raise InputError("is not FASTA, which starts with a line such as '>chr1'", path)
    names = set()
    try:
        with pysam.FastxFile(str(path.absolute()), persist=False) as fasta:
            for record in fasta:
                if not (name := record.name) or name in names:
                    raise InputError(
                        f"each sequence needs a name of its own, unlike '>{name}'", path
                    )
                names.add(name)
                yield name, _stretches(record.sequence or "", path)
    except UnicodeDecodeError as error:
        raise InputError(NOT_TEXT, path) from error
    except ValueError as error:
        raise InputError(TRUNCATED, path) from error


def _stretches(text: str, path: Path) -> Iterator[Bases]:
    for start in range(0, max(len(text), 1), STRETCH):
        bases = text[start : start + STRETCH].encode().translate(UPPER_CASE, b" \t\r")
        if NO_BASE in bases or len(text) > MAX_POSITION:
            cause = f"sequences must be letters, at most {MAX_POSITION:,} of them each"
            raise InputError(cause, path)
        yield np.frombuffer(bases, np.uint8)


def cpg_positions(pieces: Iterable[Bases]) -> tuple[NDArray[np.uint32], int]:
    """Where each CpG's C is in one record, ascending; and the record's length."""
    found, length, last = [], 0, np.zeros(1, np.uint8)
    for piece in pieces:
        bases = np.concatenate([last, piece])
        at_g = np.flatnonzero((bases[:-1] == C) & (bases[1:] == G))
        found.append((length + at_g - 1).astype(np.uint32))
        length, last = length + len(piece), bases[-1:]
    return np.concatenate(found), length


class Reference:
    """What methylation calls need of a genome: its CpGs, and one bit a base for C or G."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.cpgs: list[NDArray[np.uint32]] = []
        """By index in `contigs.names`, as is `lengths`."""
        self.lengths: list[int] = []
        self._cytosines: list[NDArray[np.uint8]] = []
        self._gpcs: list[NDArray[np.uint8]] = []
        names = []
        for name, sequence in sequences(path):
            names.append(name)
            self.lengths.append(len(sequence))
            stretches = np.split(sequence, range(STRETCH, len(sequence), STRETCH))
            self.cpgs.append(cpg_positions(stretches)[0])
            self._cytosines.append(_packed((each == C) | (each == G) for each in stretches))
        self.contigs = Contigs(names)
        self.all_cpgs, self.cpg_bounds = (
            np.concatenate(self.cpgs),
            np.cumsum([0, *map(len, self.cpgs)]),
        )
        self.cpgs = np.split(self.all_cpgs, self.cpg_bounds[1:-1])

    def starts_cpg(self, contigs: Integers, positions: Integers) -> NDArray[np.bool_]:
        found = np.zeros(len(positions), bool)
        for contig, rows in _rows_by_contig(contigs):
            if len(cpgs := self.cpgs[contig]):
                nearest = np.searchsorted(cpgs, positions[rows].astype(np.uint32))
                found[rows] = cpgs.take(nearest, mode="clip") == positions[rows]
        return found

    def has_cytosine(self, contigs: Integers, positions: Integers) -> NDArray[np.bool_]:
        """Whether either strand has a C there."""
        return self._bits_at(self._cytosines, contigs, positions)

    def in_gpc(self, contigs: Integers, positions: Integers) -> NDArray[np.bool_]:
        """Whether the cytosine there follows a G. Few runs ask, so this is read only then."""
        with _loading:
            if not self._gpcs:
                self._gpcs = [_packed(_gpc_masks(bases)) for _, bases in sequences(self.path)]
        return self._bits_at(self._gpcs, contigs, positions)

    def strands_of(self, rows: Cytosines) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Which rows are the C of a CpG, and which are its G."""
        contigs = self.contigs.indices(rows.chroms)[rows.contigs]
        return (
            self.starts_cpg(contigs, rows.positions) & (rows.strands != REVERSE),
            self.starts_cpg(contigs, rows.positions - 1) & (rows.strands != FORWARD),
        )

    def _bits_at(
        self, bits: list[NDArray[np.uint8]], contigs: Integers, positions: Integers
    ) -> NDArray[np.bool_]:
        found = np.zeros(len(positions), bool)
        for contig, rows in _rows_by_contig(contigs):
            within = np.clip(positions[rows], 0, self.lengths[contig])
            found[rows] = bits[contig][within >> 3] >> (within & 7) & 1
        return found


def _packed(masks: Iterable[NDArray[np.bool_]]) -> NDArray[np.uint8]:
    bits = [np.packbits(mask, bitorder="little") for mask in masks]
    return np.concatenate([*bits, np.zeros(1, np.uint8)])


def _gpc_masks(sequence: Bases) -> Iterator[NDArray[np.bool_]]:
    padded = np.pad(sequence, 1)
    for start in range(0, len(sequence), STRETCH):
        bases = padded[start : start + STRETCH + 2]
        starts_gpc = (bases[:-1] == G) & (bases[1:] == C)
        yield starts_gpc[:-1] | starts_gpc[1:]


def _rows_by_contig(contigs: Integers) -> Iterator[tuple[int, Integers]]:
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
