"""The file-system calls that safe writing needs, beyond those of pathlib."""

import ctypes
import errno
import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from methloom.core.errors import InputError

AT_FDCWD, RENAME_EXCHANGE = -100, 2


@contextmanager
def locked(path: Path, target: Path) -> Iterator[None]:
    """Create `path` and hold a lock on it, which ends with the process however that ends."""
    busy = InputError("another run is writing this. Wait for it, or choose another --out.", target)
    try:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
    except FileNotFoundError as error:  # the other run has just cleared its folder away
        raise busy from error
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise busy from error
        except OSError:
            pass  # some cluster file systems have no locks, which must not stop a run
        if not (path.exists() and os.path.samestat(path.stat(), os.fstat(descriptor))):
            raise busy
        yield
    finally:
        os.close(descriptor)


def flush(path: Path) -> None:
    """Make sure that a file is on disk. A network disk may admit only now that it is full."""
    with path.open("rb") as file:
        os.fsync(file.fileno())


def exchange(one: Path, other: Path) -> None:
    """Swap two folders in one step. Only Linux can, and not on every file system."""
    with suppress(AttributeError):
        renameat2 = ctypes.CDLL(None).renameat2
        if renameat2(AT_FDCWD, bytes(one), AT_FDCWD, bytes(other), RENAME_EXCHANGE) == 0:
            return
    raise OSError(errno.ENOTSUP, "cannot exchange folders", str(other))
