"""From the letters of a batch of reads to their places in the genome."""

from itertools import compress
from typing import NamedTuple

import numpy as np
import pysam
from numpy.typing import NDArray

from methloom.core.readers import Source
from methloom.inputs.cells import MAX_POSITION
from methloom.inputs.sites import keys_of
from methloom.intervals import Integers
from methloom_formats.reads.fragments import Batch, field
from methloom_formats.reads.letters import METHYLATED, UNMETHYLATED, Caller

ONLY_DIGITS = bytes(byte if byte in b"0123456789" else ord(" ") for byte in range(256))


class Calls(NamedTuple):
    """Cytosines of a batch's reads; each array is (calls,)."""

    fragments: Integers
    contigs: Integers
    positions: Integers
    reverse: NDArray[np.bool_]
    methylated: NDArray[np.bool_]

    def where(self, keep: NDArray[np.bool_] | Integers) -> "Calls":
        return Calls(*(array[keep] for array in self))  # type: ignore[arg-type]


def _cigars(reads: list[pysam.AlignedSegment]) -> tuple[Integers, Integers, Integers]:
    """For each CIGAR operation of all reads: its read, and its length in that and in the genome.

    Each read's operations follow one of length 0, written '0;'.
    """
    text = "0;".join(["", *(read.cigarstring or "" for read in reads)]).encode()
    operations = np.frombuffer(text.translate(None, b"0123456789"), np.uint8)
    lengths = np.fromstring(text.translate(ONLY_DIGITS), np.int64, sep=" ")
    in_read, in_genome = (np.isin(operations, list(kinds)) for kinds in (b"MIS=X", b"MDN=X"))
    return np.cumsum(operations == ord(";")) - 1, lengths * in_read, lengths * in_genome


def calls_of(batch: Batch, caller: Caller, source: Source) -> tuple[Calls, bytes]:
    """The calls in CpGs or in unknown contexts, and the joined letters of all usable reads.

    The reads' CIGARs are joined too, so that one search maps all letters.
    """
    reads = batch.reads
    texts, reverse = caller.letters(reads)
    owners, in_read, in_genome = _cigars(reads)
    stored = np.bincount(owners, in_read, len(reads))
    usable = (stored == np.fromiter(map(len, texts), np.int64, len(reads))) & (stored > 0)
    source.dropped["read with no calls that fit its alignment"] += int((~usable).sum())
    text = "".join(compress(texts, usable.tolist())).encode("ascii", "replace")
    in_read *= usable[owners]
    read_ends = np.cumsum(in_read)
    walked = np.cumsum(in_genome) - in_genome
    walked -= walked[np.flatnonzero(np.diff(owners, prepend=-1))][owners]
    # From an offset in the joined letters to the genome, for each operation.
    shifts = field(reads, "reference_start")[owners] + walked - (read_ends - in_read)

    letters = np.frombuffer(text, np.uint8)
    offsets = np.flatnonzero((letters == METHYLATED) | (letters == UNMETHYLATED))
    steps = np.searchsorted(read_ends, offsets, "right")
    of = owners[steps]
    contigs, positions = field(reads, "reference_id")[of], offsets + shifts[steps]
    calls = Calls(
        batch.fragments[of],
        contigs,
        positions,
        np.array(reverse, bool)[of],
        letters[offsets] == METHYLATED,
    )
    on_genome = (contigs >= 0) & (positions >= calls.reverse) & (positions <= MAX_POSITION)
    return calls.where(on_genome & (in_genome[steps] > 0)), text


def once_per_fragment(calls: Calls) -> Calls:
    """Where mates overlap, read 1 decides, as in Bismark."""
    keys = keys_of(calls.fragments, calls.positions - calls.reverse)
    return calls.where(np.unique(keys, return_index=True)[1])
