"""Covariates, sex, several groups and lanes."""

import numpy as np
import polars as pl
import pytest

import methloom
from dmr.cohorts import Cohort
from dmr.studies import call, read, record, simulate
from methloom import InputError


@pytest.mark.parametrize(
    ("column", "settings"),
    [("age", {}), ("Pack years", {"covariates": "pack years"}), ("site", {"covariates": "site"})],
)
def test_a_covariate_that_leans_to_the_cases_is_allowed_for(tmp_path, column, settings):
    cohort = Cohort.of((10, 10), bins=12_000)
    values = np.array([0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1], float)
    values += cohort.rng.normal(0, 0.1, 20) * (column != "site")
    for island in cohort.islands[1::2]:
        cohort.levels[:, island] = 0.12 * 4 ** values[:, None]
    for island in cohort.islands[::4]:
        cohort.levels[10:, island] = 0.5
    study = cohort.study([(island, True) for island in cohort.islands[::4]], variation=0.2)
    assert study.score(study.call(tmp_path))["false_share"] > 0.3
    cells = np.where(values, "north", "south") if column == "site" else 50 + 20 * values
    score = study.score(study.call(tmp_path, study.sheet(**{column: cells}), **settings))
    assert score["false_share"] < 0.1
    assert score["recall"] > 0.9


def with_males(is_male):
    cohort = Cohort.of((5, 5))
    cohort.copies[np.array(is_male, bool), cohort.chromosome("chrX")] = 0.5
    for island in cohort.islands[::4]:
        cohort.levels[5:, island] = 0.8
    return cohort.study([(island, True) for island in cohort.islands[::4]])


@pytest.mark.parametrize("given", [True, False])
def test_uneven_sexes_with_or_without_a_column(tmp_path, given):
    is_male = [1, 0, 0, 0, 0, 1, 1, 1, 1, 0]
    study = with_males(is_male)
    sheet = study.sheet(sex=np.where(is_male, "male", "F")) if given else study.sheet()
    dmrs = study.call(tmp_path, sheet)
    assert study.score(dmrs)["base_precision"] > 0.8
    assert len(dmrs.filter(chrom="chrX")) >= 8
    assert record(tmp_path)["design"] == [{"name": "sex", "levels": 2}]
    assert given or any("male: s00, s05, s06, s07, s08." in a for a in record(tmp_path)["notes"])


def test_sexes_that_are_the_groups_leave_chrx_out(tmp_path):
    dmrs = with_males([0] * 5 + [1] * 5).call(tmp_path)
    assert set(dmrs["chrom"]) == {"chr1", "chr2", "chr3"}
    assert "chrX and chrY were left out" in record(tmp_path)["warnings"][0]


def test_each_group_is_compared_with_the_control(tmp_path):
    cohort, names = Cohort.of((3, 6)), np.repeat(["control", "early", "late"], 3)
    planted = {"early": cohort.islands[::8], "late": cohort.islands[3::8]}
    for group, islands in planted.items():
        for island in islands:
            cohort.levels[names == group, island] = 0.8
    study = cohort.study()
    dmrs = study.call(tmp_path, study.sheet(group=names), tracks=True, report=True)
    for group, islands in planted.items():
        study.truth = [(island.start, island.stop, True) for island in islands]
        score = study.score(dmrs.filter(group=group))
        assert score["recall"] > 0.9
        assert score["false_share"] < 0.15
        assert (tmp_path / f"out/probability.{group}.bw").exists()
    page = (tmp_path / "out/report.html").read_text()
    assert "each of early (n = 3) and late (n = 3) and control (n = 3)" in page


@pytest.mark.parametrize(
    ("columns", "covariates", "message"),
    [
        ({"sex": list("FFFMMM")}, None, "no sex holds samples of both groups"),
        ({"dose": [1, 1, 1, 5, 5, 5]}, "dose", "the groups follow from 'dose'"),
        (
            {"a": [0, 1, 2, 1, 2, 3], "b": [0, 1, 2, 0, 1, 2], "c": [5, 1, 7, 2, 2, 9]},
            "a,b,c",
            "the groups follow from 'a' and 'b', so",
        ),
        ({"block": list("xyzxyz"), "a": [1, 5, 2, 7, 3, 3], "b": [0, 4, 4, 1, 9, 2]}, "a,b", "few"),
        ({"age": [50, 61, None, 47, 58, 70]}, None, "line 4: give an age for every sample"),
        ({"age": ["50", "61", "old", "47", "58", "70"]}, None, "age 'old' is not a plain number"),
        ({}, "stage", "no column 'stage'"),
        ({}, "group", "is no covariate"),
    ],
)
def test_a_design_that_cannot_be_estimated_is_refused(tmp_path, columns, covariates, message):
    study = simulate(bins=1000, regions=0)
    with pytest.raises(InputError, match=message):
        study.call(tmp_path, study.sheet(**columns), covariates=covariates)


def test_rows_with_one_name_are_summed(tmp_path):
    study, rng = simulate(bins=6000, regions=20), np.random.default_rng(1)
    whole, part = study.call(tmp_path), rng.binomial(study.counts[0], 0.4)
    table = study.table(s00=part, rest=study.counts[0] - part)
    sheet = study.sheet(file=study.names)
    sheet = pl.concat([sheet, sheet[0].with_columns(file=pl.lit("rest"))])
    assert len(whole) > 5
    assert study.call(tmp_path, sheet, table).equals(whole)
    with pytest.raises(InputError, match="Do not rename them"):
        study.call(tmp_path, sheet.drop("file"), table)
    sheet[-1, "group"] = "case"
    with pytest.raises(InputError, match="has another group on line 2"):
        study.call(tmp_path, sheet, table)


def test_real_tumour_pairs(real_data, tmp_path):
    folder = real_data / "mesa_tumour_pairs"
    files = {"samples": folder / "samples_full.csv", "counts": folder / "counts_cpg_float.tsv"}
    dmrs = call(tmp_path, **files, control="Normal", report=True)
    assert methloom.load(tmp_path).record["design"] == [{"name": "patient", "levels": 5}]
    page = (tmp_path / "report.html").read_text()
    assert "allowing for patient (5 levels)" in page
    assert "not checked for copy number" in page  # a table of peaks has no background
    assert dmrs["level_difference"].min() > 0
    assert len(dmrs.filter(direction="hyper")) > 5
    assert len(read(tmp_path / "dmr_samples.tsv")) == len(dmrs)
