"""BIMMER as published."""

import json
from itertools import product

import numpy as np
import polars as pl
import pytest

import methloom
from dmr.studies import call, read, simulate
from methloom.hmm.chain import Chain, normalised
from methloom_bimmer.joint import C, JointModel, N

TRUTH = {"differential_entry": 0.02, "differential_stay": 0.8, "weight": 0.2}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bimmer")
    methloom.simulate_capture(out=folder, bins=40_000, **TRUTH)
    return {"samples": folder / "samples.csv", "counts": folder / "counts.tsv.gz"}


def parameters(out):
    return dict(read(out / "parameters.tsv").iter_rows())


def covered(table):
    mask = np.zeros(40_000, bool)
    for start, end in table.select("start", "end").iter_rows():
        mask[start // 100 : end // 100] = True
    return mask


def test_joint_chain_is_the_papers_formula():
    rng = np.random.default_rng(1)
    d, c, n = (Chain(normalised(rng.random(2)), normalised(rng.random((2, 2)))) for _ in range(3))
    joint, states = JointModel(d, c, n, 0.3).chain(), list(product((0, 1), repeat=3))
    for (i, old), (j, new) in product(enumerate(states), repeat=2):
        agrees = 0.7 * (new[2] == new[1] ^ new[0])
        others = d.transition[old[0], new[0]] * c.transition[old[1], new[1]]
        expected = others * (0.3 * n.transition[old[2], new[2]] + agrees)
        assert joint.transition[i, j] == pytest.approx(expected)
        start = d.initial[new[0]] * c.initial[new[1]] * (0.3 * n.initial[new[2]] + agrees)
        assert joint.initial[j] == pytest.approx(start)


def test_the_second_layer_recovers_alpha_given_the_true_first_layer():
    rng, even = np.random.default_rng(1), np.array([0.5, 0.5])
    sticky = Chain(even, np.array([[0.98, 0.02], [0.02, 0.98]]))
    differential = Chain(even, np.array([[0.98, 0.02], [0.2, 0.8]]))
    path = JointModel(differential, sticky, sticky, 0.2).chain().draw(60_000, rng)
    evidence = np.ones((len(path), 8))
    for layer in (C, N):
        evidence *= np.exp(-8 * (rng.normal(layer[path], 0.25)[:, None] - layer) ** 2)
    model = JointModel(Chain(even, np.array([[0.9, 0.1], [0.4, 0.6]])), sticky, sticky, 0.01)
    for _ in range(200):
        model = model.maximised(model.chain().posterior(evidence, np.array([0, len(path)]))[1])
    assert model.weight == pytest.approx(0.2, abs=0.02)
    assert model.differential.transition == pytest.approx(differential.transition, abs=0.015)


@pytest.mark.parametrize("emission", ["categorical", "poisson", "negative-binomial"])
def test_em_never_lowers_the_likelihood_and_recovers_the_parameters(study, tmp_path, emission):
    call(tmp_path, **study, preset="paper", emission=emission)
    traces = json.loads((tmp_path / "run.json").read_text())["log_likelihoods"]
    assert len(traces) == 3
    for trace in traces.values():
        assert len(trace) > 2
        assert np.diff(trace).min() > -1e-3  # per-bin evidence is kept in single precision
    fitted = parameters(tmp_path)
    # The first layer takes the control's whole behaviour for its own chain, so alpha runs low.
    assert 0.12 < fitted["alpha"] < 0.22
    assert fitted["differential.stay"] == pytest.approx(0.8, abs=0.03)
    assert fitted["differential.entry"] == pytest.approx(0.02, abs=0.004)
    assert fitted["case.stay"] == pytest.approx(0.98, abs=0.005)
    assert fitted["case.methylated.mean"] == pytest.approx(4.5, abs=0.05)
    assert fitted["control.unmethylated.mean"] == pytest.approx(1.0, abs=0.05)


def test_decoding_finds_the_states_from_either_starting_weight(study, tmp_path):
    states, weights = read(study["samples"].parent / "states.tsv"), []
    for start in (0.01, 0.3):
        caller = {"name": "bimmer", "starting_weight": start}
        dmrs = call(tmp_path, **study, preset="paper", caller=caller)
        weights.append(parameters(tmp_path)["alpha"])
    assert weights[0] == pytest.approx(weights[1], abs=0.005)
    assert np.mean(covered(dmrs) == covered(states.filter(differential=1))) > 0.96
    assert dmrs["q_value"].is_null().all()
    assert ((dmrs["direction"] == "hyper") == (dmrs["log2_fold"] > 0)).mean() > 0.97
    for group in ("control", "case"):
        path, titles = tmp_path / f"states.{group}.bed", ["chrom", "start", "end"]
        found = pl.read_csv(path, separator="\t", has_header=False, new_columns=titles)
        assert np.mean(covered(found) == covered(states.filter(pl.col(group) == 1))) > 0.98


def test_a_design_column_is_not_silently_ignored(tmp_path):
    study = simulate(bins=2000, regions=5)
    study.call(tmp_path, study.sheet(block=list("abcabc")), preset="paper")
    assert "'block' column" in (tmp_path / "out" / "run.json").read_text()


def test_the_default_caller_refuses_a_family_without_a_mean(study, tmp_path):
    with pytest.raises(methloom.InputError, match="has no mean"):
        call(tmp_path, **study, emission="categorical")


def test_the_default_simulation_suits_the_default_caller(tmp_path):
    methloom.simulate_capture(out=tmp_path / "in", bins=40_000)
    files = {"samples": tmp_path / "in/samples.csv", "counts": tmp_path / "in/counts.tsv.gz"}
    found = covered(call(tmp_path / "out", **files))
    truth = covered(read(tmp_path / "in/states.tsv").filter(pl.col("case") != pl.col("control")))
    assert (found & truth).sum() > 0.7 * max(found.sum(), truth.sum())
