"""Opening BAM, CRAM and SAM, with no index, and with no reference but the user's own."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pysam

from methloom.core.errors import InputError, naming
from methloom.inputs.contigs import Contigs
from methloom.inputs.reference import sequences
from methloom.inputs.text import TRUNCATED

CRAM_END, CRAM_END_BYTES = b"\xe0EOF", 38  # in the closing container (CRAM specification, 9)


@contextmanager
def open_alignments(
    path: Path, reference: Path | None, cram_options: list[str] | None = None
) -> Iterator[pysam.AlignmentFile]:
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
        options = cram_options if is_cram else None
        yield stack.enter_context(_opened(path, fasta, TRUNCATED + other_reference, options))


@contextmanager
def _opened(
    path: Path, fasta: Path | None, cause: str, options: list[str] | None = None
) -> Iterator[pysam.AlignmentFile]:
    try:
        # As an absolute path, no name can be taken for a URL.
        file = pysam.AlignmentFile(
            str(path.absolute()),
            check_sq=False,
            reference_filename=str(fasta) if fasta else None,
            format_options=options,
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
