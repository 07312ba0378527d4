"""A scanner of the fixed fields of BAM records (SAM specification, section 4.2).

A Python loop over pysam's reads costs several times as much as decompressing them.
"""

import struct
from collections.abc import Iterator
from functools import partial
from io import BytesIO
from pathlib import Path

import numpy as np
from isal import igzip
from numpy.typing import NDArray

from methloom.compiled.jit import inline, jit
from methloom.core.errors import InputError, naming
from methloom.genome.intervals import Integers
from methloom.text.opening import TRUNCATED, damage_refused
from methloom.threads import streamed
from methloom_dmr.capture.fragments import (
    CONTIG,
    END,
    FIELDS,
    FLAG,
    MAPQ,
    MATE_START,
    NAME,
    PAIRED,
    START,
    TEMPLATE_LENGTH,
)

Bytes = NDArray[np.uint8]

BATCH_BYTES = 1 << 19
BLOCK_SIZE = struct.Struct("<16xH")  # less one, in a block's header
MAX_RECORD = 1 << 26
FIXED_BYTES = 36  # of a record, with its leading size
CONSUMES_REFERENCE = 0b110001101  # a bit for each CIGAR operation: M, D, N, = and X
FNV_PRIME = 0x100000001B3
DAMAGED = -1
SLASH, MATE_NUMBERS = ord("/"), tuple(b"12")  # some aligners keep NAME/1 and NAME/2


def bam_reads(path: Path, offset: int, threads: int) -> Iterator[Integers]:
    """Batches of reads, from the first one's virtual `offset` (section 4.1.1) on."""
    block_offset, skipped = divmod(offset, 1 << 16)
    rest = b""
    with damage_refused(path):
        for pieces in streamed(_inflated, _blocks(path, block_offset), threads):
            data = b"".join([rest, *pieces])
            reads = np.empty((len(data) // FIXED_BYTES, FIELDS), np.int64)
            count, used = scan(np.frombuffer(data, np.uint8)[skipped:], reads)
            if count == DAMAGED:
                raise InputError(TRUNCATED, path)
            yield reads[:count]
            rest, skipped = data[skipped + used :], 0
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
def scan(data: Bytes, reads: Integers) -> tuple[int, int]:
    """Fill `reads` from the whole records in `data`. Returns how many, and the bytes they took."""
    count, at = 0, 0
    while at + FIXED_BYTES <= len(data):
        size, name_bytes, operations = _int32(data, at), data[at + 12], _uint16(data, at + 16)
        cigar = at + FIXED_BYTES + name_bytes
        following = at + 4 + size
        if size > MAX_RECORD or following < cigar + 4 * operations:
            return DAMAGED, at
        if following > len(data):
            break
        read = reads[count]
        read[CONTIG], read[START] = _int32(data, at + 4), _int32(data, at + 8)
        read[MAPQ], read[FLAG] = data[at + 13], _uint16(data, at + 18)
        read[MATE_START], read[TEMPLATE_LENGTH] = _int32(data, at + 28), _int32(data, at + 32)
        span = 0
        for place in range(cigar, cigar + 4 * operations, 4):
            operation = _int32(data, place) & 0xFFFFFFFF
            span += (operation >> 4) * (CONSUMES_REFERENCE >> (operation & 15) & 1)
        read[END] = read[START] + max(span, 1)
        name = 0
        if read[FLAG] & PAIRED:
            has_suffix = data[cigar - 3] == SLASH and data[cigar - 2] in MATE_NUMBERS
            for place in range(at + FIXED_BYTES, cigar - 1 - 2 * has_suffix):
                name = (name ^ data[place]) * FNV_PRIME
        read[NAME] = (name ^ name >> 32) * FNV_PRIME
        count, at = count + 1, following
    return count, at


@inline
def _uint16(data: Bytes, at: int) -> int:
    return int(np.int64(data[at]) | np.int64(data[at + 1]) << 8)


@inline
def _int32(data: Bytes, at: int) -> int:
    return ((_uint16(data, at) | _uint16(data, at + 2) << 16) ^ 0x80000000) - 0x80000000
