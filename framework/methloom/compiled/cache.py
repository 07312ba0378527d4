"""Where compiled code is kept.

numba notices an edit only in a function's own file, and leaves its callers elsewhere stale. So code
goes in a folder named by a fingerprint of all that went into it. numba has no public way to choose
one function's folder or file format, so this module uses its cache classes.
tests/core/test_compilation_cache.py guards what it assumes of them.
"""

import hashlib
import os
import pickle
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache, NullCache
from numba.core.runtime import rtsys
from numba.core.serialize import dumps
from platformdirs import user_cache_path

DIGEST_BYTES = 32


class CheckedFiles:
    """One function's code, in a file for each signature and processor.

    It stands in for numba's index and data files, whose damage stops every later run. Here a file
    starts with its checksum, and one that is damaged or cannot be written is only a miss.
    """

    def __init__(self, folder: Path, name: str, source_stamp: object) -> None:
        self._folder, self._name = folder, name
        self._versions = source_stamp, numba.__version__

    def _path(self, key: Any) -> Path:
        build = repr((key, self._versions)).encode()
        return self._folder / f"{self._name}.{hashlib.sha256(build).hexdigest()[:16]}.nbc"

    def load(self, key: Any) -> Any:
        with suppress(OSError):
            content = self._path(key).read_bytes()
            if hashlib.sha256(pickled := content[DIGEST_BYTES:]).digest() == content[:DIGEST_BYTES]:
                saved_key, code = pickle.loads(pickled)
                return code if saved_key == key else None
        return None

    def save(self, key: Any, code: Any) -> None:
        pickled = dumps((key, code))
        with tempfile.NamedTemporaryFile(dir=self._folder, delete=False) as draft:
            try:
                draft.write(hashlib.sha256(pickled).digest() + pickled)
                draft.flush()
                Path(draft.name).chmod(0o644)
                Path(draft.name).replace(self._path(key))
            finally:
                Path(draft.name).unlink(missing_ok=True)


class QuickCache(FunctionCache):  # type: ignore[misc]
    """Loads code without first importing numba's compiler, which saves about a second a run."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        return self._load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # a full disk
            self._save_overload(signature, compiled)


def cache_of(function: Any, fingerprint: str) -> Any:
    """For the `_cache` of what numba compiles from `function`."""
    if not Path(function.__code__.co_filename).is_file():  # as in a notebook
        return NullCache()
    folder = _cache_root() / fingerprint
    previous, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
    try:
        folder.mkdir(exist_ok=True)
        found = QuickCache(function)
    except OSError, RuntimeError:  # numba's word for having nowhere to write
        return NullCache()
    finally:
        numba.config.CACHE_DIR = previous
    stamp = found._impl.locator.get_source_stamp()
    found._cache_file = CheckedFiles(folder, found._impl.filename_base, stamp)
    return found


@cache
def _cache_root() -> Path:
    chosen = os.environ.get("METHLOOM_CACHE_DIR") or numba.config.CACHE_DIR
    for folder in (Path(chosen) if chosen else None, user_cache_path("methloom")):
        if folder and _writable(folder):
            return folder
    # Cached code is executed, so a folder in shared space must be closed to other users.
    folder = Path(tempfile.gettempdir()) / f"methloom-cache-{os.getuid()}"
    if _writable(folder):
        status = folder.lstat()
        if status.st_uid == os.getuid() and not status.st_mode & 0o022:
            return folder
    return Path(tempfile.mkdtemp(prefix="methloom-cache-"))


def _writable(folder: Path) -> bool:
    with suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder.is_dir() and os.access(folder, os.W_OK)
