import shutil

import pytest

import methloom
from methloom.report.folder import RunFolder
from methloom_lineage.report.comparison import describe
from report_tools import QUICK, Page, lineage_study


def test_the_answer_agrees_with_the_tables(compare):
    text = Page(compare.out).text
    assert compare.models["model"][0] == "iwe-sse"
    assert "Yes: allowing for island-wide events clearly improves predictions" in text
    assert "sse-only has only single-site events" in text
    assert "too few simulations to reach significance" in text
    assert f"p = {compare.record['iwe_test']['p_value']:.2g}." in text
    assert compare.figures == ["scores", "lengths", "iwe_test", "time_fit", "states"]


def test_the_drawn_points_give_the_slope_in_the_table(compare):
    slopes = compare.table("time_fit")["slope"]
    for axes, slope in zip(compare.figure("time_fit").axes, slopes, strict=True):
        elapsed, values = axes.lines[0].get_data()
        assert elapsed @ values / (elapsed @ elapsed) == pytest.approx(slope, rel=1e-4)


def test_one_island_on_tips_with_no_test_and_no_times(tmp_path):
    study = lineage_study(tmp_path, tips=3, islands=1, iwe_rate=0)
    results = methloom.compare(**study, sampler=QUICK, out=tmp_path / "out")
    text = Page(results.out).text
    assert "Yes:" not in text
    assert "set --test-replicates to 99" in text
    assert results.figures == ["scores", "lengths", "states"]
    assert len(results.figure("lengths").axes) == 3


def test_a_clear_answer_is_not_taken_back(compare, tmp_path):
    shutil.copytree(compare.out, tmp_path / "out")
    (tmp_path / "out" / "iwe_test.tsv").unlink()
    report = describe(RunFolder.finished(tmp_path / "out"))
    assert report.answer[0].startswith("Yes")
    assert not any("--test-replicates" in reason for reason in report.verdict.reasons)
