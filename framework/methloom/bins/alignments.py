"""Counting BAM, CRAM and SAM files."""

from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pysam

from methloom.bins.bam import bam_reads
from methloom.bins.fragments import count_fragments
from methloom.bins.rules import CountingRules
from methloom.bins.sample import WRONG_ASSAY, BinCounts
from methloom.core.errors import InputError
from methloom.inputs.alignments import open_alignments
from methloom.intervals import Integers

BATCH_READS = 20_000
# htslib's bits for QNAME to TLEN, and for tags. Bases and qualities then stay undecoded.
CRAM_OPTIONS = [f"required_fields={0x1FF | 0x800}", "decode_md=0"]


def count_alignments(path: Path, rules: CountingRules, threads: int) -> BinCounts:
    with open_alignments(path, rules.reference, CRAM_OPTIONS) as file:
        is_bgzf_bam = file.is_bam and file.compression == "BGZF"
        scanned = bam_reads(path, file.tell(), threads) if is_bgzf_bam else None
        first = list(islice(file, 1))
        if any(_is_call(read, tag) for read in first for tag in ("XM", "MM", "Mm")):
            raise InputError(WRONG_ASSAY, path)
        lengths = dict(zip(file.references, file.lengths, strict=True))
        batches = scanned or pysam_reads(chain(first, file))
        return count_fragments(batches, lengths, rules, path)


def _is_call(read: pysam.AlignedSegment, tag: str) -> bool:
    """Bowtie's XM is a number of mismatches; Bismark's is text."""
    return read.has_tag(tag) and isinstance(read.get_tag(tag), str)


def pysam_reads(file: Iterator[pysam.AlignedSegment]) -> Iterator[Integers]:
    while batch := [
        (
            read.reference_id,
            read.reference_start,
            read.reference_end or read.reference_start + 1,
            read.flag,
            read.mapping_quality,
            read.next_reference_start,
            read.template_length,
            hash(read.query_name),
        )
        for read in islice(file, BATCH_READS)
    ]:
        yield np.array(batch, np.int64)
