"""`dmr` on per-CpG calls, in small studies. Error rates proper are in tests/validation."""

from dataclasses import replace

import numpy as np
import polars as pl
import pyBigWig
import pytest

import methloom
from dmr.bisulfite import simulate
from dmr.studies import call, read, record
from methloom import InputError
from methloom.calls.windows import Windows
from methloom.core.analysis import Job
from methloom.core.registry import Registry
from methloom.genome.regions import read_regions
from methloom_dmr.cpgs import joining
from report_tools import Page

BLOCK = slice(4000, 7000)


@pytest.fixture(scope="module")
def study():
    """With a wide loss, and in it a gain in an island and a further loss."""
    study = simulate().scaled(np.random.default_rng(1), 0.6, cpgs=BLOCK)
    for first, levels in (5000, [0.05, 0.6]), (6000, [0.9, 0.05]):
        cpgs = slice(first, first + 25)
        own = np.random.default_rng(first).binomial(study.depth[:, cpgs].T, np.repeat(levels, 3))
        study.methylated[:, cpgs] = own.T
    return study


@pytest.fixture(scope="module")
def results(study, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cpgs")
    first, stop, _ = study.truth[0]
    places = study.positions[[first, stop - 1, 5000, 5024]] + [0, 2, 0, 2]
    (folder / "own.bed").write_text(
        "chr1\t{}\t{}\ta\nchr1\t{}\t{}\tb\nchr1\t1\t9\tc\n".format(*places)
    )
    (folder / "genes.bed").write_text("chr1\t{2}\t{3}\tInside\t0\t+\n".format(*places))
    extras = {"regions": folder / "own.bed", "genes": folder / "genes.bed"}
    return methloom.dmr(
        samples=study.write(folder), control="control", out=folder / "out", **extras
    )


def test_sharp_regions_are_found_with_the_levels_of_their_reads(study, results):
    dmrs = results.dmrs.filter(pl.col("start") < study.positions[BLOCK.start], scale="sharp")
    score = replace(study, truth=[each for each in study.truth if each[0] < BLOCK.start]).score(
        dmrs
    )
    assert score["recall"] >= 0.8
    assert score["false_share"] < 0.2
    for (first, stop), row in zip(study.spans(dmrs), dmrs.to_dicts(), strict=True):
        levels = study.methylated[:, first:stop].sum(axis=1) / study.depth[:, first:stop].sum(
            axis=1
        )
        assert row["control_level"] == pytest.approx(levels[:3].mean(), abs=0.04)
        assert row["case_level"] == pytest.approx(levels[3:].mean(), abs=0.04)
        assert row["difference_low"] < row["difference"] < row["difference_high"]
        assert row["cpgs"] == pytest.approx(stop - first, abs=1)


def test_a_block_is_one_wide_region_and_hides_no_sharp_one(study, results):
    wide = results.dmrs.filter(scale="wide")
    assert wide["direction"].to_list() == ["hypo"]
    assert study.spans(wide)[0] == pytest.approx([BLOCK.start, BLOCK.stop], abs=60)
    inside = replace(study, truth=[(5000, 5025, True), (6000, 6025, False)])
    sharp = results.dmrs.filter(pl.col("start").is_between(*wide.row(0)[1:3]), scale="sharp")
    assert inside.score(sharp)["recall"] == 1
    assert len(sharp) <= 2 + sum(BLOCK.start < first < BLOCK.stop for first, *_ in study.truth)
    assert sharp["genes"].to_list().count("Inside") >= 1


def test_the_bed_file_has_each_cpg_once_and_feeds_lineage(results):
    bed = pl.read_csv(results.out / "dmrs.bed", separator="\t", has_header=False)
    assert (bed[1:, 1] >= bed[:-1, 2]).all()
    sharp = results.dmrs.filter(scale="sharp")["start", "end", "direction"].rows()
    assert set(sharp) < set(bed[:, 1:4].rows())

    job, path = Job(Registry()), results.out / "dmrs.bed"
    Windows(read_regions(path, job), path, [], job)
    assert not job.notes


def test_given_regions_tracks_and_the_report(study, results):
    given = results.table("regions")
    assert given["q_value"][:2].max() < 0.01
    assert given["difference"][1] == pytest.approx(0.55, abs=0.08)
    assert given.row(2, named=True)["difference"] is None
    track = pyBigWig.open(str(results.out / "level.case.bw"))
    start, end = study.positions[[5000, 5025]].tolist()
    assert [each[0] for each in track.intervals("chr1", start, end)] == [
        *study.positions[5000:5025]
    ]
    assert track.stats("chr1", start, end, exact=True) == pytest.approx([0.6], abs=0.07)
    text = Page(results.out).text
    assert "1 of them is wide" in text
    assert "beta-binomial" in text
    assert "bins" not in text and "copy number" not in text.lower()


def test_any_format_order_and_thread_count_give_the_same(study, tmp_path, monkeypatch):
    """Also with each chromosome joined apart, and one sample in two lanes."""
    chroms = np.where(np.arange(len(study.positions)) < 9000, "chr2", "chr10")
    plain = call(tmp_path / "plain", samples=study.write(tmp_path, chroms))
    rows = [study.rows(index, chroms) for index in range(6)]
    rows[0].reverse().write_csv(tmp_path / "s00.cov", separator="\t", include_header=False)
    named = rows[1].select(
        chr=pl.col("chrom").str.slice(3), pos="start", N=pl.col("C") + pl.col("T"), X="C"
    )
    named.write_csv(tmp_path / "s01.cov", separator="\t")
    methloom.import_sample(file=tmp_path / "s02.cov", out=tmp_path / "s02.cpg")
    for name, lane in ("s03.cov", rows[3][::2]), ("lane.cov", rows[3][1::2]):
        lane.write_csv(tmp_path / name, separator="\t", include_header=False)
    sheet = (tmp_path / "samples.csv").read_text().replace("s02.cov", "s02.cpg")
    (tmp_path / "samples.csv").write_text(sheet + "s03,case,lane.cov\n")
    monkeypatch.setattr(joining, "BATCH_ROWS", 100)
    mixed = call(tmp_path / "mixed", samples=tmp_path / "samples.csv", threads=3)
    assert mixed.equals(plain)
    assert plain["chrom"].unique(maintain_order=True).to_list() == ["chr2", "chr10"]


def test_a_matrix_of_levels(tmp_path):
    study = simulate(depths=(30, 30), cpgs=6000, regions=15)
    levels = (study.methylated / np.where(study.depth, study.depth, np.nan)).round(3)
    columns = {
        "chrom": "chr1",
        "pos": study.positions + 1,
        **dict(zip(study.names, levels, strict=True)),
    }
    pl.DataFrame(columns).fill_nan(None).write_csv(tmp_path / "levels.csv", null_value="NA")
    study.sheet().drop("file").write_csv(tmp_path / "samples.csv")
    files = {"samples": tmp_path / "samples.csv", "counts": tmp_path / "levels.csv"}
    score = study.score(call(tmp_path / "out", **files, report=True))
    assert score["recall"] > 0.8
    assert score["false_share"] < 0.15
    assert "reads" not in read(tmp_path / "out" / "samples.tsv").columns
    pl.DataFrame(columns).drop("chrom", "pos").with_row_index("id").with_columns(
        id=pl.format("cg{}", "id")
    ).write_csv(tmp_path / "levels.csv")
    with pytest.raises(InputError, match="without positions"):
        call(tmp_path / "out", **files)


def test_a_shift_is_reported_and_conversion_and_depth_are_no_regions(tmp_path):
    rng, study = np.random.default_rng(1), simulate(regions=0, sizes=(3, 5), depths=(6, 30))
    assert study.unconverted(rng, 0.1).call(tmp_path).is_empty()
    assert not record(tmp_path)["shifts"]
    assert "as when conversion rates differ" in " ".join(record(tmp_path)["notes"])
    sheet = study.scaled(rng, 0.7).write(tmp_path)
    results = methloom.dmr(samples=sheet, control="control", out=tmp_path / "b", report=False)
    control, case = results.record["shifts"]["case"]
    assert case / control == pytest.approx(0.7, abs=0.03)
    assert "genome-wide shift in case" in results.summary
    assert results.dmrs.is_empty()


def test_pairs_and_sex_are_allowed_for(tmp_path):
    study = simulate(sizes=(4, 4), variation=0.15, pair_variation=1.0)
    on_x, is_female = (
        np.arange(len(study.positions)) >= 10_000,
        np.array([1, 0, 0, 0, 1, 1, 1, 0]) > 0,
    )
    study = study.scaled(np.random.default_rng(1), 0.6, is_female, slice(10_000, None))
    study.depth[np.ix_(is_female, on_x)] *= 2
    study.methylated[np.ix_(is_female, on_x)] *= 2
    sheet = study.write(tmp_path, np.where(on_x, "chrX", "chr1"), block=list("abcdabcd"))
    score = study.score(call(tmp_path / "out", samples=sheet))
    assert [term["name"] for term in record(tmp_path)["design"]] == ["block", "sex"]
    assert score["recall"] > 0.7
    assert score["false_share"] < 0.15


def test_failed_and_copied_libraries_are_left_out(tmp_path):
    rng, study = np.random.default_rng(1), simulate(sizes=(4, 4), cpgs=4000, regions=0)
    study.methylated[0] = rng.binomial(study.depth[0], 0.97)
    others = rng.binomial(study.depth[4] - study.methylated[4], 0.7)
    study.methylated[5] = rng.binomial(study.methylated[4], 0.7)
    study.depth[5] = study.methylated[5] + others
    assert study.call(tmp_path).is_empty()
    assert set(study.names) - set(read(tmp_path / "out/samples.tsv")["sample"]) == {"s00", "s05"}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"preset": "paper"}, "the caller 'bimmer' does not take per-CpG"),
        ({"emission": "poisson"}, "'poisson' does not suit per-CpG.*beta-binomial"),
        ({}, "only 1.. CpGs are covered"),
    ],
)
def test_what_cannot_work_is_refused(tmp_path, settings, message):
    with pytest.raises(InputError, match=message):
        simulate(cpgs=160, regions=0).call(tmp_path, **settings)


def test_a_mix_of_assays_is_refused(tmp_path):
    sheet = simulate(cpgs=300, regions=0).write(tmp_path)
    (tmp_path / "s04.cov").write_text("chr1\t100\t150\tread\t30\t+\nchr1\t130\t180\tread\t30\t-\n")
    with pytest.raises(InputError, match=r"s04.cov: seems to hold MBD-seq.*s00.cov has per-CpG"):
        call(tmp_path / "out", samples=sheet)
    (tmp_path / "s04.cov").write_text("##fileformat=VCFv4.2\n")
    with pytest.raises(InputError, match=r"s04\.cov: is VCF"):
        call(tmp_path / "out", samples=sheet)


def test_many_regions_of_one_direction_are_no_genome_wide_shift(tmp_path):
    study = methloom.simulate_bisulfite(
        cpgs=5000, dmrs=40, blocks=0, seed=2, out=tmp_path / "study"
    ).out
    found = methloom.dmr(
        samples=study / "samples.csv", control="control", out=tmp_path / "out", report=False
    )
    assert len(found.dmrs) > 30
    assert not found.record["shifts"]
