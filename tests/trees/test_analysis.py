"""`methloom tree`, from files to its outputs."""

import dendropy
import numpy as np
import polars as pl
import pytest

import methloom
from methloom.testing import AnalysisTests
from methloom.testing.tree_builders import TreeBuilderTests
from tree_tools import adjusted_rand_index, scored

QUICK = {"tree_builder": {"refine": False, "replicates": 40}, "report": False}


class TestCovariance(TreeBuilderTests):
    name = "covariance"


class TestSimulateCells(AnalysisTests):
    name = "simulate cells"
    settings = {"cells": 4, "clones": 2, "cpgs": 500}  # noqa: RUF012


def tree(samples, out, **settings):
    return methloom.run(analysis="tree", samples=samples, out=out, **QUICK | settings)


@pytest.fixture(scope="module")
def cells(tmp_path_factory):
    settings = {"cells": 24, "clones": 4, "cpgs": 100_000, "coverage": 1, "types": 2}
    return methloom.run(analysis="simulate cells", **settings, out=tmp_path_factory.mktemp("c")).out


def sheet_of(cells):
    return pl.read_csv(cells / "samples.csv").with_columns(file=f"{cells}/" + pl.col("file"))


def calls_of(cells, row):
    return pl.read_csv(sheet_of(cells)["file"][row], separator="\t", has_header=False)


def matrix_study(folder, levels, **columns):
    """`levels` are by sample."""
    pl.DataFrame(levels).with_row_index("id").write_csv(folder / "levels.csv")
    sheet = {"sample": list(levels), "file": str(folder / "levels.csv"), "format": "levels"}
    return pl.DataFrame(sheet | columns)


def test_clones_and_splits_are_found_across_cell_types(cells, tmp_path):
    result = tree(cells / "samples.csv", tmp_path, report=True)
    truth = pl.read_csv(cells / "true_clones.tsv", separator="\t")
    assert result.table("clones").columns == ["sample", "clone", "support"]
    assert adjusted_rand_index(result.table("clones")["clone"], truth["clone"]) == 1
    score = scored(result, (cells / "true_tree.nwk").read_text())
    assert score.missed <= 21 / 3  # types alone would break nearly all 21
    assert score.supported_and_true == score.supported >= 8
    assert any("mark cell type" in note for note in result.record["notes"])
    assert result.figures == ["tree", "quality"]
    similarities = result.table("similarities")
    assert similarities["sample"].to_list() == similarities.columns[1:] == truth["sample"].to_list()
    nexus = dendropy.Tree.get(path=tmp_path / "tree.nex", schema="nexus")
    assert sum("support" in node.annotations.values_as_dict() for node in nexus) >= 21


def test_failed_cells_are_left_out_by_name(cells, tmp_path):
    calls, sheet = calls_of(cells, 0), sheet_of(cells)
    place = calls[:, :3]
    failed = {"few": calls.head(5), "unconverted": place.with_columns(a=100, b=1, c=0)}
    for name, rows in failed.items():
        rows.write_csv(tmp_path / name, separator="\t", include_header=False)
        sheet = sheet.vstack(pl.DataFrame({"sample": name, "file": str(tmp_path / name)}))
    result = tree(sheet, tmp_path / "out")
    assert result.table("samples").drop_nulls("left_out")["sample"].to_list() == list(failed)
    assert all(any(f"'{name}'" in each for each in result.record["warnings"]) for name in failed)
    assert len(result.table("clones")) == 24
    branches = tree(sheet, tmp_path / "kept", suspect_samples="keep").table("branches")
    assert "root" not in branches.filter(pl.col("node").is_in(list(failed)))["parent"]


def test_strands_and_spellings_of_chromosomes_do_not_matter(cells, tmp_path):
    sheet, (chrom, start, end, *_) = sheet_of(cells).head(5), calls_of(cells, 0).columns
    for row in range(5):
        calls = calls_of(cells, row).filter(pl.col(start).diff().fill_null(9) > 2)
        is_far = pl.col(start) > 1_000_000
        calls = calls.with_columns(
            pl.when(is_far).then(pl.lit("chr2")).otherwise(chrom).alias(chrom)
        )
        other = calls.reverse().with_columns(pl.col(chrom).str.strip_prefix("chr" * (row % 2)))
        strands = pl.concat([other, other.with_columns(pl.col(start, end) + 1)])
        both = other.with_columns(pl.col(calls.columns[4:]) * 2)
        both.write_csv(tmp_path / f"a{row}", separator="\t", include_header=False)
        strands.write_csv(tmp_path / f"b{row}", separator="\t", include_header=False)
    first, second = (
        tree(sheet.with_columns(file=pl.Series(files)), tmp_path / key).table("samples")
        for key in "ab"
        for files in [[str(tmp_path / f"{key}{row}") for row in range(5)]]
    )
    assert first.equals(second)
    without = tree(sheet, tmp_path / "c", outgroup=sheet["sample"][0], exclude_chromosomes="chrX")
    assert without.table("branches").filter(node=sheet["sample"][0])["parent"].item() == "root"


@pytest.mark.parametrize("labelled", [True, False])
def test_types_at_scattered_sites_are_taken_off(tmp_path, labelled):
    rng, clones, types = np.random.default_rng(1), np.arange(48) % 8, np.arange(48) // 24
    lineage = (rng.random((8, 2000)) < 0.1)[clones] ^ (rng.random((48, 2000)) < 0.03)
    calls = np.c_[lineage, (rng.random((2, 2000)) < 0.5)[types]] ^ (rng.random(4000) < 0.5)
    levels = {f"c{number:02}": row.astype(float) for number, row in enumerate(calls)}
    sheet = matrix_study(tmp_path, levels, **{"cell_type": types} if labelled else {})
    result = tree(sheet, tmp_path / "out")
    assert adjusted_rand_index(result.table("clones")["clone"], clones) == 1
    assert bool(result.record["warnings"]) != labelled


def test_a_labelled_type_that_is_a_clade_stays_one(tmp_path):
    rng, types = np.random.default_rng(1), np.arange(24) // 12
    calls = (rng.random((2, 3000)) < 0.3)[types] ^ (rng.random((24, 3000)) < 0.05)
    levels = {f"c{number:02}": row.astype(float) for number, row in enumerate(calls)}
    result = tree(matrix_study(tmp_path, levels, cell_type=types), tmp_path / "out")
    assert adjusted_rand_index(result.table("clones")["clone"], types) == 1


def test_unrelated_samples_get_no_clean_verdict_and_names_stay_text(tmp_path):
    rng, names = np.random.default_rng(1), ["001", "NA", "=B cell", "it's", "Müller", "(a:b)"]
    levels = {name: rng.random(500) for name in names}
    result = tree(matrix_study(tmp_path, levels), tmp_path / "out")
    assert result.record["verdict"]["level"] == "unreliable"
    assert result.table("similarities").columns[1:] == sorted(names)
    newick = dendropy.Tree.get(path=result.out / "tree.nwk", schema="newick")
    assert {taxon.label for taxon in newick.taxon_namespace} == set(names)


@pytest.mark.parametrize("count", [2, 3, 4])
@pytest.mark.parametrize("alike", [False, True])
def test_the_smallest_studies(tmp_path, count, alike):
    levels = {f"s{n}": np.random.default_rng(0 if alike else n).random(40) for n in range(count)}
    result = tree(matrix_study(tmp_path, levels), tmp_path / "out", report=count == 2)
    assert len(result.table("branches")) == 2 * count - 2
    assert result.record["verdict"]["level"] != "sound"


def test_the_glands_tumours_and_sides_are_clades(real_data, tmp_path):
    folder = real_data / "colorectal_glands_arrays"
    result = tree(folder / "samples.csv", tmp_path)
    for name, most_missed in ("tumours", 0), ("sides", 3):
        groups = pl.read_csv(folder / f"{name}.csv").group_by("clone").agg("sample")["sample"]
        known = "(" + ",".join(f"({','.join(group)})" for group in groups) + ");"
        assert scored(result, known).missed <= most_missed
