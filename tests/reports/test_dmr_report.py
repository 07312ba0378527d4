from pathlib import Path

import polars as pl
import pytest

import methloom
from methloom.storage.reading import read_table
from report_tools import Page, capture_study


def test_the_answer_agrees_with_the_tables(dmr):
    text, hyper = Page(dmr.out).text, len(dmr.dmrs.filter(direction="hyper"))
    assert f"{len(dmr.dmrs)} regions differ at a false discovery rate of 5%" in text
    assert f"{hyper} with more methylation in <u>tumour than in =normal" in text
    assert [bar.get_height() for bar in dmr.figure("directions").axes[0].patches] == [
        hyper,
        len(dmr.dmrs) - hyper,
    ]


def test_the_top_regions_show_each_samples_own_counts(dmr):
    counts = read_table(Path(dmr.record["configuration"]["counts"]))
    signal = dmr.table("top_regions")
    assert signal["dmr"][0] == dmr.dmrs["rank"].arg_min()
    for _, sample, start, end, mean in signal.gather_every(17).rows():
        inside = counts.filter(pl.col("start").is_between(start, end, closed="left"))
        assert inside[sample].mean() == pytest.approx(mean, rel=1e-5)


def test_no_regions(tmp_path):
    study = capture_study(tmp_path, weight=0, differential_entry=0)
    sheet = pl.read_csv(study["samples"]).filter(group="control")
    pl.concat([sheet.head(2), sheet.tail(1).with_columns(group=pl.lit("case"))]).write_csv(
        study["samples"]
    )
    results = methloom.dmr(**study, out=tmp_path / "out")
    assert "No region differs convincingly" in Page(results.out).text
    assert results.figures == ["components", "correlation", "normalisation"]


@pytest.mark.parametrize(
    ("design", "settings"), [({"controls": 1, "cases": 1}, {}), ({}, {"preset": "paper"})]
)
def test_regions_without_q_values_are_called_a_ranking(design, settings, tmp_path):
    results = methloom.dmr(**capture_study(tmp_path, **design), **settings, out=tmp_path / "out")
    text = Page(results.out).text
    assert "take them as a ranking only" in text
    assert "false discovery rate" not in text


def test_a_shallow_sample_is_named(tmp_path):
    study = capture_study(tmp_path, list("abcdef"))
    counts = pl.read_csv(study["counts"], separator="\t")
    counts.with_columns(pl.col("e") // 12).write_csv(study["counts"], separator="\t")
    results = methloom.dmr(**study, out=tmp_path / "out")
    assert "Far fewer reads than the other samples: e." in Page(results.out).texts
