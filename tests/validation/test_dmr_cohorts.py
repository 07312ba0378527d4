"""The default DMR caller on clinical cohorts, beside edgeR and Welch's test. Run with -s."""

import runpy
import subprocess
import sys
from functools import cache

import numpy as np
import polars as pl
import pyBigWig
import pytest

from dmr.studies import BIN, call, read
from dmr.workloads import edger, generated, mean

SEEDS = (311, 312, 313)
MOST_FALSE, LEAST_PRECISION, SHARE_OF_BASELINE = 0.075, 0.75, 0.95
NOISE = 0.5
LEAST_RECALL = {"--replicates 10 75 --carriers 0.2 0.5 --purity 0.3 0.9": 0.8}
COHORTS = [
    "",
    *LEAST_RECALL,
    "--copy-number --purity 0.5 0.9",
    "--lost 0.8 --dmrs 0",
    "--replicates 40 40 --change 0.2",
    "--replicates 15 15 --age",
    "--males 1 5",
]


def cohort(workloads, folder, options, seed):
    return generated(workloads / "make_cohort.py", folder, "--seed", seed, *options.split())


@pytest.fixture(scope="module")
def analysed(workloads, tmp_path_factory):
    """A cohort's folder, with the results in `out`, and its files. Several tests share each."""

    @cache
    def run(options, seed):
        folder = tmp_path_factory.mktemp("cohort")
        files = cohort(workloads, folder, options, seed)
        call(folder / "out", **files, tracks=True)
        return folder, files

    return run


def welch(workloads, files):
    out = files["counts"].with_name("welch.tsv")
    script = workloads / "welch_tiles.py"
    subprocess.run(
        [sys.executable, script, files["counts"], files["samples"], "control", out], check=True
    )
    return out


def bins_in(regions, bins):
    inside = np.zeros(len(bins), bool)
    first_bin = dict(bins.with_row_index().group_by("chrom").agg(pl.min("index")).rows())
    for chrom, start, end in regions.select("chrom", "start", "end").rows():
        inside[first_bin[chrom] + start // BIN : first_bin[chrom] + end // BIN] = True
    return inside


@pytest.mark.parametrize("options", COHORTS)
def test_calibrated_and_as_powerful_as_the_better_baseline(workloads, analysed, options):
    score = runpy.run_path(workloads / "score_dmrs.py")["score"]
    scores = {"methloom": [], "edgeR": [], "Welch": []}
    for seed in SEEDS:
        folder, files = analysed(options, seed)
        tables = folder / "out/dmrs.tsv", edger(workloads, files), welch(workloads, files)
        for own, table in zip(scores.values(), tables, strict=True):
            own.append(score(folder / "truth.bed", table))
    print(f"\n{options}")
    for name, own in scores.items():
        figures = (
            f"{key} {mean(own, key):.3f} {[each[key] for each in own]}"
            for key in ("false_share", "base_precision", "recall")
        )
        print(f"  {name}: {', '.join(figures)}")
    ours, *baselines = scores.values()
    assert max(each["false_share"] for each in ours) <= MOST_FALSE
    assert min(each["base_precision"] for each in ours) >= LEAST_PRECISION
    best = max(mean(each, "recall") for each in baselines)
    assert mean(ours, "recall") >= max(SHARE_OF_BASELINE * best, LEAST_RECALL.get(options, 0))


@pytest.mark.parametrize("seed", SEEDS)
def test_a_loss_over_most_of_the_genome(analysed, seed):
    folder, files = analysed("--lost 0.8 --dmrs 0", seed)
    dmrs, bins = read(folder / "out/dmrs.tsv"), pl.read_csv(files["counts"], separator="\t")
    names = ["chrom", "start", "end", "direction", "carriers"]
    truth = pl.read_csv(folder / "truth.bed", separator="\t", has_header=False, new_columns=names)
    lost = bins_in(truth, bins)
    hypo, hyper = (bins_in(dmrs.filter(direction=each), bins) for each in ("hypo", "hyper"))
    print(
        f"\nlost bases called hypo {hypo[lost].mean():.3f}, others hyper {hyper[~lost].mean():.4f}"
    )
    assert hypo[lost].mean() >= 0.8
    assert hyper[~lost].mean() < 0.02


@pytest.mark.parametrize(
    "options",
    [
        "--copy-number --purity 0.5 0.9",
        "--copy-number --replicates 10 75 --purity 0.3 0.9",
        "--males 1 5",
        "--replicates 15 15 --age",
    ],
)
def test_nuisances_alone_are_not_called(workloads, tmp_path, options):
    shares = []
    for seed in SEEDS:
        files = cohort(workloads, tmp_path, f"{options} --dmrs 0", seed)
        dmrs = call(tmp_path / "out", **files)
        shares.append(bins_in(dmrs, pl.read_csv(files["counts"], separator="\t")).mean())
    print(f"\n{options}: {', '.join(f'{share:.3%}' for share in shares)} of the bases")
    assert max(shares) < 0.001


@pytest.mark.parametrize("sizes", [(20, 4), (20, 6), (4, 20)])
def test_noisier_cases_are_not_called(workloads, tmp_path, sizes):
    """Each case gets a further factor, of mean 1 and deviation NOISE, in every kilobase."""
    shares = []
    for seed in SEEDS:
        files = cohort(workloads, tmp_path, f"--replicates {sizes[0]} {sizes[1]} --dmrs 0", seed)
        bins, rng = pl.read_csv(files["counts"], separator="\t"), np.random.default_rng(seed)
        for column in bins.select("^case_.*$"):
            factors = np.repeat(rng.gamma(NOISE**-2, NOISE**2, len(bins) // 10), 10)
            kept = rng.binomial(column.to_numpy(), factors.clip(max=1))
            more = rng.poisson(column.to_numpy() * (factors - 1).clip(min=0))
            bins = bins.with_columns(pl.Series(column.name, kept + more))
        bins.write_csv(tmp_path / "noisy.tsv", separator="\t")
        dmrs = call(tmp_path / "out", samples=files["samples"], counts=tmp_path / "noisy.tsv")
        shares.append(bins_in(dmrs, bins).mean())
    print(f"\n{sizes}: {', '.join(f'{share:.3%}' for share in shares)} of the bases")
    assert max(shares) < 0.001


@pytest.mark.parametrize("options", COHORTS)
def test_absolute_levels(analysed, options):
    errors = {"control": [], "case": []}
    for seed in SEEDS:
        folder, files = analysed(options, seed)
        rich = pl.read_csv(files["counts"], separator="\t")["CpG"].to_numpy() >= 3
        truth = pl.read_csv(folder / "levels.tsv.gz", separator="\t")
        for group, own in errors.items():
            track = pyBigWig.open(str(folder / f"out/level.{group}.bw"))
            levels = [
                value
                for chrom in truth["chrom"].unique(maintain_order=True)
                for *_, value in track.intervals(chrom)
            ]
            own.append(np.sqrt(np.mean((levels - truth[group].to_numpy())[rich] ** 2)))
    print(f"\n{options}: { {group: np.round(own, 3).tolist() for group, own in errors.items()} }")
    assert np.max([*errors.values()]) <= 0.15
