"""A result folder, as reports and the Python API read it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from methloom.core.errors import InputError, suggestion
from methloom.storage.provenance import RUN_FILE, recorded_outputs
from methloom.storage.reading import read_table
from methloom.storage.tables import write_table

FIGURE_DATA = "figure-data"
"""The subfolder for tables that only figures need."""


@dataclass(frozen=True)
class RunFolder:
    """A table goes by its file's name without the folder and endings, as in `branches`."""

    path: Path
    record: Mapping[str, Any]
    """What run.json says."""
    _read: dict[str, pl.DataFrame] = field(default_factory=dict, repr=False, compare=False)

    @classmethod
    def finished(cls, path: Path) -> "RunFolder":
        if path.is_file() or recorded_outputs(path / RUN_FILE) is None:
            raise InputError(
                f"is not a folder of results: it has no {RUN_FILE} of methloom's", path
            )
        return cls(path, json.loads((path / RUN_FILE).read_bytes()))

    @property
    def settings(self) -> Mapping[str, Any]:
        return self.record["configuration"]  # type: ignore[no-any-return]

    def files(self) -> dict[str, Path]:
        patterns = (f"{FIGURE_DATA}/*.tsv", "*.tsv", "*.tsv.gz", "chain*.log")
        paths = (path for pattern in patterns for path in sorted(self.path.glob(pattern)))
        return {path.name.partition(".")[0]: path for path in paths}

    def __contains__(self, name: str) -> bool:
        return name in self.files()

    def __getitem__(self, name: str) -> pl.DataFrame:
        if name not in self._read:
            files = self.files()
            if name not in files:
                raise InputError(f"has no table '{name}'. {suggestion(name, files)}", self.path)
            self._read[name] = read_table(files[name])
        return self._read[name]

    def chains(self) -> list[pl.DataFrame]:
        """The traces in order; none for a point estimate."""
        names = (name for name, path in self.files().items() if path.suffix == ".log")
        return [self[name].drop("state") for name in sorted(names, key=lambda x: (len(x), x))]


def write_figure_data(folder: Path, name: str, table: pl.DataFrame) -> None:
    (folder / FIGURE_DATA).mkdir(exist_ok=True)
    write_table(table, folder / FIGURE_DATA / f"{name}.tsv")
