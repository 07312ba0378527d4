"""Messages and progress bars, on standard error."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from methloom.core.analysis import Display

SECONDS_BETWEEN_LOG_LINES = 30


class Terminal(Display):
    """Bars on a terminal, and an occasional line in a log file."""

    def __init__(self) -> None:
        self.console = Console(stderr=True, markup=False, emoji=False, highlight=False)

    def note(self, message: str) -> None:
        self.console.print(message, soft_wrap=True)

    @contextmanager
    def progress(self, description: str) -> Iterator[Callable[[float], None]]:
        if not self.console.is_terminal:
            yield self._logger(description)
            return
        label = TextColumn("{task.description}", markup=False)
        columns = label, BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
        with Progress(*columns, console=self.console, transient=True) as bars:
            task = bars.add_task(description, total=1)
            yield lambda share: bars.update(task, completed=share)

    def _logger(self, description: str) -> Callable[[float], None]:
        last_line = time.monotonic()

        def log(share: float) -> None:
            nonlocal last_line
            if time.monotonic() - last_line > SECONDS_BETWEEN_LOG_LINES:
                last_line = time.monotonic()
                self.note(f"{description}: {share:.0%}")

        return log
