"""Telling converted reads from capture reads, whose depth alone shows methylation."""

import re
from collections import Counter
from pathlib import Path

import pysam

from methloom.genome.alignments import header_lines, strand_tag, text_tag
from methloom.genome.contigs import contig_key
from methloom.genome.reference import sequences

Reads = list[pysam.AlignedSegment]

CONVERTING_PROGRAMS = re.compile(
    r"(?i)\t(?:ID|PN):(bismark|bwa-?meth|biscuit|bsmap|bs.?seeker|bsbolt|abismal|walt|hisat-?3n"
    r"|astair|rastair)|(--methylation-(?:conversion|protocol))[= ](?!none)"
)
FEWEST_READS, FEWEST_CPGS = 20, 50
SURELY_PLACED = 20


def sign_of_calls(file: pysam.AlignmentFile, first: Reads, reference: Path | None) -> str | None:
    """What shows that the reads carry methylation calls, if anything does."""
    mapped = [read for read in first if not read.is_unmapped]
    if any(text_tag(read, tag) for read in mapped[:100] for tag in ("XM", "MM", "Mm")):
        return "Its reads have XM or MM tags."
    if tag := strand_tag(mapped):
        return f"Its reads have the {tag} tag of a bisulfite aligner."
    if program := CONVERTING_PROGRAMS.search("\n".join(header_lines(file, "PG"))):
        return f"Its header names {program[1] or program[2]}."
    if _lack_cytosines(mapped):
        return "Its reads have lost their cytosines, as bisulfite leaves them."
    if _convert_cpgs(mapped, reference):
        return "Its reads have T for C at CpGs alone, as TAPS and 5-base leave them."
    return None


def _lack_cytosines(reads: Reads) -> bool:
    """Converted reads lack C, or G if of the reverse strand. A telomere has only the second."""
    lacking_c = lacking_g = 0
    texts = [text for read in reads if (text := read.query_sequence)]
    for text in texts:
        c, g = (text.count(base) - text.count("CG") for base in "CG")
        lacking_c += g > 5 * c + 4 and "TTAGGGTTAGGG" not in text
        lacking_g += c > 5 * g + 4
    return lacking_c + lacking_g > max(0.6 * len(texts), FEWEST_READS) and lacking_c > lacking_g / 9


def _convert_cpgs(reads: Reads, reference: Path | None) -> bool:
    """Variants change about one CpG in a hundred, but copies of a repeat differ at many."""
    reads = [read for read in reads if read.mapping_quality >= SURELY_PLACED]
    reads = [read for read in reads if read.query_sequence and read.cigartuples][:300]
    seen: Counter[tuple[bool, bool]] = Counter()  # by whether in a CpG, and whether changed
    for read, original in zip(reads, _originals(reads, reference), strict=True):
        pairs = read.get_aligned_pairs(matches_only=True)
        stored = read.query_sequence or ""
        for found in re.finditer("CG|C|G", original[: len(pairs)]):
            bases = "".join(stored[offset] for offset, _ in pairs[slice(*found.span())])
            seen[found[0] == "CG", bases in ("TG", "CA", "T", "A")] += 1
    cpgs, others = (seen[kind, True] + seen[kind, False] for kind in (True, False))
    background = seen[False, True] / max(others, 1)
    return cpgs >= FEWEST_CPGS and seen[True, True] / cpgs > 0.15 + 5 * background


def _originals(reads: Reads, reference: Path | None) -> list[str]:
    """For each read, the genome's base at each of its aligned bases."""
    if not reads or reads[0].has_tag("MD"):
        return list(map(_from_md, reads))
    if not reference:
        return _from_overlaps(reads)
    key = contig_key(reads[0].reference_name or "")
    genome = next((each for name, each in sequences(reference) if contig_key(name) == key), None)
    return [
        genome.take(read.get_reference_positions(), mode="clip").tobytes().decode()
        if genome is not None and read.reference_id == reads[0].reference_id
        else ""
        for read in reads
    ]


def _from_overlaps(reads: Reads) -> list[str]:
    """Conversion spares one strand at each base, so a C or G in any read shows the genome's."""
    spared = {
        (read.reference_id, at): base
        for read in reads
        for bases in [read.query_sequence or ""]
        for offset, at in read.get_aligned_pairs(matches_only=True)
        if (base := bases[offset]) in "CG"
    }
    return [
        "".join(spared.get((read.reference_id, at), "N") for at in read.get_reference_positions())
        for read in reads
    ]


def _from_md(read: pysam.AlignedSegment) -> str:
    """Nothing without a sound MD tag."""
    try:
        pairs = read.get_aligned_pairs(matches_only=True, with_seq=True)
    except ValueError, AssertionError, IndexError:
        return ""
    return "".join(base for _, _, base in pairs).upper()
