"""Telling a file of per-CpG calls from one of captured reads or their counts."""

from itertools import islice
from pathlib import Path

from methloom.calls.converted_reads import sign_of_calls
from methloom.core.dmr import Assay
from methloom.core.readers import Head, Reader, StateReader
from methloom.core.registry import Registry
from methloom.genome.alignments import first_reads, open_alignments
from methloom.text.cells import rows, whole_number
from methloom.text.opening import ALIGNMENT_MAGICS

WIDEST_CPG = 2
FIRST_LINES = 1000


def file_assay(
    head: Head,
    registry: Registry,
    format: str = "",
    reference: Path | None = None,
    *,
    is_table: bool = False,
) -> Assay:
    """`format` is the sheet's cell. `is_table` is for a file of all samples, as in `--counts`."""
    if head.start.startswith(ALIGNMENT_MAGICS):
        with open_alignments(head.path, reference) as file:
            return "per-CpG" if sign_of_calls(file, first_reads(file), reference) else "capture"
    readers, widest = registry.all(Reader), widest_row(head.path) if head.lines else None
    if format.casefold() in readers or (widest is not None and widest <= WIDEST_CPG):
        return "per-CpG"
    # Bins that have 0, 1 or 2 reads look like a table of states.
    may_be_bins = is_table or bool(widest)
    rivals = (
        each for each in readers.values() if not (may_be_bins and issubclass(each, StateReader))
    )
    return "per-CpG" if any(each().resembles(head) for each in rivals) else "capture"


def widest_row(path: Path) -> int | None:
    """Among the first. None if none has a start and an end."""
    spans = (span_of(cells) for _, cells in islice(rows(path), FIRST_LINES))
    return max((end - start for start, end in filter(None, spans)), default=None)


def span_of(cells: list[str]) -> tuple[int, int] | None:
    start, end = (whole_number(cell) for cell in [*cells, "", ""][1:3])
    return None if start is None or end is None or end < start else (start, end)
