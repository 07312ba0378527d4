"""The independent-sites model and its fit by maximum likelihood."""

import json
import re

import numpy as np
import polars as pl
import pytest

import methloom
from bulk_tools import quick_fit, write_study
from lineage_tools import (
    evidence_of,
    fit,
    process_of,
    random_likelihoods,
    simulated,
    study_files,
    table,
)
from methloom.core.data import STATES, CalledStates, Tree
from methloom.phylo.dynamics import Values
from methloom.phylo.kernels import change_rate
from methloom.phylo.likelihood import Likelihood
from methloom_lyne.fitting import Objective


def test_gradient_of_the_objective():
    rng = np.random.default_rng(1)
    evidence = evidence_of(
        [-1, 0, 1, 1, 0], [40], {n: random_likelihoods(40, rng) for n in (0, 2, 3, 4)}
    )
    objective = Objective(process_of("lyne"), evidence, None)
    point = objective.starts[1] * rng.lognormal(0, 0.5, len(objective.starts[1]))
    steps = np.exp(0.02 * np.eye(len(point)))
    differences = [
        (objective(point * step)[0] - objective(point / step)[0]) / 0.04 for step in steps
    ]
    np.testing.assert_allclose(objective(point)[1], differences, atol=2e-3)


def test_it_recovers_its_own_simulation_within_its_standard_errors(tmp_path):
    model = {"name": "lyne", "frequencies": [6, 1, 3], "substitution": {"exchange_um": 0.3}}
    data = methloom.simulate_lineage(model=model, islands=100, out=tmp_path / "data").out
    rows = [
        f"{path.stem.removeprefix('CPG_ISLANDS_')},{path}" for path in (data / "states").iterdir()
    ]
    (data / "samples.csv").write_text("\n".join(["sample,file", *rows]))
    result = methloom.lineage(**study_files(data), model="lyne", out=tmp_path / "out")
    assert result.converged
    truth = json.loads((data / "truth.json").read_text())
    parameters, branches = (table(result.out / name) for name in ("parameters.tsv", "branches.tsv"))
    errors = [
        (mean - truth[name]) / se
        for name, mean, se in parameters["parameter", "mean", "standard_error"].rows()
    ]
    errors += [
        (x - truth["branch_lengths"][node]) / se
        for node, x, se in branches["node", "length", "standard_error"].rows()
    ]
    assert len(errors) == 19
    assert np.abs(errors).max() < 3.5
    assert np.std(errors) > 0.4
    assert not (result.out / "iwe.tsv").exists()


def test_identical_samples_are_no_distance_apart():
    states = CalledStates(np.random.default_rng(1).integers(3, size=(500,), dtype=np.int8))
    other = CalledStates(np.r_[states.states[:400], states.states[:100]])
    evidence = evidence_of(
        [-1, 0, 0], [500], dict(enumerate(each.likelihoods() for each in (states, states, other)))
    )
    posterior = fit(process_of("lyne"), evidence, sampler="maximum-likelihood")
    assert posterior.shortfall is None
    assert posterior.draws["length.n1"][0] < 1e-4 < 0.05 < posterior.draws["length.n2"][0]


def two_states(rng, flipped):
    """Levels of four samples, each of which differs from their ancestor at some CpGs."""
    ancestor = rng.random((20, 12)) < 0.3
    return {name: 0.02 + 0.96 * (ancestor ^ (rng.random((20, 12)) < flipped)) for name in "ABCD"}


@pytest.mark.parametrize("seed", range(3))
def test_a_shallow_sample_does_not_send_the_lengths_away(seed, tmp_path):
    levels = two_states(np.random.default_rng(seed), 0.04)
    fit = quick_fit(write_study(tmp_path, levels, "((A,B),(C,D));", depths={"A": 0.5}), calls="iwe")
    assert fit.converged
    assert 0.05 < fit.branches["changes"].sum() < 0.5  # 0.16 are expected


def test_lengths_that_leave_no_trace_are_not_called_converged():
    rng = np.random.default_rng(1)
    tips = {n: CalledStates(rng.integers(3, size=300, dtype=np.int8)) for n in range(6)}
    likelihoods = {node: each.likelihoods() for node, each in tips.items()}
    process = process_of("lyne", fixed={"invariant_share": 0, "gamma_shape": 0.3})
    posterior = fit(
        process, evidence_of([-1, *[0] * 5], [300], likelihoods), 1, "maximum-likelihood"
    )
    assert "not identified" in posterior.shortfall


def test_the_interval_of_many_short_branches_is_around_their_sum(tmp_path):
    data = methloom.simulate_lineage(
        model="lyne", tips=40, islands=2, max_sites=40, out=tmp_path / "data"
    )
    result = quick_fit(study_files(data.out), calls="iwe", out=tmp_path / "out")
    found = re.search(r"Tree length: (\S+) \(95% interval (\S+) to (\S+)\)", result.summary)
    estimate, low, high = map(float, found.groups())
    truth = sum(json.loads((data.out / "truth.json").read_text())["branch_lengths"].values())
    assert low < min(estimate, truth) <= max(estimate, truth) < high


def test_a_finished_fit_can_be_resumed_but_not_replaced_by_another(tmp_path):
    files = write_study(tmp_path, two_states(np.random.default_rng(1), 0.04), "((A,B),(C,D));")
    first, second = (quick_fit(files, resume=True).branches for _ in range(2))
    assert first.equals(second)
    with pytest.raises(methloom.InputError, match="overwrite"):
        quick_fit(files, resume=True, state_caller="thresholds")


def test_a_sampler_that_cannot_fit_the_model_says_which_can(study, tmp_path):
    with pytest.raises(methloom.InputError, match="Use 'maximum-likelihood'"):
        methloom.lineage(**study, model="lyne", sampler="rjmcmc", out=tmp_path)


@pytest.mark.parametrize("column", ["F81", "GTR", "F81_gamma", "GTR_gamma"])
def test_site_likelihoods_are_those_of_the_r_package(column, real_data, monkeypatch):
    folder = real_data / "lyne_bock2012_states"
    states = pl.read_csv(folder / "states.tsv.gz", separator="\t", null_values="NA").fill_null(0)
    branches = table(folder / "oracle_branch_lengths.tsv")
    names = [
        "hsc",
        "mpp1",
        "mpp2",
        "clp",
        "cd4",
        "cd8",
        "bcell",
        "cmp",
        "mep",
        "ery",
        "gmp",
        "mono",
        "gran",
    ]
    parents, lengths = (dict(branches["child", key].rows()) for key in ("parent", "length"))
    likelihoods = {
        n: CalledStates(states[name].to_numpy() - 1).likelihoods() for n, name in enumerate(names)
    }
    evidence = evidence_of(
        [-1, *(names.index(parents[name]) for name in names[1:])], [1] * len(states), likelihoods
    )

    monkeypatch.setattr("methloom.phylo.likelihood.CHUNK_WORK", 1)  # a chunk for each site
    likelihood = Likelihood(process_of("lyne"), evidence)
    frequencies = np.array([0.7, 0.1, 0.2])
    kernel = np.array([0.1 / 0.45 if "GTR" in column else 1, 1.0])
    times = np.array([0, *map(lengths.get, names[1:])]) / change_rate(
        likelihood.kernels, frequencies, kernel
    )
    values = Values(times, kernel, 0.9 if "gamma" in column else 1e12, 0)
    histories, ours = likelihood.eventless(np.tile(frequencies, (len(states), 1))), []
    for chunk, history in zip(likelihood.chunks, histories, strict=True):
        likelihood.chunks = [chunk]
        ours.append(likelihood.with_slopes(values, [history])[0])
    worst = np.abs(ours - table(folder / "oracle_site_loglik.tsv.gz")[column].to_numpy()).max()
    print(f"\n{column}: largest difference {worst:.1e}")
    assert worst < 1e-4


def test_the_branches_at_an_unobserved_root_share_their_length():
    rng, process = np.random.default_rng(1), process_of("lyne", substitution="f81")
    tree = Tree(tuple("rabcdef"), (-1, 0, 1, 1, 0, 4, 4))
    values = {"gamma_shape": 3.0, "invariant_share": 0.2}
    values |= {f"frequency_{state}": 1 / 3 for state in STATES}
    lengths = [0, 0.05, 0.1, 0.1, 0.15, 0.1, 0.1]
    evidence, _ = simulated(process, tree, lengths, values, [20_000], rng, observed=[2, 3, 5, 6])
    changes = fit(process, evidence, sampler="maximum-likelihood").by_branch["changes"]
    np.testing.assert_array_equal(changes[:, 1], changes[:, 4])
    np.testing.assert_allclose(np.quantile(2 * changes[:, 1], [0.025, 0.975]), 0.16, rtol=0.12)


def test_a_directional_kernel_tells_the_sides_of_the_root_apart():
    rng, process = np.random.default_rng(1), process_of("lyne", substitution="gain-loss")
    tree = Tree(tuple("rabcdef"), (-1, 0, 1, 1, 0, 4, 4))
    values = {"gamma_shape": 3.0, "invariant_share": 0.2, "gain_loss_ratio": 0.1}
    values |= {f"frequency_{state}": 1 / 3 for state in STATES}
    lengths = [0, 0.05, 0.2, 0.2, 0.45, 0.2, 0.2]
    evidence, _ = simulated(process, tree, lengths, values, [50_000], rng, observed=[2, 3, 5, 6])
    draws = fit(process, evidence, sampler="maximum-likelihood").draws
    assert draws["gain_loss_ratio"][0] == pytest.approx(0.1, rel=0.3)
    assert draws["length.d"][0] > 4 * draws["length.a"][0]


def test_fixed_frequencies_reach_the_predictive_check(study, tmp_path):
    model = {"name": "lyne", "frequencies": [5, 2, 3]}
    fitted = methloom.lineage(**study, model=model, report=False, out=tmp_path)
    assert "predictive" in fitted.tables
    assert not fitted.parameters["parameter"].str.starts_with("frequency").any()
