import numpy as np
import polars as pl
import pytest

import methloom
from methloom.genome.genes import Gene
from methloom.genome.nearest_gene import with_nearest_gene
from methloom_lineage.report.event_data import LETTER_LEVELS, top_events
from report_tools import AWKWARD, QUICK, Page, labels_in, lineage_study, write_genes


def test_the_answer_agrees_with_the_tables(lineage):
    text = Page(lineage.out).text
    calls = lineage.events.filter(pl.col("q_value") <= 0.05)
    gains = len(calls.filter(direction="hyper"))
    assert f"{len(calls)} switches are called" in text
    assert f"{gains} gains and {len(calls) - gains} losses" in text
    assert "no check gives cause for doubt" in text


def test_a_certain_event_comes_before_a_larger_doubtful_one():
    events = pl.DataFrame(
        {"probability": [0.75, 1.0, 0.4, 0.999], "methylation_after": [0.9, 0.2, 1.0, 0.3]}
    ).with_columns(methylation_before=0.0)
    assert top_events(events)["probability"].to_list() == [0.999, 1.0, 0.75]


def test_the_tree_is_to_scale(lineage):
    depths = {AWKWARD[0]: 0}
    for node, parent, length in lineage.branches["node", "parent", "length"].rows():
        depths[node] = depths[parent] + length
    dots = lineage.figure("tree").axes[0].collections[3].get_offsets()
    assert dots[:, 0].tolist() == pytest.approx([depths[node] for node in lineage.branches["node"]])


def test_the_heat_maps_show_the_simulated_states(lineage, awkward_study):
    states = awkward_study["tree"].parent / "states"
    agree = []
    for island, node, calls, _ in lineage.table("event_sites").rows():
        (file,) = states.glob(f"*_node{AWKWARD.index(node)}.txt")
        truth = file.read_text().split()[int(island.removeprefix("island"))]
        shown = np.digitize([LETTER_LEVELS[letter] for letter in calls], [0.25, 0.75])
        agree += list(shown == list(map(int, truth)))
    assert np.mean(agree) > 0.9


def test_the_fitted_states_add_up_to_the_data(lineage):
    observed, *states = lineage.table("levels").to_numpy().T
    assert np.abs(observed - np.sum(states, axis=0)).sum() < 0.1 * observed.sum()


def test_the_predictive_check_passes_the_true_model(lineage):
    check = lineage.table("predictive")
    assert check["observed"].is_between(check["low"], check["high"]).mean() > 0.8


def test_the_predictive_check_catches_a_wrong_model(tmp_path):
    study = lineage_study(tmp_path, "abcdef", islands=80, iwe_rate=3)
    model = {"name": "sse-only", "fixed": {"invariant_share": 0}}
    results = methloom.lineage(
        **study, model=model, sampler=QUICK, out=tmp_path / "out", calls="iwe"
    )
    text = Page(results.out).text
    assert "lie far from what the fitted model simulates" in text
    assert "This fit has no island-wide events" in text
    assert "top_events" not in results.figures


def test_a_run_that_did_not_converge_says_so_first(awkward_study, tmp_path):
    results = methloom.lineage(
        **awkward_study, preset="paper", sampler={"max_sweeps": 10}, out=tmp_path / "out"
    )
    texts = Page(results.out).texts
    assert "The fit did not converge. Do not rely on these results." in texts[:5]
    assert any(text.startswith("Thresholded calls") for text in texts)
    assert not methloom.load(results.out).converged


def test_state_files_on_two_nodes(tmp_path):
    study = lineage_study(tmp_path, "ab")
    sheet = tmp_path / "data" / "states" / "samples.csv"
    sheet.write_text("sample,file\na,CPG_ISLANDS_a.txt\nb,CPG_ISLANDS_b.txt\n")
    genes = write_genes(tmp_path / "genes.bed")
    results = methloom.lineage(
        samples=sheet, tree=study["tree"], genes=genes, sampler=QUICK, out=tmp_path / "out"
    )
    assert {"tree", "top_events", "traces", "predictive"} <= set(results.figures)
    assert "states" not in results.figures
    assert results.events["nearest_gene"].is_null().all()


def test_one_seed_gives_one_report_and_the_switch_changes_no_result(
    lineage, awkward_study, tmp_path
):
    same = {**awkward_study, "genes": lineage.out.parent / "genes.bed", "sampler": QUICK}
    again = methloom.lineage(**same, out=tmp_path / "again", threads=1)
    assert (again.out / "report.html").read_bytes() == (lineage.out / "report.html").read_bytes()
    bare = methloom.lineage(**same, out=tmp_path / "bare", report=False)
    assert not list(bare.out.glob("report*")) + list(bare.out.glob("figures"))
    assert bare.branches.equals(lineage.branches)
    assert bare.figure("tree").axes


def test_the_nearest_gene_goes_by_start_site_and_strand():
    genes = [
        Gene("forward", "1", 1000, 9000, "+", ()),
        Gene("reverse", "1", 2000, 7000, "-", ()),
        Gene("elsewhere", "2", 5000, 6000, "+", ()),
    ]
    places = pl.DataFrame(
        {"chrom": ["chr1", "chr1", "chr3", None], "start": [5000, 0, 5000, None]}
    ).with_columns(end=pl.col("start") + 200)
    assert with_nearest_gene(places, genes)["nearest_gene", "tss_distance"].rows() == [
        ("reverse", 1900),
        ("forward", -900),
        (None, None),
        (None, None),
    ]


def test_an_inferred_tree_shows_its_support_root_and_branch_rates(tmp_path):
    study = lineage_study(tmp_path, tips=5) | {"tree": None}
    model = {"branch_rates": True}
    results = methloom.lineage(**study, model=model, sampler=QUICK, out=tmp_path / "out")
    text, labels = Page(results.out).text, labels_in(results.out / "figures" / "tree.svg")
    assert "rooted at its midpoint" in text
    assert "The root is a guess" in text
    assert "Each branch had its own rate" in text
    supports = results.branches.drop_nulls("support")["node", "support"].rows()
    assert supports
    assert {f"{node} ({support:.0%})" for node, support in supports} <= labels
    assert len(results.figure("intensity").axes) == 2


def test_a_point_estimate_has_no_traces_and_no_draws(awkward_study, tmp_path):
    results = methloom.lineage(**awkward_study, model="lyne", out=tmp_path / "out")
    assert {"tree", "top_events", "states", "predictive"} <= set(results.figures)
    assert not {"traces", "intensity"} & set(results.figures)
    assert "Estimates are by maximum likelihood" in Page(results.out).text
    with pytest.raises(methloom.InputError, match="point estimate"):
        results.draws()
