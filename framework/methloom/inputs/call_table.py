"""The one reader behind every per-cytosine table. A format is a few lines of data."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from numpy.typing import NDArray

from methloom.core.errors import InputError
from methloom.core.readers import (
    FORWARD,
    REVERSE,
    UNSTRANDED,
    CountReader,
    Cytosines,
    Head,
    Source,
)
from methloom.inputs.cells import MAX_POSITION
from methloom.inputs.preview import NUMBER, Preview, preview_of

if TYPE_CHECKING:
    from methloom.inputs.scanner import Block

MAX_DEPTH = 10**9  # of one strand, so that a CpG's depth fits 32 bits
FORWARD_WORDS, REVERSE_WORDS, NO_STRAND_WORDS = ("+", "F", "C"), ("-", "R", "G"), (".", "*", "?")

NUMBERS = ("position", "start", "end", "methylated", "unmethylated", "depth", "other")
LEVELS = ("fraction", "percent", "percent_unmethylated")
WORDS = ("strand", "base", "context", "code")
PATTERNS = {
    **dict.fromkeys([*NUMBERS, "number"], NUMBER),
    **dict.fromkeys([*LEVELS, "level"], rf"{NUMBER}%?|\d+,\d+|\.|NA|[Nn]a[Nn]"),
    "strand": r"[-+FR.*?]",
    "base": "[CG]",
    "context": "C[ACGTHNp]+|--",
    "code": r"([A-Za-z]|\d+)(,\S+)?",
    "genotype": "[A-Z.]+",
    "strand_calls": r"C:\S+",
    "chrom": r"\S+",
    "text": r"\S+",
}
"""What a layout's columns may be called. Those not in NUMBERS, LEVELS or WORDS are not read."""


class CallTable(CountReader):
    """A table with a row per cytosine or CpG, cut at any run of tabs and spaces."""

    layouts: ClassVar[tuple[str, ...]]
    """Each lists the columns, by their names in `PATTERNS`."""
    origin: ClassVar[int]
    """The `position` or `start` of a chromosome's first base: 0 or 1."""
    merged: ClassVar[bool] = False
    """Whether a row that names no strand holds both."""
    extra_separators: ClassVar[str] = ""

    def recognises(self, head: Head) -> bool:
        preview = preview_of(head, self.extra_separators)
        return self._layout(preview) is not None and self.is_dialect(preview)

    def is_dialect(self, preview: Preview) -> bool:
        """What tells this format from others with the same columns."""
        return True

    def _layout(self, preview: Preview) -> list[str] | None:
        row = preview.first_row
        for titles in map(str.split, self.layouts):
            patterns = [PATTERNS[title] for title in titles]
            if len(titles) == len(row) and all(map(re.fullmatch, patterns, row)):
                return titles
        return None

    def read(self, source: Source) -> Iterator[Cytosines]:
        from methloom.inputs import scanner

        preview = preview_of(source.head, self.extra_separators)
        line = source.head.lines[preview.first][0] if preview.rows else None
        titles = self._layout(preview)
        if titles is None or line is None:
            cause = f"is not in the format '{self.name}', whose columns are: {self.layouts[0]}"
            raise InputError(cause, source.path, line)
        kinds = {
            **dict.fromkeys(NUMBERS + LEVELS, scanner.NUMBER),
            **dict.fromkeys(WORDS, scanner.WORD),
            "chrom": scanner.NAME,
        }
        for block in scanner.scan_table(source, titles, kinds, preview.separators, line):
            yield self.cytosines(block, source)

    def cytosines(self, block: "Block", source: Source) -> Cytosines:
        title = "position" if "position" in block else "start"
        positions = block.whole_numbers(title, MAX_POSITION, self.origin) - self.origin
        strands = self._strands(block)
        in_cpg = block.is_any("context", "CG", "CpG", prefix=True) if "context" in block else None
        if "end" in block:
            # Ends are the same number 0-based half-open as 1-based closed.
            widths = block.whole_numbers("end", MAX_POSITION) - positions
            block.require((widths >= 1) & (widths <= 3), "a row must span one cytosine or one CpG")
            if widths.max() > 1:
                positions += (widths == 2) & (strands == REVERSE)
                strands[(widths == 2) & (strands == UNSTRANDED)] = FORWARD
                in_cpg = widths < 3 if in_cpg is None else in_cpg
        methylated, depth = self.counts(block, source)
        block.require(methylated <= depth, "more methylated reads than reads")
        return Cytosines(*block.names("chrom"), positions, strands, methylated, depth, in_cpg)

    def _strands(self, block: "Block") -> NDArray[np.int8]:
        strands = np.full(len(block), FORWARD if self.merged else UNSTRANDED, np.int8)
        for title in ("strand", "base"):
            if title in block:
                forward = block.is_any(title, *FORWARD_WORDS)
                reverse = block.is_any(title, *REVERSE_WORDS)
                known = forward | reverse | block.is_any(title, *NO_STRAND_WORDS)
                block.require(known, f"'{title}' is none of + - F R C G . * ?")
                strands = np.where(forward | reverse, reverse, strands).astype(np.int8)
        return strands

    def counts(self, block: "Block", source: Source) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """(methylated, depth). A level is used only where the format has no methylated count."""
        if "unmethylated" in block:
            methylated = block.whole_numbers("methylated", MAX_DEPTH)
            return methylated, methylated + block.whole_numbers("unmethylated", MAX_DEPTH)
        depth = block.whole_numbers("depth", MAX_DEPTH)
        if "methylated" in block:
            return block.whole_numbers("methylated", MAX_DEPTH), depth
        title, whole = ("fraction", 1) if "fraction" in block else ("percent", 100)
        return reads_at_level(block, title, whole, depth), depth


def reads_at_level(
    block: "Block", title: str, whole: float | NDArray[np.int64], depth: NDArray[np.int64]
) -> NDArray[np.int64]:
    """The reads that a column of levels stands for, where `whole` would be all of them."""
    shares = np.where(depth > 0, block.numbers(title) / whole, 0)
    block.require(shares <= 1, f"'{title}' must be a number from 0 to {np.max(whole)}")
    reads = np.rint(shares * depth).astype(np.int64)
    possible = (reads > 0) | (shares == 0)
    if np.count_nonzero(~possible) > np.count_nonzero(shares) / 2:
        block.require(
            possible, f"'{title}' stands for less than one read; it must not be a fraction"
        )
    return reads
