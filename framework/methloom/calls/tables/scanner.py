"""The compiled loop that turns a block of a per-cytosine table into columns."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from methloom.compiled.jit import inline, jit
from methloom.core.errors import InputError
from methloom.core.readers import Source
from methloom.text.opening import NOT_TEXT, blocks
from methloom.threads import streamed

SKIPPED, NUMBER, LEVEL, WORD, NAME = range(5)
"""Kinds of column. A level may have a decimal comma and a percent sign. Of a word, the first 8
bytes are kept; of a name, a hash and its place."""
TEXT, SPACE, DELIMITER, QUOTE, LINE_END = range(5)
QUOTED = 256
"""Where a second table of the bytes' classes starts, which holds between quotes."""
HASH_MARK, ZERO, POINT, COMMA, PERCENT, PLUS, MINUS, LETTER_E = b"#0.,%+-e"
LOWER_CASE = b"\x20"
FNV_PRIME = 0x100000001B3
POWERS = 10.0 ** np.arange(23)
HELD_BYTES = 2000
MAX_DIGITS = 18  # so that an int64 cannot overflow


class Block:
    """Some rows of a table, by column title."""

    def __init__(
        self,
        path: Path,
        text: bytes,
        titles: Sequence[str],
        cells: NDArray[np.int64],
        places: NDArray[np.int64],
    ) -> None:
        self.path, self._text = path, text
        self._cells: dict[str, NDArray[np.int64]] = dict(zip(titles, cells, strict=True))
        self._lines, self._name_starts, self._name_ends = places

    def __len__(self) -> int:
        return len(self._lines)

    def __contains__(self, title: str) -> bool:
        return title in self._cells

    def numbers(self, title: str) -> NDArray[np.float64]:
        """NaN where a cell is no number."""
        return self._cells[title].view(np.float64)

    def whole_numbers(self, title: str, highest: int, lowest: int = 0) -> NDArray[np.int64]:
        numbers = self.numbers(title)
        valid = (numbers >= lowest) & (numbers <= highest) & (numbers == np.floor(numbers))
        self.require(valid, f"'{title}' must be a whole number from {lowest} to {highest:,}")
        return numbers.astype(np.int64)

    def is_any(
        self, title: str, *words: str, prefix: bool = False, skip: int = 0
    ) -> NDArray[np.bool_]:
        """Whether a word, less its first `skip` letters, is or starts with any of `words`.

        Case matters only in a word of one letter, as in the modification codes c and C.
        """
        cells, found = self._cells[title], np.zeros(len(self), bool)
        cells = cells >> 8 * skip if skip else cells
        for word in words:
            compared = cells & (256 ** len(word) - 1) if prefix else cells
            lower = int.from_bytes(LOWER_CASE * len(word)) * (len(word) > 1)
            found |= compared | lower == int.from_bytes(word.encode(), "little") | lower
        return found

    def names(self, title: str) -> tuple[list[str], NDArray[np.int64]]:
        """The distinct names, and each row's index into them."""
        hashes = self._cells[title]
        runs = np.flatnonzero(np.r_[True, hashes[1:] != hashes[:-1]])
        _, first, indices = np.unique(hashes[runs], return_index=True, return_inverse=True)
        names = []
        for row in runs[first]:
            try:
                names.append(self._text[self._name_starts[row] : self._name_ends[row]].decode())
            except UnicodeDecodeError as error:
                raise InputError(NOT_TEXT, self.path, int(self._lines[row])) from error
        if "" in names:
            self.require(self._name_ends > self._name_starts, "the chromosome is missing")
        return names, np.repeat(indices, np.diff(runs, append=len(hashes)))

    def occurrences(self, motif: bytes) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The row, and the offset in the text, of each two-letter `motif` after a row's name."""
        text = np.frombuffer(self._text, np.uint8)
        offsets = np.flatnonzero((text[:-1] == motif[0]) & (text[1:] == motif[1]))
        rows = np.searchsorted(self._name_ends, offsets) - 1
        line_ends = np.flatnonzero(text == ord("\n"))
        row_ends = line_ends[np.searchsorted(line_ends, self._name_ends)]
        within = (rows >= 0) & (offsets < row_ends[rows])
        return rows[within], offsets[within]

    def require(self, valid: NDArray[np.bool_], cause: str) -> None:
        """Refuse the first row that is not valid, quoting it."""
        if not valid.all():
            row = int(valid.argmin())
            start = self._text.rfind(b"\n", 0, self._name_starts[row]) + 1
            cells = self._text[start : self._text.find(b"\n", start)].decode(errors="replace")
            quoted = f"{' '.join(cells.split()):.120}"
            raise InputError(f"{cause}. The line is {quoted!r}.", self.path, int(self._lines[row]))


def scan_table(
    source: Source,
    titles: Sequence[str],
    kinds: Mapping[str, int],
    cuts: tuple[str, str],
    first_line: int,
) -> Iterator[Block]:
    """The rows from `first_line` on. Each has a cell for each title, and one of them is a name.

    `cuts` are the delimiter, and what cuts as spaces do. The rule is that of `Preview.rows`.
    """
    classes = np.full((2, QUOTED), TEXT, np.uint8)
    classes[0, ord("\t")] = SPACE
    classes[0, ord(cuts[0])] = DELIMITER
    classes[:, list(f" {cuts[1]}".encode())] = SPACE
    classes[:, list(b'"\n')] = QUOTE, LINE_END
    column_kinds = np.array([kinds.get(title, SKIPPED) for title in titles], np.uint8)

    def scanned(numbered: tuple[int, int, bytes]) -> Block:
        line, capacity, text = numbered
        capacity += 1
        cells = np.empty((len(titles), capacity), np.int64)
        places = np.empty((3, capacity), np.int64)
        characters = np.frombuffer(text, np.uint8)
        rows, line, width = _scan(
            characters,
            classes.ravel(),
            column_kinds,
            line,
            first_line,
            cells,
            cells.view("f8"),
            places,
        )
        if width:
            cause = f"{width} columns, where the first row has {len(titles)}. Is the file whole?"
            raise InputError(cause, source.path, line)
        return Block(source.path, text, titles, cells[:, :rows], places[:, :rows])

    texts = _positions_whole(blocks(source.path)) if "code" in titles else blocks(source.path)
    return filter(len, streamed(scanned, _numbered(texts), source.threads))


def _positions_whole(texts: Iterator[bytes]) -> Iterator[bytes]:
    """The last lines of a block go to the next, so far as they start with the same two cells."""
    held = b""
    for text in texts:
        text = held + text
        last = text.rfind(b"\n", 0, -1) + 1
        place = b"".join(re.findall(rb"[^\s,;]*[\s,;]", text[last:])[:2])
        start = text.find(b"\n" + place, max(0, last - HELD_BYTES)) + 1
        start = 0 if text.startswith(place) and last < HELD_BYTES else start
        held = text[start:]
        yield text[:start]
    yield held


def _numbered(texts: Iterator[bytes]) -> Iterator[tuple[int, int, bytes]]:
    """Each with the number of its first line, and how many lines it has."""
    line = 1
    for text in texts:
        lines = int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord("\n")))
        yield line, lines, text
        line += lines


@jit
def _scan(
    text: NDArray[np.uint8],
    classes: NDArray[np.uint8],
    kinds: NDArray[np.uint8],
    line: int,
    first_line: int,
    cells: NDArray[np.int64],
    numbers: NDArray[np.float64],
    places: NDArray[np.int64],
) -> tuple[int, int, int]:
    """Fill `cells` (columns, rows), which `numbers` views, and `places` (3, rows).

    Returns the rows read, the line reached, and that line's width if it is wrong, or else 0.
    `text` ends in a line feed, which stops every inner loop.
    """
    at, row = 0, 0
    while at < len(text):
        if line < first_line or text[at] == HASH_MARK:
            while classes[text[at]] != LINE_END:
                at += 1
        column, filled, table = 0, 0, 0
        while True:
            while classes[table + text[at]] == SPACE or classes[text[at]] == QUOTE:
                table ^= QUOTED * (classes[text[at]] == QUOTE)
                at += 1
            start, value = at, 0
            kind = kinds[column] if column < len(kinds) else SKIPPED
            if kind in (NUMBER, LEVEL):
                while ZERO <= text[at] <= ZERO + 9:
                    value = 10 * value + text[at] - ZERO
                    at += 1
                if classes[table + text[at]] != TEXT and 0 < at - start <= MAX_DIGITS:
                    numbers[column, row] = value
                else:
                    numbers[column, row], at = _decimal(text, classes, table, start, kind == LEVEL)
            elif kind == WORD:
                while classes[table + text[at]] == TEXT and at < start + 8:
                    value |= text[at] << 8 * (at - start)
                    at += 1
                cells[column, row] = value
            elif kind == NAME:
                while classes[table + text[at]] == TEXT:
                    value = (value + text[at] + 1) * FNV_PRIME
                    at += 1
                cells[column, row], places[1, row], places[2, row] = value, start, at
            while classes[table + text[at]] == TEXT:
                at += 1
            column += 1
            if at > start:
                filled = column
            while classes[table + text[at]] == SPACE or (table and classes[text[at]] == QUOTE):
                table *= classes[text[at]] != QUOTE
                at += 1
            if classes[text[at]] == LINE_END:
                break
            at += classes[table + text[at]] == DELIMITER
        if 0 < filled <= len(kinds) <= column:
            places[0, row] = line
            row += 1
        elif filled:
            return row, line, filled
        at += 1
        line += 1
    return row, line, 0


@inline
def _decimal(
    text: NDArray[np.uint8], classes: NDArray[np.uint8], table: int, at: int, is_level: bool
) -> tuple[float, int]:
    """An unsigned number such as 0.75 or 6e+05, or NaN; and how far it was read."""
    value, digits, exponent, in_fraction = 0.0, 0, 0, False
    comma = COMMA if is_level and classes[table + COMMA] == TEXT else POINT
    while True:
        if ZERO <= text[at] <= ZERO + 9:
            value = 10 * value + (text[at] - ZERO)
            digits += 1
            exponent -= in_fraction
        elif (text[at] == POINT or text[at] == comma) and not in_fraction:
            in_fraction = True
        else:
            break
        at += 1
    if text[at] | 0x20 == LETTER_E:
        sign = -1 if text[at + 1] == MINUS else 1
        at += 2 if text[at + 1] == PLUS or text[at + 1] == MINUS else 1
        start, power = at, 0
        while ZERO <= text[at] <= ZERO + 9 and at < start + 3:
            power = 10 * power + text[at] - ZERO
            at += 1
        exponent += sign * power
        digits *= at > start
    at += is_level and text[at] == PERCENT
    if not digits or classes[table + text[at]] == TEXT:
        return np.nan, at
    scale = POWERS[abs(exponent)] if abs(exponent) < len(POWERS) else math.pow(10.0, abs(exponent))
    return value * scale if exponent >= 0 else value / scale, at
