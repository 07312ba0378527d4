import json

import numpy as np
import polars as pl
import pytest

import methloom
from lineage_tools import evidence_of, installed, table
from methloom.core.analysis import Job
from methloom.core.data import CalledStates
from methloom_lineage.comparison.heldout import held_out, ranking
from methloom_lineage.comparison.lengths import _distances, time_fit

QUICK = {"analysis": "compare", "sampler": {"chains": 2, "target_ess": 60}, "report": False}
TEST = {"test_replicates": 5, "test_islands": 20}


@pytest.fixture(scope="module")
def timed(study, tmp_path_factory):
    """The study with each node's true distance from the root as its time."""
    truth = json.loads(study["samples"].with_name("truth.json").read_text())

    def time(node):
        return (
            truth["branch_lengths"][node] + time(truth["parents"][node])
            if node in truth["parents"]
            else 0
        )

    sheet = pl.read_csv(study["samples"], infer_schema=False)
    path = tmp_path_factory.mktemp("timed") / "samples.csv"
    files = [str(study["samples"].with_name(name)) for name in sheet["file"]]
    sheet.with_columns(
        file=pl.Series(files), time=pl.Series([100.0 * time(node) for node in sheet["node"]])
    ).write_csv(path)
    return study | {"samples": path}


@pytest.fixture(scope="module")
def result(timed, tmp_path_factory):
    return methloom.run(**timed, **QUICK, **TEST, out=tmp_path_factory.mktemp("compared"))


def test_the_true_model_predicts_best_and_the_test_rejects(result):
    models = table(result.out / "models.tsv")
    assert models["model"].to_list() == ["iwe-sse", "sse-only", "lyne"]
    assert (models["difference"] < -2 * models["difference_error"]).to_list()[2]
    counts = table(result.out / "iwe_test.tsv")["iwe_count"]
    assert len(counts) == 6
    assert counts[0] > 2 * counts[1:].max()
    assert json.loads((result.out / "run.json").read_text())["iwe_test"]["p_value"] == 1 / 6


def test_every_method_has_lengths_and_a_fit_to_time(result):
    lengths, fits = table(result.out / "lengths.tsv"), table(result.out / "time_fit.tsv")
    assert fits["method"].to_list() == ["iwe-sse", "sse-only", "lyne", "hamming", "euclidean"]
    assert lengths.group_by("method").agg(pl.sum("share_of_tree"))[
        "share_of_tree"
    ].to_list() == pytest.approx([1] * 5, abs=1e-4)
    assert fits["adjusted_r2"][0] > 0.95
    assert fits["slope"][0] == pytest.approx(0.4 / 100, rel=0.25)


def test_parts_combine_to_the_single_run(timed, result, tmp_path):
    parts = [
        methloom.run(**timed, **QUICK, **TEST, part=k, parts=3, out=tmp_path / str(k)).out
        for k in (1, 3)
    ]
    assert table(parts[1] / "iwe_test.tsv")["replicate"].to_list() == [2, 5]
    with pytest.raises(methloom.InputError, match="differs in seed"):
        methloom.run(**timed, **QUICK, **TEST, combine=parts, seed=2, out=tmp_path / "all")
    methloom.run(**timed, **QUICK, **TEST, combine=parts, threads=1, out=tmp_path / "all")
    for name in ("iwe_test.tsv", "models.tsv", "lengths.tsv"):
        assert (tmp_path / "all" / name).read_bytes() == (result.out / name).read_bytes()


def hard(*states):
    return CalledStates(np.array(states, np.int8)).likelihoods()


def test_distances_use_the_cpgs_that_both_ends_have():
    evidence = evidence_of([-1, 0, 1], [3, 2], {0: hard(0, 0, -1, 2, 2), 1: hard(2, 0, 1, 2, 1)})
    assert _distances(evidence, 1) == pytest.approx((2 / 4, np.sqrt((0.5**2 + 0.25**2) / 2)))
    assert np.isnan(_distances(evidence, 2)).all()


def test_held_out_observations_are_hidden_and_were_not_missing():
    likelihoods = hard(*np.random.default_rng(1).integers(-1, 3, 1000))
    training, held = held_out(evidence_of([-1, 0], [1000], {1: likelihoods}), 0.2, seed=1)
    assert len(held[1]) == pytest.approx(150, abs=35)
    assert (training.likelihoods[1][held[1]] == 1).all()
    assert (likelihoods[held[1]].sum(axis=1) == 1).all()


def test_errors_are_by_island_and_differences_are_paired():
    scores = np.array([-1.0, -5, -3, -7])
    rows = ranking(
        {"worse": np.array([scores - 2, [2] * 4]), "better": np.array([scores, [2] * 4])}
    ).rows()
    error = (scores / 2).std(ddof=1) / 2
    assert rows == [
        ("better", -2, pytest.approx(error), 0, 0, 8),
        ("worse", -3, pytest.approx(error), -1, 0, 8),
    ]


def test_regression_through_the_origin():
    lengths = pl.DataFrame(
        {"node": list("bcde"), "parent": list("abcd"), "method": "m", "value": [1.0, 3, 2, 9]}
    )
    fitted = time_fit({"a": 0.0, "b": 1.0, "c": 3.0, "d": 6.0}, lengths, Job(installed()))
    (slope,), (residual,), *_ = np.linalg.lstsq([[1], [2], [3]], [1, 3, 2])
    assert fitted.row(0)[1:] == pytest.approx((slope, 1 - (residual / 2) / (14 / 3), 3))


def test_a_stopped_comparison_resumes_to_the_same_tables(timed, result, tmp_path, monkeypatch):
    def stop(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("methloom_lineage.comparison.heldout.ranking", stop)
        methloom.run(**timed, **QUICK, **TEST, out=tmp_path)
    with pytest.raises(methloom.InputError, match="unfinished run"):
        methloom.run(**timed, **QUICK, **TEST, out=tmp_path)
    with pytest.raises(methloom.InputError, match="have changed: heldout_share"):
        methloom.run(**timed, **QUICK, **TEST, heldout_share=0.2, resume=True, out=tmp_path)
    monkeypatch.setattr("methloom_rjmcmc.chain.Chain.started", None)  # no chain starts again
    methloom.run(**timed, **QUICK, **TEST, resume=True, out=tmp_path)
    for name in ("models.tsv", "lengths.tsv", "iwe_test.tsv"):
        assert (tmp_path / name).read_bytes() == (result.out / name).read_bytes()


def test_a_resumed_comparison_keeps_the_inferred_tree_on_which_it_began(tmp_path):
    data = methloom.simulate_lineage(tips=3, islands=8, max_sites=20, out=tmp_path / "data").out
    files = {"samples": data / "samples.csv", "regions": data / "islands.bed"}
    settings = {**QUICK, **files, "out": tmp_path / "out"}
    tips = pl.read_csv(files["samples"])["sample"]
    first = methloom.run(**settings, outgroup=tips[0]).table("lengths")
    again = methloom.run(**settings, outgroup=tips[-1], resume=True)
    assert again.table("lengths").equals(first)
    assert any("the tree on which it began" in each for each in again.record["warnings"])
