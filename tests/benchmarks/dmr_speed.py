"""CPU time and memory of the capture commands, beside edgeR, hmmlearn and featureCounts.

    python tests/benchmarks/dmr_speed.py FOLDER [job] [em] [counting] [genome]

Inputs are simulated into FOLDER once. `job` and `genome` need METHLOOM_WORKLOADS; all but `em` need
GNU time. Exits 1 on a missed limit.
"""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl
import pysam

from methloom.bins.count_file import read_count_file, write_count_file
from methloom.bins.sample import BinCounts
from methloom.bins.table import read_count_table
from methloom.hmm.chain import Chain, normalised

METHLOOM = [sys.executable, "-m", "methloom"]
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"], "1")
READS, READ_LENGTH, GENOME = 4_000_000, 50, 50_000_000


def measured(*command, runs=1):
    """The least CPU seconds of some runs, and that run's peak megabytes."""
    results = []
    for _ in range(runs):
        timed = ["/usr/bin/time", "-f", "%U %S %M", *map(str, command)]
        done = subprocess.run(timed, capture_output=True, text=True, env=os.environ | ONE_THREAD)
        if done.returncode:
            sys.exit(done.stderr)
        user, system, kilobytes = map(float, done.stderr.splitlines()[-1].split())
        results.append((user + system, kilobytes / 1000))
    return min(results)


def workload(script):
    return Path(os.environ["METHLOOM_WORKLOADS"]) / script


def capture_study(folder, *options):
    if not (folder / "samples.csv").exists():
        command = [sys.executable, workload("make_capture.py"), folder, *map(str, options)]
        subprocess.run(command, check=True)
    return folder / "samples.csv", folder / "counts.tsv.gz"


def dmr(folder, *options, runs=1):
    common = ["--control", "control", "--threads", 1, "--overwrite", "--out", folder / "out"]
    return measured(*METHLOOM, "dmr", *options, *common, runs=runs)


def job(folder):
    samples, counts = capture_study(folder, "--seed", 7, "--chromosomes", 10)
    ours, megabytes = dmr(folder, "--samples", samples, "--counts", counts, runs=3)
    peer = [
        "Rscript",
        workload("edger_windows.R"),
        counts,
        samples,
        "control",
        folder / "edger.tsv",
    ]
    theirs, their_megabytes = measured(*peer)
    print(f"5 million bins, 3 v 3: {ours:.1f} s and {megabytes:.0f} MB", end="; ")
    print(f"edgeR {theirs:.1f} s and {their_megabytes:.0f} MB; {theirs / ours:.1f}x")
    return theirs / ours >= 10


def em(folder):
    """One E-step of 8 states, with the look-up of categorical emissions."""
    from hmmlearn.hmm import CategoricalHMM

    rng, bins = np.random.default_rng(1), 500_000
    chain = Chain(normalised(rng.random(8)), normalised(rng.random((8, 8)) + 20 * np.eye(8)))
    emission, counts = normalised(rng.random((8, 20))), rng.integers(20, size=bins)

    def ours():
        evidence = emission.T.copy().take(counts, axis=0)
        return chain.posterior(evidence, np.array([0, bins]))[1].log_likelihood

    def theirs(implementation):
        peer = CategoricalHMM(8, n_iter=1, init_params="", implementation=implementation)
        peer.params = "st"
        peer.startprob_, peer.transmat_ = chain.initial, chain.transition
        peer.emissionprob_ = emission
        return peer.fit(counts[:, None]).monitor_.history[0]

    def nanoseconds(step):
        start = time.process_time()
        step()
        return (time.process_time() - start) / bins * 1e9

    agree = np.isclose(ours(), theirs("scaling"), rtol=1e-10)
    steps = ours, lambda: theirs("log"), lambda: theirs("scaling")
    fast, default, scaling = np.min([list(map(nanoseconds, steps)) for _ in range(5)], axis=0)
    print(f"EM pass: {fast:.0f} ns a bin; hmmlearn {default:.0f}, {default / fast:.1f}x", end="; ")
    print(f"with its scaling option {scaling:.0f}, {scaling / fast:.1f}x; equal: {agree}")
    return agree and default / fast >= 10


def write_reads(path):
    """Sorted single-end reads, with random bases and qualities."""
    rng = np.random.default_rng(1)
    starts = np.sort(rng.integers(1000, GENOME - 1000, READS))

    def letters(alphabet, reads):
        codes = rng.choice(np.frombuffer(alphabet, np.uint8), (reads, READ_LENGTH))
        return pl.Series(codes.view(f"S{READ_LENGTH}").ravel()).cast(pl.String)

    with path.with_suffix(".sam").open("w") as sam:
        sam.write(f"@HD\tVN:1.6\tSO:coordinate\n@SQ\tSN:chr1\tLN:{GENOME}\n")
        for part in np.array_split(starts, 20):
            size = len(part)
            fields = [
                "SRR000001." + pl.Series(rng.integers(10**8, size=size)).cast(pl.String),
                rng.choice([0, 16, 1024, 1040], size, p=[0.45, 0.45, 0.05, 0.05]),
                *("chr1", part, rng.choice([0, 5, 30, 42, 42], size), f"{READ_LENGTH}M", "*", 0, 0),
                *(letters(b"ACGT", size), letters(b"#-7<AFFFJJJJ", size), "NM:i:0"),
            ]
            table = pl.DataFrame({str(index): field for index, field in enumerate(fields)})
            sam.write(table.write_csv(separator="\t", include_header=False))
    pysam.view("-b", "-o", str(path), sam.name, catch_stdout=False)
    Path(sam.name).unlink()


def counting(folder):
    """A small library, where starting Python is half of the time, and one of a usual size."""
    small, usual = folder / "reads.bam", folder / "five_times.bam"
    if not usual.exists():
        write_reads(small)
        pysam.cat("-o", str(usual), *[str(small)] * 5)
    return min(_counting(small, READS), _counting(usual, 5 * READS))


def _counting(bam, reads):
    folder, bins = bam.parent, bam.with_name("bins.saf")
    starts = np.arange(0, GENOME, 100)
    columns = {"GeneID": starts, "Chr": "chr1", "Start": starts + 1, "End": starts + 100}
    pl.DataFrame({**columns, "Strand": "+"}).write_csv(bins, separator="\t")
    options = ["--file", bam, "--out", folder / "ours", "--overwrite"]
    ours, megabytes = measured(*METHLOOM, "count", *options, runs=3)
    rules = "-Q 10 --ignoreDup --read2pos 5 --readShiftType downstream --readShiftSize 100"
    peer = ["featureCounts", "-F", "SAF", "-a", bins, "-o", folder / "theirs", *rules.split(), bam]
    theirs, _ = measured(*peer, runs=3)
    their_counts = pl.read_csv(folder / "theirs", separator="\t", comment_prefix="#")[:, -1]
    agree = np.array_equal(read_count_file(folder / "ours").counts.whole(), their_counts)
    print(f"{reads:,} reads: {ours:.2f} s and {megabytes:.0f} MB", end="; ")
    print(f"featureCounts {theirs:.2f} s; {theirs / ours:.1f}x; equal: {agree}")
    return agree and theirs / ours >= 2


def genome(folder):
    """The size of BIMMER's breast cancer study: 30.8 million bins, 10 against 75 samples."""
    shape = ["--chromosomes", 24, "--bins", 1_283_500, "--replicates", 10, 75]
    samples, counts = capture_study(folder, *shape)
    if not (counted := folder / "counted.csv").exists():
        sheet = pl.read_csv(samples).with_columns(file=pl.col("sample") + ".counts")
        grid, columns, _ = read_count_table(counts, sheet["sample"].to_list())
        for file, column in zip(sheet["file"], columns, strict=True):
            write_count_file(BinCounts(grid, column), folder / file, {})
        sheet.write_csv(counted)
    sources = {"a table": [samples, "--counts", counts], "counted samples": [counted]}
    peaks = []
    for name, source in sources.items():
        seconds, megabytes = dmr(folder, "--samples", *source)
        print(f"30.8 million bins by 85, from {name}: {seconds:.0f} s and {megabytes:.0f} MB")
        peaks.append(megabytes)
    return max(peaks) < 4000


if __name__ == "__main__":
    benchmarks = {each.__name__: each for each in (job, em, counting, genome)}
    passed = []
    for name in sys.argv[2:] or benchmarks:
        (folder := Path(sys.argv[1]) / name).mkdir(parents=True, exist_ok=True)
        passed.append(benchmarks[name](folder))
    sys.exit(not all(passed))
