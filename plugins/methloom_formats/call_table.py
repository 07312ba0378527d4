"""The one reader behind every per-cytosine table. A format is a few lines of data."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from numpy.typing import NDArray

from methloom.calls.tables.layouts import COUNTS, FURTHER_NUMBERS, LEVELS, PLACES, WORDS, fitted
from methloom.calls.tables.modifications import FOREIGN_NAMES, methylated_rows
from methloom.calls.tables.preview import Preview, preview_of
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
from methloom.text.cells import MAX_POSITION

if TYPE_CHECKING:
    from methloom.calls.tables.scanner import Block

MAX_DEPTH = 10**9  # of one strand, so that a CpG's depth fits 32 bits
MOST_ODD_LEVELS = 0.02
FORWARD_WORDS, REVERSE_WORDS, NO_STRAND_WORDS = ("+", "F", "C"), ("-", "R", "G"), (".", "*", "?")
NAME_THEM = (
    "If the columns are in another order, name them in a header: chrom, pos, methylated, and "
    "unmethylated or total"
)
CPG_CONTEXTS = ("CG", "CpG")

Counts = tuple[NDArray[np.int64], NDArray[np.int64]]
"""(methylated, depth)"""


class CallTable(CountReader):
    """A table with a row per cytosine or CpG. Every row must agree with the format and itself."""

    layouts: ClassVar[tuple[str, ...]]
    """Each lists the columns, by their names in `layouts.PATTERNS`."""
    origin: ClassVar[int]
    """The `position` or `start` of a chromosome's first base: 0 or 1."""
    bases: ClassVar[tuple[int, int]] = (1, 3)
    """The fewest and most that a row with an end may span."""
    merged: ClassVar[bool] = False
    """Whether a row that names no strand holds both."""
    level_scales: ClassVar[dict[int, float]] = {100: 1.0, 1: 0.051}
    """What a `level` may be out of, and the rounding that it must stay below."""
    extra_separators: ClassVar[str] = ""
    is_converted: ClassVar[bool] = True

    def recognises(self, head: Head) -> bool:
        preview = preview_of(head, self.extra_separators)
        return self.layout(preview) is not None and self.is_dialect(preview)

    def is_dialect(self, preview: Preview) -> bool:
        """What tells this format from others with the same columns."""
        return True

    def layout(self, preview: Preview) -> list[str] | None:
        return next(filter(None, (fitted(layout, preview) for layout in self.layouts)), None)

    def column(self, name: str, preview: Preview) -> list[str]:
        """Its cells in the first rows; none if the file's layout lacks it."""
        names = self.layout(preview) or []
        return [row[names.index(name)] for row in preview.rows] if name in names else []

    def read(self, source: Source) -> Iterator[Cytosines]:
        from methloom.calls.tables import scanner

        preview = preview_of(source.head, self.extra_separators)
        line = source.head.lines[preview.first][0] if preview.rows else None
        names = self.layout(preview)
        if names is None or line is None:
            cause = f"is not in the format '{self.name}', whose columns are: {self.layouts[0]}"
            raise InputError(cause, source.path, line)
        kinds = {
            **dict.fromkeys(PLACES + COUNTS + FURTHER_NUMBERS, scanner.NUMBER),
            **dict.fromkeys(LEVELS, scanner.LEVEL),
            **dict.fromkeys(WORDS, scanner.WORD),
            "chrom": scanner.NAME,
        }
        name_at = dict(zip(preview.places, names, strict=True))
        titles = [name_at.get(at, "") for at in range(preview.width)]
        cuts = preview.delimiter, self.extra_separators
        for block in scanner.scan_table(source, titles, kinds, cuts, line):
            rows = self.cytosines(block, source)
            yield methylated_rows(rows, block, source) if "code" in block else rows

    def cytosines(self, block: Block, source: Source) -> Cytosines:
        title = "position" if "position" in block else "start"
        positions = block.whole_numbers(title, MAX_POSITION, self.origin) - self.origin
        strands = self._strands(block)
        in_cpg = block.is_any("context", *CPG_CONTEXTS, prefix=True) if "context" in block else None
        if "end" in block:
            # Ends are the same number 0-based half-open as 1-based closed.
            widths = block.whole_numbers("end", MAX_POSITION) - positions
            block.require(
                (widths >= self.bases[0]) & (widths <= self.bases[1]),
                f"a row must span one cytosine or one CpG, as the format '{self.name}' writes it",
            )
            if widths.max() > 1:
                positions += (widths == 2) & (strands == REVERSE)
                strands[(widths == 2) & (strands == UNSTRANDED)] = FORWARD
                in_cpg = widths < 3 if in_cpg is None else in_cpg
        if "name" in block:
            block.require(
                ~block.is_any("name", *FOREIGN_NAMES),
                "the name is that of another modification or context. Give the rows of 5mC in CpGs",
            )
        methylated, depth = self.counts(block, source)
        block.require(methylated <= depth, f"more methylated reads than reads. {NAME_THEM}")
        if "level" in block:
            self._check_level(block, methylated, depth)
        if "flag" in block:
            block.require(block.numbers("flag") <= 1, f"the 7th column is not 0 or 1. {NAME_THEM}")
        chroms, contigs = block.names("chrom")
        return Cytosines(
            chroms,
            contigs,
            positions,
            strands,
            methylated,
            depth,
            in_cpg,
            is_converted=self.is_converted,
        )

    def _check_level(
        self, block: Block, methylated: NDArray[np.int64], depth: NDArray[np.int64]
    ) -> None:
        levels = block.numbers("level")
        disagrees = (depth > 0) & ~np.isnan(levels)
        stated = (block.numbers(title) for title in ("level_depth", "depth") if title in block)
        for reads in (depth, *stated):
            with np.errstate(divide="ignore", invalid="ignore"):
                shares = np.minimum(methylated / reads, 1)
            for whole, rounding in self.level_scales.items():
                disagrees &= np.abs(levels - whole * shares) >= rounding
                if not disagrees.any():
                    return
        block.require(~disagrees, f"the level disagrees with the counts. {NAME_THEM}")

    def _strands(self, block: Block) -> NDArray[np.int8]:
        strands = np.full(len(block), FORWARD if self.merged else UNSTRANDED, np.int8)
        for title in ("strand", "base"):
            if title in block:
                forward = block.is_any(title, *FORWARD_WORDS)
                reverse = block.is_any(title, *REVERSE_WORDS)
                known = forward | reverse | block.is_any(title, *NO_STRAND_WORDS)
                block.require(known, f"'{title}' is none of + - F R C G . * ?")
                strands = np.where(forward | reverse, reverse, strands).astype(np.int8)
        return strands

    def counts(self, block: Block, source: Source) -> Counts:
        """A level is used only where the format has no methylated count."""
        found = {name: block.whole_numbers(name, MAX_DEPTH) for name in COUNTS if name in block}
        if "methylated" not in found:
            title, whole = ("fraction", 1) if "fraction" in block else ("percent", 100)
            return reads_at_level(block, title, whole, found["depth"]), found["depth"]
        if "unmethylated" not in found:
            return found["methylated"], found["depth"]
        called = found["methylated"] + found["unmethylated"]
        if "other" in found:
            called += found["other"]
        if "depth" in found:
            block.require(called <= found["depth"], f"the counts exceed the coverage. {NAME_THEM}")
        return found["methylated"], called


def reads_at_level(
    block: Block, title: str, whole: float | NDArray[np.int64], depth: NDArray[np.int64]
) -> NDArray[np.int64]:
    """The reads that a column of levels stands for, where `whole` would be all of them."""
    levels = block.numbers(title) / whole
    shares = np.where(depth > 0, levels, 0)
    block.require(shares <= 1, f"'{title}' must be a number from 0 to {np.max(whole)}")
    exact = shares * depth
    reads = np.rint(exact).astype(np.int64)
    possible = (reads > 0) | (shares == 0)
    if np.count_nonzero(~possible) > np.count_nonzero(shares) / 2:
        block.require(
            possible, f"'{title}' stands for less than one read; it must not be a fraction"
        )
    # Levels are rounded, or cut off, at a hundredth at worst.
    possible = np.where(depth > 0, np.abs(exact - reads) <= 0.01 * depth, ~(levels > 0))
    if np.count_nonzero(~possible) > MOST_ODD_LEVELS * len(depth):
        block.require(possible, f"no number of these reads gives this level. {NAME_THEM}")
    return reads
