"""Counting BAM, CRAM and SAM files."""

from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pysam

from methloom.calls.converted_reads import sign_of_calls
from methloom.core.errors import InputError
from methloom.genome.alignments import first_reads, open_alignments, without_mate_suffix
from methloom.genome.bam import bam_records
from methloom.genome.intervals import Integers
from methloom_dmr.capture.fragments import count_fragments
from methloom_dmr.capture.sample import WRONG_ASSAY, BinCounts
from methloom_dmr.counting_rules import CountingRules

BATCH_READS = 20_000
# htslib's bits for QNAME to TLEN. Bases, qualities and tags then stay undecoded.
CRAM_OPTIONS = [f"required_fields={0x1FF}", "decode_md=0"]


def count_alignments(path: Path, rules: CountingRules, threads: int) -> BinCounts:
    with open_alignments(path, rules.reference) as file:
        is_bgzf_bam = file.is_bam and file.compression == "BGZF"
        scanned = bam_records(path, file.tell(), threads) if is_bgzf_bam else None
        first = first_reads(file)
        if sign := sign_of_calls(file, first, rules.reference):
            raise InputError(f"{WRONG_ASSAY} {sign}", path)
        if file.is_cram:
            file.add_hts_options(CRAM_OPTIONS)
        lengths = dict(zip(file.references, file.lengths, strict=True))
        batches = (each.fields for each in scanned) if scanned else pysam_reads(chain(first, file))
        return count_fragments(batches, lengths, rules, path)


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
            hash(without_mate_suffix(read.query_name or "")),
        )
        for read in islice(file, BATCH_READS)
    ]:
        yield np.array(batch, np.int64)
