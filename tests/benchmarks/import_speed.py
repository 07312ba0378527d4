"""CPU time and memory of `methloom import`, beside merely decompressing the same file.

    python tests/benchmarks/import_speed.py FOLDER [coverage] [single] [paired] [bwa-meth] [long]

Inputs are simulated into FOLDER once. Needs gzip, samtools and GNU time; MethylDackel is raced if
it is on the path. Exits 1 on a missed limit.
"""

import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

from capture_inputs import bismark_bam, bwameth_bam, coverage_file, long_read_bam
from measuring import METHLOOM, measured

MAX_MEGABYTES, LEAST_LEAD = 1000, 2
INFLATE, COUNT_READS = ("gzip", "-dc"), ("samtools", "view", "-c")
CASES = {
    "coverage": (partial(coverage_file, rows=28_000_000), INFLATE, 2),
    "single": (partial(bismark_bam, reads=8_000_000), COUNT_READS, 2),
    "paired": (partial(bismark_bam, reads=8_000_000, paired=True), COUNT_READS, 2),
    "bwa-meth": (partial(bwameth_bam, reads=8_000_000), COUNT_READS, 2),
    "long": (partial(long_read_bam, reads=30_000), COUNT_READS, 10),
}
"""How to make the input, the baseline, and how many times the baseline's time is allowed."""


def benchmark(case, folder):
    make, baseline, limit = CASES[case]
    path, out = make(folder / f"{case}.dat"), folder / f"{case}.cpg"
    floor = measured(*baseline, path, runs=2).cpu
    options = ["--file", path, "--out", out, "--overwrite", "--threads", 1]
    if (fasta := path.with_suffix(".fa")).exists():
        options += ["--reference", fasta]
    ours = measured(*METHLOOM, "import", *options, runs=2)
    print(
        f"{case}: {ours.cpu:.1f} s, {ours.cpu / floor:.2f} x `{' '.join(baseline)}` "
        f"({floor:.1f} s; limit {limit} x), {ours.megabytes:.0f} MB; "
        f"{path.stat().st_size / 1e6:.0f} MB in, {out.stat().st_size / 1e6:.0f} MB out"
    )
    lead = LEAST_LEAD
    if fasta.exists() and shutil.which("MethylDackel"):
        subprocess.run(["samtools", "index", path], check=True)
        theirs = measured("MethylDackel", "extract", "--mergeContext", "-o", out, fasta, path).cpu
        print(f"MethylDackel: {theirs:.1f} s, {(lead := theirs / ours.cpu):.1f} x ours")
    return ours.cpu <= limit * floor and ours.megabytes < MAX_MEGABYTES and lead >= LEAST_LEAD


if __name__ == "__main__":
    passed = [benchmark(case, Path(sys.argv[1])) for case in sys.argv[2:] or CASES]
    sys.exit(not all(passed))
