"""Calls and levels on bulk data: from a generator with no states, and against real reads."""

import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import methloom
from bulk_tools import IS_CALL, branch, in_regions, quick_fit, raw_reads, write_reads
from lineage_tools import study_files, table

SEEDS = range(701, 709)
LEVEL = pl.col("methylated") / pl.col("depth")
STUDIES = {
    "blood islands": ("bock2012_mouse_rrbs", "blood.nwk", "islands.bed"),
    "blood elsewhere": ("bock2012_blood_nonisland", "tree.nwk", "islands.bed"),
    "H1 and IMR90, islands": ("lister2009_wgbs_chr21", "tree.nwk", "islands.bed"),
    "H1 and IMR90, tiles": ("lister2009_wgbs_chr21", "tree.nwk", "tiles.bed"),
}
BELOW = {"H1": ["h1_r1", "h1_r2"], "IMR90": ["imr90_r1", "imr90_r2"]}


def files_of(study, real_data):
    folder, tree, regions = STUDIES[study]
    return {**study_files(real_data / folder, tree), "regions": real_data / folder / regions}


def reads_of(files):
    return in_regions(raw_reads(files["samples"]), files["regions"])


def some_reads(reads, share, rng):
    methylated = rng.binomial(reads["methylated"], share)
    unmethylated = rng.binomial(reads["depth"] - reads["methylated"], share)
    return reads.with_columns(methylated=methylated, depth=methylated + unmethylated)


@pytest.mark.parametrize(
    ("arguments", "sheet", "least_recall"),
    [
        ("--depth 20 --replicates 2", "samples.csv", 0.95),
        ("--depth 8 --replicates 1", "samples.csv", 0.8),
        ("--purity 0.4 0.9", "purity.csv", 0.8),
    ],
)
def test_generated_studies(arguments, sheet, least_recall, workloads, tmp_path):
    scores, above_noise, loss_inside = [], 0, 0
    for seed in SEEDS:
        folder = tmp_path / str(seed)
        make = [sys.executable, workloads / "make_bulk.py", folder, "--seed", str(seed)]
        subprocess.run([*make, *arguments.split()], check=True)
        fit = quick_fit(study_files(folder), samples=folder / sheet, out=folder / "out")
        score = [sys.executable, workloads / "score_bulk.py", folder, fit.out]
        scores.append(json.loads(subprocess.check_output(score)))
        above_noise += bool(branch(fit, "CD8")["exceeds_noise"])
        eryth = branch(fit, "Eryth")
        loss_inside += eryth["global_share_low"] <= -0.1 <= eryth["global_share_high"]
    mean = pl.DataFrame(scores).mean().row(0, named=True)
    print(f"\n{arguments}: { ({key: round(value, 3) for key, value in mean.items()}) }")
    print(f"CD8 above noise in {above_noise}, Eryth's loss inside its interval in {loss_inside}")
    assert mean["false_share"] <= 0.075
    assert mean["recall"] >= least_recall
    assert mean["level_error"] <= 0.65 * mean["baseline_level_error"]
    assert above_noise == 0
    assert loss_inside >= len(SEEDS) - 1


@pytest.mark.parametrize("study", STUDIES)
def test_real_calls_are_in_the_reads(study, real_data, tmp_path):
    files = files_of(study, real_data)
    fit = methloom.lineage(**files, report=False, out=tmp_path)
    calls, reads, shown = fit.events.filter(IS_CALL), reads_of(files), []
    for call in calls.to_dicts():
        ends = [
            reads.filter(pl.col("node").is_in(BELOW.get(node, [node])), island=call["island"])
            .group_by("position")
            .agg(pl.col("methylated", "depth").sum())
            .select("position", level=LEVEL)
            for node in (call["from_node"], call["node"])
        ]
        both = ends[0].join(ends[1], on="position")
        move = (both["level_right"] - both["level"]).mean() or 0
        shown.append(move * np.sign(call["change"]) >= 0.1)
    losses = fit.branches.filter(global_call="loss")["node"].to_list()
    print(f"\n{study}: {sum(shown)} of {len(shown)} calls in the reads; wide losses: {losses}")
    assert fit.converged
    assert np.mean(shown) >= 0.9
    if study == "blood elsewhere":
        assert "Eryth" in losses
    if study.startswith("H1"):
        between_lines = calls.filter(pl.col("node").is_in(BELOW))
        assert between_lines["island"].is_unique().all()
        assert len(between_lines) >= 0.95 * len(calls)


@pytest.mark.parametrize("study", ["blood islands", "blood elsewhere"])
def test_first_replicates_predict_the_second(study, real_data, tmp_path):
    files = files_of(study, real_data)
    reads, is_first = reads_of(files), pl.col("sample").str.ends_with("_1")
    sheet = write_reads(reads.filter(is_first), tmp_path)
    fit = quick_fit(files, samples=sheet, out=tmp_path / "out")
    first, second = (
        reads.filter(half).group_by("island", "node").agg(level=LEVEL.mean())
        for half in (is_first, ~is_first)
    )
    fitted = table(fit.out / "island_methylation.tsv")
    rows = second.join(first, on=["island", "node"]).join(fitted, on=["island", "node"])
    ours, raw = (
        ((rows[x] - rows["level"]) ** 2).mean() ** 0.5 for x in ("methylation", "level_right")
    )
    print(f"\n{study}: error {ours:.4f}, against {raw:.4f} for the first replicates' reads")
    assert ours < raw


@pytest.mark.parametrize("study", STUDIES)
def test_halves_of_one_library_do_not_differ(study, real_data, tmp_path):
    files, rng = files_of(study, real_data), np.random.default_rng(1)
    (tmp_path / "tree.nwk").write_text("(b)a;")
    for (name,), reads in sorted(reads_of(files).group_by("sample"), key=lambda x: x[0])[::3]:
        a = some_reads(reads, 0.5, rng)
        b = reads.with_columns(reads[x] - a[x] for x in ("methylated", "depth"))
        halves = [x.with_columns(sample=pl.lit(n), node=pl.lit(n)) for n, x in (("a", a), ("b", b))]
        sheet = write_reads(pl.concat(halves), tmp_path / name)
        fit = quick_fit(files, samples=sheet, tree=tmp_path / "tree.nwk", out=sheet.parent / "out")
        assert fit.events.filter(IS_CALL).is_empty()
        assert not fit.branches["exceeds_noise"].item()


@pytest.mark.parametrize("study", ["H1 and IMR90, islands", "H1 and IMR90, tiles"])
def test_a_diluted_clone_has_no_private_calls(study, real_data, tmp_path):
    files, rng = files_of(study, real_data), np.random.default_rng(1)
    reads, site = reads_of(files), ["chrom", "position"]

    def mixture(name, purity, clone):
        """At each CpG, reads from the clone and from H1 are drawn in the stated proportion."""
        rows = reads.filter(sample=clone).join(reads.filter(sample="h1_r2"), on=site).sort(site)
        own = rng.binomial(depth := np.minimum(rows["depth"], rows["depth_right"]), purity)
        methylated = sum(
            rng.hypergeometric(rows[m], rows[n] - rows[m], count)
            for m, n, count in (
                ("methylated", "depth", own),
                ("methylated_right", "depth_right", depth - own),
            )
        )
        named = {"sample": pl.lit(name), "node": pl.lit(name)}
        return rows.with_columns(methylated=methylated, depth=depth, **named).select(reads.columns)

    samples = [
        reads.filter(sample="h1_r1"),
        mixture("T1", 0.9, "imr90_r1"),
        mixture("T2", 0.4, "imr90_r2"),
    ]
    sheet = write_reads(pl.concat(samples), tmp_path, purity={"h1_r1": 1.0, "T1": 0.9, "T2": 0.4})
    (tmp_path / "tree.nwk").write_text("((T1,T2)clone)h1_r1;")
    fit = quick_fit(files, samples=sheet, tree=tmp_path / "tree.nwk", out=tmp_path / "out")
    calls = fit.events.filter(IS_CALL)
    private = len(calls.filter(pl.col("node") != "clone"))
    print(f"\n{study}: {private} private calls of {len(calls)}")
    assert private <= 2 < len(calls)


def test_knock_outs_lose_and_rescues_gain(real_data, tmp_path):
    files = study_files(real_data / "king2016_mesc_states")
    fit = methloom.lineage(**files, report=False, out=tmp_path)
    print(fit.branches.select("node", "^global_c.*$", "gains", "losses"))
    assert fit.converged
    assert set(fit.branches.filter(global_call="loss")["node"]) == {"DKO", "TKO"}
    assert (fit.branches.filter(pl.col("parent") != "J1")["global_change"] > 0).all()
