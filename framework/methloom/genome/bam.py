"""A scanner of BAM records (SAM specification, section 4.2).

A Python loop over pysam's reads costs several times as much as decompressing them.
"""

import struct
from collections.abc import Iterator, Sequence
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

import numpy as np
from isal import igzip
from numpy.typing import NDArray

from methloom.compiled.jit import inline, jit, jit_in_place
from methloom.core.errors import InputError, naming
from methloom.genome.intervals import Integers
from methloom.text.opening import TRUNCATED, damage_refused
from methloom.threads import streamed

Bytes = NDArray[np.uint8]

# NAME is a hash of a paired read's name.
FIELDS = 8
CONTIG, START, END, FLAG, MAPQ, MATE_START, TEMPLATE_LENGTH, NAME = range(FIELDS)
PAIRED, PROPER, UNMAPPED, MATE_UNMAPPED, REVERSE, FIRST_MATE = 0x1, 0x2, 0x4, 0x8, 0x10, 0x40
SECOND_MATE, SECONDARY, FAILED, DUPLICATE, SUPPLEMENTARY = 0x80, 0x100, 0x200, 0x400, 0x800

BATCH_BYTES = 1 << 19
BLOCK_SIZE = struct.Struct("<16xH")  # less one, in a block's header
MAX_RECORD = 1 << 26
FIXED_BYTES = 36  # of a record, with its leading size
CONSUMES_REFERENCE = 0b110001101  # a bit for each CIGAR operation: M, D, N, = and X
MIXER = 0x2545F4914F6CDD1D  # odd, with well-spread bits
DAMAGED = -1
SLASH, MATE_NUMBERS = ord("/"), tuple(b"12")  # some aligners keep NAME/1 and NAME/2


class Records(NamedTuple):
    """Some reads, as BAM stores them."""

    data: Bytes
    offsets: Integers
    """(reads,): where each record starts in `data`."""
    fields: Integers
    """(reads, FIELDS)"""

    def take(self, which: Integers | slice) -> Records:
        rows = self.fields[which] if isinstance(which, slice) else self.fields.take(which, axis=0)
        return Records(self.data, self.offsets[which], rows)

    @classmethod
    def joined(cls, parts: Sequence[Records]) -> Records:
        """A copy of these reads alone."""
        sizes = [_sizes(part.data, part.offsets) for part in parts]
        ends = np.concatenate([[0], *sizes]).cumsum()
        data, first = np.empty(ends[-1], np.uint8), 0
        for part in parts:
            _copy(part.data, part.offsets, data, ends[first:])
            first += len(part.offsets)
        data.flags.writeable = False  # as a file's bytes are, so that one compiled version serves
        return cls(data, ends[:-1], np.concatenate([part.fields for part in parts]))


def bam_records(path: Path, offset: int, threads: int) -> Iterator[Records]:
    """Batches of reads, from the first one's virtual `offset` (section 4.1.1) on."""
    block_offset, skipped = divmod(offset, 1 << 16)
    rest = b""
    with damage_refused(path):
        for pieces in streamed(_inflated, _blocks(path, block_offset), threads):
            data = np.frombuffer(b"".join([rest, *pieces]), np.uint8)[skipped:]
            most = len(data) // FIXED_BYTES
            records = Records(data, np.empty(most, np.int64), np.empty((most, FIELDS), np.int64))
            count, used = scan(*records)
            if count == DAMAGED:
                raise InputError(TRUNCATED, path)
            yield records.take(slice(count))
            rest, skipped = data[used:].tobytes(), 0
    if rest:
        raise InputError(TRUNCATED, path)


def _blocks(path: Path, offset: int) -> Iterator[bytes]:
    """Whole BGZF blocks, several at a time. Each gives its size, so any thread can inflate them."""
    with naming(path), path.open("rb") as file:
        file.seek(offset)
        rest = b""
        while blocks := rest + file.read(BATCH_BYTES):
            end = 0
            while end + BLOCK_SIZE.size <= len(blocks):
                following = end + BLOCK_SIZE.unpack_from(blocks, end)[0] + 1
                if following > len(blocks):
                    break
                end = following
            if not end:
                raise EOFError
            yield blocks[:end]
            rest = blocks[end:]


def _inflated(blocks: bytes) -> list[bytes]:
    with igzip.open(BytesIO(blocks)) as stream:
        return list(iter(partial(stream.read, 4 * BATCH_BYTES), b""))


@jit
def scan(data: Bytes, offsets: Integers, reads: Integers) -> tuple[int, int]:
    """Fill both arrays from the whole records in `data`. Returns how many, and their bytes."""
    count, at = 0, 0
    while at + FIXED_BYTES <= len(data):
        parts = parts_of(data, at)
        if parts.length < 0 or not parts.tags <= parts.end <= at + MAX_RECORD:
            return DAMAGED, at
        if parts.end > len(data):
            break
        offsets[count], read = at, reads[count]
        read[CONTIG], read[START] = int32(data, at + 4), int32(data, at + 8)
        read[MAPQ], read[FLAG] = data[at + 13], unsigned(data, at + 18, 2)
        read[MATE_START], read[TEMPLATE_LENGTH] = int32(data, at + 28), int32(data, at + 32)
        span = 0
        for place in range(parts.cigar, parts.bases, 4):
            operation = unsigned(data, place, 4)
            span += (operation >> 4) * (CONSUMES_REFERENCE >> (operation & 15) & 1)
        read[END] = read[START] + max(span, 1)
        read[NAME] = (
            _name_hash(data, at + FIXED_BYTES, parts.cigar - 1) if read[FLAG] & PAIRED else 0
        )
        count, at = count + 1, parts.end
    return count, at


@inline
def _name_hash(data: Bytes, at: int, stop: int) -> int:
    stop -= 2 * (data[stop - 2] == SLASH and data[stop - 1] in MATE_NUMBERS)
    name = 0
    while at < stop:
        size = 8 if at + 8 <= stop else 1
        name = (name ^ (unsigned(data, at, 8) if size == 8 else data[at])) * MIXER
        name, at = name ^ (name >> 32 & 0xFFFFFFFF), at + size
    return name * MIXER


class Parts(NamedTuple):
    """Where the parts of one record start, and where it ends."""

    cigar: int
    bases: int
    qualities: int
    tags: int
    end: int
    length: int
    """The number of bases."""


@inline
def parts_of(data: Bytes, at: int) -> Parts:
    cigar, length = at + FIXED_BYTES + unsigned(data, at + 12, 1), int32(data, at + 20)
    bases = cigar + 4 * unsigned(data, at + 16, 2)
    qualities = bases + (length + 1 >> 1)
    return Parts(cigar, bases, qualities, qualities + length, at + 4 + int32(data, at), length)


@jit
def _sizes(data: Bytes, offsets: Integers) -> Integers:
    return np.array([4 + int32(data, at) for at in offsets], np.int64)


@jit_in_place
def _copy(data: Bytes, offsets: Integers, copy: Bytes, bounds: Integers) -> None:
    for read, at in enumerate(offsets):
        source, target = data[at:], copy[bounds[read] : bounds[read + 1]]
        for byte in range(len(target)):
            target[byte] = source[byte]


@inline
def unsigned(data: Bytes, at: int, size: int) -> int:
    """Little-endian. With unsigned indices, LLVM makes this one load."""
    value = 0
    for byte in range(size):
        value |= np.int64(data[np.uint64(at + byte)]) << 8 * byte  # type: ignore[assignment]
    return value


@inline
def int32(data: Bytes, at: int) -> int:
    return (unsigned(data, at, 4) ^ 0x80000000) - 0x80000000
