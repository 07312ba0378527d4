"""`lineage` without a tree."""

import json

import polars as pl
import pytest

import methloom
from lineage_tools import splits_of, study_files, table

QUICK = {"sampler": {"chains": 2, "target_ess": 40}, "report": False}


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


def test_a_tree_inferred_once_gives_the_same_tables(cells, tmp_path):
    methloom.run(analysis="lineage", **cells, tree_only=True, out=tmp_path / "tree")
    methloom.lineage(**cells, **QUICK, out=tmp_path / "alone")
    shared = methloom.lineage(**cells, **QUICK, inferred_tree=tmp_path / "tree", out=tmp_path / "b")
    assert shared.branches.equals(table(tmp_path / "alone" / "branches.tsv"))
    assert shared.record["notes"] == methloom.load(tmp_path / "alone").record["notes"]
    with pytest.raises(methloom.InputError, match="--tree-only on these inputs"):
        methloom.lineage(**cells, inferred_tree=tmp_path / "tree", seed=2, out=tmp_path / "c")
