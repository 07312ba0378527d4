"""CPU time and memory of `dmr` on per-CpG counts, beside DSS; and of its tracks, beside pyBigWig.

    python tests/benchmarks/bisulfite_speed.py FOLDER [job] [genome] [tracks]

Inputs are simulated into FOLDER once. `job` needs DSS, which takes a quarter of an hour, so its
cost is kept in FOLDER too. `job` and `genome` need GNU time. Exits 1 on a missed limit.
"""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pyBigWig
from capture_inputs import BIN, Study
from dmr_speed import ONE_THREAD, methloom
from measuring import METHLOOM, WORKLOADS, Cost, least_seconds, measured
from scipy.ndimage import uniform_filter1d
from scipy.special import expit

from methloom.bins.grid import Grid
from methloom.core.readers import UNSTRANDED, Cytosines
from methloom_dmr.tracks import write_bigwig
from methloom_formats.count_file import write_count_file

CPGS, CHROMOSOMES, REPLICATES, DEPTH = 28_000_000, 22, 6, 15
CPGS_PER_DMR, CPGS_PER_BLOCK, PIECE = 1000, 100_000, 250_000


def job(folder):
    """From gzipped coverage files to regions. DSS writes no tracks and no report."""
    sheet, kept = folder / "samples.csv", folder / "dss.json"
    if not sheet.exists():
        options = ["--seed", "7", "--cpgs", "2000000", "--dmrs", "4000"]
        subprocess.run(
            [sys.executable, WORKLOADS / "make_bisulfite.py", folder, *options], check=True
        )
    if not kept.exists():
        peer = "Rscript", WORKLOADS / "dss_regions.R", sheet, "control", folder / "dss.tsv"
        kept.write_text(json.dumps(measured(*peer, **ONE_THREAD)))
    theirs = Cost(*json.loads(kept.read_text()))
    ours = methloom("dmr", "--samples", sheet, "--control", "control", out=folder / "out")
    print(f"2 million CpGs, 3 v 3: {ours.cpu:.1f} s and {ours.megabytes:.0f} MB", end="; ")
    print(f"DSS {theirs.cpu:.0f} s and {theirs.megabytes:.0f} MB; {theirs.cpu / ours.cpu:.1f}x")
    return theirs.cpu / ours.cpu >= 30


def genome(folder):
    """From files as `import` writes them, on two threads."""
    groups = {f"{group}_{n}": group for group in ("control", "case") for n in range(REPLICATES)}
    if not (sheet := folder / "samples.csv").exists():
        for seed, (name, group) in enumerate(groups.items()):
            pieces = _pieces(np.random.default_rng([1, seed]), is_case=group == "case")
            write_count_file(folder / f"{name}.cpg", pieces, lambda: {"dropped": {}, "notes": []})
        rows = pl.DataFrame({"sample": list(groups), "group": list(groups.values())})
        rows.with_columns(file=pl.format("{}.cpg", "sample")).write_csv(sheet)
    options = "--control", "control", "--threads", 2, "--overwrite", "--out", folder / "out"
    cost = measured(*METHLOOM, "dmr", "--samples", sheet, *options)
    print(f"28 million CpGs by {len(groups)}: {cost.cpu:.0f} CPU-s", end=", ")
    print(f"{cost.wall:.0f} s on 2 threads, and {cost.megabytes:.0f} MB")
    return cost.megabytes < 4000


def _pieces(rng, is_case):
    """Every chromosome repeats one pattern of islands, wide losses and sharp changes."""
    shared, size = np.random.default_rng(0), CPGS // CHROMOSOMES
    in_island = np.resize(np.repeat(shared.random(size // 50) < 0.1, 50), size)
    positions = np.cumsum(2 + shared.geometric(np.where(in_island, 0.1, 0.009)))
    log_odds = np.where(in_island, -3.3, 1.6) + shared.normal(0, 0.5, size)
    if is_case:
        log_odds -= (np.arange(size) % CPGS_PER_BLOCK < 5000) * ~in_island
        log_odds += (np.arange(size) % CPGS_PER_DMR < 20) * np.where(in_island, 2.0, -1.5)
    for chromosome in range(CHROMOSOMES):
        levels = expit(log_odds + uniform_filter1d(rng.standard_normal(size, "f4"), 10))
        depth = rng.integers(1, 2 * DEPTH, size)
        methylated, strands = rng.binomial(depth, levels), np.full(size, UNSTRANDED, np.int8)
        for first in range(0, size, PIECE):
            columns = 0 * depth, positions, strands, methylated, depth
            yield Cytosines([f"chr{chromosome + 1}"], *(a[first : first + PIECE] for a in columns))


def tracks(folder):
    """What pyBigWig would add to a capture study of a whole genome, which has three tracks."""
    study = Study(folder, 30_000_000, contigs=24)
    whole = methloom("dmr", *study.counted(), out=folder / "out").cpu
    chrom, length = next(iter(study.grid.lengths.items()))
    rows = pyBigWig.open(str(folder / "out" / "signal.case.bw")).intervals(chrom)
    values, grid = np.array(rows, np.float32)[:, 2].copy(), Grid.covering({chrom: length}, BIN)

    def with_library():
        file = pyBigWig.open(str(folder / "theirs.bw"), "w")
        file.addHeader([(chrom, length)])
        file.addEntries(chrom, 0, values=values[:-1], span=BIN, step=BIN)
        file.close()

    # One chromosome stands for all.
    ours = least_seconds(write_bigwig, values, grid, folder / "ours.bw") * study.bins / len(grid)
    theirs = least_seconds(with_library) * study.bins / len(grid)
    added = 3 * (theirs - ours) / whole
    print(f"A track of 30 million bins: {ours:.1f} s; pyBigWig {theirs:.1f} s", end=", ")
    print(f"which would add {added:.0%} to a run of {whole:.0f} s")
    return added > 1 / 5


if __name__ == "__main__":
    benchmarks = {each.__name__: each for each in (job, genome, tracks)}
    passed = []
    for name in sys.argv[2:] or benchmarks:
        (folder := Path(sys.argv[1]) / name).mkdir(parents=True, exist_ok=True)
        passed.append(benchmarks[name](folder))
    sys.exit(not all(passed))
