"""What tumours bring: carriers, copy number and wide losses. And the tables for the next step."""

import numpy as np
import polars as pl
import pyBigWig
import pytest

from dmr.cohorts import Cohort
from dmr.studies import BIN, Study, read, record, wander
from methloom import InputError
from methloom_fold_hmm.steps import HEIGHTS, ZERO, cheapest_path

UNAWARE = {"name": "fold-hmm", "copy_number": False}


def test_a_change_in_a_quarter_of_the_cases_is_found_with_its_carriers(tmp_path):
    cohort, planted = Cohort.of((10, 32)), {}
    for island in cohort.islands[::3]:
        carriers = 10 + cohort.rng.choice(32, cohort.rng.integers(6, 12), replace=False)
        cohort.levels[carriers, island] = cohort.rng.uniform(0.4, 0.8, (len(carriers), 1))
        planted[island.start] = len(carriers)
    study = cohort.study([(island, True) for island in cohort.islands[::3]])
    dmrs = study.call(tmp_path)
    assert study.score(dmrs)["recall"] > 0.9
    assert study.score(dmrs)["false_share"] < 0.075
    errors = [
        carriers - count
        for start, end, carriers in dmrs.select("start", "end", "carriers").rows()
        for first, count in planted.items()
        if start <= (first + 6) * BIN < end
    ]
    assert np.mean(np.abs(errors)) < 1


def test_enough_samples_show_a_change_of_a_fifth(tmp_path):
    rng, spans = np.random.default_rng(1), [(at, at + 20) for at in range(100, 9900, 400)]
    means = np.tile(8 * np.exp(0.5 * wander(rng, 10_000, 0.9)), (40, 1))
    for first, stop in spans:
        means[20:, first:stop] *= 1.2
    counts = rng.poisson(means * np.exp(0.1 * wander(rng, means.shape, 0.9)))
    study = Study(counts, np.arange(40) >= 20, [(*span, True) for span in spans])
    assert study.score(study.call(tmp_path))["recall"] > 0.8


@pytest.mark.parametrize("sizes", [(20, 4), (4, 20)])
def test_noisier_cases_are_no_difference(tmp_path, sizes):
    cohort = Cohort.of(sizes)
    study = cohort.study()
    factors = cohort.rng.gamma(6, 1 / 6, (sizes[1], len(cohort.cpgs) // 10)).repeat(10, axis=1)
    study.counts[study.is_case] = cohort.rng.binomial(
        study.counts[study.is_case], (factors / 2).clip(max=1)
    )
    assert np.mean(study.called(study.call(tmp_path)) != 0) < 0.001


@pytest.fixture(scope="module")
def aneuploid():
    """All cases gain chr1 and lose a part of chr3; two of them lose chr2's first half."""
    cohort = Cohort.of(bins=48_000)
    cohort.copies[4:, cohort.chromosome("chr1")] = 1.5
    cohort.copies[4:, 26_000:32_000] = cohort.copies[6:, 12_000:18_000] = 0.6
    for island in cohort.islands[::8]:
        cohort.levels[4:, island] = 0.8
    return cohort.study([(island, True) for island in cohort.islands[::8]]), cohort.copies


def test_copy_number_is_read_from_the_capture_and_not_called(aneuploid, tmp_path):
    study, copies = aneuploid
    assert study.score(study.call(tmp_path, caller=UNAWARE))["base_precision"] < 0.3
    score = study.score(study.call(tmp_path))
    assert score["recall"] > 0.9
    assert score["base_precision"] > 0.8
    found = np.ones_like(copies)
    for sample, _, start, end, log2 in read(tmp_path / "out/copy_number.tsv").rows():
        found[study.names.index(sample), start // BIN : end // BIN] = 2**log2
    assert np.mean(np.abs(np.log2(found / copies)) < 0.15) > 0.97


def test_copy_number_from_a_seg_file(aneuploid, tmp_path):
    rows = ["ID\tchrom\tloc.start\tloc.end\tnum.mark\tseg.mean"]
    for name in "s04", "s05", "s06", "s07":
        rows += [f"{name}\t1\t1\t1200000\t9\t0.585", f"{name}\t3\t2600001\t3200000\t9\t-0.737"]
    rows += [f"{name}\t2\t1200001\t1800000\t9\t-0.737" for name in ("s06", "s07")]
    (tmp_path / "given.seg").write_text("\n".join(rows))
    dmrs = aneuploid[0].call(tmp_path, segments=tmp_path / "given.seg", caller=UNAWARE)
    assert aneuploid[0].score(dmrs)["base_precision"] > 0.8
    assert record(tmp_path)["copy_number"] == "segments"
    written = (tmp_path / "out/copy_number.tsv").rename(tmp_path / "written.tsv")
    assert aneuploid[0].call(tmp_path, segments=written).equals(dmrs)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1\t5\t900\t0.5", "needs a header"),
        ("sample,chrom,start,end,log2\nnobody,1,5,900,0.5", "no segment of any sample"),
        ("sample,chrom,start,end,log2\ns04,1,900,5,0.5", "line 2: a segment needs an end after"),
        ("sample,chrom,start,end,log2\ns04,1,5,900,gain", "line 2: .* is not a plain number"),
    ],
)
def test_a_faulty_seg_file_is_refused(tmp_path, text, message):
    (tmp_path / "given.seg").write_text(text)
    with pytest.raises(InputError, match=message):
        Cohort.of(bins=2000).study().call(tmp_path, segments=tmp_path / "given.seg")


def test_a_misspelt_sample_in_a_seg_file_is_named(tmp_path):
    rows = [f"{name},1,5,900,0.5" for name in ("s04", "s05", "s06", "S_07")]
    (tmp_path / "given.seg").write_text("\n".join(["sample,chrom,start,end,log2", *rows]))
    Cohort.of(bins=2000).study().call(tmp_path, segments=tmp_path / "given.seg")
    assert "has no segment of s07" in record(tmp_path)["warnings"][0]


def test_a_background_that_wanders_with_the_signal_is_no_copy_number(tmp_path):
    cohort = Cohort.of((3, 3), bins=120_000)
    cohort.copies[3:] = np.exp(0.25 * wander(cohort.rng, 120_000, 0.996))
    cohort.study().call(tmp_path)
    segments = read(tmp_path / "out/copy_number.tsv")
    assert (segments["end"] - segments["start"]).sum() < 0.05 * 3 * 120_000 * BIN


@pytest.mark.parametrize("with_cpgs", [True, False])
def test_a_loss_over_most_of_the_genome_is_a_loss(tmp_path, with_cpgs):
    cohort = Cohort.of(bins=48_000)
    lost = np.arange(48_000) % 4000 < 3000
    cohort.levels[np.ix_(cohort.is_case, lost)] *= 0.4
    study = cohort.study()
    table = study.table() if with_cpgs else study.table().drop("CpG")
    signs = study.called(study.call(tmp_path, table=table))
    assert np.mean(signs[lost] < 0) > 0.8
    assert np.mean(signs[~lost] > 0) < 0.02
    assert "has lost signal against the background" in record(tmp_path)["warnings"][0]


def test_a_uniform_loss_is_said_to_be_out_of_reach(tmp_path):
    cohort = Cohort.of()
    cohort.levels[4:] *= 0.35
    cohort.study().call(tmp_path)
    assert any("only spike-ins can tell" in each for each in record(tmp_path)["warnings"])


def test_gains_that_become_the_richest_bins(tmp_path):
    rng, spans = np.random.default_rng(1), [(at + 15, at + 25) for at in range(0, 8000, 100)]
    means = np.tile(np.where(np.arange(8000) % 100 < 40, 25, 1.2), (6, 1))
    for first, stop in spans:
        means[3:, first:stop] *= 4
    counts = rng.poisson(means * np.exp(0.1 * wander(rng, means.shape, 0.8)))
    dmrs = Study(counts, np.arange(6) > 2, []).call(tmp_path)
    assert len(dmrs.filter(direction="hypo")) <= 2
    assert len(dmrs.filter(direction="hyper")) == pytest.approx(len(spans), abs=3)
    assert dmrs["log2_fold"].median() == pytest.approx(2, abs=0.2)


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    """Every fourth island rises to 0.6. All islands are given as regions, the last one first."""
    folder, cohort = tmp_path_factory.mktemp("measured"), Cohort.of((5, 5))
    for island in cohort.islands[::4]:
        cohort.levels[5:, island] = 0.6
    study = cohort.study()
    places = [(study.table()["chrom"][each.start], each) for each in cohort.islands]
    rows = [f"{chrom}\t{each.start * BIN}\t{each.stop * BIN}" for chrom, each in places]
    (folder / "own.bed").write_text("\n".join(reversed(rows)))
    table = study.table(CpG=cohort.cpgs * 1.37)
    study.call(folder, table=table, regions=folder / "own.bed", tracks=True)
    return folder / "out", cohort


def test_the_tables_agree_with_each_other(measured):
    dmrs, by_sample = (read(measured[0] / f"{name}.tsv") for name in ("dmrs", "dmr_samples"))
    assert by_sample[:, :3].equals(dmrs[:, :3])
    ratios = np.log2(dmrs["case_mean"] / dmrs["control_mean"]).to_numpy()
    assert dmrs["log2_fold"].to_numpy() == pytest.approx(ratios, abs=1e-3)
    means = by_sample[:, 8:].mean_horizontal().to_numpy()
    assert dmrs["case_mean"].to_numpy() == pytest.approx(means, rel=0.1)
    assert dmrs["carriers"].mode().to_list() == [5]


def test_absolute_levels_from_fractional_densities(measured):
    out, cohort = measured
    gains = read(out / "dmrs.tsv").filter(direction="hyper")
    assert gains["control_level"].median() == pytest.approx(0.05, abs=0.05)
    assert gains["level_difference"].median() == pytest.approx(0.55, abs=0.1)
    track = pyBigWig.open(str(out / "level.case.bw"))
    levels = [value for chrom in track.chroms() for *_, value in track.intervals(chrom)]
    assert np.sqrt(np.mean((levels - cohort.levels[-1])[cohort.cpgs >= 3] ** 2)) < 0.15


def test_no_levels_where_reads_do_not_follow_the_density(tmp_path):
    study = Cohort.of().study()
    dmrs = study.call(tmp_path, table=study.table(CpG=np.roll(study.cpgs, 1075)))
    assert "control_level" not in dmrs
    assert any("no absolute levels" in each for each in record(tmp_path)["notes"])


def test_given_regions_keep_their_order_and_have_honest_intervals(measured):
    out, cohort = measured
    regions = read(out / "regions.tsv").reverse()
    assert regions["start"].to_list() == [each.start * BIN for each in cohort.islands]
    changed = np.arange(len(regions)) % 4 == 0
    assert regions.filter(changed)["q_value"].max() < 0.01
    others = regions.filter(~changed)
    assert (others["p_value"] < 0.05).mean() < 0.12
    assert 0.35 < others["p_value"].mean() < 0.65
    holds_zero = (others["log2_fold_low"] < 0) & (others["log2_fold_high"] > 0)
    assert (holds_zero == (others["p_value"] > 0.05)).all()
    assert read(out / "region_samples.tsv").shape == (len(regions), 4 + 10)


def test_a_given_region_without_reads_has_empty_cells(tmp_path):
    (tmp_path / "own.bed").write_text("chr1\t7000\t8200\tin\nchr9\t5\t900\tout\n")
    Cohort.of(bins=4000).study().call(tmp_path, regions=tmp_path / "own.bed")
    regions = read(tmp_path / "out/regions.tsv")
    assert regions.select("name", pl.col("p_value").is_null()).rows() == [
        ("in", False),
        ("out", True),
    ]


def test_the_cheapest_path_equals_the_plain_recursion():
    costs, penalty = np.random.default_rng(1).random((60, len(HEIGHTS)), "f4"), 0.8
    moves = penalty * (1 - np.eye(len(HEIGHTS)))
    path = cheapest_path(costs, np.array([0, 25, 60]), penalty)
    for chain in slice(0, 25), slice(25, 60):
        least = np.where(np.arange(len(HEIGHTS)) == ZERO, 0, np.inf)
        for row in costs[chain]:
            least = np.min(least[:, None] + moves, axis=0) + row
        steps = np.count_nonzero(np.diff(path[chain], prepend=ZERO))
        spent = np.take_along_axis(costs[chain], path[chain, None], 1).sum() + penalty * steps
        assert spent == pytest.approx(least.min(), rel=1e-5)
