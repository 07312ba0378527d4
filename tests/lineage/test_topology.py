"""Inferring the tree."""

import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import methloom
from lineage_tools import (
    evidence_of,
    process_of,
    pruned_in_logs,
    random_likelihoods,
    slow_log_likelihood,
    splits_of,
    study_files,
    table,
)
from methloom.topology.distances import neighbour_joining
from methloom.topology.rooting import midpoint_branch, rooted_on
from methloom.topology.search import Search
from methloom_simulator.lineage import random_tree

QUICK = {"sampler": {"chains": 2, "target_ess": 40}, "report": False}


def paths(parents, lengths):
    """Distances between all nodes."""
    above = np.eye(len(parents), dtype=bool)
    for node in range(len(parents)):
        ancestor = parents[node]
        while ancestor >= 0:
            above[node, ancestor], ancestor = True, parents[ancestor]
    return (above[:, None] ^ above) @ lengths


@given(seed=st.integers(0, 2**32), tips=st.integers(3, 12))
def test_additive_distances_give_back_their_tree_and_its_midpoint(seed, tips):
    rng = np.random.default_rng(seed)
    tree = random_tree(tips, rng)
    leaves = [node for node, below in enumerate(tree.children()) if not below]
    distance = paths(tree.parents, rng.lognormal(size=2 * tips - 1))[np.ix_(leaves, leaves)]
    found = neighbour_joining(distance)
    places, between = np.argsort(found.tips)[tips - 2 :], paths(found.parents, found.lengths)
    np.testing.assert_allclose(between[np.ix_(places, places)], distance, atol=1e-9)

    branch = midpoint_branch(found)
    ends = places[list(np.unravel_index(distance.argmax(), distance.shape))]
    nearer = [between[node, ends].argmin() for node in (branch, found.parents[branch])]
    assert sorted(nearer) == [0, 1]
    parents, lengths = rooted_on(found.parents, found.lengths, branch)  # lengths turn like support
    lengths[[branch, found.parents[branch], -1]] *= 0.5
    np.testing.assert_allclose(
        paths(parents, np.nan_to_num(lengths))[np.ix_(places, places)], distance, atol=1e-9
    )


def test_gains_equal_the_likelihoods_of_the_rearranged_trees():
    rng, process = np.random.default_rng(1), process_of("sse-only")
    tips = [random_likelihoods(30, rng).astype(np.float32) for _ in range(6)]
    search = Search(
        process, evidence_of([-1] + [0] * 9, [21, 9], dict(enumerate(tips, start=1))), None
    )
    search._fit_lengths(iterations=2)
    tree, characters, rate = search.tree, search._characters, 0.4
    gains, trial_lengths = search._gains(rate)

    def score(each):
        evidence = evidence_of(
            each.parents.tolist(),
            [21, 9],
            {n: tips[tip] for n, tip in enumerate(each.tips) if tip >= 0},
        )
        values = search._values._replace(lengths=each.lengths)
        of_sites = slow_log_likelihood(
            process, evidence, search._histories[0][::2, None], values, pruned_in_logs
        )
        weights = characters._weights.astype(float)
        inside = [
            np.ones((2, len(weights))) * (characters._evidence[tip] if tip >= 0 else 1)
            for tip in each.tips
        ]
        for node in range(len(inside) - 1, 0, -1):
            kept = np.exp(-rate * each.lengths[node])
            inside[each.parents[node]] *= (
                inside[node] @ (kept * np.eye(len(weights)) + (1 - kept) * weights).T
            )
        return of_sites + np.log(inside[0] @ weights).sum()

    for index, quartet in enumerate(tree.quartets()):
        expected = np.zeros((3, 4))
        for way, length in np.ndindex(3, 4):
            parents, lengths = tree.parents.copy(), tree.lengths.copy()
            lengths[quartet[0]] = trial_lengths[index, length]
            if way:
                parents[quartet[[way, 3]]] = parents[quartet[[3, way]]]
            expected[way, length] = score(tree.ordered(parents, tree.tips, lengths))
        ours = gains[:, index].sum(axis=0)
        np.testing.assert_allclose(ours - ours[0, 0], expected - expected[0, 0], atol=1e-3)
    assert tree.quartets().shape == (3, 4)


@pytest.fixture(scope="module")
def cells(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cells")
    (folder / "true.nwk").write_text(
        "(out:0.2,((a:0.1,b:0.1):0.1,(c:0.1,(d:0.1,e:0.9):0.1):0.1):0.1);"
    )
    data = methloom.simulate_lineage(
        tree=folder / "true.nwk",
        sampled="tips",
        islands=40,
        depth=5,
        missing=0.3,
        out=folder / "data",
    ).out
    return {key: path for key, path in study_files(data).items() if key != "tree"}


def test_the_tree_is_found_and_rooted_on_the_outgroup(cells, tmp_path):
    methloom.lineage(**cells, **QUICK, outgroup="out", out=tmp_path)
    branches = table(tmp_path / "branches.tsv")
    truth = json.loads(cells["samples"].with_name("truth.json").read_text())["parents"]
    assert set(splits_of(dict(branches["node", "parent"].rows()))) == set(splits_of(truth))
    assert branches.filter(node="out")["parent"].item() == "root"
    assert branches.filter("observed")["support"].is_null().all()
    assert branches["support"].drop_nulls().to_list() == pytest.approx([1] * 3, abs=0.05)
    assert "support=" in (tmp_path / "tree.nex").read_text()


def test_without_an_outgroup_the_root_is_the_midpoint_and_that_is_said(cells, tmp_path):
    methloom.lineage(**cells, **QUICK, out=tmp_path)
    assert table(tmp_path / "branches.tsv").filter(node="e")["parent"].item() == "root"
    assert any(
        "direction of every change" in note
        for note in json.loads((tmp_path / "run.json").read_text())["notes"]
    )


@pytest.mark.parametrize("count", [2, 3])
def test_the_smallest_trees(cells, count, tmp_path):
    sheet = (
        pl.read_csv(cells["samples"])
        .head(count)
        .with_columns(file=f"{cells['samples'].parent}/" + pl.col("file"))
    )
    sheet.write_csv(tmp_path / "few.csv")
    out = methloom.lineage(
        **cells | {"samples": tmp_path / "few.csv"}, **QUICK, out=tmp_path / "out"
    ).out
    assert len(table(out / "branches.tsv")) == 2 * count - 2


def test_a_wrong_outgroup_is_named(cells, study, tmp_path):
    with pytest.raises(methloom.InputError, match="Did you mean 'out'"):
        methloom.lineage(**cells, outgroup="Out", out=tmp_path)
    with pytest.raises(methloom.InputError, match="Did you mean 'B cell'"):
        methloom.lineage(**study, outgroup="Bcell", out=tmp_path)
