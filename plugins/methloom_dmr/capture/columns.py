"""Streaming chosen columns of a long BED-like table."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from methloom.core.errors import InputError
from methloom.text.cells import MAX_POSITION, REMARK, delimiter_of, split, whole_number
from methloom.text.opening import NOT_TEXT, blocks

BATCH_BYTES = 1 << 23
COORDINATES = ("start", "end")
LOCUS = r"(\S+)[:._-](\d{1,10})(?:[:._-]|\.\.)(\d{1,10})"
"""A bin's name that gives its place, such as chr1:1-100 or chr1.1.100."""
DENSITY = re.compile(r"\d{1,6}([.,]\d*)?([eE](-\d+|\+?0+))?")


@dataclass(frozen=True)
class Columns:
    """Where the data begin, and each wanted column's index by the name that it is to get."""

    path: Path
    first_line: int
    texts: Mapping[str, int]
    numbers: Mapping[str, int]
    """Natural numbers, which come back as UInt32."""
    titles: Mapping[int, str]
    """What the file calls its columns, for messages."""
    hundredths: tuple[str, ...] = ()
    """Those of the numbers that may be fractional. They come back times 100, rounded."""

    def batches(self) -> Iterator[pl.DataFrame]:
        """polars reads a regular batch; any other is read line by line, as people write them."""
        line = 1
        for batch in _joined(blocks(self.path)):
            while line < self.first_line and batch:
                line, batch = line + 1, batch.partition(b"\n")[2]
            table = self._regular(batch) if batch else None
            lines = batch.count(b"\n") if table is None else len(table)
            table = self._irregular(batch, line) if table is None else table
            line += lines
            if len(table):
                yield table

    def located(self, batch: pl.DataFrame) -> pl.DataFrame:
        """With chrom, start and end taken from the names that the batch has as its chrom."""
        parts = batch["chrom"].str.extract_groups(f"^{LOCUS}$").struct.unnest()
        chrom, start, end = parts[:, 0], *parts[:, 1:].cast(pl.UInt32, strict=False)
        if len(wrong := batch["chrom"].filter(start.is_null() | end.is_null())):
            raise InputError(f"the bin '{wrong[0]:.40}' is not named like chr1:1-100", self.path)
        return batch.with_columns(chrom=chrom, start=start, end=end)

    def _regular(self, batch: bytes) -> pl.DataFrame | None:
        first = batch[: batch.index(b"\n")].decode(errors="replace")
        separator = delimiter_of(first)
        width = first.count(separator) + 1
        wanted = {**self.texts, **self.numbers}
        if max(wanted.values()) >= width:
            return None
        # R writes 6e+05 for a position, and pandas may write 3.0 for a count.
        always = (*COORDINATES, *self.hundredths)
        floats = [name for name in self.numbers if name in always or "." in first]
        types = {wanted[name]: pl.Float64 if name in floats else pl.UInt32 for name in self.numbers}
        schema = {str(index): types.get(index, pl.String) for index in range(width)}
        try:
            table = pl.read_csv(
                batch,
                has_header=False,
                separator=separator,
                schema=schema,
                columns=sorted(set(wanted.values())),
            ).select(pl.col(str(index)).alias(name) for name, index in wanted.items())
        except pl.exceptions.PolarsError:
            return None
        table = table.with_columns((pl.col(name) * 100).round() for name in self.hundredths)
        exact = table.with_columns(pl.col(floats).cast(pl.UInt32, strict=False))
        if any(column.has_nulls() for column in exact):
            return None
        plain = not table["chrom"].unique().str.contains(r'^$|\s|^"?#').any()
        whole = all((exact[name] == table[name]).all() for name in floats)
        return exact if plain and whole else None

    def _irregular(self, batch: bytes, first_line: int) -> pl.DataFrame:
        try:
            texts = batch.decode().split("\n")
        except UnicodeDecodeError as error:
            raise InputError(NOT_TEXT, self.path) from error
        rows = []
        for line, text in enumerate(texts, first_line):
            if not REMARK.match(text) and (cells := split(text)):
                words = [self._cell(cells, index, line) for index in self.texts.values()]
                numbers = [self._number(cells, name, line) for name in self.numbers]
                rows.append((*words, *numbers))
        schema = {**dict.fromkeys(self.texts, pl.String), **dict.fromkeys(self.numbers, pl.UInt32)}
        return pl.DataFrame(rows, schema, orient="row")

    def _cell(self, cells: list[str], index: int, line: int) -> str:
        if index >= len(cells) or not cells[index]:
            raise InputError(f"{self._title(index)} is empty", self.path, line)
        return cells[index]

    def _number(self, cells: list[str], name: str, line: int) -> int:
        cell = self._cell(cells, self.numbers[name], line)
        if name in self.hundredths:
            if not DENSITY.fullmatch(cell):
                cause = f"{self._title(self.numbers[name])} holds '{cell:.40}', which is no density"
                raise InputError(cause, self.path, line)
            return round(100 * float(cell.replace(",", ".")))
        if (number := whole_number(cell)) is not None and number <= MAX_POSITION:
            return number
        cause = f"{self._title(self.numbers[name])} holds '{cell:.40}', which is not a "
        if name in COORDINATES:
            raise InputError(f"{cause}position", self.path, line)
        raise InputError(
            f"{cause}count. Give raw counts of reads, as whole numbers: the noise of normalised "
            "values cannot be known.",
            self.path,
            line,
        )

    def _title(self, index: int) -> str:
        return f"column '{self.titles[index]}'" if index in self.titles else f"column {index + 1}"


def _joined(pieces: Iterator[bytes]) -> Iterator[bytes]:
    held: list[bytes] = []
    for piece in pieces:
        held.append(piece)
        if sum(map(len, held)) >= BATCH_BYTES:
            yield b"".join(held)
            held = []
    if held:
        yield b"".join(held)
