"""From the letters of a batch of reads to their places in the genome."""

from itertools import compress
from typing import NamedTuple

import numpy as np
import pysam
from numpy.typing import NDArray

from methloom.calls.sites import keys_of
from methloom.core.readers import Reading
from methloom.genome.intervals import Integers
from methloom.genome.reference import C, G
from methloom.text.cells import MAX_POSITION
from methloom_formats.reads.fragments import Batch, field
from methloom_formats.reads.letters import (
    OPPOSITE_UNMETHYLATED,
    UNCERTAIN,
    UNMETHYLATED,
    Caller,
    Letters,
)

ONLY_DIGITS = bytes(byte if byte in b"0123456789" else ord(" ") for byte in range(256))
LOWER_CASE = 0x20
X, H = b"xh"


class ReadCalls(NamedTuple):
    """Cytosines of a batch's reads; each array is (calls,)."""

    reads: Integers
    offsets: Integers
    """Among the read's stored bases."""
    contigs: Integers
    positions: Integers
    reverse: NDArray[np.bool_]
    methylated: NDArray[np.bool_]
    in_cpg: NDArray[np.bool_]
    """So far as the letters know."""

    def where(self, keep: NDArray[np.bool_] | Integers) -> ReadCalls:
        indices = np.flatnonzero(keep) if keep.dtype == bool else keep
        return ReadCalls(*(array[indices] for array in self))  # type: ignore[arg-type]


class Placed(NamedTuple):
    calls: ReadCalls
    lengths: Integers
    """(reads,): the stored bases, or 0 where the letters do not fit the alignment."""
    uncertain: int


def _cigars(reads: list[pysam.AlignedSegment]) -> tuple[Integers, Integers, Integers]:
    """For each CIGAR operation of all reads: its read, and its length in that and in the genome.

    Each read's operations follow one of length 0, written '0;'.
    """
    text = "0;".join(["", *(read.cigarstring or "" for read in reads)]).encode()
    operations = np.frombuffer(text.translate(None, b"0123456789"), np.uint8)
    lengths = np.fromstring(text.translate(ONLY_DIGITS), np.int64, sep=" ")
    in_read, in_genome = (np.isin(operations, list(kinds)) for kinds in (b"MIS=X", b"MDN=X"))
    return np.cumsum(operations == ord(";")) - 1, lengths * in_read, lengths * in_genome


def placed(reads: list[pysam.AlignedSegment], letters: Letters, all_contexts: bool) -> Placed:
    """The calls in CpGs or in unknown contexts; with `all_contexts`, the others too.

    The reads' letters are joined, and so are their CIGARs, so that one search maps all letters.
    """
    owners, in_read, in_genome = _cigars(reads)
    lengths = np.fromiter(map(len, letters.texts), np.int64, len(reads))
    lengths *= np.bincount(owners, in_read, len(reads)) == lengths
    usable = lengths > 0
    text = "".join(compress(letters.texts, usable.tolist())).encode("ascii", "replace")
    in_read *= usable[owners]
    read_ends = np.cumsum(in_read)
    walked = np.cumsum(in_genome) - in_genome
    walked -= walked[np.flatnonzero(np.diff(owners, prepend=-1))][owners]
    # From an offset in the joined letters to the genome, for each operation.
    shifts = field(reads, "reference_start")[owners] + walked - (read_ends - in_read)

    joined = np.frombuffer(text, np.uint8)
    kinds = joined | LOWER_CASE
    wanted = kinds >= OPPOSITE_UNMETHYLATED
    offsets = np.flatnonzero(wanted | (kinds == X) | (kinds == H) if all_contexts else wanted)
    steps, kinds = np.searchsorted(read_ends, offsets, "right"), kinds[offsets]
    of = owners[steps]
    contigs, positions = field(reads, "reference_id")[of], offsets + shifts[steps]
    calls = ReadCalls(
        of,
        offsets - (np.cumsum(lengths) - lengths)[of],
        contigs,
        positions,
        np.array(letters.reverse, bool)[of] ^ (kinds == OPPOSITE_UNMETHYLATED),
        joined[offsets] != kinds,
        kinds >= OPPOSITE_UNMETHYLATED,
    )
    on_genome = (contigs >= 0) & (positions >= calls.reverse) & (positions <= MAX_POSITION)
    good = on_genome & (in_genome[steps] > 0) & (kinds <= UNMETHYLATED)
    uncertain = text.count(UNCERTAIN) if UNCERTAIN in text else 0
    return Placed(calls if good.all() else calls.where(good), lengths, uncertain)


def at_ignored_ends(
    calls: ReadCalls, lengths: Integers, batch: Batch, caller: Caller, reading: Reading
) -> NDArray[np.bool_]:
    second, backwards = batch.flags & pysam.FREAD2 > 0, batch.flags & pysam.FREVERSE > 0
    if reading.ignore or reading.ignore_3prime:
        backwards = np.array(caller.are_backwards(batch.reads), bool)
    leading = np.where(second, reading.ignore_r2, reading.ignore)
    trailing = np.where(second, reading.ignore_3prime_r2, reading.ignore_3prime)
    first, last = np.where(backwards, [trailing, leading], [leading, trailing])
    return np.asarray(
        (calls.offsets < first[calls.reads]) | (calls.offsets >= (lengths - last)[calls.reads])
    )


def after_g(
    calls: ReadCalls, lengths: Integers, batch: Batch, caller: Caller
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Whether each cytosine follows a G in its read, and whether the read has that base at all.

    Conversion changes no G of the cytosine's own strand.
    """
    texts = map(caller.bases, batch.reads)
    text = "".join(
        each.ljust(size)[:size] for each, size in zip(texts, lengths.tolist(), strict=True)
    )
    before = calls.offsets + np.where(calls.reverse, 1, -1)
    known = (before >= 0) & (before < lengths[calls.reads])
    at = (np.cumsum(lengths) - lengths)[calls.reads] + before * known
    bases = np.frombuffer(text.encode(), np.uint8)[at]
    return known & (bases == np.where(calls.reverse, C, G)), known


def once_per_fragment(calls: ReadCalls, batch: Batch) -> ReadCalls:
    """Where mates overlap, read 1 decides, as in Bismark. A duplex read counts on both strands."""
    if not (np.diff(batch.fragments) == 0).any():
        return calls
    keys = keys_of(batch.fragments[calls.reads], calls.positions - calls.reverse)
    return calls.where(np.unique(keys, return_index=True)[1])
