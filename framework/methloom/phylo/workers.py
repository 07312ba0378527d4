"""Sharing out the chunks of a pass among whichever threads have nothing else to do."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from threadpoolctl import threadpool_limits

from methloom.core.lineage import Process
from methloom.phylo.kernels import blaming_kernels


class Helpers:
    """`spare` of the job's threads are idle, and may join a caller in its pass."""

    def __init__(self, threads: int = 1) -> None:
        self.spare = threads - 1
        self.pool = ThreadPoolExecutor(max(self.spare, 1))

    def map[T](self, work: Callable[[int], T], count: int) -> list[T]:
        results: dict[int, T] = {}
        waiting, taking = iter(range(count)), threading.Lock()

        def take_turns() -> None:
            while True:
                with taking:
                    index = next(waiting, None)
                if index is None:
                    return
                results[index] = work(index)

        joined = [self.pool.submit(take_turns) for _ in range(min(self.spare, count - 1))]
        take_turns()
        for helper in joined:
            if not helper.cancel():
                helper.result()
        return [results[index] for index in range(count)]


@contextmanager
def workers(process: Process, threads: int) -> Iterator[Helpers]:
    """The setting in which a `Likelihood` is used."""
    helpers = Helpers(threads)
    # A threaded BLAS would make sums depend on the machine's CPUs.
    with threadpool_limits(1), blaming_kernels(process), helpers.pool:
        yield helpers
