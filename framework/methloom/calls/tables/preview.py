"""The first lines of a per-cytosine table, as the formats look at them."""

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache

from methloom.calls.tables.titles import name_several_samples, role_of
from methloom.core.readers import Head
from methloom.text.cells import REMARK, column_key, delimiter_of, is_number, split

SAMPLE_TITLES = ("sample", "sample_id", "sample_name", "cell", "cell_id", "barcode")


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
    def delimiter(self) -> str:
        return delimiter_of(self.head.lines[self.first][1])

    @cached_property
    def _whole_rows(self) -> list[list[str]]:
        """No cell of these tables holds a space, so spaces cut too, as in older modkit files."""
        lines = [line for _, line in self.head.lines[self.first :] if not line.startswith("#")]
        is_plain = not re.search(rf'[^\S\t]|["{self.extra_separators}]', "".join(lines))
        if is_plain and lines and self.delimiter == "\t":  # as tools write it, and far faster
            return [cells.split("\t") for line in lines if (cells := line.rstrip("\t"))]
        spaces = {ord(each): " " for each in self.extra_separators}
        rows = (split(line.translate(spaces), self.delimiter) for line in lines)
        return [[word for cell in row for word in cell.split() or [""]] for row in rows if row]

    @cached_property
    def width(self) -> int:
        """The columns of a line. The first row may end in empty cells."""
        if not self._whole_rows:
            return 0
        is_open = self.head.lines[self.first][1].rstrip(" ").endswith(self.delimiter)
        return max(map(len, self._whole_rows[: None if is_open else 1]))

    @cached_property
    def _whole_titles(self) -> list[str]:
        for _, line in self.head.lines[: self.first if self.width else 0][::-1]:
            for titles in split(line.lstrip("#"), self.delimiter), split(line.lstrip("#"), " "):
                # A remark may have as many words by chance, but hardly two that name columns.
                if len(set(map(role_of, titles)) - {""}) < 2 and titles[:1] != [""]:
                    continue
                if len(titles) == self.width:
                    return titles
                if len(titles) == self.width - 1 and self._has_row_names():
                    return ["", *titles]  # R gives them no title
        return []

    def _has_row_names(self) -> bool:
        names = [row[0] for row in self._whole_rows]
        return len(set(names)) == len(names)

    @cached_property
    def places(self) -> list[int]:
        """The columns that count: neither row names, nor empty throughout."""
        first = int(self._whole_titles[:1] == [""])
        return [
            at
            for at in range(first, self.width)
            if any(at < len(row) and row[at] for row in self._whole_rows)
        ]

    @cached_property
    def rows(self) -> list[list[str]]:
        if {len(self.places)} == {self.width, *map(len, self._whole_rows)}:
            return self._whole_rows
        return [
            [row[at] if at < len(row) else "" for at in self.places] for row in self._whole_rows
        ]

    @cached_property
    def titles(self) -> list[str]:
        """One for each column; none if no line above the table has that many."""
        return [self._whole_titles[at] for at in self.places] if self._whole_titles else []

    @property
    def first_row(self) -> list[str]:
        return self.rows[0] if self.rows else []

    def has_several_samples(self) -> bool:
        """Side by side, or one below another."""
        return name_several_samples(self.titles) or any(
            column_key(title) in SAMPLE_TITLES and len({row[at] for row in self.rows}) > 1
            for at, title in enumerate(self.titles)
        )

    def numbers(self, column: int) -> list[float]:
        return [float(row[column]) for row in self.rows if is_number(row[column])]

    @cached_property
    def spans(self) -> list[tuple[str, float, float]]:
        """(chrom, start, width) of the rows of a BED-like table."""
        return self.spans_in(0, 1, 2) if len(self.places) > 2 else []

    def spans_in(self, chrom: int, start: int, end: int) -> list[tuple[str, float, float]]:
        return [
            (row[chrom], float(row[start]), float(row[end]) - float(row[start]))
            for row in self.rows
            if is_number(row[start]) and is_number(row[end])
        ]


def preview_of(head: Head, extra_separators: str = "") -> Preview:
    """Every format asks about the same head, which is cut only once."""
    preview = _cached(head, "")
    first_row = head.lines[preview.first][1] if preview.first < len(head.lines) else ""
    return _cached(head, extra_separators) if set(extra_separators) & set(first_row) else preview


_cached = lru_cache(maxsize=8)(Preview)
