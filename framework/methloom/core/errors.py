"""The errors that reach users as a message, never as a traceback."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path


class MethloomError(Exception):
    """Something that the user can put right."""


class InputError(MethloomError):
    """Bad input or configuration. The message gives the cause and, where it can, the remedy."""

    def __init__(self, cause: str, path: Path | None = None, line: int | None = None) -> None:
        self.cause, self.path, self.line = cause, path, line
        place = f"{path}, line {line}" if path and line else path
        super().__init__(f"{place}: {cause}" if place else cause)


class PluginError(MethloomError):
    """A plugin broke its interface."""

    def __init__(self, plugin: str, cause: str) -> None:
        super().__init__(plugin, cause)  # as given, so that a worker process can send it back

    def __str__(self) -> str:
        return "plugin '{}': {}".format(*self.args)


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """A failed read or write, such as on a full disk, names no file. This gives it `path`."""
    try:
        yield
    except OSError as error:
        if error.filename is not None:
            raise
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error


def suggestion(name: str, known: Iterable[str]) -> str:
    """The sentence that follows 'unknown name': the nearest known name, or else the first few."""
    by_folded = {choice.casefold(): choice for choice in known}
    if nearest := get_close_matches(name.casefold(), by_folded, n=1):
        return f"Did you mean '{by_folded[nearest[0]]}'?"
    choices = list(by_folded.values())
    return f"Known: {', '.join(choices[:15]) or 'none'}{', ...' if len(choices) > 15 else '.'}"
