"""Opening plain, gzip and bgzip files. A damaged file is an error, never a partial result."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from isal import igzip, isal_zlib

from methloom.core.errors import InputError, naming

MAX_LINE = 2_000_000
BLOCK_BYTES = 1 << 20
BOM = b"\xef\xbb\xbf"
GZIP_MAGIC = b"\x1f\x8b"
# The empty block that closes every bgzip file (SAM specification, section 4.1.2).
BGZIP_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")
WORKBOOK_MAGICS = (b"PK\3\4", b"\xd0\xcf\x11\xe0")
BIGWIG_MAGIC, BIGBED_MAGIC = b"\x26\xfc\x8f\x88", b"\xeb\xf2\x89\x87"
ALIGNMENT_MAGICS = (b"BAM\1", b"CRAM", b"@HD\t", b"@SQ\t", b"@RG\t", b"@PG\t", b"@CO\t")
TRUNCATED = "is cut short or damaged. Copy or create it again."
BIGBED = "is bigBed. Convert it with bigBedToBed."

NOT_TEXT = (
    "is not UTF-8 text. Save it as UTF-8 (in a spreadsheet, as 'CSV UTF-8'); "
    "of compressed files, only gzip and bgzip are read."
)


@contextmanager
def open_bytes(path: Path) -> Iterator[BinaryIO]:
    """The file's content, decompressed. Compression is told by content, never by name."""
    if path.exists() and not path.is_file():
        raise InputError("is a folder or a pipe, where a file is needed", path)
    try:
        with naming(path), path.open("rb") as file, damage_refused(path):
            start = file.peek(len(BGZIP_END))
            if not start:
                raise InputError("is empty", path)
            if start.startswith(BGZIP_END[:4]) and start[12:14] == b"BC":
                _check_bgzip_end(file, path)
            compressed = start.startswith(GZIP_MAGIC)
            yield igzip.open(file) if compressed else file
    except OSError as error:
        if error.filename != str(path):
            raise
        raise InputError(f"cannot be read: {error.strerror}", path) from error


@contextmanager
def damage_refused(path: Path) -> Iterator[None]:
    try:
        yield
    except (EOFError, igzip.BadGzipFile, isal_zlib.error) as error:  # type: ignore[misc]
        raise InputError(TRUNCATED, path) from error


def _check_bgzip_end(file: BinaryIO, path: Path) -> None:
    """bgzip cut between two blocks is still valid gzip; only the missing end gives it away."""
    file.seek(max(0, file.seek(0, os.SEEK_END) - len(BGZIP_END)))
    if file.read() != BGZIP_END:
        raise InputError(TRUNCATED, path)
    file.seek(0)


def lines(path: Path, limit: int = MAX_LINE) -> Iterator[tuple[int, str]]:
    """(line number, text without its ending) of each line that is not blank."""
    empty = True
    with (
        open_bytes(path) as stream,
        io.TextIOWrapper(stream, encoding="utf-8-sig", errors="replace") as text,
    ):
        for number, line in enumerate(iter(lambda: text.readline(limit + 2), ""), start=1):
            line = line.rstrip("\n")
            if "\0" in line or "\N{REPLACEMENT CHARACTER}" in line:
                raise InputError(NOT_TEXT, path, number)
            if len(line) > limit:
                raise InputError(f"a line may have at most {limit:,} characters", path, number)
            if line and not line.isspace():
                empty = False
                yield number, line
    if empty:
        raise InputError("is empty", path)


def workbook_lines(path: Path) -> list[tuple[int, str]] | None:
    """Like `lines`, for a workbook's first sheet with tabs between cells. None for other files."""
    with open_bytes(path) as stream:
        if (start := stream.read(4)) not in WORKBOOK_MAGICS:
            return None
        content = start + stream.read()
    try:
        import fastexcel  # the conda package comes without it
    except ImportError as error:
        cause = "is a workbook. Save it as CSV UTF-8, or install fastexcel."
        raise InputError(cause, path) from error

    try:
        options: dict[str, Any] = {"header_row": None, "skip_rows": 0, "dtypes": "string"}
        table = fastexcel.read_excel(content).load_sheet(0, **options).to_polars()
    except fastexcel.FastExcelError as error:
        raise InputError("is no workbook that can be read. Save it as CSV UTF-8.", path) from error
    if table.is_empty():
        raise InputError("has nothing on its first sheet", path)
    text = table.write_csv(separator="\t", include_header=False)
    return list(enumerate(text.split("\n"), start=1))


def blocks(path: Path) -> Iterator[bytes]:
    """A large table in pieces of whole lines, each line ending in a line feed."""
    with open_bytes(path) as stream:
        block = stream.read(BLOCK_BYTES).removeprefix(BOM)
        while block:
            rest = stream.readline(MAX_LINE)
            if len(rest) == MAX_LINE:
                raise InputError(f"a line may have at most {MAX_LINE:,} characters", path)
            block += rest
            if b"\r" in block:
                block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            yield block if block.endswith(b"\n") else block + b"\n"
            block = stream.read(BLOCK_BYTES)
