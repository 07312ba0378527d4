"""Files of states that were called elsewhere."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat, zip_longest
from typing import ClassVar

import numpy as np

from methloom.calls.tables.layouts import COUNTS
from methloom.calls.tables.titles import role_of
from methloom.core.data import MISSING_STATE, STATES
from methloom.core.errors import InputError
from methloom.core.readers import Head, Source, StateCalls, StateReader
from methloom.genome.regions import origin_of
from methloom.text.cells import REMARK, column_key, coordinate, delimiter_of, split
from methloom.text.opening import lines
from methloom_formats.matrix_titles import PLACE_TITLES, place_columns, sample_columns

MISSING = dict.fromkeys(["", "n", "na", "nan", "n/a", "?", ".", "-"], MISSING_STATE)
FIRST_LINES = 10
NAMED = {word: state for state, name in enumerate(STATES) for word in (name, name[0])}


class IweInference(StateReader):
    """IWEinference's CPG_ISLANDS_<node>.txt: an island a line, of 0, 1, 2, N and ?."""

    name = "iweinference"

    def recognises(self, head: Head) -> bool:
        return bool(head.lines and re.fullmatch(r"[\dN?]+", head.lines[0][1].strip()))

    def read(self, source: Source, samples: Sequence[str]) -> StateCalls:
        text = bytearray()
        islands: list[int] = []
        for island, (number, line) in enumerate(lines(source.path)):
            line = line.strip()
            if wrong := re.search("[^012N?]", line):
                cause = f"{wrong[0]!r} is no state. There are three, 0, 1 and 2; N or ? is missing."
                raise InputError(cause, source.path, number)
            text += line.encode()
            islands += repeat(island, len(line))
        digits = np.frombuffer(text, np.int8) - ord("0")
        states = np.where(digits < len(STATES), digits, MISSING_STATE)
        return StateCalls(dict.fromkeys(samples, states), islands)


class StateTable(StateReader):
    """A table of CpGs by samples, whose states are u, p, m or 0, 1, 2."""

    name = "states"
    first_digit: ClassVar[int] = 0

    def recognises(self, head: Head) -> bool:
        """With digits, 1 and 2 alone fit both numberings; so do 0 and 1, where 1 may be either."""
        seen = _states_seen(head)
        digits = seen - NAMED.keys()
        return bool(seen) and digits <= set("012")

    def read(self, source: Source, samples: Sequence[str]) -> StateCalls:
        path, table = source.path, _table(lines(source.path))
        header_line, titles = next(table)
        columns = sample_columns(titles, samples, path, header_line)
        places = place_columns(titles, columns)
        chrom, island = places.get("chrom"), places.get("island")
        position, origin = (places["pos"], 1) if "pos" in places else (places.get("start"), 0)

        codes = self._codes()
        states = bytearray()
        chroms, positions, islands = [], [], []
        for line, cells in table:
            if not states:
                origin = origin or origin_of(titles, cells)
            if len(cells) > len(titles):
                raise InputError("more cells than the header has", path, line)
            cells += [""] * (len(titles) - len(cells))
            try:
                states += bytes(codes[_code(cells[column])] & 0xFF for column in columns)
            except KeyError as error:
                known = ", ".join(code for code, state in codes.items() if state >= 0)
                cause = f"{error} is no state. There are three: {known}; or NA."
                raise InputError(cause, path, line) from error
            if any(not cells[column] for column in (chrom, island) if column is not None):
                raise InputError("the chromosome or island is missing", path, line)
            if island is not None:
                islands.append(cells[island])
            if chrom is not None and position is not None:
                chroms.append(cells[chrom])
                positions.append(coordinate(cells[position], path, line) - origin)
        if not states:
            raise InputError("has a header but no CpGs", path)
        by_sample = np.frombuffer(states, np.int8).reshape(-1, len(samples)).T.copy()
        return StateCalls(
            dict(zip(samples, by_sample, strict=True)),
            islands or None,
            chroms or None,
            np.array(positions, np.int64) if positions else None,
        )

    def _codes(self) -> dict[str, int]:
        digits = {str(self.first_digit + state): state for state in range(len(STATES))}
        return {**digits, **NAMED, **MISSING}


class StateTableFromOne(StateTable):
    """A table of CpGs by samples, whose states are 1, 2, 3, as in the R package lyne."""

    name = "states-123"
    first_digit = 1

    def recognises(self, head: Head) -> bool:
        seen = _states_seen(head)
        return bool(seen) and seen <= set("123")


class TwoStateTable(StateTable):
    """A table of CpGs by samples, with 0 for unmethylated and 1 for methylated."""

    name = "states-01"

    def recognises(self, head: Head) -> bool:
        seen = _states_seen(head)
        return "1" in seen and seen <= set("01")

    def _codes(self) -> dict[str, int]:
        return {"0": NAMED["u"], "1": NAMED["m"], **MISSING}


def _table(numbered: Iterable[tuple[int, str]]) -> Iterator[tuple[int, list[str]]]:
    """The header and the rows, cut at the header's delimiter."""
    delimiter = ""
    for number, line in numbered:
        if REMARK.match(line) and (delimiter or not re.match(r"(?i)#chr\w*[\t,;]", line)):
            continue
        cut_at = delimiter or delimiter_of(line)
        cells = split(line, cut_at)
        if len(cells) > (0 if delimiter else 1):  # a title above the header has one cell
            delimiter = cut_at
            yield number, cells


def _code(cell: str) -> str:
    """pandas writes 1.0 for 1 in a column with gaps."""
    return cell.casefold().removesuffix(".0")


def _states_seen(head: Head) -> set[str]:
    """Most files show in their first lines that they hold other numbers, which saves time."""
    early = _values_in(head.lines[:FIRST_LINES], check_header=False)
    return early if any(value[1:].isdigit() for value in early) else _values_in(head.lines)


def _values_in(numbered: Iterable[tuple[int, str]], check_header: bool = True) -> set[str]:
    """Those, other than missing, of the columns that hold neither places nor remarks."""
    table = (cells for _, cells in _table(numbered))
    titles = next(table, [])
    counts = [title for title in titles if role_of(title) in (*COUNTS, "level")]
    # Samples may be called M, N and U, but hardly N and X, as the counts of DSS are.
    if len(counts) > 1 and (max(map(len, counts)) > 1 or "x" in map(column_key, counts)):
        return set()
    samples = []
    for title, cells in zip(titles, zip_longest(*table, fillvalue=""), strict=False):
        seen = set(map(_code, cells)) - MISSING.keys()
        remark = seen and not any(value[0].isdigit() or value in NAMED for value in seen)
        if not (remark or column_key(title) in PLACE_TITLES):
            samples.append((title, seen))
    numbers = [title for title, _ in samples if title.isdigit()]
    is_a_row = check_header and len(set(numbers)) < len(numbers)
    if len(samples) < 2 or is_a_row:
        return set()
    return set().union(*(seen for _, seen in samples))
