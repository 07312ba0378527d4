"""Data frames of polars or pandas, where a setting takes a table's file."""

import csv
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from methloom.text.cells import column_key

FILE_COLUMNS = ("file", "input")


@contextmanager
def frames_as_files(settings: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """The settings, with a temporary file in place of each data frame."""
    files = {}
    with ExitStack() as stack:
        for key, value in settings.items():
            if hasattr(value, "write_csv") or hasattr(value, "to_csv"):
                files[key] = path = Path(stack.enter_context(TemporaryDirectory()), f"{key}.tsv")
                if hasattr(value, "write_csv"):
                    value.write_csv(path, separator="\t")
                else:
                    value.to_csv(path, sep="\t", index=value.index.inferred_type == "string")
                if key == "samples":
                    _anchor_paths(path)
        yield {**settings, **files}


def _anchor_paths(sheet: Path) -> None:
    """A sheet's paths start from its folder, and a data frame's from the current one."""
    with sheet.open(encoding="utf-8", newline="") as file:
        titles, *rows = csv.reader(file, "excel-tab")
    for row in rows:
        for at, (title, cell) in enumerate(zip(titles, row, strict=False)):
            if column_key(title) in FILE_COLUMNS and Path(cell).is_file():
                row[at] = str(Path(cell).absolute())
    with sheet.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, "excel-tab").writerows([titles, *rows])
