"""From a sheet's rows to each sample's file and its reader."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from methloom.calls.account import account_for
from methloom.calls.recognition import choose_reader, read_head
from methloom.core.analysis import Job
from methloom.core.errors import InputError
from methloom.core.readers import (
    CountReader,
    LevelReader,
    Reader,
    ReadingInputs,
    Source,
    StateReader,
)
from methloom.text.sheet import Row
from methloom.trees.reading import node_of

Opened = Mapping[str, tuple[Source, Reader]]
"""By sample."""
KINDS: dict[type[Reader], str] = {
    CountReader: "read counts",
    LevelReader: "levels without read counts",
    StateReader: "called states",
}


def open_samples(rows: Sequence[Row], inputs: ReadingInputs, job: Job) -> Opened:
    opened: dict[str, tuple[Source, Reader]] = {}
    first_user: dict[tuple[Path, str], Row] = {}
    for row in rows:
        path = row.file()
        first = first_user.setdefault((path.resolve(), row["format"]), row)
        if first is row:
            job.inputs.append(path)
            source = Source(read_head(path), inputs.reading, inputs.reference)
            reader = choose_reader(source, row["format"], job.registry)
        else:
            earlier, reader = opened[first["sample"]]
            source = Source(earlier.head, inputs.reading, inputs.reference)
            if isinstance(reader, CountReader) and node_of(first) == node_of(row):
                raise row.error(
                    f"line {first.line} has the same file and node: it would count twice"
                )
        opened[row["sample"]] = source, reader
    return opened


def by_file(opened: Opened) -> list[list[str]]:
    """The samples, grouped by the file that they share."""
    groups: dict[int, list[str]] = {}
    for sample, (source, _) in opened.items():
        groups.setdefault(id(source.head), []).append(sample)
    return list(groups.values())


def kind_of_calls(opened: Opened) -> type[Reader]:
    """Which of `CountReader`, `LevelReader` and `StateReader` reads all of the samples."""
    found = {
        next(kind for kind in KINDS if isinstance(reader, kind)): source.path
        for source, reader in opened.values()
    }
    (kind, path), *others = found.items()
    for other, other_path in others:
        cause = f"holds {KINDS[other]}, but {path.name} has {KINDS[kind]}. Use one kind."
        raise InputError(cause, other_path)
    return kind


def account_for_samples(opened: Opened, job: Job) -> None:
    job.facts["formats"] = {sample: reader.name for sample, (_, reader) in opened.items()}
    formats = Counter(job.facts["formats"].values())
    job.note(f"Samples read: {', '.join(f'{n} as {name}' for name, n in formats.items())}.")
    account_for({sample: source for sample, (source, _) in opened.items()}, job)
