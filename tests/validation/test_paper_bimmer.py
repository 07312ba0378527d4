"""The simulation study of Mao et al. (2014): BIMMER against per-bin tests."""

import numpy as np
import pyBigWig
import pytest
from scipy import stats

import methloom
from lineage_tools import table

BINS = 200_000
SETTINGS = [(0.9, 0.1), (0.8, 0.1), (0.7, 0.1), (0.85, 0.1), (0.85, 0.2), (0.85, 0.3)]


def areas(scores, truth):
    """Under the ROC curve, and under the precision-recall curve. Tied scores enter together."""
    _, group = np.unique(-scores, return_inverse=True)
    true, false = (np.bincount(group, weights).cumsum() for weights in (truth, ~truth))
    recall = np.r_[0, true / true[-1]]
    return np.trapezoid(recall, np.r_[0, false / false[-1]]), np.diff(recall) @ (
        true / (true + false)
    )


@pytest.mark.parametrize(("stay", "weight"), SETTINGS)
def test_bimmer_beats_per_bin_tests_from_either_start(stay, weight, tmp_path):
    data = methloom.simulate_capture(
        bins=BINS,
        differential_entry=0.02,
        differential_stay=stay,
        weight=weight,
        out=tmp_path / "data",
    ).out
    states, counts = table(data / "states.tsv"), table(data / "counts.tsv.gz")
    truth = np.repeat(
        states["differential"].to_numpy() == 1, (states["end"] - states["start"]) // 100
    )
    groups = [counts.select(f"^{group}_.*$").to_numpy() for group in ("control", "case")]
    with np.errstate(all="ignore"), pytest.warns(RuntimeWarning, match="identical"):
        t = np.nan_to_num(np.abs(stats.ttest_ind(*groups, axis=1).statistic))
    wilcoxon = -stats.mannwhitneyu(*groups, axis=1, method="asymptotic").pvalue
    results = {"t": areas(t, truth), "Wilcoxon": areas(np.nan_to_num(wilcoxon, nan=-1), truth)}
    for start in (0.01, 0.3):
        out = methloom.dmr(
            samples=data / "samples.csv",
            counts=data / "counts.tsv.gz",
            control="control",
            preset="paper",
            caller={"starting_weight": start},
            report=False,
            out=tmp_path / str(start),
        ).out
        track = pyBigWig.open(str(out / "probability.bw")).values("chr1", 0, 100 * BINS, numpy=True)
        results[start] = areas(np.nan_to_num(track[::100]), truth)
    print(
        f"\nstay {stay}, weight {weight}:",
        *(f"{name} {roc:.3f}/{pr:.3f};" for name, (roc, pr) in results.items()),
        end="",
    )
    assert (
        np.minimum(results[0.01], results[0.3]) > np.maximum(results["t"], results["Wilcoxon"])
    ).all()
    assert results[0.01] == pytest.approx(results[0.3], abs=0.002)
