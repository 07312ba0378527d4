"""Working in a forked process, such as a worker of `multiprocessing.Pool`.

A fork copies polars's pool of threads without the threads, and the first query then waits for ever.
So a process that inherited polars hands each call to a fresh interpreter.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from functools import wraps
from typing import cast

from methloom.core.errors import MethloomError

_inherited_polars = False


def _after_fork() -> None:
    global _inherited_polars
    _inherited_polars = "polars" in sys.modules


os.register_at_fork(after_in_child=_after_fork)
if "multiprocessing" in sys.modules and sys.modules["multiprocessing"].parent_process():
    _after_fork()  # methloom is first imported in the worker


def fork_safe[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """For a function whose arguments, result and errors can be pickled."""

    @wraps(function)
    def safe(*args: P.args, **keywords: P.kwargs) -> R:
        if not _inherited_polars:
            return function(*args, **keywords)
        fresh = subprocess.run(
            [sys.executable, "-c", f"from {__name__} import serve; serve()"],
            input=pickle.dumps((safe, args, keywords)),
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
        )
        if fresh.returncode:
            raise MethloomError(
                f"the interpreter that works for this forked process ended with status "
                f"{fresh.returncode}. Start workers with multiprocessing.get_context('spawn')."
            )
        if isinstance(outcome := pickle.loads(fresh.stdout), Exception):
            raise outcome
        return cast(R, outcome)

    return safe


def serve() -> None:
    """Make the one call that standard input describes."""
    with os.fdopen(os.dup(1), "wb") as reply:
        os.dup2(2, 1)  # whatever a plugin prints stays out of the reply
        function, args, keywords = pickle.load(sys.stdin.buffer)
        try:
            outcome = function(*args, **keywords)
        except Exception as error:
            outcome = error
        pickle.dump(outcome, reply)
