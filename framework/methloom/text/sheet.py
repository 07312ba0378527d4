"""Sample sheets: CSV, TSV or .xlsx, as people type them and spreadsheets save them."""

import csv
import math
import os
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import islice
from pathlib import Path

from methloom.core.analysis import Job
from methloom.core.errors import InputError
from methloom.text.cells import column_key, delimited
from methloom.text.opening import lines, workbook_lines

LINEAGE_COLUMNS = ("file", "node", "parent", "time", "format", "purity")
DMR_COLUMNS = ("group", "file", "block", "input", "size_factor")
SEX_COLUMNS = ("sex", "gender")
SEXES = dict.fromkeys(["F", "FEMALE", "XX"], "F") | dict.fromkeys(["M", "MALE", "XY"], "M")
MAX_LINES = 100_000
MAX_TITLE_LINES = 50
DELIMITERS = "\t,;|"
# 1,500 is one and a half to some people and fifteen hundred to others.
DECIMAL_COMMA = re.compile(r"(?![+-]?[1-9]\d{0,2},\d{3}$)[+-]?\d+,\d+")
GROUPED_BY_POINTS = re.compile(r"[+-]?[1-9]\d{0,2}\.\d{3}")


@dataclass(frozen=True)
class Row:
    """One sample. `row[column]` is its exact text, or "" if the cell or column is absent."""

    sheet: Path
    line: int
    cells: Mapping[str, str]
    has_decimal_commas: bool = False
    """Whether some number of the sheet, such as 0,9, shows what 1,500 means."""

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")

    def error(self, cause: str) -> InputError:
        return InputError(cause, self.sheet, self.line)

    def file(self, column: str = "file") -> Path:
        """The existing file that a cell names, relative to the sheet."""
        if not self[column]:
            raise self.error(f"sample '{self['sample']}' has no {column}")
        for spelling in (self[column], self[column].replace("\\", "/")):
            path = self.sheet.absolute().parent / os.path.expanduser(spelling)  # noqa: PTH111
            if os.path.exists(path):  # noqa: PTH110 (neither of these two raises)
                return path
        raise self.error(f"there is no file {path}. Paths are relative to the sheet.")

    def number(self, column: str) -> float | None:
        """A finite number, or None for an empty cell or NA."""
        text = self[column]
        if text.upper() in ("", "NA", "N/A"):
            return None
        if self.has_decimal_commas and GROUPED_BY_POINTS.fullmatch(text):
            raise self.error(
                f"{column} '{text}' has a point, where other numbers have a decimal comma. Write "
                "it without a thousands separator, or with a comma."
            )
        is_decimal = self.has_decimal_commas or DECIMAL_COMMA.fullmatch(text)
        try:
            number = float(text.replace(",", ".") if is_decimal else text)
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            raise self.error(f"{column} '{text}' is not a plain number such as 1500 or 1.5")
        return number

    def sex(self) -> str | None:
        """One spelling for each sex, or None if it is not stated."""
        text = next(filter(None, map(self.cells.get, SEX_COLUMNS)), "").upper()
        return None if text in ("", "NA", "N/A", "UNKNOWN") else SEXES.get(text, text)


@dataclass(frozen=True)
class Sheet:
    """`columns` are the known ones that the sheet has. Rows are sorted by sample."""

    path: Path
    columns: frozenset[str]
    rows: tuple[Row, ...]


def read_sheet(
    path: Path,
    job: Job,
    required: Sequence[str] = (),
    optional: Sequence[str] = (),
    *,
    covariates: Sequence[str] = (),
    lanes: bool = False,
) -> Sheet:
    """Every sheet has a `sample` column of names, which repeat only if it may have `lanes`.

    Required cells may not be empty. `covariates` are optional too, but a title that only resembles
    one is no slip: `age_group` is not `age`.
    """
    job.inputs.append(path)
    required = list(dict.fromkeys(["sample", *required]))
    known = list(dict.fromkeys([*required, *optional, *covariates]))
    numbered = list(islice(workbook_lines(path) or lines(path), MAX_LINES + 1))
    if len(numbered) > MAX_LINES:
        raise InputError(f"a sample sheet may have at most {MAX_LINES:,} lines", path)

    records = _records(numbered, known, path)
    header_line, titles = next(records)
    columns = [column_key(title) for title in titles]
    if cause := _header_fault(titles, required, known, covariates):
        raise InputError(cause, path, header_line)
    if unused := [title for title in titles if title and column_key(title) not in known]:
        job.note(f"Columns of {path.name} that are not used: {', '.join(unused)}.")

    body = list(records)
    has_decimal_commas = any(DECIMAL_COMMA.fullmatch(cell) for _, cells in body for cell in cells)
    rows: dict[tuple[str, int], Row] = {}
    for line, cells in body:
        if not any(cells) or (cells[0].startswith("#") and not any(cells[1:])):
            continue
        row = Row(path, line, dict(zip(columns, cells, strict=False)), has_decimal_commas)
        if any(cells[len(columns) :]):
            raise row.error("more cells than the header. Put quotes around text with a comma.")
        for column in known:
            if column in required and not row[column]:
                raise row.error(f"the '{column}' cell is empty")
            if has_control_character(row[column]):
                raise row.error(f"the '{column}' cell holds a tab, line break or control character")
        if (first := rows.setdefault((name_key(row["sample"]), line * lanes), row)) is not row:
            raise row.error(f"sample '{row['sample']}' is already on line {first.line}")
    if not rows:
        raise InputError("has a header but no samples", path)
    return Sheet(path, frozenset(columns) & set(known), tuple(rows[key] for key in sorted(rows)))


def has_control_character(name: str) -> bool:
    """Such a name would break the lines and columns of every output."""
    return any(unicodedata.category(character) in ("Cc", "Zl", "Zp") for character in name)


def name_key(name: str) -> str:
    """What names are joined by: macOS may spell ü as two code points, where others use one."""
    return unicodedata.normalize("NFC", name)


def _records(
    numbered: list[tuple[int, str]], known: list[str], path: Path
) -> Iterator[tuple[int, list[str]]]:
    """(line number, cells) from the header on: the first line with most known column names."""

    def known_titles(choice: tuple[int, str]) -> tuple[int, int]:
        titles = delimited(numbered[choice[0]][1], choice[1])
        return sum(column_key(title) in known for title in titles), len(titles) > 1

    candidates = range(min(len(numbered), MAX_TITLE_LINES))
    start, delimiter = max(((i, each) for i in candidates for each in DELIMITERS), key=known_titles)
    if numbered[0][1].startswith("sample\t"):  # so no cell of a staged sheet can pose as its header
        start, delimiter = 0, "\t"
    texts = (text + "\n" for _, text in numbered[start:])
    reader = csv.reader(texts, delimiter=delimiter, skipinitialspace=True)
    line = start
    try:
        for cells in reader:
            yield numbered[line][0], [cell.strip() for cell in cells]
            line = start + reader.line_num
    except csv.Error as error:
        raise InputError(f"not a CSV or TSV row: {error}", path, numbered[line][0]) from error


def _header_fault(
    titles: list[str], required: list[str], known: list[str], covariates: Sequence[str]
) -> str | None:
    columns = [column_key(title) for title in titles]
    for column in known:
        if columns.count(column) > 1:
            return f"there are two '{column}' columns"
        if column in columns or column in covariates:
            continue
        for title, key in zip(titles, columns, strict=True):
            if len(titles) > 1 and key not in known and _resembles(key, column):
                return (
                    f"there is no column '{column}', but there is '{title}'. Rename it: to "
                    f"'{column}' to use it, or to something unlike that to leave it out."
                )
        if column in required:
            return (
                f"there is no column '{column}'. The header needs {', '.join(required)}, "
                f"separated by commas or tabs; it has {', '.join(titles):.200}"
            )
    return None


def _resembles(title: str, column: str) -> bool:
    # 0.8 takes 'parnt' for 'parent' but neither 'patient' for it nor 'note' for 'node'.
    return (
        title.startswith(column)
        or sorted(title) == sorted(column)
        or SequenceMatcher(None, title[:100], column).ratio() >= 0.8
    )
