"""The sampler against two known answers: the prior, and the authors' program."""

import numpy as np
import pytest
from scipy import stats

import methloom
from lineage_tools import (
    KERNEL_PAIRS,
    evidence_of,
    fit,
    generate,
    process_of,
    random_likelihoods,
    simulated,
    table,
)
from methloom.core.data import Tree
from methloom.phylo.simulation import drawn
from methloom_rjmcmc.diagnostics import effective_sizes
from methloom_rjmcmc.rough_frequencies import rough_frequencies

# An unobserved root with two children, a chain and a multifurcation.
PARENTS = [-1, 0, 1, 2, 2, 2, 0]
ISLANDS = 3


def standard_errors_off(draws, expected):
    return (
        abs(draws.mean() - expected) / draws.std() * np.sqrt(effective_sizes([draws[:, None]])[0])
    )


@pytest.mark.parametrize(("substitution", "iwe_kernel"), [KERNEL_PAIRS[0], KERNEL_PAIRS[-1]])
def test_without_data_the_sampler_returns_the_prior(substitution, iwe_kernel, monkeypatch):
    # Guides from unrelated data make the proposals lopsided, which the Hastings terms must undo.
    rng = np.random.default_rng(1)
    unrelated = evidence_of(
        PARENTS, [8] * ISLANDS, {n: random_likelihoods(8 * ISLANDS, rng) for n in range(7)}
    )
    monkeypatch.setattr(
        "methloom_rjmcmc.move_setup.rough_frequencies",
        lambda _: rough_frequencies(unrelated),
    )
    priors = {"iwe_rate": {"log_mean": 0.5, "log_sd": 0.5}, "invariant_share": {"a": 2, "b": 3}}
    process = process_of(
        substitution=substitution,
        iwe_kernel={"name": iwe_kernel, "dirichlet": [0.7] * 3},
        priors=priors,
    )
    posterior = fit(process, evidence_of(PARENTS, [8] * ISLANDS, {}), target_ess=6000)
    assert posterior.shortfall is None

    errors = []
    for name in posterior.ess:
        prior, draws = process.parameters.get(name, process.length), posterior.draws[name]
        if name == "invariant_share":
            uniform = stats.beta.cdf(draws, prior.a, prior.b)
        else:
            uniform = stats.norm.cdf(np.log(draws), prior.log_mean, prior.log_sd)
        errors += [
            standard_errors_off(uniform, 1 / 2),
            standard_errors_off((uniform - 0.5) ** 2, 1 / 12),
        ]
    expected = rng.lognormal(0.5, 0.5, 10**6) * rng.lognormal(-2, 1, 10**6)
    for node in range(1, len(PARENTS)):
        counts, switched = (
            posterior.by_branch[key][:, node] for key in ("iwe_count", "islands_switched")
        )
        errors.append(standard_errors_off(counts, ISLANDS * expected.mean()))
        errors.append(standard_errors_off(1.0 * (counts == 0), np.exp(-ISLANDS * expected).mean()))
        errors.append(standard_errors_off(switched, -ISLANDS * np.expm1(-expected).mean()))
    print(f"\n{len(errors)} moments; the worst is off by {max(errors):.1f} standard errors")
    assert max(errors) < 4
    assert np.abs(posterior.events.methylation_after[:, 1:] - 0.5).max() < 0.03
    assert np.abs(posterior.events.methylation_before[:, 1:] - 0.5).max() < 0.03


def test_the_posterior_is_that_of_the_authors_program(workloads, tmp_path):
    files = generate(
        workloads, tmp_path, "--seed", 3, "--islands", 30, "--sites", 10, 100, "--invariant", 0
    )
    rows = [
        f"{path.stem.removeprefix('CPG_ISLANDS_')},{path}"
        for path in (tmp_path / "states").iterdir()
    ]
    files["samples"].write_text("\n".join(["sample,file", *rows]))
    out = methloom.lineage(
        samples=files["samples"],
        tree=files["tree"],
        model={"fixed": {"invariant_share": 0}},
        sampler={"target_ess": 4000},
        report=False,
        out=tmp_path / "out",
    ).out
    traces = [table(path) for path in out.glob("chain*.log")]
    errors, spreads = [], []
    for name, mean, sd, ess in table(workloads / "iweinference_posterior.tsv").iter_rows():
        column = name if name in traces[0].columns else f"length.{name}"
        draws = np.concatenate([trace[column] for trace in traces])
        errors.append((draws.mean() - mean) / (sd * np.sqrt(1 / ess + 1 / 4000)))
        spreads.append(draws.std() / sd)
    print(
        f"\nmeans off by at most {np.abs(errors).max():.1f} standard errors; "
        f"SD ratios {min(spreads):.2f} to {max(spreads):.2f}"
    )
    assert np.abs(errors).max() < 3.5
    assert 0.75 < min(spreads) <= max(spreads) < 1.33


def test_with_tips_alone_the_truth_has_a_uniform_rank():
    """Studies from the priors, where the root slides and events pass between siblings."""
    process = process_of(frequency_prior="fixed", priors={"iwe_rate": {"log_mean": 0}})
    tree = Tree(tuple(f"n{node}" for node in range(9)), (-1, 0, 1, 2, 2, 1, 0, 6, 6))
    ranks, errors = [], []
    for seed in range(200):
        rng = np.random.default_rng(seed)
        lengths = [0, *(drawn(process.length, rng) for _ in tree.names[1:])]
        truth = {name: drawn(prior, rng) for name, prior in process.parameters.items()}
        evidence, events = simulated(process, tree, lengths, truth, [30] * 30, rng, [3, 4, 5, 7, 8])
        truth |= {f"length.{name}": x for name, x in zip(tree.names, lengths, strict=True)}
        posterior = fit(process, evidence, seed, chains=1, target_ess=50, max_sweeps=1000)
        ranks.append([np.mean(draws < truth[name]) for name, draws in posterior.draws.items()])
        counts = np.bincount([event.node for event in events], minlength=len(lengths))
        errors.append((posterior.by_branch["iwe_count"].mean(axis=0) - counts)[1:])
    flatness = stats.kstest(ranks, "uniform").pvalue.min()
    bias = np.abs(stats.ttest_1samp(errors, 0).statistic).max()
    print(
        f"\nranks: least p of 11 is {flatness:.3f}; event counts off by {bias:.1f} standard errors"
    )
    assert flatness > 0.001
    assert bias < 3.5
