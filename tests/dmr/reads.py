"""Small alignment files, and an obvious way to count them."""

from collections import Counter

import numpy as np
import pysam

from methloom_dmr.capture.files import read_sample
from methloom_dmr.counting_rules import CountingRules

LENGTHS = {"chr2": 20_050, "chr1": 30_000}


def record(name, start, flag=0, chrom="chr1", cigar="50M", mapq=40, mate=-1, length=0, tags=()):
    """A line of SAM, from 0-based positions."""
    mate_chrom = "=" if mate >= 0 else "*"
    fields = name, flag, chrom, start + 1, mapq, cigar, mate_chrom, mate + 1, length, "*", "*"
    return "\t".join(map(str, [*fields, *tags]))


def pair(name, start, length, chrom="chr1"):
    mate = start + length - 50
    return [
        record(name, start, 99, chrom, mate=mate, length=length),
        record(name, mate, 147, chrom, mate=start, length=-length),
    ]


def random_records(rng, count):
    records = []
    for index in range(count):
        chrom = str(rng.choice(list(LENGTHS)))
        start = int(rng.integers(LENGTHS[chrom] - 500))
        if rng.random() < 0.4:
            mates = pair(f"pair{index}", start, int(rng.integers(50, 400)), chrom)
            records += [mate for mate in mates if rng.random() < 0.9]
        else:
            flag = rng.choice([0, 16, 0, 16, 4, 256, 512, 1024, 2048, 73, 137, 65, 129])
            cigar = rng.choice(["50M", "5S20M3D25M", "10M2I10M100N28M", "20=1X29=5H"])
            records.append(record(f"read{index}", start, flag, chrom, cigar, rng.integers(40)))
    return records


def write_alignments(path, records, lengths=LENGTHS, mode="wb", **options):
    header = pysam.AlignmentHeader.from_references(list(lengths), list(lengths.values()))
    with pysam.AlignmentFile(path, mode, header=header, **options) as file:
        for line in records:
            file.write(pysam.AlignedSegment.fromstring(line, header))
    return path


def write_fasta(path, sequences):
    path.write_text("".join(f">{name}\n{bases}\n" for name, bases in sequences.items()))
    return path


def occupied(sample):
    """{(chrom, start): count} of the bins that have reads."""
    counts = sample.counts.whole()
    contigs, starts, _ = sample.grid.locate(np.flatnonzero(counts))
    places = zip(np.array(sample.grid.contigs)[contigs].tolist(), starts.tolist(), strict=True)
    return dict(zip(places, counts[counts > 0].tolist(), strict=True))


def counted(path, **rules):
    return occupied(read_sample(path, CountingRules(**rules)))


def counted_slowly(path):
    """Under the default rules."""
    middles = {}
    with pysam.AlignmentFile(path) as file:
        for read in file:
            if read.flag & 0xF04 or read.mapping_quality < 10:
                continue
            if read.is_proper_pair:
                start = min(read.reference_start, read.next_reference_start)
                middle = start + abs(read.template_length) // 2
            elif read.is_read2 and not read.mate_is_unmapped:
                continue
            else:
                middle = read.reference_end - 101 if read.is_reverse else read.reference_start + 100
            middle = min(max(middle, 0), file.lengths[read.reference_id] - 1)
            middles[read.query_name] = read.reference_name, middle // 100 * 100
    return Counter(middles.values())
