"""The held-out scores behind the default model, and the calibration of imputed states."""

import numpy as np
import polars as pl
import pytest

import methloom
from lineage_tools import blood, evidence_from, fit, lyne_states, process_of, study_files
from methloom_lineage.comparison.heldout import held_out, island_scores, ranking

DEFAULT = process_of()
CANDIDATES = {
    "fixed": {"frequency_prior": "fixed"},
    "learned-root": {"frequency_prior": "learned-root"},
    "learned": {"frequency_prior": "learned"},
    "branch rates": {"frequency_prior": "learned", "branch_rates": True},
}
SAMPLER = {"chains": 2, "target_ess": 60, "max_sweeps": 1000, "needs_states": True}


@pytest.fixture(autouse=True)
def precise_predictions(monkeypatch):
    """The candidates differ by so little that the usual Monte Carlo error would rank them."""
    monkeypatch.setattr("methloom_rjmcmc.fitting.STATE_DRAWS", 800)


def compared(splits):
    """Scores summed by island over (evidence, training, held) splits.

    `learned` must lose to no model, and the default, which is faster, not to the paper's.
    """
    scores = {
        label: np.sum(
            [
                island_scores(whole, held, fit(process_of(**model), training, **SAMPLER))
                for whole, training, held in splits
            ],
            axis=0,
        )
        for label, model in CANDIDATES.items()
    }
    table = ranking(scores)
    with pl.Config(float_precision=5, tbl_hide_dataframe_shape=True):
        print(f"\n{table}")
    against_paper = ranking({label: scores[label] for label in (methloom_default(), "fixed")})
    for rows, label in (table, "learned"), (against_paper, methloom_default()):
        row = rows.filter(model=label).row(0, named=True)
        print(row)
        assert row["difference"] >= -2 * row["difference_error"]
    return table


def methloom_default():
    return next(
        label
        for label, model in CANDIDATES.items()
        if process_of(**model).priors_to_learn == DEFAULT.priors_to_learn
    )


def test_the_default_on_blood(real_data):
    evidence = evidence_from(blood(real_data))
    compared([(evidence, *held_out(evidence, 0.15, seed)) for seed in range(4)])


@pytest.mark.parametrize(
    "dirichlet", [(8, 0.5, 0.5), (0.6, 0.2, 0.3)], ids=["unmethylated", "bimodal"]
)
def test_the_default_on_skewed_simulations(dirichlet, tmp_path):
    model = {"iwe_kernel": {"dirichlet": dirichlet}}
    methloom.simulate_lineage(
        model=model, islands=400, min_sites=3, max_sites=40, depth=10, missing=0.2, out=tmp_path
    )
    evidence = evidence_from(study_files(tmp_path))
    table = compared([(evidence, *held_out(evidence, 0.25, seed=1))])
    assert table["model"].index_of("learned") < table["model"].index_of("fixed")


@pytest.mark.parametrize("data", ["blood counts", "lyne states"])
def test_masked_states_are_imputed_with_calibrated_probabilities(data, real_data, tmp_path):
    evidence = evidence_from(
        blood(real_data) if data == "blood counts" else lyne_states(real_data, tmp_path)
    )
    training, held = held_out(evidence, 0.15, seed=7)
    posteriors = {
        "default": fit(DEFAULT, training, **SAMPLER),
        "gtr": fit(process_of(substitution="gtr"), training, **SAMPLER),
        "lyne": fit(process_of("lyne"), training, sampler="maximum-likelihood", needs_states=True),
    }
    seen = np.vstack([evidence.likelihoods[node][sites] for node, sites in held.items()])
    scores, errors = {}, {}
    for label, posterior in posteriors.items():
        predicted = np.vstack([posterior.states[node, sites] for node, sites in held.items()])
        scores[label] = np.log((predicted * seen).sum(axis=1) / seen.max(axis=1))
        # Calibrated predictions equal, on average, what they become once the reads are shown.
        outcome = predicted * seen / (predicted * seen).sum(axis=1, keepdims=True)
        gaps = np.bincount(
            (predicted.ravel() * 10).astype(int).clip(max=9), (predicted - outcome).ravel()
        )
        errors[label] = np.abs(gaps).sum() / predicted.size
        print(
            f"\n{data}, {label}: log score {scores[label].mean():.4f}, "
            f"calibration error {errors[label]:.4f}",
            end="",
        )
    difference = scores["default"] - scores["lyne"]
    standard_error = difference.std() / np.sqrt(len(difference))
    print(f"\ndefault - lyne: {difference.mean():.4f} +- {standard_error:.4f}")
    assert errors["default"] < 0.02
    assert difference.mean() > -2 * standard_error
