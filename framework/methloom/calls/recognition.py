"""Choosing a file's reader by its content."""

from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np

from methloom.calls.diagnosis import diagnosis
from methloom.core.errors import InputError
from methloom.core.readers import CountReader, Head, Reader, Source
from methloom.core.registry import Registry
from methloom.genome.reference import shared_reference
from methloom.text.opening import lines, open_bytes

HEAD_BYTES = 4096
HEAD_LINES = 1000
HEAD_CHARACTERS, FEWEST_LINES = 200_000, 10  # of a matrix, whose lines are long


def read_head(path: Path) -> Head:
    with open_bytes(path) as stream:
        start = stream.read(HEAD_BYTES)
    binary = b"\0" in start or start.startswith(b"CRAM")
    first: list[tuple[int, str]] = []
    characters = 0
    for line in islice(lines(path), 0 if binary else HEAD_LINES):
        first.append(line)
        characters += len(line[1])
        if characters > HEAD_CHARACTERS and len(first) >= FEWEST_LINES:
            break
    return Head(path, start, tuple(first))


def choose_reader(source: Source, name: str | None, registry: Registry) -> Reader:
    """The reader called `name`, or else the one that the content, or the reference, points to."""
    if name:
        return registry.get(Reader, name.casefold())()
    head, readers = source.head, [reader() for reader in registry.all(Reader).values()]
    fitting = _particular(readers, lambda reader: reader.recognises(head))
    if source.reference:
        rivals = _particular(readers, lambda reader: reader.resembles(head))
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
        raise InputError(diagnosis(head), head.path)
    return fitting[0]


def _particular(readers: list[Reader], fits: Callable[[Reader], bool]) -> list[Reader]:
    """Those that fit. The general ones are asked only if no other does."""
    particular = [reader for reader in readers if not reader.is_general and fits(reader)]
    return particular or [reader for reader in readers if reader.is_general and fits(reader)]


def _fit(reader: Reader, source: Source) -> int:
    """How many of the first rows, read in this way, are at a CpG of the reference."""
    assert isinstance(reader, CountReader) and source.reference
    reference = shared_reference(source.reference)
    with suppress(InputError, StopIteration):
        rows = next(reader.read(Source(source.head, source.reading, source.reference)))
        return int(np.count_nonzero(np.logical_or(*reference.strands_of(rows))))
    return 0
