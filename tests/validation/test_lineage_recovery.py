"""Defaults on data from an independent generator, and on the real blood data."""

import json

import numpy as np
import polars as pl
import pytest
from scipy import stats

import methloom
from lineage_tools import generate, study_files, table


@pytest.mark.parametrize("depth", [8, 30])
def test_lengths_and_events_are_recovered(depth, workloads, tmp_path):
    ratios, covered, called_true, large_found = [], [], [], []
    for seed in range(101, 113):
        folder = tmp_path / str(seed)
        files = generate(workloads, folder, "--seed", seed, "--depth", depth, "--missing", 0.2)
        result = methloom.lineage(**files, report=False, out=folder / "out")
        assert result.converged
        truth = json.loads((folder / "truth.json").read_text())["branch_lengths"]
        branches = table(result.out / "branches.tsv")
        ratios.append(branches["length"].sum() / sum(truth.values()))
        covered += [
            low <= truth[node] <= high
            for node, low, high in branches.select("node", "length_low", "length_high").iter_rows()
        ]
        true = table(folder / "events.tsv")
        called = set(
            table(result.out / "iwe.tsv")
            .filter(pl.col("probability") >= 0.5)
            .select("island", "node")
            .iter_rows()
        )
        called_true += [each in set(true.select("island", "node").iter_rows()) for each in called]
        large_found += [
            (island, node) in called for island, node, size in true.iter_rows() if size >= 0.3
        ]
    print(
        f"\ndepth {depth}: tree length / truth {min(ratios):.3f} to {max(ratios):.3f}; "
        f"intervals cover {sum(covered)} of {len(covered)}; {np.mean(called_true):.1%} of "
        f"{len(called_true)} calls true; {np.mean(large_found):.1%} of large events found"
    )
    assert 0.9 < min(ratios) <= max(ratios) < 1.1
    assert np.mean(covered) >= 0.89
    assert np.mean(called_true) >= 0.9
    assert np.mean(large_found) >= 0.85


def test_blood_converges_and_its_states_keep_their_meaning(real_data, tmp_path):
    result = methloom.lineage(
        **study_files(real_data / "bock2012_mouse_rrbs", "blood.nwk"), out=tmp_path
    )
    assert result.converged
    for _, states in table(tmp_path / "states.tsv").group_by("sample"):
        levels = stats.beta(states["beta_a"], states["beta_b"])
        assert levels.cdf(0.1)[0] > 0.9
        assert (levels.cdf(0.8) - levels.cdf(0.1))[1] > 0.8
        assert levels.sf(0.8)[2] > 0.5


def test_blood_replicates_are_much_closer_than_thresholds_make_them(real_data, tmp_path):
    data = real_data / "bock2012_mouse_rrbs"
    (tmp_path / "pair.nwk").write_text("(b)a;")
    ratios = {}
    for (node,), replicates in pl.read_csv(data / "samples.csv").group_by(
        "node", maintain_order=True
    ):
        first, second = (data / file for file in replicates["file"])
        (tmp_path / "pair.csv").write_text(f"sample,file\na,{first}\nb,{second}\n")
        files = {
            "samples": tmp_path / "pair.csv",
            "regions": data / "islands.bed",
            "tree": tmp_path / "pair.nwk",
        }
        default, paper = (
            table(
                methloom.lineage(
                    **files,
                    preset=preset,
                    sampler={"chains": 2, "target_ess": 100},
                    report=False,
                    out=tmp_path / f"{node}{preset}",
                ).out
                / "branches.tsv"
            )["length"].item()
            for preset in (None, "paper")
        )
        print(f"{node}: {default:.3f} by default, {paper:.3f} as in the paper")
        ratios[node] = default / paper
    assert max(ratios.values()) < 0.5
