import numpy as np
import pytest
from scipy import stats

from lineage_tools import evidence_of, fit, installed, plugin, process_of
from methloom.core.analysis import Job
from methloom.core.data import ReadCounts
from methloom.core.lineage import StateCaller

LEVELS = np.array([[0.7, 25], [7, 6], [20, 1.2]])


def counts(methylated, depth):
    return ReadCounts(np.array(methylated, np.uint32), np.array(depth, np.uint32))


def sequenced(levels, rng, depth=20):
    depths = rng.poisson(depth, len(levels))
    return counts(rng.binomial(depths, levels), depths)


def call(name, reads, **settings):
    return plugin(StateCaller, name, **settings).call(reads, Job(installed()))


def test_thresholds_are_the_papers():
    reads = counts([0, 9, 10, 80, 81, 4, 0], [5, 100, 100, 100, 100, 4, 0])
    expected = [[1, 0, 0], [1, 0, 0], [0, 1, 0], [0, 1, 0], [0, 0, 1], [1, 1, 1], [1, 1, 1]]
    assert call("thresholds", {0: {"a": reads}}).likelihoods[0].tolist() == expected


def test_thresholds_pool_replicates_before_the_depth_filter():
    calls = call("thresholds", {0: {"a": counts([3], [3]), "b": counts([0], [3])}})
    assert calls.likelihoods[0].tolist() == [[0, 1, 0]]


def test_read_counts_recover_the_levels_and_multiply_replicates():
    rng = np.random.default_rng(1)
    states = rng.choice(3, 20_000, p=[0.5, 0.2, 0.3])
    replicates = {name: sequenced(rng.beta(*LEVELS[states].T), rng) for name in "ab"}
    replicates["a"].depth[:10] = replicates["a"].methylated[:10] = 0
    calls = call("read-counts", {0: replicates})
    expected = np.ones((len(states), 3))
    for row, (a, b), share in zip(
        calls.fitted, [*LEVELS, *LEVELS], [0.5, 0.2, 0.3] * 2, strict=True
    ):
        assert (row["level"], row["share"]) == pytest.approx((a / (a + b), share), abs=0.01)
    for index, row in enumerate(calls.fitted):
        reads = replicates[row["sample"]]
        expected[:, index % 3] *= stats.betabinom.pmf(
            reads.methylated, reads.depth, row["beta_a"], row["beta_b"]
        )
    np.testing.assert_allclose(
        calls.likelihoods[0], expected / expected.sum(axis=1, keepdims=True), atol=1e-6
    )


@pytest.mark.parametrize(
    ("levels", "depth"),
    [
        (lambda rng: rng.beta(0.5, 40, 5000), 30),  # nothing but unmethylated
        (lambda rng: rng.beta(40, 0.5, 5000), 30),
        (lambda rng: rng.beta(0.3, 0.6, 5000), 30),  # no three humps
        (lambda rng: rng.integers(2, size=5000), 1.5),  # a single cell
        (lambda rng: rng.random(3), 50_000),
        (lambda rng: rng.random(100), 0),
    ],
)
def test_states_keep_their_meaning(levels, depth):
    rng = np.random.default_rng(1)
    u, p, m = call("read-counts", {0: {"a": sequenced(levels(rng), rng, depth)}}).fitted
    probe = [
        stats.betabinom.pmf([0, 9, 20], 20, each["beta_a"], each["beta_b"]) for each in (u, p, m)
    ]
    assert np.argmax(probe, axis=0).tolist() == [0, 1, 2]
    assert min(p["beta_a"], p["beta_b"]) > 1


def test_a_poorly_converted_sample_is_no_change():
    rng = np.random.default_rng(1)
    states = np.concatenate([rng.choice(3, 100, p=rng.dirichlet([1] * 3)) for _ in range(100)])
    reads = {
        node: {str(node): sequenced(failure + (1 - failure) * rng.beta(*LEVELS[states].T), rng, 30)}
        for node, failure in enumerate([0, 0.05])
    }
    changes = {}
    for name in ("read-counts", "thresholds"):
        evidence = evidence_of([-1, 0], [100] * 100, call(name, reads).likelihoods)
        changes[name] = (
            fit(process_of(), evidence, chains=2, target_ess=40, max_sweeps=200)
            .by_branch["changes"][:, 1]
            .mean()
        )
    assert changes["read-counts"] < 0.006
    assert changes["thresholds"] > 0.1


def test_a_cell_has_two_states_and_a_pool_of_cells_three():
    cell = counts([0, 1, 1, 3, 0], [1, 1, 2, 4, 0])
    pool = {
        "a": counts([0, 50, 1, 0, 0], [1, 50, 1, 0, 0]),
        "b": counts([0, 0, 1, 1, 0], [3, 1, 1, 1, 0]),
    }
    calls = call("single-cell", {0: pool, 1: {"c": cell}}).likelihoods
    u, p, m, missing = [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 1]
    assert calls[1].tolist() == [u, m, missing, m, missing]
    assert calls[0].tolist() == [u, p, m, m, missing]
