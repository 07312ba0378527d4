"""Cutting the lines of tables into cells, as tools and spreadsheets write them."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path

from methloom.core.errors import InputError
from methloom.text.opening import lines

MAX_POSITION = 2**32 - 2
REMARK = re.compile(r'\s*"?(#|(track|browser)\s)')
GROUPED_DIGITS = re.compile(r"[1-9]\d{0,2}([, '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}]\d{3})+")
NUMBER = r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?"
is_number = re.compile(NUMBER).fullmatch
SPACED_NUMBERS = re.compile(r'\S +"?\d\S* +\S')
# Not 1.000, which is one to some people and a thousand to others.
DECIMAL = re.compile(r"(?![1-9]\d{0,2}\.\d{3}$)\+?\d+(\.\d*)?([eE][+-]?\d{1,2})?")


def rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    """(line number, cells) of each line but comments, `track` lines and empty rows."""
    for number, line in lines(path):
        if not REMARK.match(line) and (cells := split(line)):
            yield number, cells


def delimiter_of(line: str) -> str:
    """A tab if the line has one; else its first semicolon or comma; else a space.

    A comma that comes after columns cut by spaces, as in a BED colour, is no delimiter.
    """
    if "\t" in line.strip():
        return "\t"
    found = re.search("[;,]", re.sub(r'"[^"]*"', lambda text: "x" * len(text[0]), line))
    return found[0] if found and not SPACED_NUMBERS.search(line, 0, found.start()) else " "


def split(line: str, delimiter: str | None = None) -> list[str]:
    """The cells of a line. A row of coordinates may mix tabs and spaces.

    A line of titles, which may hold spaces, is cut by giving the `delimiter`.
    """
    if (cut_at := delimiter or delimiter_of(line)) != " ":
        cells = delimited(line, cut_at)
        if delimiter or all(map(_is_one_value, cells[:3])):
            return cells
    return [quoted or bare for quoted, bare in re.findall(r'"([^"]*)"(?!\S)|(\S+)', line)]


def _is_one_value(cell: str) -> bool:
    return " " not in cell or bool(GROUPED_DIGITS.fullmatch(cell))


def delimited(line: str, delimiter: str) -> list[str]:
    """The cells without quotes and padding, up to the last that holds anything."""
    cells = list(map(str.strip, line.split(delimiter)))
    # csv is slow, and a quote within a cell, as in every line of a GTF, means nothing to it.
    if '\n"' in "\n".join(["", *cells]) and len(line) < csv.field_size_limit():
        quoted = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        cells = list(map(str.strip, quoted))
    while cells and not cells[-1]:
        cells.pop()
    return cells


def whole_number(cell: str) -> int | None:
    """The natural number that a cell spells, also as `6e+05` or `600,000`."""
    if len(cell) > 30:
        return None
    if cell.isdecimal():
        return int(cell)
    if GROUPED_DIGITS.fullmatch(cell):
        return int(re.sub(r"\D", "", cell))
    if DECIMAL.fullmatch(cell) and float(cell).is_integer():
        return int(float(cell))
    return None


def coordinate(cell: str, path: Path, line: int) -> int:
    value = whole_number(cell)
    if value is None or value > MAX_POSITION:
        cause = f"'{cell:.40}' is not a position: a whole number from 0 to {MAX_POSITION:,}"
        raise InputError(cause, path, line)
    return value


def column_key(title: str) -> str:
    """A column's title without regard to case and spacing: `Size factor` is `size_factor`."""
    return re.sub(r"[\s._-]+", "_", title.strip("# ").casefold())
