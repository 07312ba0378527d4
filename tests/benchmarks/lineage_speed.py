"""Effective samples per CPU-second against the authors' program, at the size of their study.

    IWEINFERENCE=BINARY python tests/benchmarks/lineage_speed.py FOLDER [SEED ...]

Studies come from make_lineage.py, and are kept in FOLDER. The binary is built outside this
repository, from github.com/statgenlmu/IWEPoissonPaper at cfe4365; later commits lack its main file.
It is timed per step, on the true states, and credited with one effective sample in 5,000 steps.
Exits 1 on a missed limit.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
from measuring import WORKLOADS
from threadpoolctl import threadpool_limits

sys.path.insert(0, str(Path(__file__).parents[1]))

from lineage_tools import evidence_from, generate, process_of
from methloom_rjmcmc.chain import Chain
from methloom_rjmcmc.diagnostics import effective_sizes
from methloom_rjmcmc.frequency_prior import with_learned_prior
from methloom_rjmcmc.target import Target

SHAPE = "--islands", 1970, "--sites", 10, 100
CHAINS, SWEEPS = 4, 500
PEER_STEPS_PER_SAMPLE, PEER_SECONDS = 5000, 60
LEAST_RATIO = 5000


def seconds_per_sample(files):
    """CPU seconds after warm-up for one effective sample of the worst parameter."""
    evidence = evidence_from(files)
    target = Target(with_learned_prior(process_of(), evidence), evidence)
    seconds, traces = 0, []
    for seed in range(CHAINS):
        chain = Chain.started(target, np.random.default_rng(seed))
        while not chain.warm:
            chain.advance(target)
        start = time.process_time()
        for _ in range(SWEEPS):
            chain.advance(target)
        seconds += time.process_time() - start
        traces.append(np.array(chain.draws))
    return seconds / effective_sizes(traces).min()


def peer_seconds_per_sample(study):
    command = [Path(os.environ["IWEINFERENCE"]).resolve(), "-seed", "1"]
    with tempfile.TemporaryDirectory() as scratch:
        for path in (study / "states").iterdir():
            shutil.copy(path, Path(scratch, path.name.replace("Granu", "Gran")))
        with suppress(subprocess.TimeoutExpired):
            subprocess.run(command, cwd=scratch, timeout=PEER_SECONDS, capture_output=True)
        cpu_times = np.loadtxt(Path(scratch, "computing_time.txt"))  # one every 1,000 steps
    return np.diff(cpu_times).mean() / 1000 * PEER_STEPS_PER_SAMPLE


def ratio(folder, seed):
    study = folder / f"paper-size-{seed}"
    files = generate(WORKLOADS, study, "--seed", seed, *SHAPE)
    with threadpool_limits(1):
        ours = seconds_per_sample(files)
    theirs = peer_seconds_per_sample(study)
    print(f"Seed {seed}: {1000 * ours:.1f} ms; IWEinference {theirs:.0f} s; {theirs / ours:,.0f}x")
    return theirs / ours


if __name__ == "__main__":
    if "IWEINFERENCE" not in os.environ:
        sys.exit("Set IWEINFERENCE; see the top of this file.")
    ratios = [ratio(Path(sys.argv[1]), seed) for seed in sys.argv[2:] or (301, 302, 303)]
    sys.exit(int(min(ratios) < LEAST_RATIO))
