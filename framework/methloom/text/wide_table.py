"""Tables with a header and many columns, such as a matrix of CpGs by samples."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import batched, dropwhile, takewhile
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from methloom.core.errors import InputError
from methloom.text.cells import MAX_POSITION, REMARK, coordinate, split
from methloom.text.opening import lines

if TYPE_CHECKING:
    import polars as pl

CELLS_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class Rows:
    """Some rows of a wide table, as text. `cells` has the columns that were asked for."""

    path: Path
    lines: NDArray[np.int64]
    cells: dict[int, pl.Series]

    def text(self, column: int) -> pl.Series:
        return self.cells[column].str.strip_chars(' "').fill_null("")

    def positions(self, column: int) -> NDArray[np.int64]:
        """-1 for a cell that is empty or NA."""
        text = self.text(column).replace(["", "NA"], "-1")
        numbers = text.str.to_integer(strict=False).fill_null(-2).to_numpy(writable=True)
        for row in np.flatnonzero((numbers < -1) | (numbers > MAX_POSITION)).tolist():
            numbers[row] = coordinate(text[row], self.path, int(self.lines[row]))
        return numbers


@dataclass(frozen=True)
class WideTable:
    """The table runs from below its header to the file's end, or to a line that starts `ending`."""

    path: Path
    header_line: int
    titles: Sequence[str]
    delimiter: str
    ending: str

    def rows(self, columns: Sequence[int]) -> Iterator[Rows]:
        import polars as pl

        wanted, width = sorted(set(columns)), len(self.titles)
        for batch in batched(self._lines(), 1 + CELLS_AT_ONCE // width, strict=False):
            numbers, texts = zip(*batch, strict=True)
            frame = pl.read_csv(
                "\n".join(texts).encode(),
                has_header=False,
                separator="\t",
                quote_char=None,
                schema=dict.fromkeys(map(str, range(width)), pl.String),
                null_values="NA",
            )
            yield Rows(self.path, np.array(numbers), {at: frame.to_series(at) for at in wanted})

    def _lines(self) -> Iterator[tuple[int, str]]:
        """Each has as many cells as there are titles, with tabs between them."""
        body = dropwhile(lambda line: line[0] <= self.header_line, lines(self.path))
        width, delimiter = len(self.titles), self.delimiter
        for number, line in takewhile(lambda line: not line[1].startswith(self.ending), body):
            if REMARK.match(line) or not line.lstrip(delimiter):
                continue
            found = line.count(delimiter) + 1
            if found == width and (delimiter == "\t" or (delimiter != " " and "\t" not in line)):
                yield number, line.replace(delimiter, "\t")
                continue
            cells = split(line, delimiter)
            if not len(cells) <= width <= (len(cells) if delimiter == " " else found):
                cause = f"{len(cells)} columns, where the header has {width}. Is the file whole?"
                raise InputError(cause, self.path, number)
            cells = [cell.replace("\t", " ") for cell in cells]
            yield number, "\t".join(cells + [""] * (width - len(cells)))
