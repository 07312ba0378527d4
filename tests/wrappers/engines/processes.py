"""Servers that live as long as a test needs them."""

import subprocess
import time
from contextlib import contextmanager


@contextmanager
def running(folder, *command, **options):
    """Its log goes in the folder."""
    with (folder / f"{command[0]}.log").open("w") as log:
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log, **options)
    try:
        yield process
    finally:
        process.terminate()
        process.wait()


def wait_until(condition, seconds=60, every=0.5):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"gave up after {seconds} s"
        time.sleep(every)
