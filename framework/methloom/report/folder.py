"""A result folder, as reports and the Python API read it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl

from methloom.core.errors import InputError, naming, suggestion
from methloom.storage.provenance import RUN_FILE, read_run_file
from methloom.storage.reading import read_table
from methloom.storage.tables import write_table

FIGURE_DATA = "figure-data"
"""The subfolder for tables that only figures need."""
TABLE_FILES = f"{FIGURE_DATA}/*.tsv", "*.tsv", "*.tsv.gz", "chain*.log"
HELD_BYTES = 1 << 26
"""A larger table stays on disk until it is asked for."""


class _TableFile:
    """A table's file as it was when its folder was opened, whatever a later run puts there."""

    def __init__(self, path: Path) -> None:
        self.path, self._stamp = path, _stamp(path)
        with naming(path):
            self._content = path.read_bytes() if path.stat().st_size <= HELD_BYTES else None

    def read(self) -> pl.DataFrame:
        if self._content is None and _stamp(self.path) != self._stamp:
            cause = "has changed since this result was opened. Give each run its own `out`."
            raise InputError(cause, self.path)
        return read_table(self.path if self._content is None else self._content)


def _stamp(path: Path) -> tuple[int, int]:
    return path.stat().st_size, path.stat().st_mtime_ns


class RunFolder:
    """A table goes by its file's name without the folder and endings, as in `branches`."""

    def __init__(self, path: Path, record: Mapping[str, Any]) -> None:
        self.path = path
        self.record = record
        """What run.json says."""
        files = (file for pattern in TABLE_FILES for file in sorted(path.glob(pattern)))
        self._files = {file.name.partition(".")[0]: _TableFile(file) for file in files}
        self._read: dict[str, pl.DataFrame] = {}

    @classmethod
    def finished(cls, path: Path) -> RunFolder:
        if path.is_file() or (record := read_run_file(path / RUN_FILE)) is None:
            raise InputError(
                f"is not a folder of results: it has no {RUN_FILE} of methloom's", path
            )
        return cls(path, record)

    @property
    def settings(self) -> Mapping[str, Any]:
        return self.record["configuration"]  # type: ignore[no-any-return]

    def files(self) -> dict[str, Path]:
        return {name: file.path for name, file in self._files.items()}

    def __contains__(self, name: str) -> bool:
        return name in self._files

    def __getitem__(self, name: str) -> pl.DataFrame:
        if name not in self:
            raise InputError(f"has no table '{name}'. {suggestion(name, self._files)}", self.path)
        if name not in self._read:
            self._read[name] = self._files[name].read()
        return self._read[name]

    def chains(self) -> list[pl.DataFrame]:
        """The traces in order; none for a point estimate."""
        names = (name for name, path in self.files().items() if path.suffix == ".log")
        return [self[name].drop("state") for name in sorted(names, key=lambda x: (len(x), x))]


def write_figure_data(folder: Path, name: str, table: pl.DataFrame) -> None:
    (folder / FIGURE_DATA).mkdir(exist_ok=True)
    write_table(table, folder / FIGURE_DATA / f"{name}.tsv")
