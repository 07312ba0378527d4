"""Reading one sample's file, whose format is told by its content."""

from pathlib import Path

from methloom.core.errors import InputError
from methloom.text.opening import ALIGNMENT_MAGICS, BIGBED, BIGBED_MAGIC, BIGWIG_MAGIC, open_bytes
from methloom_dmr.capture.alignments import count_alignments
from methloom_dmr.capture.count_file import MAGIC, read_count_file
from methloom_dmr.capture.sample import BinCounts
from methloom_dmr.counting_rules import CountingRules

NOT_READ = {
    BIGWIG_MAGIC: "is bigWig. Give the reads; or, if it has raw counts in bins of one width, "
    "convert it with bigWigToBedGraph.",
    BIGBED_MAGIC: BIGBED,
}


def read_sample(path: Path, rules: CountingRules, threads: int = 1) -> BinCounts:
    """Reads are counted by the rules; counts are taken as they are."""
    with open_bytes(path) as stream:
        magic = stream.read(4)
    if magic in NOT_READ:
        raise InputError(NOT_READ[magic], path)
    if magic == MAGIC:
        return read_count_file(path)
    if magic in ALIGNMENT_MAGICS:
        return count_alignments(path, rules, threads)
    # Only BED needs polars, which takes as long to import as a million reads take to count.
    from methloom_dmr.capture.bed import read_bed

    return read_bed(path, rules)
