"""The studies of Grosser and Metzler (2020), on true states and with the paper's model."""

import json

import numpy as np
import polars as pl
from scipy import stats

import methloom
from lineage_tools import blood, fit, installed, lyne_states, plugin, process_of, simulated, table
from methloom.core.analysis import Job
from methloom.core.data import CalledStates, Sample, Study, Tree
from methloom.core.lineage import Model, StateCaller, StateEvidence
from methloom.core.sampling import Sampler
from methloom.phylo.simulation import drawn
from methloom_lineage.comparison.event_test import EventTest
from methloom_lineage.evidence import Prepared
from methloom_simulator.lineage import BLOOD

PAPER = process_of(frequency_prior="fixed")
SAMPLER = {"chains": 1, "target_ess": 60, "max_sweeps": 1500}
SMALLEST_TREE = Tree(("root", "inner", "left", "right"), (-1, 0, 1, 1))


def from_priors(process, rng):
    return {name: drawn(prior, rng) for name, prior in process.parameters.items()}


def test_simulation_study():
    ranks = []
    for seed in range(150):
        rng = np.random.default_rng([1, seed])
        lengths, values = [0, *rng.lognormal(-2, 1, 12)], from_priors(PAPER, rng)
        evidence, _ = simulated(PAPER, BLOOD, lengths, values, rng.integers(10, 401, 100), rng)
        draws = fit(PAPER, evidence, seed, **SAMPLER | {"target_ess": 100}).draws
        truth = {
            f"length.{name}": x for name, x in zip(BLOOD.names[1:], lengths[1:], strict=True)
        } | values
        ranks += [
            (name, name.partition(".")[0], np.mean(draws[name] < x)) for name, x in truth.items()
        ]
    table = pl.DataFrame(ranks, ["name", "kind", "rank"], orient="row").with_columns(
        covered=pl.col("rank").is_between(0.025, 0.975)
    )
    by_name = (
        table.group_by("name")
        .agg(pl.mean("covered"))
        .filter(pl.col("name").str.starts_with("length"))["covered"]
    )
    print(f"\nsingle branches cover {by_name.min():.1%} to {by_name.max():.1%}")
    p_values = []
    for (kind,), rows in table.group_by("kind", maintain_order=True):
        histogram = np.histogram(rows["rank"], 10, (0, 1))[0]
        p_values += [
            stats.binomtest(rows["covered"].sum(), len(rows), 0.95).pvalue,
            stats.chisquare(histogram).pvalue,
        ]
        print(
            f"{kind}: covers {rows['covered'].mean():.1%} (p {p_values[-2]:.2f}); "
            f"ranks {histogram} (p {p_values[-1]:.2f})"
        )
    assert min(p_values) > 0.01 / len(p_values)


def changes_over_truth(truth_process, seed):
    """By method, (inner branch, tip branches): estimated single-site changes over the true ones."""
    rng = np.random.default_rng([2, seed])
    inner, tip = rng.lognormal(-2, 1, 2)
    values, lengths = from_priors(truth_process, rng), np.array([0, inner, tip, tip])
    values |= dict(
        zip(
            ["frequency_unmethylated", "frequency_partial", "frequency_methylated"],
            rng.dirichlet([3] * 3),
            strict=True,
        )
    )
    evidence, _ = simulated(
        truth_process, SMALLEST_TREE, lengths, values, rng.integers(10, 201, 100), rng
    )
    # With Dirichlet(1, 1, 1) frequencies, half of all single-site events change the state.
    true = lengths * (1 - values["invariant_share"]) * (0.5 if truth_process is PAPER else 1)
    fits = {
        "iwe-sse": fit(PAPER, evidence, seed, **SAMPLER | {"target_ess": 30}),
        "lyne": fit(process_of("lyne"), evidence, sampler="maximum-likelihood"),
    }
    estimates = {label: each.estimate(each.by_branch["changes"]) for label, each in fits.items()}
    return {
        label: (each[1] / true[1], each[2:].sum() / true[2:].sum())
        for label, each in estimates.items()
    }


def test_cross_simulation_with_lyne():
    medians = {}
    for source, process in {"iwe-sse": PAPER, "lyne": process_of("lyne")}.items():
        ratios = [changes_over_truth(process, seed) for seed in range(60)]
        for method in ratios[0]:
            low, medians[source, method], high = np.quantile(
                [each[method] for each in ratios], [0.25, 0.5, 0.75], axis=0
            )
            print(
                f"\n{source} data, {method} fit: (inner, tips) {medians[source, method].round(2)}, "
                f"quartiles {low.round(2)} {high.round(2)}",
                end="",
            )
    assert medians["iwe-sse", "lyne"].min() > 1.05
    assert np.abs(medians["iwe-sse", "iwe-sse"] - 1).max() < 0.05
    assert np.abs(medians["lyne", "lyne"] - 1).max() < 0.05


def p_value_for_events(iwe_rate, seed, replicates=19):
    rng = np.random.default_rng([3, seed])
    values = {"iwe_rate": iwe_rate, "gamma_shape": 3.0, "invariant_share": 0.2}
    evidence, _ = simulated(
        PAPER, SMALLEST_TREE, [0, 0.2, 0.15, 0.3], values, rng.integers(10, 49, 30), rng
    )
    calls = {
        node: np.where(rng.random(len(each)) < 0.2, -1, each.argmax(axis=1)).astype(np.int8)
        for node, each in evidence.likelihoods.items()
    }
    study = Study(
        evidence.tree,
        evidence.islands,
        tuple(Sample(str(node), node, CalledStates(each)) for node, each in calls.items()),
    )
    test = EventTest(
        Prepared(study, StateEvidence({}), None),
        plugin(StateCaller, "thresholds"),
        200,
        seed,
        Job(installed()),
    )
    null = fit(process_of("sse-only", frequency_prior="fixed"), test.evidence, seed, **SAMPLER)
    model = plugin(Model, "iwe-sse", frequency_prior="fixed")
    counts = test.event_counts(
        range(replicates + 1), null, model, plugin(Sampler, "rjmcmc").rough()
    )
    return np.mean([each >= counts[0] for each in counts.values()])


def test_the_test_for_events_holds_its_level_and_has_power():
    null = np.array([p_value_for_events(0.0, seed) for seed in range(40)])
    with_events = np.array([p_value_for_events(0.5, seed) for seed in range(40, 48)])
    print(
        f"\nnull data: p <= 0.05 in {np.sum(null <= 0.05)} "
        f"and p <= 0.25 in {np.sum(null <= 0.25)} of {len(null)}, mean p {null.mean():.2f}"
    )
    print(f"data with events: p <= 0.05 in {np.sum(with_events <= 0.05)} of {len(with_events)}")
    for level in (0.05, 0.25):
        assert stats.binomtest(np.sum(null <= level), len(null), level, "greater").pvalue > 0.01
    assert np.mean(with_events <= 0.05) >= 0.75


def test_compare_on_blood(real_data, tmp_path):
    result = methloom.run(
        analysis="compare",
        **blood(real_data),
        test_replicates=39,
        test_islands=400,
        report=False,
        out=tmp_path,
    )
    print(f"\n{result.summary}\n{table(tmp_path / 'models.tsv')}")
    print(
        table(tmp_path / "lengths.tsv")
        .pivot("method", index="node", values="value")
        .with_columns(pl.col(pl.Float64).round(4))
        .write_csv()
    )
    assert result.converged
    assert table(tmp_path / "models.tsv")["model"][-1] == "lyne"


def test_lyne_fits_the_real_states(real_data, tmp_path):
    result = methloom.lineage(
        **lyne_states(real_data, tmp_path), model="lyne", report=False, out=tmp_path / "out"
    )
    log_likelihood = json.loads((result.out / "run.json").read_text())["log_likelihood"]
    print(f"\n{result.summary}\nlog-likelihood {log_likelihood:.1f}")
    print(
        (result.out / "parameters.tsv").read_text(),
        table(result.out / "branches.tsv")["node", "length", "standard_error"].write_csv(),
    )
    assert result.converged
    assert log_likelihood > -20759.8  # the best of the R package's values at its reference lengths
