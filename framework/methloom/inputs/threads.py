"""Working through files, or parts of a genome, on a job's threads."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from methloom.core.analysis import Display, Job

T = TypeVar("T")
R = TypeVar("R")

WORKING_BYTES = 1_500_000_000
"""All threads together hold about this much; more threads than fit in it stay idle."""


def in_threads(
    work: Callable[[T], R],
    items: Sequence[T],
    job: Job,
    description: str | None = None,
    bytes_each: int = 1,
) -> list[R]:
    """The result of `work` on each item, in order. A description shows progress."""
    pool = ThreadPoolExecutor(max(1, min(job.threads, WORKING_BYTES // bytes_each)))
    results = []
    try:
        with (job.display if description else Display()).progress(description or "") as advance:
            for result in pool.map(work, items):
                results.append(result)
                advance(len(results) / len(items))
    finally:
        pool.shutdown(cancel_futures=True)
    return results
