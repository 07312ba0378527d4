"""The default caller, on small studies. Error rates proper are in tests/validation."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from dmr.studies import Study, read, simulate
from methloom import InputError
from methloom.bins.packed import BLOCK_BINS
from methloom_fold_hmm.capture.normalisation import (
    GRADES,
    CaptureReads,
    _scale_by_grade,
    _sums_by_grade,
)
from methloom_fold_hmm.capture.scaled import CaptureBlock
from methloom_fold_hmm.design import Design
from methloom_fold_hmm.error_rates import q_values


def overlapping(dmrs, first, stop):
    return dmrs.filter(pl.col("end") > 100 * first, pl.col("start") < 100 * stop)


@pytest.mark.parametrize("emission", ["negative-binomial", "poisson"])
def test_planted_regions_are_found(tmp_path, emission):
    study = simulate(sizes=(3, 5))
    dmrs = study.call(tmp_path, emission=emission)
    score = study.score(dmrs)
    assert score["recall"] > 0.5
    assert score["false_share"] < 0.12
    assert score["base_precision"] > 0.75
    assert ((dmrs["direction"] == "hyper") == (dmrs["log2_fold"] > 0)).all()
    assert dmrs["q_value"].max() <= 0.05


def test_the_effect_size_is_the_planted_one(tmp_path):
    rng = np.random.default_rng(1)
    means = np.outer([1, 2, 1, 3, 1, 1], np.full(5000, 10.0))
    means[3:, 1000:1040] /= 4
    dmrs = Study(rng.poisson(means), np.arange(6) > 2, []).call(tmp_path)
    assert dmrs.select("start", "end", "direction").rows() == [(100_000, 104_000, "hypo")]
    assert dmrs["log2_fold"][0] == pytest.approx(-2, abs=0.15)


@pytest.mark.parametrize("sizes", [(1, 2), (2, 2), (2, 7)])
def test_nothing_is_found_where_nothing_differs(tmp_path, sizes):
    assert len(simulate(sizes=sizes, regions=0, bins_per_read=4).call(tmp_path)) <= 1


def test_samples_do_not_differ_from_their_subsamples(tmp_path):
    counts = simulate(sizes=(2, 1), regions=0).counts
    both = np.vstack([counts, np.random.default_rng(1).binomial(counts, 0.25)])
    assert Study(both, np.arange(6) > 2, []).call(tmp_path).is_empty()


def test_widespread_loss_is_not_mistaken_for_gain_elsewhere(tmp_path):
    study = simulate(regions=450, hyper_share=0)
    dmrs = study.call(tmp_path)
    assert study.score(dmrs)["recall"] > 0.6
    assert (dmrs["direction"] == "hyper").mean() < 0.06


def test_given_size_factors_reveal_a_global_shift(tmp_path):
    means = np.outer([3, 3, 3, 1, 1, 1], np.full(5000, 3.0))
    study = Study(np.random.default_rng(1).poisson(means), np.arange(6) > 2, [])
    assert study.call(tmp_path).is_empty()
    dmrs = study.call(tmp_path, study.sheet(size_factor=1.0))
    assert len(dmrs) <= 3
    assert (dmrs["end"] - dmrs["start"]).sum() > 499_000
    assert dmrs["log2_fold"].to_numpy() == pytest.approx(-np.log2(3), abs=0.05)


def test_pairs_gain_power_from_block(tmp_path):
    study = simulate(sizes=(4, 4), variation=0.1, pair_variation=0.8)
    unpaired = study.score(study.call(tmp_path))
    paired = study.score(study.call(tmp_path, study.sheet(block=list("abcdabcd"))))
    assert paired["recall"] > unpaired["recall"] + 0.25
    assert paired["false_share"] < 0.12


def test_blocks_that_are_the_groups_are_refused(tmp_path):
    study = simulate(bins=2000, regions=0)
    with pytest.raises(InputError, match="no block holds samples of both groups"):
        study.call(tmp_path, study.sheet(block=list("aaabbb")))


@pytest.mark.parametrize(("first", "stop", "copies"), [(8000, 14_000, 0.4), (8000, 8200, 0.1)])
def test_a_deletion_is_not_called_when_inputs_are_given(tmp_path, first, stop, copies):
    rng, study = np.random.default_rng(2), simulate(variation=0.15)
    ratio = np.ones(study.counts.shape[1])
    ratio[first:stop] = copies
    study.counts[3:] = rng.binomial(study.counts[3:], ratio)
    table = study.table(normal=rng.poisson(1, len(ratio)), tumour=rng.poisson(1.5 * ratio))
    unaware = study.call(tmp_path, caller={"name": "fold-hmm", "copy_number": False})
    assert (overlapping(unaware, first, stop)["direction"] == "hypo").any()

    dmrs = study.call(tmp_path, study.sheet(input=["normal"] * 3 + ["tumour"] * 3), table)
    inside = study.score(overlapping(dmrs, first, stop))
    assert round(inside["false_share"] * inside["calls"]) <= 1
    assert (dmrs["end"] - dmrs["start"]).max() < 15_000
    assert study.score(dmrs)["recall"] > 0.6


def test_a_bias_by_cpg_density_is_normalised_away(tmp_path):
    rng = np.random.default_rng(1)
    cpgs = np.repeat(rng.choice([1, 3, 9], 200), 100)
    means = 4 * (cpgs / 3) ** np.array([0, 0, 0, 0.5, 0.5, 0.5])[:, None]
    study = Study(rng.poisson(means / means.mean(axis=0) * 4), np.arange(6) > 2, [])
    assert len(study.call(tmp_path)) > 30
    assert len(study.call(tmp_path, table=study.table(CpG=cpgs))) <= 3


def test_without_replicates_regions_are_ranked_and_have_no_q_value(tmp_path):
    study = simulate(sizes=(1, 1), variation=0.1)
    dmrs = study.call(tmp_path)
    assert dmrs["q_value"].is_null().all()
    assert study.score(dmrs.filter(pl.col("rank") <= 15))["false_share"] < 0.2
    assert "Without replicates" in (tmp_path / "out" / "run.json").read_text()


def test_a_poor_replicate_is_weighed_down(tmp_path):
    study = simulate(sizes=(3, 3), regions=0, variation=0.1)
    rng = np.random.default_rng(1)
    study.counts[0] = rng.poisson(study.counts[0] * np.repeat(rng.gamma(3, 1 / 3, 1500), 20))
    study.call(tmp_path)
    samples = read(tmp_path / "out" / "samples.tsv")
    assert samples["weight"][0] < samples["weight"][1:].min() / 2
    assert samples["correlation"].arg_min() == 0


def test_threads_change_nothing_and_a_region_spans_two_blocks(tmp_path):
    study = simulate(sizes=(2, 2), bins=BLOCK_BINS + 5000)
    study.counts[:, BLOCK_BINS - 30 : BLOCK_BINS + 30] = [[5], [5], [60], [60]]
    dmrs = study.call(tmp_path)
    assert dmrs.equals(study.call(tmp_path, threads=3))
    assert len(overlapping(dmrs, BLOCK_BINS - 20, BLOCK_BINS + 20)) == 1


def test_no_usable_data_is_told_from_no_difference(tmp_path):
    study = simulate(bins=2000, regions=0)
    with pytest.raises(InputError, match="no usable data"):
        replace(study, counts=study.counts * 0).call(tmp_path)
    study.counts[4] = 0
    with pytest.raises(InputError, match="'s04' has no reads"):
        study.call(tmp_path)


def test_projection_is_weighted_least_squares():
    rng = np.random.default_rng(1)
    blocks, labels = np.array([0, 0, 0, 1, 1, 1, 1]), [[0, 1, 1, 0, 0, 1, 0], [1, 0, 1, 1, 0, 0, 0]]
    members = tuple(np.flatnonzero(blocks == block) for block in (0, 1))
    covariate, label = (np.array(each, float)[:, None] for each in labels)
    design = Design(members, (label,), (covariate,), np.array(labels[1]))
    values, weights = rng.normal(size=(7, 1)), rng.random((7, 1))
    matrix = np.column_stack([blocks == 0, blocks == 1, *labels])
    solver = np.linalg.solve(matrix.T @ (weights * matrix), (weights * matrix).T)
    residuals, leverage, contrast = design.project(values, weights)
    assert residuals == pytest.approx(values - matrix @ solver @ values)
    assert leverage.ravel() == pytest.approx(np.diag(matrix @ solver))
    assert contrast.ravel() == pytest.approx(solver[-1])


def test_kernels_by_grade_equal_numpy():
    rng = np.random.default_rng(1)
    values, factors = rng.random((3, 900), "f4"), rng.random((3, GRADES), "f4")
    level, weights = rng.integers(GRADES, size=900, dtype="u1"), rng.random(900)
    sums = [np.bincount(level, row * weights, GRADES) for row in values]
    assert _sums_by_grade(values, level, weights) == pytest.approx(np.array(sums))
    scaled = values * factors[:, level]
    _scale_by_grade(values, level, factors)
    assert values == pytest.approx(scaled)


def test_window_sums_equal_direct_sums():
    rng = np.random.default_rng(1)
    counts, exposure = rng.integers(9, size=(3, 40)).astype("f4"), rng.random((3, 40), "f4")
    scaled = CaptureBlock(CaptureReads(counts, None, None, np.array([0, 10, 40])), None, exposure)
    windows = scaled.windows(np.array([11]), np.array([20]))
    expected = exposure / exposure.sum(axis=0) * counts.sum(axis=0)
    assert windows.counts.ravel().tolist() == counts[:, 11:20].sum(axis=1).tolist()
    assert windows.expected.ravel() == pytest.approx(expected[:, 11:20].sum(axis=1), rel=1e-3)
    flanks = [10, 20, 21, 22]  # the left one stops at the chain's bound
    excess = np.log((counts[:, flanks].sum(axis=1) + 8) / (expected[:, flanks].sum(axis=1) + 8))
    assert windows.flank_excess.ravel() == pytest.approx(excess, abs=1e-3)


def test_q_values_bound_the_false_share_of_a_mixture():
    rng = np.random.default_rng(1)
    scores = np.concatenate([rng.exponential(size=20_000), 3 + rng.exponential(4, 2000)])
    passing = q_values(scores, rng.exponential(size=60_000), 3) <= 0.05
    assert 0.03 < passing[:20_000].sum() / passing.sum() < 0.06
