"""Working through files, or parts of a genome, on a job's threads."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from itertools import count, islice

from methloom.core.analysis import Display, Job

WORKING_BYTES = 1_500_000_000
"""All threads together hold about this much; more threads than fit in it stay idle."""
REUSED_BYTES = 1 << 24
MOST_STREAMING = 4
"""More threads would only wait for the one that reads the file and takes their results."""


def in_threads[T, R](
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


def streamed[T, R](work: Callable[[T], R], pieces: Iterator[T], threads: int) -> Iterator[R]:
    """`map` over the pieces of one file, with other threads reading and working ahead."""
    _keep_freed_memory()
    if threads == 1:
        yield from map(work, pieces)
        return
    workers = min(threads, MOST_STREAMING)

    def worked(piece: Future[T | None]) -> R | None:
        return None if (read := piece.result()) is None else work(read)

    with ThreadPoolExecutor(1) as reader, ThreadPoolExecutor(workers) as pool:
        futures = (pool.submit(worked, reader.submit(next, pieces, None)) for _ in count())
        waiting = deque(islice(futures, 2 * workers))
        while (result := waiting.popleft().result()) is not None:
            waiting.append(next(futures))
            yield result


@cache
def _keep_freed_memory() -> None:
    """Once it has seen this much freed, glibc keeps the pieces' memory for reuse. Else it hands
    that back after every piece, and the page faults take a tenth of the time."""
    bytes(REUSED_BYTES)
