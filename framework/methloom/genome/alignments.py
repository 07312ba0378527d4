"""Opening BAM, CRAM and SAM, with no index, and with no reference but the user's own."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pysam

from methloom.core.errors import InputError, naming
from methloom.genome.contigs import Contigs
from methloom.genome.reference import sequences
from methloom.text.opening import TRUNCATED

CRAM_END, CRAM_END_BYTES = b"\xe0EOF", 38  # in the closing container (CRAM specification, 9)
FIRST_MAPPED, MOST_FIRST_BASES = 2000, 10_000_000
STRAND_TAGS = {
    "XG": ("CT", "GA"),  # Bismark, DRAGEN
    "YD": ("f", "r"),  # bwa-meth, BISCUIT
    "ZS": ("+", "-"),  # BSMAP
    "XO": ("+", "-"),  # BS-Seeker2
    "YZ": ("+", "-"),  # HISAT-3N
    "CV": ("T", "A"),  # abismal, of the read as it was sequenced
}
"""Where aligners of converted reads record the converted strand: how its two values start."""


@contextmanager
def open_alignments(path: Path, reference: Path | None) -> Iterator[pysam.AlignmentFile]:
    """htslib's failures, while opening or while the block reads, become an `InputError`."""
    pysam.set_verbosity(0)
    with ExitStack() as stack:
        fasta = None
        if is_cram := _is_whole_cram(path):
            if reference is None:
                raise InputError("is CRAM: give the genome it was aligned to as --reference", path)
            fasta = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "reference.fa"
            with _opened(path, None, TRUNCATED) as file:
                names = file.references
            _write_for_cram(fasta, reference, names)
        other_reference = " Or it was made with another reference." if is_cram else ""
        file = stack.enter_context(_opened(path, fasta, TRUNCATED + other_reference))
        if len(set((sample_of := _samples_by_group(file)).values())) > 1:
            with _opened(path, fasta, TRUNCATED + other_reference) as again:
                _require_one_sample(again, sample_of, path)
        yield file


def _samples_by_group(file: pysam.AlignmentFile) -> dict[str, str]:
    groups = (dict(re.findall(r"\t(ID|SM):([^\t]*)", line)) for line in header_lines(file, "RG"))
    return {group.get("ID", ""): group["SM"] for group in groups if group.get("SM")}


def _require_one_sample(file: pysam.AlignmentFile, sample_of: dict[str, str], path: Path) -> None:
    """A header may name samples that were filtered out, so only the reads can tell."""
    samples = filter(None, (sample_of.get(text_tag(read, "RG")) for read in file))
    first = next(samples, None)
    if other := next((sample for sample in samples if sample != first), None):
        raise InputError(
            f"holds reads of several samples: {first}, {other} and perhaps more. Part them with "
            "`samtools split`; if they are one sample, give them one SM with `samtools reheader`.",
            path,
        )


def first_reads(file: pysam.AlignmentFile) -> list[pysam.AlignedSegment]:
    """Enough of a file to tell what kind it is."""
    reads, mapped, bases = [], 0, 0
    for read in file:
        reads.append(read)
        mapped += not read.is_unmapped
        bases += max(read.query_length, 100)
        if mapped >= FIRST_MAPPED or bases >= MOST_FIRST_BASES:
            break
    return reads


def header_lines(file: pysam.AlignmentFile, kind: str) -> list[str]:
    return re.findall(rf"(?m)^@{kind}\t.*", str(file.header))


def text_tag(read: pysam.AlignedSegment, tag: str) -> str:
    """Aligners reuse tag names, often for numbers: Bowtie's XM counts mismatches."""
    try:
        value = read.get_tag(tag)
    except KeyError:
        return ""
    return value if isinstance(value, str) else ""


def strand_tag(reads: list[pysam.AlignedSegment]) -> str | None:
    """The first of `STRAND_TAGS` that any of the reads has."""
    for tag, values in STRAND_TAGS.items():
        if any(read.has_tag(tag) and text_tag(read, tag).startswith(values) for read in reads):
            return tag
    return None


def without_mate_suffix(name: str) -> str:
    return name[:-2] if name.endswith(("/1", "/2")) else name


@contextmanager
def _opened(path: Path, fasta: Path | None, cause: str) -> Iterator[pysam.AlignmentFile]:
    try:
        # As an absolute path, no name can be taken for a URL.
        file = pysam.AlignmentFile(
            str(path.absolute()),
            check_sq=False,
            reference_filename=str(fasta) if fasta else None,
        )
        try:
            if not file.references:
                raise InputError("holds unaligned reads. Align them first.", path)
            yield file
        finally:
            with suppress(OSError):  # closing repeats a read's failure
                file.close()
    except (OSError, ValueError, NotImplementedError) as error:
        raise InputError(f"{cause} ({error})", path) from error


def _is_whole_cram(path: Path) -> bool:
    with path.open("rb") as file:
        if file.read(4) != b"CRAM":
            return False
        file.seek(max(0, file.seek(0, os.SEEK_END) - CRAM_END_BYTES))
        if CRAM_END not in file.read():
            raise InputError(TRUNCATED, path)
    return True


def _write_for_cram(fasta: Path, reference: Path, names: tuple[str, ...]) -> None:
    """A plain FASTA with every one of `names`.

    htslib looks for a sequence that it lacks on the network, or wherever the CRAM's header says.
    With a stand-in, it fails a checksum instead, and only if some read needs that sequence.
    """
    contigs, lacking = Contigs(names), set(names)
    with naming(fasta), fasta.open("wb") as file:
        for name, bases in sequences(reference):
            index = contigs.find(name)
            if index is not None and names[index] in lacking and len(bases):
                lacking.remove(names[index])
                file.writelines([f">{names[index]}\n".encode(), bases.data, b"\n"])
        file.writelines(f">{name}\nN\n".encode() for name in lacking)
    pysam.FastaFile(str(fasta)).close()  # writes the index
