"""Counting BAM, CRAM and SAM files."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pysam

from methloom.bins.bam import bam_reads
from methloom.bins.fragments import count_fragments
from methloom.bins.rules import CountingRules
from methloom.bins.sample import BinCounts
from methloom.core.errors import InputError
from methloom.inputs.text import TRUNCATED
from methloom.intervals.runs import Integers

BATCH_READS = 20_000
# htslib's bits for QNAME to TLEN, and for tags. Bases and qualities then stay undecoded.
CRAM_FIELDS, CRAM_TAGS = 0x1FF, 0x800
CRAM_END, CRAM_END_BYTES = b"\xe0EOF", 38  # in the closing container (CRAM specification, 9)
WRONG_ASSAY = (
    "holds per-CpG methylation calls, and this command needs MBD-seq or MeDIP-seq reads or their "
    "bin counts. For bisulfite and long-read data, see `methloom lineage`."
)


def count_alignments(path: Path, rules: CountingRules, *, is_cram: bool) -> BinCounts:
    if is_cram:
        _check_cram(path, rules)
    pysam.set_verbosity(0)
    try:
        with _opened(path, rules, CRAM_FIELDS | CRAM_TAGS, is_cram) as file:
            first = next(file, None) if file.references else None
            if first and any(_is_call(first, tag) for tag in ("XM", "MM", "Mm")):
                raise InputError(WRONG_ASSAY, path)
        with _opened(path, rules, CRAM_FIELDS, is_cram) as file:
            lengths = dict(zip(file.references, file.lengths, strict=True))
            batches = bam_reads(path) if file.is_bam else pysam_reads(file)
            return count_fragments(batches, lengths, rules, path)
    except (OSError, ValueError, NotImplementedError) as error:
        raise InputError(f"{TRUNCATED} ({error})", path) from error


def _check_cram(path: Path, rules: CountingRules) -> None:
    if not (rules.reference and rules.reference.is_file()):
        raise InputError("is CRAM: give the genome that it was aligned to as --reference", path)
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - CRAM_END_BYTES))
        if CRAM_END not in file.read():
            raise InputError(TRUNCATED, path)


def _opened(path: Path, rules: CountingRules, fields: int, is_cram: bool) -> pysam.AlignmentFile:
    return pysam.AlignmentFile(
        str(path),
        check_sq=False,
        reference_filename=str(rules.reference) if is_cram else None,
        format_options=[f"required_fields={fields}", "decode_md=0"] if is_cram else None,
    )


def _is_call(read: pysam.AlignedSegment, tag: str) -> bool:
    """Bowtie's XM is a number of mismatches; Bismark's is text."""
    return read.has_tag(tag) and isinstance(read.get_tag(tag), str)


def pysam_reads(file: pysam.AlignmentFile) -> Iterator[Integers]:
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
