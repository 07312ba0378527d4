"""Where compiled code is kept.

numba notices an edit only in a function's own file, and leaves its callers elsewhere stale. So each
module's code goes in a folder named by a hash of its source and of the sources that it imports.
"""

import hashlib
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from platformdirs import user_cache_path

IMPORT = re.compile(rb"^from ([\w.]+) import", re.MULTILINE)


class QuickCache(FunctionCache):  # type: ignore[misc]
    """Loads code without first importing all that numba would need to compile it, which is slow."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        return self._load_overload(signature, context)


@contextmanager
def cache_folder_of(module: str) -> Iterator[None]:
    """Point numba at the module's folder while a function is decorated, and at no other time."""
    previous = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(_cache_root() / _fingerprint(module))
    try:
        yield
    finally:
        numba.config.CACHE_DIR = previous


@cache
def _fingerprint(module: str) -> str:
    sources: dict[str, bytes] = {}
    followed = ("methloom", module.partition(".")[0])
    waiting = [module]
    while waiting:
        name = waiting.pop()
        file = getattr(sys.modules.get(name), "__file__", None)
        if file and name not in sources and name.startswith(followed):
            sources[name] = Path(file).read_bytes()
            waiting += [imported.decode() for imported in IMPORT.findall(sources[name])]
    return hashlib.sha256(b"".join(sources.values())).hexdigest()[:16]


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
