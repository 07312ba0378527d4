"""A sampler's progress on disk: one .npz file of arrays, tied together by a JSON header."""

import json
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from methloom.core.errors import InputError
from methloom.storage.outputs import whole_file

FORMAT_VERSION = 2
ARRAY_KEY = "$array"
START_AGAIN = "To start again, use --overwrite without --resume, or another --out."


def differences(identity: Mapping[str, Any], earlier: Mapping[str, Any]) -> str:
    """The names of what differs, as a list in words."""
    return ", ".join(key for key, value in identity.items() if earlier.get(key) != value)


@dataclass(frozen=True)
class CheckpointFile:
    """`identity` is all that must be the same for a run to carry on, as JSON data by name."""

    path: Path
    identity: Mapping[str, Any]
    interval_seconds: float
    saved: list[Any] | None = None
    """The chains to carry on from."""

    def continuing(self, sources: Sequence[Path]) -> "CheckpointFile":
        """Each chain comes from the first of these checkpoints that has begun it."""
        versions = zip(*map(self._chains_in, sources), strict=True)
        return replace(self, saved=[next(filter(None, chain), None) for chain in versions] or None)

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

    def _chains_in(self, path: Path) -> list[Any]:
        try:
            with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
                header = json.loads(
                    arrays["header"].tobytes(),
                    object_hook=lambda item: arrays[item[ARRAY_KEY]] if ARRAY_KEY in item else item,
                )
        except (EOFError, KeyError, ValueError, zipfile.BadZipFile) as error:
            raise InputError(f"is damaged, or no checkpoint. {START_AGAIN}", path) from error
        if header["format_version"] != FORMAT_VERSION:
            raise InputError(f"was written by another version of methloom. {START_AGAIN}", path)
        if changed := differences(self.identity, header["identity"]):
            cause = f"cannot be resumed, because these have changed: {changed}."
            raise InputError(f"{cause} {START_AGAIN}", path)
        return list(header["chains"])
