"""CPU time and memory of `methloom import`, beside merely decompressing the same file.

    python tests/benchmarks/import_speed.py FOLDER [coverage] [single] [paired]

Inputs are simulated into FOLDER once. Needs gzip, samtools and GNU time. Exits 1 on a missed limit.
"""

import argparse
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl

ROWS, CHROMS = 28_000_000, 20
READS, READ_LENGTH, GENOME = 4_000_000, 100, 50_000_000
MAX_MEGABYTES = 1000


def coverage_text(rng):
    """Both strands of CpGs about 100 bases apart, at depth 15, as Bismark prints them."""
    for chrom in range(1, CHROMS + 1):
        cpgs = np.cumsum(1 + rng.geometric(0.01, ROWS // CHROMS // 2))
        positions = np.column_stack([cpgs, cpgs + 1]).ravel()
        depth = 1 + rng.negative_binomial(4, 4 / 18, len(positions))
        methylated = rng.binomial(depth, np.repeat(rng.beta(1.2, 0.4, len(cpgs)), 2))
        percent = pl.Series(100 * methylated / depth).round_sig_figs(15).cast(pl.String)
        table = pl.select(
            chrom=pl.lit(f"chr{chrom}"),
            start=positions,
            end=positions,
            percent=percent.str.strip_suffix(".0"),
            methylated=methylated,
            unmethylated=depth - methylated,
        )
        yield table.write_csv(separator="\t", include_header=False).encode()


def bismark_sam(rng, paired):
    """Unsorted reads with Bismark's tags and binned qualities; half of all pairs overlap."""
    bases = np.frombuffer(b"ACGT", np.uint8)
    genome = rng.choice(bases, GENOME, p=[0.29, 0.21, 0.21, 0.29])
    cpgs = np.flatnonzero((genome[:-1] == ord("C")) & (genome[1:] == ord("G")))
    genome[cpgs[rng.random(len(cpgs)) < 0.75]] = ord("T")  # mammals have lost most CpGs
    yield f"@HD\tVN:1.0\tSO:unsorted\n@SQ\tSN:chr1\tLN:{GENOME}\n".encode()
    size = 50_000
    for first in range(0, READS, size):
        fragment = np.arange(size) // (1 + paired)
        second = np.arange(size) % 2 * paired
        gap = rng.integers(0, 2 * READ_LENGTH, size)[fragment]
        left = rng.integers(1, GENOME - 4 * READ_LENGTH, size)[fragment]
        reverse = (rng.random(size) < 0.5)[fragment]
        is_right = second != reverse
        starts = left + gap * is_right
        at, flip = starts[:, None] + np.arange(READ_LENGTH), reverse[:, None]
        read = genome[at]
        cytosine = read == np.where(flip, ord("G"), ord("C"))
        cpg = cytosine & np.where(flip, genome[at - 1] == ord("C"), genome[at + 1] == ord("G"))
        kept = cpg & (rng.random(at.shape) < 0.75)
        calls = np.select([kept, cpg, cytosine], list(b"Zzh"), ord("."))
        read = np.where(cytosine & ~kept, np.where(flip, ord("A"), ord("T")), read)
        qualities = rng.choice(list(b"F:,"), at.shape, p=[0.92, 0.06, 0.02])

        def text(letters):
            return pl.Series(letters.astype("u1").view(f"S{READ_LENGTH}").ravel()).cast(pl.String)

        table = pl.select(
            name="A00123:45:HXXXXDSXX:1:1101:" + pl.Series(first + fragment).cast(pl.String),
            flag=16 * is_right + paired * (3 + 32 * ~is_right + 64 * (1 + second)),
            chrom=pl.lit("chr1"),
            start=starts + 1,
            quality=42,
            cigar=pl.lit(f"{READ_LENGTH}M"),
            mate_chrom=pl.lit("=" if paired else "*"),
            mate_start=(left + gap * ~is_right + 1) * paired,
            length=(gap + READ_LENGTH) * np.where(is_right, -1, 1) * paired,
            bases=text(read),
            qualities=text(qualities),
            nm="NM:i:" + pl.Series((cytosine & ~kept).sum(axis=1)).cast(pl.String),
            xm="XM:Z:" + text(calls),
            xr=pl.Series(np.where(second, "XR:Z:GA", "XR:Z:CT")),
            xg=pl.Series(np.where(reverse, "XG:Z:GA", "XG:Z:CT")),
        )
        yield table.write_csv(separator="\t", include_header=False).encode()


def write_once(path, compressor, pieces):
    if not path.exists():
        draft = path.with_suffix(".draft")
        with draft.open("wb") as file:
            with subprocess.Popen(compressor, stdin=subprocess.PIPE, stdout=file) as process:
                process.stdin.writelines(pieces)
            assert process.returncode == 0
        draft.rename(path)


def measured(command):
    """(CPU seconds, peak megabytes): the better of two runs, since the first may compile."""
    runs = []
    for _ in range(2):
        timed = ["/usr/bin/time", "-f", "%U %S %M", *command]
        run = subprocess.run(timed, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)
        user, system, kilobytes = map(float, run.stderr.split()[-3:])
        runs.append((user + system, kilobytes / 1000))
    return min(runs)


def main():
    rng = np.random.default_rng(1)
    to_bam, count_bam = ["samtools", "view", "-b"], ["samtools", "view", "-c"]
    cases = {
        "coverage": (coverage_text(rng), ["gzip"], ["gzip", "-dc"], 2),
        "single": (bismark_sam(rng, paired=False), to_bam, count_bam, 10),
        "paired": (bismark_sam(rng, paired=True), to_bam, count_bam, 10),
    }
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("cases", nargs="*", default=list(cases))
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    passed = True
    for case in arguments.cases:
        pieces, compressor, baseline, limit = cases[case]
        path, out = arguments.folder / f"{case}.dat", arguments.folder / f"{case}.cpg"
        write_once(path, compressor, pieces)
        floor, _ = measured([*baseline, path])
        flags = ["--file", path, "--out", out, "--overwrite", "--threads", "1"]
        seconds, megabytes = measured([sys.executable, "-m", "methloom", "import", *flags])
        passed &= seconds <= limit * floor and megabytes < MAX_MEGABYTES
        print(
            f"{case}: {seconds:.1f} s, {seconds / floor:.2f} x `{' '.join(baseline)}` "
            f"({floor:.1f} s; limit {limit} x), {megabytes:.0f} MB; "
            f"{path.stat().st_size / 1e6:.0f} MB in, {out.stat().st_size / 1e6:.0f} MB out"
        )
    return not passed


if __name__ == "__main__":
    sys.exit(main())
