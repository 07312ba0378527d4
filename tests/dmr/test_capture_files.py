"""Capture files as other tools write them. Each is read to the right counts, or refused."""

import random

import numpy as np
import pytest

import methloom
from dmr.reads import counted, occupied, pair, record, write_alignments, write_fasta
from dmr.test_tables import rows_of
from methloom import InputError
from methloom.core.analysis import Job
from methloom_dmr.capture import alignments, bed_survey, columns, fragments
from methloom_dmr.capture.files import read_sample
from methloom_dmr.capture.sample import on_one_grid
from methloom_dmr.capture.table import read_count_table
from methloom_dmr.counting_rules import CountingRules

COUNTS = [3, 0, 0, 7, 7, 1, 20, 4, 4, 9, 2, 5] * 5
BINS = [("chr1", 100 * n, 100 * n + 100, count) for n, count in enumerate(COUNTS)]
GENOME = "".join(random.Random(1).choices("ACGT", k=30_000))
STARTS = sorted(random.Random(1).sample(range(3000), 40))


def written(folder, rows, header=""):
    (folder / "file").write_text(header + "".join("\t".join(map(str, row)) + "\n" for row in rows))
    return folder / "file"


def bins_of(path):
    sample = read_sample(path, CountingRules())
    return rows_of(sample.grid, [sample.counts])


@pytest.mark.parametrize(
    "further",
    [
        "{count}",
        "w{n} {count}",
        "{n} {count}",
        "w{n} 0 {count}",
        "w{n} {count} .",
        "w{n} 0 . {count}",
        "w{n} 0 + {count}",
        "w{n} {count} 100 100 1.0000000",
    ],
)
@pytest.mark.parametrize("gaps", [(), (2,), range(1, 60, 7)])
def test_bins_with_gaps_are_not_reads(tmp_path, further, gaps):
    kept = [(n, row) for n, row in enumerate(BINS) if n not in gaps]
    rows = [(*row[:3], *further.format(n=n, count=row[3]).split()) for n, row in kept]
    assert bins_of(written(tmp_path, rows)) == [row for _, row in kept]


@pytest.mark.parametrize("further", ["w {}", "w {} +", "w 0 + {}"])
def test_sparse_and_shuffled_bins(tmp_path, further):
    shuffled = random.Random(1).sample(BINS[::3], 20)
    rows = [(*row[:3], *further.format(row[3]).split()) for row in shuffled]
    assert bins_of(written(tmp_path, rows)) == BINS[::3]


def test_a_long_table_of_bins_is_checked_to_its_end(tmp_path, monkeypatch):
    monkeypatch.setattr(bed_survey, "SURELY_TILED", 5)
    monkeypatch.setattr(columns, "BATCH_BYTES", 1)
    monkeypatch.setattr("methloom.text.opening.BLOCK_BYTES", 200)
    assert bins_of(written(tmp_path, BINS)) == BINS
    with pytest.raises(InputError, match="overlaps the next"):
        bins_of(written(tmp_path, [*BINS, ("chr1", 5950, 6050, 1)]))


def test_a_bedgraph_that_joins_equal_neighbours(tmp_path):
    rows = []
    for row in [*BINS, ("chr1", 6000, 6042, 5)]:
        if rows and rows[-1][3] == row[3]:
            row = (row[0], rows.pop()[1], *row[2:])
        rows.append(row)
    assert bins_of(written(tmp_path, rows)) == [*BINS, ("chr1", 6000, 6042, 5)]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([(*row, row[3] + 1, 2) for row in BINS], "3 columns of numbers.*--counts"),
        ([(*row[:3], "w", row[3], 2) for row in BINS], "2 columns of numbers"),
        ([("chr1", "NA", 100, 3), *BINS[1:]], "line 1: expected BED"),
        ([row[:3] for row in BINS], "no column of counts"),
        ([(c, s // 2, s // 2 + 100, "w", n) for c, s, _, n in BINS], "overlaps the next"),
        ([(c, 9 * s + n, 9 * s + 300 + s // 50, n) for c, s, _, n in BINS], "regions of your own"),
        ([(*row[:3], row[3] / 3) for row in BINS], "normalised"),
    ],
)
def test_other_intervals_with_numbers_are_refused(tmp_path, rows, cause):
    with pytest.raises(InputError, match=cause):
        bins_of(written(tmp_path, rows))


@pytest.mark.parametrize(
    "layout",
    [
        "chr1 {start} {end} {mapq}",
        "chr1 {start} {end} {mapq} -",
        "chr1 {start} {end} r{start} {mapq}",
        "chr1 {start} {end} r{start} {mapq} .",
        "chr1 {start} {read_end} r{start} {mapq} +",
        "chr1 {start} {read_end} chr1 {mate} {end} r{start} {mapq} + -",
        "chr1 {mate} {end} chr1 {start} {read_end} r{start} {mapq} - +",
        "chr1 {start} {read_end} chr2 5 55 r{start} {mapq} + -",
        ". -1 -1 chr1 {start} {read_end} r{start} {mapq} . +",
    ],
)
def test_fragments_as_bed_and_bedpe_keep_to_their_mapping_quality(tmp_path, layout):
    def row(n, start):
        places = {"start": start, "read_end": start + 50, "mate": start + 150, "end": start + 200}
        return layout.format(mapq=60 if n % 4 else 3, **places).split()

    good = [start for n, start in enumerate(STARTS) if n % 4]
    expected = counted(write_alignments(tmp_path / "bam", [record("r", at) for at in good]))
    sample = read_sample(
        written(tmp_path, map(row, range(40), STARTS, strict=False)), CountingRules()
    )
    assert (occupied(sample), sample.dropped) == (expected, {"low mapping quality": 10})


@pytest.mark.parametrize(
    ("header", "layout"),
    [
        ("chr window_start window_end CpG_density a_counts", "chr1 {one} {end} 1.5 {count}"),
        ("chr start stop CF a.bam.counts", "chr1 {one} {end} 2 {count}"),
        ("seqnames start end width strand a", "chr1 {one} {end} 100 * {count}"),
        ("#'chr' 'start' 'end' 'a.bam'", "chr1 {start} {end} {count}.0"),
        ("chrom start end a", "chr1 {start} {last} {count}"),
        ("Geneid Chr Start End Strand Length runs/a.bam", "w chr1 {one} {end} + 100 {count}"),
        ("b a", "chr1.{one}.{end} 1 {count}"),
        (" a b", "chr1:{one}-{end} {count} 1"),
        ("Run 1\nDate 2024-01-15\nbin a", "chr1_{start}_{end} {count}"),
        ("bin a", "chr1_{start}_{end} {count}"),
    ],
)
@pytest.mark.parametrize("shift", [0, 37])
def test_count_tables_of_other_tools(tmp_path, header, layout, shift):
    if shift and "{last}" in layout:
        shift = 0  # such bins count from 0 only if they start there
    bins = [(c, s + shift, e + shift, n) for c, s, e, n in BINS]
    rows = [
        layout.format(start=s, one=s + 1, end=e, last=e - 1, count=n).split() for _, s, e, n in bins
    ]
    path = written(tmp_path, rows, header.replace(" ", "\t") + "\n")
    assert rows_of(*read_count_table(path, ["a"], Job(None))[:2]) == bins


def test_the_short_bins_of_deeptools_are_left_out_and_counted(tmp_path):
    shifted = [(c, s + 82, e + 82, n) for c, s, e, n in BINS[30:]]
    rows = [*shifted, *BINS[:30], ("chr1", 3000, 3082, 9)]
    job = Job(None)
    table = read_count_table(written(tmp_path, rows, "chr\tstart\tend\ta\n"), ["a"], job)
    assert rows_of(*table[:2]) == BINS[:30] + shifted
    assert job.dropped["file"] == {"bin shorter than the others": 1}


@pytest.mark.parametrize("mode", ["wb", "w"])
@pytest.mark.parametrize("suffixes", [("", ""), ("/1", "/2")])
def test_mates_meet_in_any_order_however_many_wait(tmp_path, monkeypatch, mode, suffixes):
    monkeypatch.setattr(fragments, "FEWEST_SLOTS", 2)
    monkeypatch.setattr(alignments, "BATCH_READS", 7)
    records = [
        mate.replace("\t", f"{suffix}\t", 1)
        for n in range(3000)
        for mate, suffix in zip(pair(f"r{n}", n, 200), suffixes, strict=True)
    ]
    random.Random(1).shuffle(records)
    assert sum(counted(write_alignments(tmp_path / "a", records, mode=mode)).values()) == 3000


def sequenced(convert, step=100):
    for n, start in enumerate(range(0, 200 * step, step)):
        fields = record(f"r{n}", start, cigar="100M").split("\t")
        fields[9] = convert(GENOME[start : start + 100], n % 2)
        yield "\t".join(fields)


@pytest.mark.parametrize("tag", ["YD:Z:f", "YZ:A:-", "CV:A:T", "ZS:Z:++", "XO:Z:+FW", "XG:Z:GA"])
def test_tagged_bisulfite_reads_are_not_capture_reads(tmp_path, tag):
    records = [record("unmapped", 5, 4), record("a", 5, tags=[tag])]
    with pytest.raises(InputError, match=rf"MBD-seq or MeDIP-seq.*{tag[:2]} tag"):
        counted(write_alignments(tmp_path / "a", records))


def test_untagged_converted_reads_are_not_capture_reads(tmp_path):
    def count(convert):
        return counted(write_alignments(tmp_path / "a", sequenced(convert)), reference=reference)

    reference = write_fasta(tmp_path / "genome.fa", {"chr1": GENOME})
    assert sum(count(lambda bases, reverse: bases).values()) == 200
    with pytest.raises(InputError, match="lost their cytosines"):
        count(lambda bases, reverse: bases.replace(*("GA" if reverse else "CT")))
    with pytest.raises(InputError, match="TAPS"):
        count(lambda bases, reverse: bases.replace("CG", "CA" if reverse else "TG"))
    header = "@SQ\tSN:chr1\tLN:999\n@PG\tID:bwa-meth\tPN:bwa-meth\n"
    with pytest.raises(InputError, match="names bwa-meth"):
        counted(written(tmp_path, [[record("a", 5)]], header))


def test_overlapping_reads_show_taps_without_a_genome(tmp_path):
    def count(convert):
        return counted(write_alignments(tmp_path / "a", sequenced(convert, step=20)))

    assert sum(count(lambda bases, reverse: bases).values()) == 200
    with pytest.raises(InputError, match="TAPS"):
        count(lambda bases, reverse: bases.replace("CG", "CA" if reverse else "TG"))


def test_reads_with_their_strand_in_column_4_are_extended(tmp_path):
    rows = [("chr1", 1060, 1096, "+"), ("chr1", 1003, 1039, "-")]
    assert counted(written(tmp_path, rows)) == {("chr1", 900): 1, ("chr1", 1000): 1}


def test_bigwig_is_named(tmp_path):
    (tmp_path / "a").write_bytes((0x888FFC26).to_bytes(60, "little"))
    with pytest.raises(InputError, match=r"is bigWig.*bigWigToBedGraph"):
        counted(tmp_path / "a")


def test_columns_of_a_count_table_that_are_left_out_are_named(tmp_path):
    job = Job(None)
    path = written(tmp_path, [(*row, 1, 2) for row in BINS], "chr\tstart\tend\ta\tCpG\tb\n")
    read_count_table(path, ["a"], job)
    assert job.notes == ["Columns of file that are not used: b."]


def test_reads_of_several_samples_are_refused(tmp_path):
    header = "@SQ\tSN:chr1\tLN:999\n@RG\tID:1\tSM:a\n@RG\tID:2\tSM:a\n@RG\tID:3\tSM:b\n"
    rows = [[record(f"r{n}", 5, tags=[f"RG:Z:{n}"])] for n in (1, 2, 3)]
    assert counted(written(tmp_path, rows[:2], header)) == {("chr1", 100): 2}
    with pytest.raises(InputError, match="several samples: a, b"):
        counted(written(tmp_path, rows[:1] * 3000 + rows, header))


def joined(folder, **lengths_by_sample):
    samples, job = {}, Job(None)
    for name, lengths in lengths_by_sample.items():
        records = [record("r", at, chrom=c) for c in lengths for at in range(0, lengths[c], 100)]
        path = write_alignments(folder / name, records, lengths)
        samples[path] = read_sample(path, CountingRules())
    return *on_one_grid(samples, job), job


def test_a_contig_that_only_some_samples_have(tmp_path):
    spiked = {"chr1": 3000, "chr1_spike": 200, "chr2": 1000}
    grid, counts, job = joined(tmp_path, a=spiked, b={"1": 3000, "2": 1000})
    assert grid.lengths == {"chr1": 3000, "chr2": 1000}
    assert np.array_equal(*(each.whole() for each in counts.values()))
    assert "chr1_spike" in job.notes[0] and not job.warnings
    assert "75%" in joined(tmp_path, a={"2": 1000}, b={"1": 3000, "2": 1000})[2].warnings[0]
    with pytest.raises(InputError, match=r"but for chrM.*RefSeq accession"):
        joined(tmp_path, a={"chr1": 300, "chrM": 100}, b={"NC_000001.11": 300, "chrM": 100})


def test_a_large_loss_of_reads_is_a_warning(tmp_path):
    records = [record(f"r{n}", n, 1024 * (n > 0)) for n in range(10)]
    path, job = write_alignments(tmp_path / "a", records), Job(None)
    on_one_grid({path: read_sample(path, CountingRules())}, job)
    assert job.warnings == ["Reads left out, most as duplicates (see --keep-duplicates): 90% in a."]


@pytest.fixture
def annotate(tmp_path):
    def run(genes):
        rng = np.random.default_rng(1)
        means = np.full((600, 6), 20)
        means[200:210, 3:] = 150
        rows = [("chr1", 100 * n, 100 * n + 100, *rng.poisson(row)) for n, row in enumerate(means)]
        rows += [("chr1_KI270706v1_random", *row[1:]) for row in rows[:10]]
        table = written(tmp_path, rows, "chrom\tstart\tend\tn1\tn2\tn3\tt1\tt2\tt3\n")
        sheet, annotation = tmp_path / "sheet", tmp_path / "genes"
        sheet.write_text("sample,group\n" + "".join(f"{g}{n},{g}\n" for g in "nt" for n in "123"))
        annotation.write_text(genes.replace(" ", "\t"))
        files = {"samples": sheet, "counts": table, "genes": annotation, "out": tmp_path / "out"}
        quick = {"permutations": 19, "threads": 1, "report": False, "tracks": False}
        return methloom.dmr(**files, control="n", **quick)

    return run


def test_one_matching_scaffold_is_no_match(annotate):
    genes = "CM000663.2 x gene 20501 30000 . + . ID=A\nKI270706.1 x gene 101 900 . + . ID=B\n"
    with pytest.raises(InputError, match=r"but for KI270706\.1.*CM000663\.2 is a GenBank"):
        annotate(genes)
    (warning,) = annotate(genes.splitlines()[1]).record["warnings"]
    assert "no gene on chr1, where 98%" in warning


def test_accessions_are_matched_where_the_annotation_says_how(annotate):
    results = annotate(
        "NC_000001.11 RefSeq region 1 60000 . + . ID=x;Name=1;chromosome=1;genome=chromosome\n"
        "NC_000001.11 RefSeq gene 20501 30000 . + . ID=gene-A;Name=A\n"
        "NT_187361.1 RefSeq region 1 60000 . + . ID=y;Name=1;chromosome=1;genome=genomic\n"
        "NT_187361.1 RefSeq gene 20001 30000 . + . ID=gene-B;Name=B\n"
    )
    assert results.dmrs.select("genes", "feature").rows() == [("A", "promoter")]
