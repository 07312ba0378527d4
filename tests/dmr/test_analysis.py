"""`methloom dmr` from its inputs to its files."""

import json

import numpy as np
import polars as pl
import pyBigWig
import pytest

import methloom
from dmr.reads import record, write_alignments, write_fasta
from dmr.studies import Study, call, read, simulate
from methloom import InputError

BINS = 3000
GENES = [  # BED12. Bins 500 to 540 lose methylation, and bins 2000 to 2040 gain it.
    "1 51000 70000 LOST 0 + 51000 70000 0 2 500,500 0,18500",
    "1 180000 230000 GAINED 0 - 180000 230000 0 2 500,500 0,49500",
    "1 120000 130000 QUIET 0 + 120000 130000 0 1 10000 0",
]


@pytest.fixture(scope="module")
def study():
    means = np.full((4, BINS), 3.0)
    means[2:, 500:540], means[2:, 2000:2040] = 0.3, 15
    return Study(np.random.default_rng(1).poisson(means), np.arange(4) > 1, [])


@pytest.fixture(scope="module")
def clean(study, tmp_path_factory):
    return study.call(tmp_path_factory.mktemp("clean"))


def write_reads(study, folder, index, kind):
    middles = np.repeat(np.arange(BINS) * 100 + 50, study.counts[index]).tolist()
    path = folder / f"{index}.{kind}"
    if kind == "bam":
        records = [record("r", m - 49, 16) if m < 100 else record("r", m - 100) for m in middles]
        return write_alignments(path, records, {"chr1": BINS * 100})
    if kind == "bed":
        path.write_text("".join(f"1\t{middle - 50}\t{middle + 50}\n" for middle in middles))
    elif kind == "bins":
        table = study.table().select("chrom", "start", "end", study.names[index])
        table.write_csv(path, separator="\t", include_header=False)
    else:
        methloom.count(file=write_reads(study, folder, index, "bam"), out=path)
    return path


def test_reads_and_counts_in_any_form_give_the_tables_result(study, clean, tmp_path):
    kinds = ["bam", "bed", "bins", "counted"]
    files = [write_reads(study, tmp_path, index, kind).name for index, kind in enumerate(kinds)]
    study.sheet(file=files).write_csv(tmp_path / "sheet.csv")
    assert clean["direction"].to_list() == ["hypo", "hyper"]
    assert call(tmp_path / "out", samples=tmp_path / "sheet.csv").equals(clean)
    assert len(json.loads((tmp_path / "out/run.json").read_text())["inputs"]) == 5


@pytest.mark.parametrize(
    ("lengths", "size", "message"),
    [
        ({"chr1": BINS * 100}, 50, "50 bp wide, not 100"),
        ({"chr1": 999_999}, 100, "chr1 ends at 999,999, not at 300,000"),
    ],
)
def test_samples_on_other_grids_are_refused(study, tmp_path, lengths, size, message):
    other = write_alignments(tmp_path / "other.bam", [record("r", 5)], lengths)
    methloom.count(file=other, out=tmp_path / "other", bin_size=size)
    files = [write_reads(study, tmp_path, index, "bins").name for index in range(3)]
    study.sheet(file=[*files, "other"]).write_csv(tmp_path / "sheet.csv")
    with pytest.raises(InputError, match=message):
        call(tmp_path / "out", samples=tmp_path / "sheet.csv")
    assert not (tmp_path / "out").exists()


def test_the_order_of_rows_and_columns_changes_nothing(study, clean, tmp_path):
    table = study.table(unused=7).reverse()
    assert study.call(tmp_path, study.sheet().reverse(), table[table.columns[::-1]]).equals(clean)


def test_a_spreadsheets_sheet_with_awkward_names(study, clean, tmp_path):
    names = ["001", "B cell", "Müller+", "NA"]
    files = study.write(
        tmp_path, table=study.table().rename(dict(zip(study.names, names, strict=True)))
    )
    rows = [f"{name};{group}" for name, group in zip(names, ["a/b", "a/b", "2", "2"], strict=True)]
    text = "\r\n".join(["Sample;Group", *rows, ";", "other;third", ""])
    files["samples"].write_text(text, encoding="utf-8-sig")
    assert call(tmp_path / "out", **files, control="a/b", case="2", tracks=True).equals(clean)
    assert read(tmp_path / "out/samples.tsv")["sample"].to_list() == names
    assert (tmp_path / "out/signal.a_b.bw").exists()


@pytest.mark.parametrize(
    ("columns", "settings", "message"),
    [
        ({}, {"control": "Control"}, "Did you mean 'control'"),
        ({"group": list("aabB")}, {"control": "a"}, "differ only in their capitals"),
        ({"group": "a"}, {"control": "a"}, "a group other than 'a'"),
        ({"block": ["a", "b", "a", None]}, {}, "line 5: give a block for every sample"),
        ({"size_factor": [1, 1, 0, 1]}, {}, "above 0"),
        ({"batch": list("aabb")}, {}, "no batch holds samples of both groups"),
        ({"input": "absent"}, {}, "no column 'absent'"),
        ({"input": [None, None, "s00", "s00"]}, {}, "input library for a control"),
    ],
)
def test_a_faulty_design_is_refused(study, tmp_path, columns, settings, message):
    with pytest.raises(InputError, match=message):
        study.call(tmp_path, study.sheet(**columns), **settings)


def test_a_copy_is_no_replicate(study, tmp_path):
    with pytest.raises(InputError, match="'s01' has the very counts of 's00'"):
        study.call(tmp_path, table=study.table().with_columns(s01="s00"))


def test_annotation_and_summaries(study, tmp_path):
    (tmp_path / "genes.bed").write_text("\n".join(GENES).replace(" ", "\t"))
    (tmp_path / "islands.bed").write_text("chr1\t52000\t52500\tCpG: 27\nchr1\t10\t500\tCpG: 27\n")
    dmrs = study.call(tmp_path, genes=tmp_path / "genes.bed", islands=tmp_path / "islands.bed")
    assert dmrs.select("genes", "feature", "nearest_gene", "islands").rows() == [
        ("LOST", "promoter", "LOST", "chr1:52000-52500"),
        ("GAINED", "intron", "GAINED", None),
    ]
    assert dmrs["tss_distance"].to_list() == pytest.approx([1000, 28_000], abs=200)

    genes = {row["gene"]: row for row in read(tmp_path / "out/genes.tsv").iter_rows(named=True)}
    assert [genes["QUIET"][key] for key in ("dmrs", "direction", "p_value")] == [0, None, 1]
    assert (genes["LOST"]["direction"], genes["GAINED"]["direction"]) == ("hypo", "hyper")
    changed = np.zeros(BINS, int)
    for start, end in dmrs.select("start", "end").iter_rows():
        changed[start // 100 : end // 100] = 1
    rotated = np.array([np.roll(changed, shift)[490:700].sum() for shift in range(BINS)])
    assert genes["LOST"]["p_value"] == pytest.approx(np.mean(rotated >= rotated[0]), abs=0.015)

    rates = read(tmp_path / "out/rates.tsv").filter(chrom="all")
    assert dict(rates.select("class", "bins").iter_rows()) == {
        "genome": BINS,
        "promoter": 120,
        "exon": 120,
        "gene_body": 790,
        "downstream": 1600,
    }
    assert rates["rate"][0] == pytest.approx(changed.mean(), rel=1e-4)


def test_bed_and_tracks(study, tmp_path):
    table = study.table().filter(~pl.col("start").is_between(1000, 1900))
    table = table.with_columns(pl.col("end").clip(upper_bound=BINS * 100 - 30))
    dmrs = study.call(tmp_path, table=table, tracks=True)
    bed = [line.split("\t") for line in (tmp_path / "out/dmrs.bed").read_text().splitlines()]
    assert [(c, int(s), int(e), name) for c, s, e, name, _, _ in bed] == dmrs[:, :4].rows()
    assert all(0 <= int(score) <= 1000 and strand == "." for *_, score, strand in bed)
    case, probability = (
        pyBigWig.open(str(tmp_path / "out" / name)) for name in ("signal.case.bw", "probability.bw")
    )
    assert [each[:2] for each in case.intervals("chr1")] == table.select("start", "end").rows()
    assert case.stats("chr1", 200_000, 204_000, exact=True)[0] == pytest.approx(15, rel=0.15)
    assert probability.values("chr1", 202_000, 202_001)[0] > 0.99
    assert probability.stats("chr1", 100_000, 150_000, exact=True)[0] < 0.05


@pytest.mark.parametrize("preset", [None, "paper"])
def test_no_region_touches_the_blacklist(study, tmp_path, preset):
    (tmp_path / "list.bed").write_text("1\t40000\t60000\n1\t201950\t202050\n")
    dmrs = study.call(tmp_path, blacklist=tmp_path / "list.bed", preset=preset)
    for start, end in (40_000, 60_000), (201_950, 202_050):
        assert dmrs.filter(pl.col("start") < end, pl.col("end") > start).is_empty()
    gains = dmrs.filter(direction="hyper")
    assert 201_900 in gains["end"]
    assert 202_100 in gains["start"]


def test_bins_far_from_any_cpg_say_nothing(study, tmp_path):
    bases = "ACGTA" * 9000 + "A" * 15_000 + "ACGTA" * 48_000
    dmrs = study.call(tmp_path, reference=write_fasta(tmp_path / "genome.fa", {"1": bases}))
    assert dmrs["direction"].to_list() == ["hyper"]
    assert dmrs["cpgs"][0] == (dmrs["end"][0] - dmrs["start"][0]) // 5
    with pytest.raises(InputError, match="genome that the reads were aligned to"):
        study.call(tmp_path, reference=write_fasta(tmp_path / "genome.fa", {"1": bases[:9000]}))


def test_an_empty_result_says_that_the_data_were_usable(tmp_path):
    (tmp_path / "genes.bed").write_text("\n".join(GENES).replace(" ", "\t"))
    files = simulate(bins=BINS, regions=0).write(tmp_path)
    files |= {"genes": tmp_path / "genes.bed", "islands": tmp_path / "genes.bed"}
    result = methloom.dmr(**files, control="control", out=tmp_path / "out")
    assert "no region differs convincingly. The data were usable" in result.summary
    assert read(tmp_path / "out/dmrs.tsv").is_empty()


def test_the_real_medip_study(real_data, tmp_path):
    folder = real_data / "chavez2010_medip_chr22"
    files = {"samples": folder / "samples.csv", "counts": folder / "counts_100bp.tsv.gz"}
    assert set(call(tmp_path, **files, control="hESC")["direction"]) == {"hyper", "hypo"}
    samples = read(tmp_path / "samples.tsv")
    assert samples.sort("correlation")["sample"][0] == "hESC.MeDIP.Rep1"
