"""The first lines of a per-cytosine table, as the formats look at them."""

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache

from methloom.core.readers import Head
from methloom.inputs.cells import REMARK

NUMBER = r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?"
is_number = re.compile(NUMBER).fullmatch


@dataclass(frozen=True)
class Preview:
    """A head cut into cells. The table starts at the first line with two numbers."""

    head: Head
    extra_separators: str = ""

    @cached_property
    def first(self) -> int:
        """The index in `head.lines` of the first row."""
        for index, (_, line) in enumerate(self.head.lines):
            cells = re.split(r'[\s",;]+', line)
            if not REMARK.match(line) and sum(bool(is_number(c)) for c in cells) >= 2:
                return index
        return len(self.head.lines)

    @property
    def header(self) -> str:
        return "\n".join(line for _, line in self.head.lines[: self.first])

    @cached_property
    def separators(self) -> str:
        line = self.head.lines[self.first][1].strip()
        delimiter = ";" if ";" in line else ","
        delimited = "\t" not in line and line.count(delimiter) > line.count(" ") / 2 + 1
        return ' \t"' + delimiter * delimited + self.extra_separators

    @cached_property
    def rows(self) -> list[list[str]]:
        lines = [line for _, line in self.head.lines[self.first :] if not line.startswith("#")]
        if not lines:
            return []
        cell = re.compile(f"[^{re.escape(self.separators)}]+")
        return list(filter(None, map(cell.findall, lines)))

    @property
    def first_row(self) -> list[str]:
        return self.rows[0] if self.rows else []

    @cached_property
    def spans(self) -> list[tuple[str, float, float]]:
        """(chrom, start, width) of the rows of a BED-like table."""
        return [
            (row[0], float(row[1]), float(row[2]) - float(row[1]))
            for row in self.rows
            if len(row) > 2 and is_number(row[1]) and is_number(row[2])
        ]


@lru_cache(maxsize=4)
def preview_of(head: Head, extra_separators: str = "") -> Preview:
    """Every format asks about the same head, which is cut only once."""
    return Preview(head, extra_separators)
