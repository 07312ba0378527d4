"""Choosing a file's reader by its content, and saying what a file is when none fits."""

import re
from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np

from methloom.core.errors import InputError
from methloom.core.readers import CountReader, Head, Reader, Source
from methloom.core.registry import Registry
from methloom.inputs.cytosines import strands_in
from methloom.inputs.preview import Preview
from methloom.inputs.reference import shared_reference
from methloom.inputs.text import NOT_TEXT, lines, open_bytes

HEAD_BYTES = 4096
HEAD_LINES = 1000


def read_head(path: Path) -> Head:
    with open_bytes(path) as stream:
        start = stream.read(HEAD_BYTES)
    binary = b"\0" in start or start.startswith(b"CRAM")
    return Head(path, start, () if binary else tuple(islice(lines(path), HEAD_LINES)))


def choose_reader(source: Source, name: str | None, registry: Registry) -> Reader:
    """The reader called `name`, or else the one that the content, or the reference, points to."""
    if name:
        return registry.get(Reader, name.casefold())()
    head, readers = source.head, [reader() for reader in registry.all(Reader).values()]
    fitting = [reader for reader in readers if reader.recognises(head)]
    if source.reference:
        rivals = [reader for reader in readers if reader.resembles(head)]
        if len(rivals) > 1 and all(isinstance(reader, CountReader) for reader in rivals):
            return max(rivals, key=lambda reader: (_fit(reader, source), reader in fitting))
    if len(fitting) > 1:
        choices = "".join(f"\n  {reader.name}: {reader.summary()}" for reader in fitting)
        raise InputError(
            "fits formats that would give different results. Name the right one in the sheet's "
            f"'format' column (--format for `methloom import`):{choices}",
            head.path,
        )
    if not fitting:
        raise InputError(_diagnosis(head), head.path)
    return fitting[0]


def _fit(reader: Reader, source: Source) -> int:
    """How many of the first rows, read in this way, are at a CpG of the reference."""
    assert isinstance(reader, CountReader) and source.reference
    reference = shared_reference(source.reference)
    with suppress(InputError, StopIteration):
        rows = next(reader.read(Source(source.head, source.reading, source.reference)))
        return int(np.count_nonzero(np.logical_or(*strands_in(reference, rows))))
    return 0


def _diagnosis(head: Head) -> str:
    if not head.lines:
        return f"is neither BAM nor CRAM, and {NOT_TEXT}"
    first, preview = head.lines[0][1], Preview(head)
    row, widths = preview.first_row, [width for _, _, width in preview.spans]
    if first.startswith("Bismark methylation extractor"):
        return "holds one call per read. Use the .bismark.cov.gz file or the BAM."
    if first.startswith(("@", ">")):
        return "holds sequences. Align the reads, and give the BAM or its methylation calls."
    if widths and len(row) == 4 and all(0 <= width <= 2 for width in widths):
        return (
            "is a bedGraph with levels but no read counts. Use Bismark's .bismark.cov.gz, or the "
            "_CpG.bedGraph that MethylDackel writes without --fraction, --counts or --logit."
        )
    if widths and min(widths) > 3:
        return (
            "holds intervals, such as regions, bins or reads. This command needs per-CpG calls "
            "from bisulfite, enzymatic or long-read sequencing; MBD-seq and MeDIP-seq go to "
            "`methloom dmr`."
        )
    if not row and len(head.lines) < HEAD_LINES:
        return "has no rows of methylation calls"
    shown = " ".join(row) or re.sub(r"\s+", " ", first)
    return (
        f"is in no known format of methylation calls; its first row is {shown[:120]!r}. "
        "`methloom plugins` lists the readers."
    )
