import pytest

import methloom
from report_tools import QUICK, Page, lineage_study


def test_the_answer_agrees_with_the_tables(compare):
    text = Page(compare.out).text
    assert compare.models["model"][0] == "iwe-sse"
    assert "Yes: allowing for island-wide events clearly improves predictions" in text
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
    assert "add --test-replicates" in text
    assert results.figures == ["scores", "lengths", "states"]
    assert len(results.figure("lengths").axes) == 3
