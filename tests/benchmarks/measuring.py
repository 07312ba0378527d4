"""Time and memory: of a whole process, by GNU time, and of a call."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

METHLOOM = os.environ.get("METHLOOM_PYTHON", sys.executable), "-m", "methloom"
"""To time another version on the same inputs, name the Python in which that is installed."""
WORKLOADS = Path(__file__).parents[1] / "validation" / "workloads"


class Cost(NamedTuple):
    cpu: float
    wall: float
    megabytes: float


def measured(*command, runs=1, **environment):
    """The cheapest of some runs, in seconds. Keywords are added to the environment."""
    timed = ["/usr/bin/time", "-f", "%e %U %S %M", *map(str, command)]
    costs = []
    for _ in range(runs):
        done = subprocess.run(
            timed,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            env=os.environ | {name: str(value) for name, value in environment.items()},
        )
        if done.returncode:
            sys.exit(f"{' '.join(timed[3:])}\n{done.stderr}")
        wall, user, system, kilobytes = map(float, done.stderr.splitlines()[-1].split())
        costs.append(Cost(user + system, wall, kilobytes / 1000))
    return min(costs)


def least_seconds(work, *arguments, repeats=1):
    """CPU time of a call in this process, at its best in five trials."""

    def trial():
        start = time.process_time()
        for _ in range(repeats):
            work(*arguments)
        return (time.process_time() - start) / repeats

    return min(trial() for _ in range(5))
