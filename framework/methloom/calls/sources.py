"""From a sheet's rows to each sample's file and its reader."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from methloom.calls.account import account_for
from methloom.calls.recognition import choose_reader, read_head
from methloom.core.analysis import Job
from methloom.core.readers import CountReader, Reader, ReadingInputs, Source
from methloom.text.sheet import Row
from methloom.trees.reading import node_of

Opened = Mapping[str, tuple[Source, Reader]]
"""By sample."""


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


def account_for_samples(opened: Opened, job: Job) -> None:
    job.facts["formats"] = {sample: reader.name for sample, (_, reader) in opened.items()}
    formats = Counter(job.facts["formats"].values())
    job.note(f"Samples read: {', '.join(f'{n} as {name}' for name, n in formats.items())}.")
    account_for({sample: source for sample, (source, _) in opened.items()}, job)
