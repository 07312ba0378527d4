"""A sampler's progress on disk: one .npz file of arrays, tied together by a JSON header."""

import json
import shutil
import zipfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from methloom.core.configuration import Layer, merged
from methloom.core.data import Tree
from methloom.core.errors import InputError, naming
from methloom.storage.outputs import CHECKPOINT_FILE, CHECKPOINTS, NEXT_CHECKPOINT_FILE, whole_file
from methloom.storage.provenance import RUN_FILE

FORMAT_VERSION = 2
ARRAY_KEY = "$array"
START_AGAIN = "To start again, use --overwrite without --resume, or another --out."
EARLIER_DEFAULTS: Layer = {"reading": {"ignore_r2": 0, "ambiguous_cgcg": "pair-from-left"}}
"""What the settings whose defaults have changed were, for a checkpoint that does not say."""


def differences(identity: Mapping[str, Any], earlier: Mapping[str, Any]) -> str:
    """The names of what differs, as a list in words."""
    return ", ".join(key for key, value in identity.items() if earlier.get(key) != value)


def checkpoints_in(folder: Path) -> list[Path]:
    """The newest first. A folder has two if a run was stopped before it could replace a result."""
    return [folder / name for name in CHECKPOINTS if (folder / name).exists()]


def started_with(folders: Sequence[Path]) -> Layer:
    """The model, and `EARLIER_DEFAULTS`' settings, of the first checkpoint in these folders."""
    if (header := _first_header(folders)) is None:
        return {}
    model = {"model": header["identity"]["model"]}
    return merged([EARLIER_DEFAULTS, header.get("settings", {}), model])


def tree_of_checkpoint(folders: Sequence[Path]) -> Tree | None:
    header = _first_header(folders)
    return Tree(*(tuple(part) for part in header["identity"]["tree"])) if header else None


def _first_header(folders: Sequence[Path]) -> dict[str, Any] | None:
    for path in (path for folder in folders for path in checkpoints_in(folder)):
        with suppress(InputError):
            return _header_of(path, with_arrays=False)
    return None


def _with_keys_of(pattern: Layer, values: Layer) -> Layer:
    return {
        key: _with_keys_of(part, values[key]) if isinstance(part, Mapping) else values[key]
        for key, part in pattern.items()
        if key in values
    }


def _header_of(path: Path, *, with_arrays: bool) -> dict[str, Any]:
    """The chains' arrays are most of the file, and only carrying on needs them."""
    try:
        with naming(path), path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:

            def filled_in(item: dict[str, Any]) -> Any:
                return arrays[item[ARRAY_KEY]] if with_arrays and ARRAY_KEY in item else item

            header: dict[str, Any] = json.loads(arrays["header"].tobytes(), object_hook=filled_in)
    except (EOFError, KeyError, ValueError, zipfile.BadZipFile) as error:
        raise InputError(f"is damaged, or no checkpoint. {START_AGAIN}", path) from error
    return header


@dataclass
class CheckpointFile:
    """`identity` is all that must be the same for a run to carry on, as JSON data by name."""

    out: Path
    identity: Mapping[str, Any]
    interval_seconds: float
    settings: Layer = field(default_factory=dict)
    """The run's own, for `started_with`."""
    saved: list[Any] | None = None
    """The chains to carry on from."""
    _written: Path | None = None

    def continuing(self, folders: Sequence[Path]) -> CheckpointFile:
        """Each chain comes from the first of these folders that has begun it."""
        versions = zip(*map(self._chains_of, folders), strict=True)
        return replace(self, saved=[next(filter(None, chain), None) for chain in versions] or None)

    def save(self, chains: list[Any]) -> None:
        arrays: dict[str, Any] = {}

        def set_aside(array: np.ndarray) -> dict[str, str]:
            name = f"array{len(arrays)}"
            arrays[name] = array
            return {ARRAY_KEY: name}

        header = {"format_version": FORMAT_VERSION, "identity": self.identity, "chains": chains}
        header["settings"] = _with_keys_of(EARLIER_DEFAULTS, self.settings)
        arrays["header"] = np.frombuffer(json.dumps(header, default=set_aside).encode(), np.uint8)
        # A result keeps its own checkpoint until another result replaces it.
        name = NEXT_CHECKPOINT_FILE if (self.out / RUN_FILE).exists() else CHECKPOINT_FILE
        with whole_file(self.out / name) as draft, draft.open("wb") as file:
            np.savez(file, **arrays)
        self._written = self.out / name

    def keep(self, draft: Path) -> None:
        """Put this run's last checkpoint with its results, so that it can be extended."""
        if self._written:
            shutil.copyfile(self._written, draft / CHECKPOINT_FILE)

    def _chains_of(self, folder: Path) -> list[Any]:
        *newer, oldest = checkpoints_in(folder) or [folder / CHECKPOINT_FILE]
        for path in newer:
            with suppress(InputError):
                return self._chains_in(path)
        return self._chains_in(oldest)

    def _chains_in(self, path: Path) -> list[Any]:
        header = _header_of(path, with_arrays=True)
        if header["format_version"] != FORMAT_VERSION:
            raise InputError(f"was written by another version of methloom. {START_AGAIN}", path)
        if changed := differences(self.identity, header["identity"]):
            cause = f"cannot be resumed, because these have changed: {changed}."
            raise InputError(f"{cause} {START_AGAIN}", path)
        return list(header["chains"])
