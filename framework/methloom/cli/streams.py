"""Standard output and error, which a run can do without."""

import io
import sys
from typing import Any


class _Expendable(io.FileIO):
    """A pipe that `head` has closed, or a log on a full disk, must not cost the results."""

    def write(self, content: Any) -> int:
        try:
            return super().write(content)
        except OSError:
            return len(content)


def ignore_failed_writes() -> None:
    for name in ("stdout", "stderr"):
        if stream := getattr(sys, name):
            file = io.BufferedWriter(_Expendable(stream.fileno(), "w", closefd=False))
            text = io.TextIOWrapper(file, stream.encoding, stream.errors, line_buffering=True)
            setattr(sys, name, text)
