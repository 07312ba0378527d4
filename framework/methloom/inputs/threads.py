"""Working through files, or parts of a genome, on a job's threads."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from methloom.core.analysis import Display, Job

T = TypeVar("T")
R = TypeVar("R")

WORKING_BYTES = 1_500_000_000
"""All threads together hold about this much; more threads than fit in it stay idle."""
MOST_STREAMING = 4
"""More threads would only wait for the one that reads the file and takes their results."""


def in_threads(
    work: Callable[[T], R],
    items: Sequence[T],
    job: Job,
    description: str | None = None,
    bytes_each: int = 1,
    stop: Callable[[], None] = lambda: None,
) -> list[R]:
    """The result of `work` on each item, in order. A description shows progress.

    `stop` tells long work to give up, so that an error or Ctrl-C need not wait for it.
    """
    pool = ThreadPoolExecutor(max(1, min(job.threads, WORKING_BYTES // bytes_each)))
    results = []
    try:
        with (job.display if description else Display()).progress(description or "") as advance:
            for result in pool.map(work, items):
                results.append(result)
                advance(len(results) / len(items))
    finally:
        stop()
        pool.shutdown(cancel_futures=True)
    return results


def streamed(work: Callable[[T], R], items: Iterable[T], threads: int) -> Iterator[R]:
    """`map` over the pieces of one file, with other threads working a few pieces ahead."""
    if threads == 1:
        yield from map(work, items)
        return
    threads = min(threads, MOST_STREAMING)
    waiting: deque[Future[R]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            waiting.append(pool.submit(work, item))
            if len(waiting) > 2 * threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
