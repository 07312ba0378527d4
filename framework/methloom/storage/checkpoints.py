"""A sampler's progress on disk: one .npz file of arrays, tied together by a JSON header."""

import json
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from methloom.core.errors import InputError
from methloom.storage.outputs import whole_file

FORMAT_VERSION = 1
ARRAY_KEY = "$array"
START_AGAIN = "To start again, use --overwrite without --resume, or another --out."


@dataclass(frozen=True)
class CheckpointFile:
    """`identity` is all that must be the same for a run to carry on, as JSON data by name."""

    path: Path
    identity: Mapping[str, Any]
    sources: Sequence[Path]
    """The checkpoints to carry on from. Each chain comes from the first that has begun it."""
    interval_seconds: float

    def save(self, chains: list[Any]) -> None:
        arrays: dict[str, Any] = {}

        def set_aside(array: np.ndarray) -> dict[str, str]:
            name = f"array{len(arrays)}"
            arrays[name] = array
            return {ARRAY_KEY: name}

        header = {"format_version": FORMAT_VERSION, "identity": self.identity, "chains": chains}
        arrays["header"] = np.frombuffer(json.dumps(header, default=set_aside).encode(), np.uint8)
        with whole_file(self.path) as draft, draft.open("wb") as file:
            np.savez(file, **arrays)

    def load(self) -> list[Any] | None:
        versions = zip(*map(self._chains_in, self.sources), strict=True)
        return [next(filter(None, chain), None) for chain in versions] or None

    def _chains_in(self, path: Path) -> list[Any]:
        try:
            with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
                header = json.loads(
                    arrays["header"].tobytes(),
                    object_hook=lambda item: arrays[item[ARRAY_KEY]] if ARRAY_KEY in item else item,
                )
        except (EOFError, KeyError, ValueError, zipfile.BadZipFile) as error:
            raise InputError(f"is damaged, or no checkpoint. {START_AGAIN}", path) from error
        if header["format_version"] > FORMAT_VERSION:
            raise InputError("was written by a newer methloom. Upgrade to resume it.", path)
        changed = [
            key for key, value in self.identity.items() if header["identity"].get(key) != value
        ]
        if changed:
            cause = f"cannot be resumed, because these have changed: {', '.join(changed)}."
            raise InputError(f"{cause} {START_AGAIN}", path)
        return list(header["chains"])
