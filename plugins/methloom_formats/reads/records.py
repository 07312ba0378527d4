"""Any file of reads as batches of BAM records."""

from collections.abc import Iterator
from itertools import batched, chain
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from pysam import AlignedSegment, AlignmentFile

from methloom.core.errors import naming
from methloom.core.readers import Source
from methloom.genome.alignments import first_reads
from methloom.genome.bam import FIELDS, Records, bam_records

RECODED_BASES = 10_000_000
NO_RECORDS = Records(
    np.frombuffer(b"", np.uint8), np.zeros(0, np.int64), np.zeros((0, FIELDS), np.int64)
)


def first_and_all(
    file: AlignmentFile, source: Source
) -> tuple[list[AlignedSegment], Records, Iterator[Records]]:
    """The first reads, as pysam's objects and as records; and then the whole file."""
    is_bgzf_bam = file.is_bam and file.compression == "BGZF"
    batches = bam_records(source.path, file.tell(), source.threads) if is_bgzf_bam else None
    first = first_reads(file)
    batches = batches or _recoded(first, file)
    head = [NO_RECORDS]
    while sum(len(each.offsets) for each in head) < len(first):
        head.append(next(batches))
    return first, Records.joined(head).take(slice(len(first))), chain(head, batches)


def _recoded(first: list[AlignedSegment], file: AlignmentFile) -> Iterator[Records]:
    """htslib turns SAM and CRAM into BAM, a piece at a time."""
    length = max(100, sum(read.query_length for read in first) // max(1, len(first)))
    pieces = batched(file, RECODED_BASES // length + 1, strict=False)
    with TemporaryDirectory() as folder, naming(path := Path(folder, "piece.bam")):
        for reads in chain([first], pieces):
            with AlignmentFile(str(path), "wb0", template=file) as piece:
                for read in reads:
                    piece.write(read)
            with AlignmentFile(str(path)) as piece:
                yield from bam_records(path, piece.tell(), 1)
