"""CPU time and memory of the capture commands, beside edgeR, hmmlearn and featureCounts.

    python tests/benchmarks/dmr_speed.py FOLDER [job] [em] [counting] [contigs] [genome]

Inputs are simulated into FOLDER once. `job` needs edgeR; all but `em` need GNU time.
Exits 1 on a missed limit.
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl
from capture_inputs import Study, capture_bam
from measuring import METHLOOM, WORKLOADS, least_seconds, measured

from methloom.hmm.chain import Chain, normalised
from methloom_dmr.capture.count_file import read_count_file

ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"], 1)


def methloom(*arguments, out, runs=1):
    options = ["--threads", 1, "--overwrite", "--out", out]
    return measured(*METHLOOM, *arguments, *options, runs=runs, **ONE_THREAD)


def every_feature(study):
    return [*study.counted(blocks_and_inputs=True), *study.annotation()]


def job(folder):
    """edgeR tests windows and merges them. It gets no design, annotation or tracks to deal with."""
    study = Study(folder, 5_000_000, seed=7)
    table = study.table()
    cases = {
        "with tracks and report": table,
        "with every feature": every_feature(study),
    }
    script = WORKLOADS / "edger_windows.R"
    files = folder / "counts.tsv.gz", folder / "samples.csv"
    theirs = measured("Rscript", script, *files, "control", folder / "edger.tsv", **ONE_THREAD)
    print(f"5 million bins, 3 v 3: edgeR {theirs.cpu:.1f} s and {theirs.megabytes:.0f} MB")
    ratios = []
    for name, options in cases.items():
        ours = methloom("dmr", *options, out=folder / "out", runs=3)
        ratios.append(theirs.cpu / ours.cpu)
        print(f"  {name}: {ours.cpu:.1f} s and {ours.megabytes:.0f} MB; {ratios[-1]:.1f}x")
    return min(ratios) >= 10


def em(folder):
    passed = [_em(bins) for bins in (500_000, 2_500_000)]
    return all(passed)


def _em(bins):
    """One E-step of 8 states, with the look-up of categorical emissions."""
    from hmmlearn.hmm import CategoricalHMM

    rng = np.random.default_rng(1)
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

    agree = np.isclose(ours(), theirs("scaling"), rtol=1e-10)
    times = least_seconds(ours), least_seconds(theirs, "log"), least_seconds(theirs, "scaling")
    fast, default, scaling = 1e9 * np.array(times) / bins
    print(f"EM pass over {bins:,} bins: {fast:.1f} ns a bin; equal: {agree}")
    print(f"  hmmlearn {default:.0f}, {default / fast:.1f}x", end="; ")
    print(f"with its scaling option {scaling:.0f}, {scaling / fast:.1f}x")
    return agree and scaling / fast >= 10


def counting(folder):
    """A small library, where starting Python is much of the time, and one of a usual size."""
    passed = [_counting(folder, reads) for reads in (4_000_000, 20_000_000)]
    return all(passed)


def _counting(folder, reads):
    bam, bins = capture_bam(folder / f"{reads}.bam", reads), folder / "bins.saf"
    ours = methloom("count", "--file", bam, out=folder / "ours", runs=3)
    sample = read_count_file(folder / "ours")
    _, starts, ends = sample.grid.locate(np.arange(len(sample.grid)))
    columns = {"GeneID": starts, "Chr": "chr1", "Start": starts + 1, "End": ends, "Strand": "+"}
    pl.DataFrame(columns).write_csv(bins, separator="\t")
    rules = "-Q 10 --ignoreDup --read2pos 5 --readShiftType downstream --readShiftSize 100"
    peer = ["featureCounts", "-F", "SAF", "-a", bins, "-o", folder / "theirs", *rules.split(), bam]
    theirs = measured(*peer, runs=3).cpu
    their_counts = pl.read_csv(folder / "theirs", separator="\t", comment_prefix="#")[:, -1]
    agree = np.array_equal(sample.counts.whole(), their_counts)
    print(f"{reads:,} reads: {ours.cpu:.2f} s and {ours.megabytes:.0f} MB", end="; ")
    print(f"featureCounts {theirs:.2f} s; {theirs / ours.cpu:.1f}x; equal: {agree}")
    return agree and theirs / ours.cpu >= 2


def genome(folder):
    """The size of BIMMER's breast cancer study, from counted samples."""
    study = Study(folder, 30_800_000, contigs=24, replicates=(10, 75))
    cases = {
        "with every feature": every_feature(study),
        "copy number from the capture": [*study.counted(), *study.annotation()],
        "--preset paper": [*study.counted(), "--preset", "paper"],
    }
    costs = {name: methloom("dmr", *options, out=folder / "out") for name, options in cases.items()}
    for name, cost in costs.items():
        print(f"30.8 million bins by 85, {name}: {cost.cpu:.0f} s and {cost.megabytes:.0f} MB")
    return all(cost.cpu < 600 and cost.megabytes < 4000 for cost in costs.values())


def contigs(folder):
    """A draft assembly, and one ten times its size, with every feature on."""
    times = []
    for count in 5000, 50_000:
        study = Study(folder / str(count), 100 * count, seed=3, contigs=count)
        cost = methloom("dmr", *every_feature(study), out=folder / "out", runs=2)
        print(f"{count:,} contigs of about 100 bins: {cost.cpu:.1f} s and {cost.megabytes:.0f} MB")
        times.append(cost.cpu)
    return times[1] <= 12 * times[0]


if __name__ == "__main__":
    benchmarks = {each.__name__: each for each in (job, em, counting, contigs, genome)}
    passed = []
    for name in sys.argv[2:] or benchmarks:
        (folder := Path(sys.argv[1]) / name).mkdir(parents=True, exist_ok=True)
        passed.append(benchmarks[name](folder))
    sys.exit(not all(passed))
