"""Effective samples per CPU-second against the authors' program, on one study.

    python tests/benchmarks/lineage_speed.py STUDY [--iweinference BINARY]

STUDY is a folder as `methloom simulate lineage` writes it, on the default tree. The binary is built
outside this repository, from github.com/statgenlmu/IWEPoissonPaper. It is timed per step, on the
true states, and credited with one effective sample in 5,000 steps.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

sys.path.insert(0, str(Path(__file__).parents[1]))

from lineage_tools import as_flags, installed, process_of, study_files
from methloom.core.analysis import Job, configure
from methloom.phylo.frequency_prior import with_learned_prior
from methloom_rjmcmc.chain import Chain
from methloom_rjmcmc.diagnostics import effective_sizes
from methloom_rjmcmc.target import Target

PEER_STEPS_PER_SAMPLE = 5000


def seconds_per_sample(folder, sweeps):
    """CPU seconds after warm-up for one effective sample of the worst parameter, over 4 chains."""
    analysis, job = (
        configure("lineage", [study_files(folder), {"out": "."}], installed()),
        Job(installed()),
    )
    evidence = analysis.prepare(job).evidence()
    target = Target(with_learned_prior(process_of(), evidence), evidence)
    seconds, traces = 0, []
    for seed in range(4):
        chain = Chain.started(target, np.random.default_rng(seed))
        while not chain.warm:
            chain.advance(target)
        start = time.process_time()
        for _ in range(sweeps):
            chain.advance(target)
        seconds += time.process_time() - start
        traces.append(np.array(chain.draws))
    return seconds / effective_sizes(traces).min()


def peer_seconds_per_step(folder, binary, seconds):
    with tempfile.TemporaryDirectory() as scratch:
        for path in (folder / "states").iterdir():
            shutil.copy(path, Path(scratch, path.name.replace("Granu", "Gran")))
        with suppress(subprocess.TimeoutExpired):
            subprocess.run(
                [binary, "-seed", "1"], cwd=scratch, timeout=seconds, capture_output=True
            )
        cpu_times = np.loadtxt(Path(scratch, "computing_time.txt"))  # one every 1,000 steps
    return np.diff(cpu_times).mean() / 1000


def whole_run(folder):
    """Wall seconds, CPU seconds and peak MB of the command, with defaults on 2 threads."""
    with tempfile.TemporaryDirectory() as out:
        command = [
            sys.executable,
            "-m",
            "methloom",
            "lineage",
            *as_flags(study_files(folder)),
            "--threads",
            "2",
            "--out",
            out,
        ]
        run = subprocess.run(
            ["time", "-f", "%e %U %S %M", *command], check=True, capture_output=True, text=True
        )
    wall, user, system, kilobytes = map(float, run.stderr.splitlines()[-1].split())
    return wall, user + system, kilobytes / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("study", type=Path)
    parser.add_argument("--iweinference", type=Path)
    parser.add_argument("--peer-seconds", type=float, default=60)
    parser.add_argument("--sweeps", type=int, default=500)
    arguments = parser.parse_args()

    with threadpool_limits(1):
        ours = seconds_per_sample(arguments.study, arguments.sweeps)
    print(f"methloom: {1000 * ours:.1f} ms per effective sample")
    if arguments.iweinference:
        step = peer_seconds_per_step(
            arguments.study, arguments.iweinference.resolve(), arguments.peer_seconds
        )
        theirs = step * PEER_STEPS_PER_SAMPLE
        print(f"IWEinference: {1000 * step:.2f} ms per step, {theirs:.1f} s per effective sample")
        print(f"ratio: {theirs / ours:,.0f}")
    print("converged run: {:.1f} s, {:.1f} CPU s, {:.0f} MB".format(*whole_run(arguments.study)))


if __name__ == "__main__":
    main()
