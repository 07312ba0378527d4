"""Calls, genome-wide changes and noise, on bulk studies whose levels fit no three states."""

import json

import numpy as np
import polars as pl
import pytest

import methloom
from bulk_tools import (
    branch,
    calls_of,
    moved,
    quick_fit,
    replicated,
    usual_levels,
    write_study,
)
from lineage_tools import as_flags, methloom_command, table

BASE = usual_levels()


@pytest.fixture(scope="module")
def switches(tmp_path_factory):
    """B gains r0 by 0.7 and r3 by 0.22, and r6 by too little. C loses r2, and D is as B."""
    b = moved(BASE, [0, 3, 6], BASE[[0, 3, 6]] + np.array([[0.7], [0.22], [0.04]]))
    levels = replicated({"A": BASE, "B": b, "C": moved(b, 2, 0.3), "D": b})
    return write_study(tmp_path_factory.mktemp("switches"), levels, "((C,D)B)A;"), levels


def test_calls_are_the_moves_of_the_least_size_and_levels_are_those_of_the_reads(switches):
    files, levels = switches
    fit = quick_fit(files)
    assert calls_of(fit) == {("r0", "B", "hyper"), ("r3", "B", "hyper"), ("r2", "C", "hypo")}
    call = fit.events.filter(island="r0").row(0, named=True)
    assert call["change_low"] < 0.7 < call["change_high"] < call["change_low"] + 0.2
    assert (call["cpgs"], call["from_node"], call["other_branch"]) == (12, "A", None)
    assert call["observed_after"] - call["observed_before"] == pytest.approx(0.7, abs=0.05)
    assert fit.branches.select("node", "gains", "losses", "exceeds_noise").rows() == [
        ("B", 2, 0, True),
        ("C", 0, 1, True),
        ("D", 0, 0, False),
    ]
    fitted = table(fit.out / "island_methylation.tsv").filter(node="C")["methylation"]
    np.testing.assert_allclose(fitted, levels["C_1"].mean(axis=1), atol=0.05)


def test_a_larger_least_change_leaves_only_the_larger_moves(switches, tmp_path):
    fit = quick_fit(switches[0], min_change=0.35, out=tmp_path)
    assert calls_of(fit) == {("r0", "B", "hyper"), ("r2", "C", "hypo")}


def test_the_terminal_the_record_and_the_report_give_one_verdict(switches, tmp_path):
    flags = as_flags({**switches[0], "out": tmp_path / "out", "model": "lyne"})
    done = methloom_command("lineage", *flags)
    record = json.loads((tmp_path / "out/run.json").read_text())
    page = (tmp_path / "out/report.html").read_text()
    assert "3 switches are called" in done.stdout
    assert "3 switches are called" in page
    for text in (record["verdict"]["headline"], *record["verdict"]["reasons"], *record["notes"]):
        assert text in done.stdout + done.stderr
        assert text in page.replace("&#39;", "'")


def test_depth_alone_gives_no_call_and_no_change_of_class(tmp_path):
    flat = np.resize([0.02, 0.2, 0.68, 0.95], 40)[:, None] + 0 * BASE[:40]
    depths = {"A": 100, "B": 10, "C": 100}
    files = write_study(tmp_path, dict.fromkeys(depths, flat), "((C)B)A;", depths=depths)
    fit = methloom.lineage(**files, report=False, sampler={"chains": 2, "target_ess": 50})
    assert fit.converged
    assert not calls_of(fit)
    flows = table(fit.out / "class_flows.tsv")
    assert flows.filter(pl.col("class_before") != pl.col("class_after"))["islands"].sum() == 0


def test_a_change_across_an_unsampled_root_is_listed_once(tmp_path):
    levels = replicated({"N": BASE, "T": moved(BASE, 0, 0.8)})
    fit = quick_fit(write_study(tmp_path, levels, "(T,N)top;"), outgroup="N")
    listed = fit.events.select("island", "node", "direction", "from_node", "other_branch")
    assert listed.rows() == [("r0", "T", "hyper", "N", "N")]
    assert fit.events["probability"].item() > 0.95


def test_the_outgroup_gives_the_direction_however_its_accents_are_encoded(tmp_path):
    levels = replicated({"N\u00e9": BASE, "T": moved(BASE, 0, 0.8)})
    fit = quick_fit(write_study(tmp_path, levels, "(N\u00e9,T)top;"), outgroup="Ne\u0301")
    assert calls_of(fit) == {("r0", "T", "hyper")}


def test_noise_that_a_whole_region_shares_is_not_called(tmp_path):
    rng, logits = np.random.default_rng(2), np.log(BASE / (1 - BASE))
    levels = {
        name: 1 / (1 + np.exp(-logits - rng.normal(0, 0.4, (len(BASE), 1))))
        for name in replicated(dict.fromkeys("ABC"))
    }
    fit = quick_fit(write_study(tmp_path, levels, "(B,C)A;"))
    assert not calls_of(fit)
    assert not fit.branches["exceeds_noise"].any()


def test_a_genome_wide_loss_is_one_finding_and_conversion_is_none(tmp_path):
    faded = moved(0.7 * BASE, 0, 0.8)
    levels = replicated({"A": BASE, "B": faded, "C": BASE + 0.06 * (1 - BASE), "D": BASE})
    files = write_study(tmp_path, levels, "(B,C,D)A;")
    fit = quick_fit(files)
    assert calls_of(fit) == {("r0", "B", "hyper")}
    assert fit.branches["global_call"].to_list() == ["loss", "conversion", "none"]
    assert "beyond any genome-wide change" in fit.summary
    loss = branch(fit, "B")
    assert loss["global_change_low"] < (faded - BASE).mean() < loss["global_change_high"]
    fitted = table(fit.out / "island_methylation.tsv").filter(node="B")["methylation"]
    assert fitted.mean() == pytest.approx(faded.mean(), abs=0.01)
    assert len(calls_of(quick_fit(files, global_change="off", overwrite=True))) > 60


@pytest.mark.parametrize(
    ("tree", "settings"), [("((T1,T2)T)N;", {}), ("(N,(T1,T2)T);", {"contaminant": "N"})]
)
def test_one_clone_at_two_purities_has_no_private_calls(tree, settings, tmp_path):
    clone = moved(BASE, range(0, 30, 3), 0.9)
    mixed = {"N": BASE, "T1": 0.9 * clone + 0.1 * BASE, "T2": 0.4 * clone + 0.6 * BASE}
    purity = replicated({"T1": "0.9", "T2": "40%"})
    files = write_study(tmp_path, replicated(mixed), tree, columns={"purity": purity})
    fit = quick_fit(files, **settings)
    assert calls_of(fit) == {(f"r{n}", "T", "hyper") for n in range(0, 30, 3)}
    assert fit.events.head(10)["methylation_after"].mean() == pytest.approx(0.9, abs=0.05)


@pytest.mark.parametrize(
    ("purity", "message"),
    [({"B": "40"}, "not a share"), ({"A": "0.5", "B": "0.5"}, "no pure sample")],
)
def test_purities_that_cannot_be_used_are_refused(purity, message, tmp_path):
    files = write_study(tmp_path, {"A": BASE, "B": BASE}, "(B)A;", columns={"purity": purity})
    with pytest.raises(methloom.InputError, match=message):
        quick_fit(files)


@pytest.mark.parametrize(
    ("sexes", "called"),
    [({}, 1), ({"A": "male", "B": "F"}, 1), ({"A": "F", "B": "female"}, 11)],
)
def test_chr_x_gives_calls_only_within_one_sex(sexes, called, tmp_path):
    on_x = list(range(0, 30, 3))
    chroms = ["chrX" if n in on_x else "chr1" for n in range(len(BASE))]
    levels = replicated({"A": BASE, "B": moved(BASE, [*on_x, 60], 0.5)})
    columns = {"sex": replicated(sexes)} if sexes else {}
    fit = quick_fit(write_study(tmp_path, levels, "(B)A;", chroms=chroms, columns=columns))
    assert len(calls_of(fit)) == called
