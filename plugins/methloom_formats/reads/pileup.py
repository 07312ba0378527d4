"""From the letters of reads to counts at CpGs. A fragment counts once at each."""

import gc
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, compress, islice
from typing import NamedTuple

import numpy as np
import pysam
from numpy.typing import NDArray

from methloom.core.errors import InputError
from methloom.core.readers import Cytosines, Source
from methloom.inputs.alignments import open_alignments
from methloom.inputs.cells import MAX_POSITION
from methloom.inputs.contigs import contig_key
from methloom.inputs.reference import shared_reference
from methloom.inputs.sites import keys_of
from methloom_formats.reads.fragments import Batch, Integers, batches, field
from methloom_formats.reads.letters import METHYLATED, UNMETHYLATED, Caller, caller_for
from methloom_formats.reads.tally import Tally

FIRST_READS = 1000
BATCH_BASES = 200_000
ENOUGH_CYTOSINES = 200_000  # to judge conversion by
ONLY_DIGITS = bytes(byte if byte in b"0123456789" else ord(" ") for byte in range(256))
NO_ROWS = Cytosines((), *(np.empty(0, kind) for kind in ("i8", "i8", "i1", "i8", "i8", "?")))
OTHER_ASSAY = (
    "This command needs bisulfite, enzymatic or long-read calls; MBD-seq and MeDIP-seq reads go "
    "to `methloom dmr`."
)


class Calls(NamedTuple):
    """Cytosines of a batch's reads; each array is (calls,)."""

    fragments: Integers
    contigs: Integers
    positions: Integers
    reverse: NDArray[np.bool_]
    methylated: NDArray[np.bool_]

    def where(self, keep: NDArray[np.bool_] | Integers) -> "Calls":
        return Calls(*(array[keep] for array in self))  # type: ignore[arg-type]


def pile_up(source: Source) -> Iterator[Cytosines]:
    tally = Tally()
    with open_alignments(source.path, source.reference) as file, _older_objects_frozen():
        chroms = file.references
        first = list(islice(file, FIRST_READS))
        caller = caller_for(first, source.reading, source.reference is not None)
        conversion = _Conversion(source)
        context = None if caller.knows_context else _Context(file, conversion, source)
        if not caller.converted:
            source.notes.add(f"In long-read data, methylated means {source.reading.modification}.")
            if not context:
                source.notes.add("Without --reference, each long read's own bases gave its CpGs.")
        min_quality = source.reading.min_mapping_quality
        order = re.match(r"@HD.*\tSO:(\w+)", str(file.header))
        size = BATCH_BASES // max([50, *(read.query_length for read in first)]) + 1
        for batch in batches(
            chain(first, file),
            order[1] if order else "",
            size,
            caller.min_mapping_quality if min_quality is None else min_quality,
            source,
        ):
            calls = _calls(batch, caller, conversion, source)
            calls = _once_per_fragment(context.in_cpg(calls) if context else calls)
            tally.add(keys_of(calls.contigs, calls.positions - calls.reverse), calls.methylated)
            if caller.converted:
                conversion.check(at_least=ENOUGH_CYTOSINES)
            # Nothing is known yet, but the caller may want to stop.
            yield NO_ROWS
        if caller.converted:
            conversion.check(at_least=20)
    yield from tally.rows(chroms)


@contextmanager
def _older_objects_frozen() -> Iterator[None]:
    """Batches of reads keep waking the garbage collector, which would scan all else each time."""
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()


def _cigars(reads: list[pysam.AlignedSegment]) -> tuple[Integers, Integers, Integers]:
    """For each CIGAR operation of all reads: its read, and its length in that and in the genome.

    Each read's operations follow one of length 0, written '0;'.
    """
    text = "0;".join(["", *(read.cigarstring or "" for read in reads)]).encode()
    operations = np.frombuffer(text.translate(None, b"0123456789"), np.uint8)
    lengths = np.fromstring(text.translate(ONLY_DIGITS), np.int64, sep=" ")
    in_read, in_genome = (np.isin(operations, list(kinds)) for kinds in (b"MIS=X", b"MDN=X"))
    return np.cumsum(operations == ord(";")) - 1, lengths * in_read, lengths * in_genome


def _calls(batch: Batch, caller: Caller, conversion: "_Conversion", source: Source) -> Calls:
    """The letters of all reads are joined, and so are their CIGARs, so one search maps them all."""
    reads = batch.reads
    texts, reverse = caller.letters(reads)
    owners, in_read, in_genome = _cigars(reads)
    stored = np.bincount(owners, in_read, len(reads))
    usable = (stored == np.fromiter(map(len, texts), np.int64, len(reads))) & (stored > 0)
    source.dropped["read with no calls that fit its alignment"] += int((~usable).sum())
    text = "".join(compress(texts, usable.tolist())).encode("ascii", "replace")
    conversion.add_letters(text)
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
    return calls.where(on_genome & (in_genome[steps] > 0))


def _once_per_fragment(calls: Calls) -> Calls:
    """Where mates overlap, read 1 decides, as in Bismark."""
    keys = keys_of(calls.fragments, calls.positions - calls.reverse)
    return calls.where(np.unique(keys, return_index=True)[1])


class _Conversion:
    """Cytosines outside CpGs are mostly converted in any bisulfite or enzymatic library."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.unconverted = self.seen = 0

    def add_letters(self, text: bytes) -> None:
        if self.seen < ENOUGH_CYTOSINES:
            self.unconverted += sum(map(text.count, b"XH"))
            self.seen += sum(map(text.count, b"XHxh"))

    def check(self, at_least: int) -> None:
        if self.seen >= at_least and (share := self.unconverted / self.seen) > 0.7:
            cause = f"the reads are not converted: {share:.0%} of cytosines outside CpGs read as C."
            raise InputError(f"{cause} {OTHER_ASSAY}", self.source.path)


class _Context:
    """Asks the reference which calls are in a CpG."""

    def __init__(self, file: pysam.AlignmentFile, conversion: _Conversion, source: Source) -> None:
        if source.reference is None:
            cause = "has no XM or MM tags. If the reads are converted, give --reference."
            raise InputError(f"{cause} {OTHER_ASSAY}", source.path)
        self.source, self.conversion = source, conversion
        self.reference = reference = shared_reference(source.reference)
        reference.contigs.require_overlap(file.references, source.path, reference.path.name)
        self.indices = reference.contigs.indices(file.references)
        for name, length, index in zip(file.references, file.lengths, self.indices, strict=True):
            # hg19 and GRCh37 are the same but for their mitochondria.
            if index >= 0 and length != reference.lengths[index] and contig_key(name) != "mt":
                raise InputError(
                    f"was aligned to another assembly: {name} has {length:,} bases here and "
                    f"{reference.lengths[index]:,} in {reference.path.name}",
                    source.path,
                )
            if index >= 0 and length != reference.lengths[index]:
                self.indices[self.indices == index] = -1

    def in_cpg(self, calls: Calls) -> Calls:
        contigs = self.indices[calls.contigs]
        self.source.dropped["call on a chromosome not in the reference"] += int((contigs < 0).sum())
        in_cpg = self.reference.starts_cpg(contigs, calls.positions - calls.reverse)
        if self.conversion.seen < ENOUGH_CYTOSINES:
            others = self.reference.has_cytosine(contigs, calls.positions) & ~in_cpg
            self.conversion.unconverted += int(calls.methylated[others].sum())
            self.conversion.seen += int(others.sum())
        return calls.where(in_cpg)
