"""The report's predictive check seldom doubts the true model, even at low depth."""

import pytest

import methloom
from report_tools import QUICK, Page, lineage_study

STUDIES = 10


@pytest.mark.parametrize("design", [{"depth": 30}, {"depth": 5, "missing": 0.3, "tips": 6}])
def test_the_true_model_passes(design, tmp_path):
    outside, failures = [], 0
    for seed in range(STUDIES):
        folder = tmp_path / str(seed)
        study = lineage_study(folder, islands=60, iwe_rate=0.3, seed=seed, **design)
        results = methloom.lineage(**study, sampler=QUICK, seed=seed + 100, out=folder / "out")
        check = results.table("predictive")
        outside += list(~check["observed"].is_between(check["low"], check["high"]))
        failures += "lie far from what the fitted model simulates" in Page(results.out).text
    print(f"\n{sum(outside) / len(outside):.1%} outside; {failures} of {STUDIES} checks failed")
    assert sum(outside) < 0.1 * len(outside)
    assert failures <= 1
