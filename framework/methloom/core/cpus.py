"""How many CPUs this process may use."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

MEMBERSHIP, CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
QUOTA_FILES = ("cpu.max",), ("cpu.cfs_quota_us", "cpu.cfs_period_us")  # cgroups v2 and v1


def cpus_given() -> int:
    """Schedulers pin a job to some CPUs; containers show all, and set a quota of time."""
    seen = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min([seen or 1, *_quotas()])


def _quotas() -> Iterator[int]:
    """Of the process's control group and of all above it. A container sees its own as the root."""
    for line in MEMBERSHIP.read_text().splitlines() if MEMBERSHIP.exists() else ():
        _, controllers, name = line.split(":", 2)
        group = Path(name.lstrip("/"))
        for folder in (CGROUPS / controllers / each for each in (group, *group.parents)):
            for files in QUOTA_FILES:
                with suppress(OSError, ValueError):  # no such group, or a quota of 'max'
                    words = " ".join((folder / file).read_text() for file in files).split()
                    quota, period = map(int, words)
                    if quota > 0:
                        yield math.ceil(quota / period)
