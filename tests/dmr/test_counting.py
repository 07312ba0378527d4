"""Reads to bins."""

import gzip
import zipfile

import numpy as np
import pysam
import pytest

import methloom
from dmr.reads import (
    LENGTHS,
    counted,
    counted_slowly,
    occupied,
    pair,
    random_records,
    record,
    write_alignments,
    write_fasta,
)
from methloom import InputError
from methloom.genome import bam
from methloom.genome.bam import FIELDS, FLAG, NAME, PAIRED, UNMAPPED
from methloom_dmr.capture import count_file
from methloom_dmr.capture.alignments import pysam_reads
from methloom_dmr.capture.files import read_sample
from methloom_dmr.counting_rules import CountingRules

RECORDS = random_records(np.random.default_rng(1), 3000)


@pytest.fixture
def reads(tmp_path):
    return write_alignments(tmp_path / "reads.dat", RECORDS)


@pytest.mark.parametrize("threads", [1, 3])
def test_the_scanner_reads_what_pysam_reads(reads, threads, monkeypatch):
    monkeypatch.setattr(bam, "BATCH_BYTES", 999)
    content = gzip.decompress(reads.read_bytes())
    with pysam.BGZFile(str(reads), "wb") as file:
        for start in range(0, len(content), 101):  # so that records straddle blocks
            file.write(content[start : start + 101])
            file.flush()
    with pysam.AlignmentFile(reads) as file:
        ours = np.vstack([each.fields for each in bam.bam_records(reads, file.tell(), threads)])
        theirs = np.vstack(list(pysam_reads(file)))
    mapped = theirs[:, FLAG] & UNMAPPED == 0
    assert np.array_equal(ours[mapped, :NAME], theirs[mapped, :NAME])
    ours, theirs = (each[theirs[:, FLAG] & PAIRED > 0, NAME] for each in (ours, theirs))
    assert np.array_equal(np.diff(ours) == 0, np.diff(theirs) == 0)


def test_a_bam_outside_bgzf_is_counted_alike(reads, tmp_path):
    (tmp_path / "raw").write_bytes(gzip.decompress(reads.read_bytes()))
    assert counted(tmp_path / "raw") == counted(reads)


def test_every_read_is_counted_or_dropped_for_a_reason(reads):
    sample = read_sample(reads, CountingRules())
    assert occupied(sample) == counted_slowly(reads)
    assert sample.counts.whole().sum() + sample.dropped.total() == len(RECORDS)
    assert len(sample.dropped) == 6


def test_order_and_format_change_nothing(reads, tmp_path):
    reference = write_fasta(tmp_path / "genome.fa", {name: "A" * n for name, n in LENGTHS.items()})
    shuffled = np.random.default_rng(1).permutation(RECORDS)
    by_position = sorted(RECORDS, key=lambda line: (line.split()[2], int(line.split()[3])))
    files = [
        write_alignments(tmp_path / "shuffled", shuffled),
        write_alignments(tmp_path / "sam", by_position, mode="w"),
        write_alignments(tmp_path / "cram", by_position, mode="wc", reference_filename=reference),
    ]
    (tmp_path / "genome.fa.fai").unlink()
    for file in files:
        assert counted(file, reference=reference) == counted(reads)
    assert not (tmp_path / "genome.fa.fai").exists()
    with pytest.raises(InputError, match="--reference"):
        counted(files[-1])
    files[-1].write_bytes(files[-1].read_bytes()[:-38])
    with pytest.raises(InputError, match="cut short"):
        counted(files[-1], reference=reference)


def test_a_fragment_counts_once(tmp_path):
    records = [
        *pair("apart", 1000, 300),
        *pair("overlapping", 2000, 60),
        pair("only the first", 3000, 300)[0],
        pair("only the second", 4000, 300)[1],
        record("mate unmapped", 5000, 137),
        record("discordant", 6000, 65, mate=9000),
        record("discordant", 9000, 129, mate=6000),
    ]
    starts = [1100, 2000, 3100, 4100, 5100, 6100]
    assert counted(write_alignments(tmp_path / "a", records)) == {("chr1", s): 1 for s in starts}


def test_the_rules_are_settings(tmp_path):
    records = [record("a", 1000), record("b", 2000, 1024), record("c", 3000, 16, mapq=3)]
    path = write_alignments(tmp_path / "a", records)
    assert counted(path) == {("chr1", 1100): 1}
    rules = {"bin_size": 50, "fragment_length": 320, "min_mapq": 0, "keep_duplicates": True}
    assert counted(path, **rules) == {("chr1", 1150): 1, ("chr1", 2150): 1, ("chr1", 2850): 1}


def test_positions_past_2_to_the_29(tmp_path):
    path = write_alignments(tmp_path / "a", pair("far", 2**30, 300), {"chr1": 2**31 - 1})
    assert counted(path, bin_size=1000) == {("chr1", (2**30 + 150) // 1000 * 1000): 1}


def test_bed_reads(tmp_path):
    path = tmp_path / "reads.bed"
    rows = ["1 1000 1050 a 0 +", "1 2000 2050 b/1 0 -", "1 1800 1850 b/2 0 +", "1 5000 5900 c 0 ."]
    path.write_text("track name=reads\n" + "\n".join(rows).replace(" ", "\t"))
    assert counted(path) == {("1", 1100): 1, ("1", 1900): 1, ("1", 5400): 1}
    path.write_bytes(gzip.compress(b"chr1\t100\t500\nchr2\t50\t100\nchr1\t250\t400\n"))
    assert counted(path) == {("chr1", 300): 2, ("chr2", 0): 1}


def test_count_writes_a_versioned_file_that_reads_back(reads, tmp_path, monkeypatch):
    out = tmp_path / "counts"
    assert f"from {len(RECORDS):,} reads" in methloom.count(file=reads, out=out).summary
    assert counted(out) == counted(reads)
    assert read_sample(out, CountingRules()).dropped["duplicate"] > 0
    with pytest.raises(InputError, match="already exists"):
        methloom.count(file=reads, out=out)
    with pytest.raises(InputError, match="is an input"):
        methloom.count(file=reads, out=reads, overwrite=True)
    (tmp_path / "mine").write_text("mine")
    with pytest.raises(InputError, match="not an earlier count"):
        methloom.count(file=reads, out=tmp_path / "mine", overwrite=True)
    monkeypatch.setattr(count_file, "VERSION", 2)
    with pytest.raises(InputError, match="format version 1"):
        counted(out)


def test_damaged_and_empty_files_are_errors(reads, tmp_path):
    methloom.count(file=reads, out=tmp_path / "counts")
    whole, counts = reads.read_bytes(), (tmp_path / "counts").read_bytes()
    bed = gzip.compress(b"".join(b"chr1\t%d\t%d\n" % (n, n + 50) for n in range(5000)))
    flipped = counts[:-300] + bytes([counts[-300] ^ 1]) + counts[-299:]
    for content in whole[:-28], whole[:5000], whole[:5000] + whole[-28:], counts[:-30], bed[:-9]:
        (tmp_path / "bad").write_bytes(content)
        with pytest.raises(InputError, match="cut short or damaged"):
            methloom.count(file=tmp_path / "bad", out=tmp_path / "result")
    for content, message in (flipped, "damaged"), (b"", "is empty"):
        (tmp_path / "bad").write_bytes(content)
        with pytest.raises(InputError, match=message):
            methloom.count(file=tmp_path / "bad", out=tmp_path / "result")
    with pytest.raises(InputError, match=r"no aligned read to count \(1 unmapped\)"):
        counted(write_alignments(tmp_path / "bad", [record("a", 5, 4)]))
    with zipfile.ZipFile(tmp_path / "bad", "w") as archive:
        archive.writestr("sheet.xml", "")
    with pytest.raises(InputError, match="not one that `methloom count` wrote"):
        counted(tmp_path / "bad")
    assert not (tmp_path / "result").exists()


@pytest.mark.parametrize(
    "content",
    [
        "chr1\t101\t101\t100\t4\t0\n",
        "chr1\t100\t101\t80.0\n",
        "chr1\t101\t+\t4\t0\tCG\tCGA\n",
        "chr1\t100\t101\tm\t4\t+\t100\t101\t255,0,0\t4\t100.0\n",
        "chr\tpos\tN\tX\nchr1\t101\t4\t2\n",
    ],
)
def test_per_cpg_calls_are_sent_to_lineage(tmp_path, content):
    (tmp_path / "calls").write_text(content)
    with pytest.raises(InputError, match=r"MBD-seq or MeDIP-seq.*methloom lineage"):
        counted(tmp_path / "calls")


def test_bisulfite_reads_are_sent_to_lineage(tmp_path):
    assert counted(write_alignments(tmp_path / "a", [record("a", 5, tags=["XM:i:0"])]))
    with pytest.raises(InputError, match="methloom lineage"):
        counted(write_alignments(tmp_path / "a", [record("a", 5, tags=["XM:Z:..Z.."])]))


def test_fuzzed_records_never_lead_the_scanner_out_of_bounds(tmp_path):
    rng = np.random.default_rng(1)
    empty = gzip.decompress(write_alignments(tmp_path / "a", []).read_bytes())
    whole = gzip.decompress(write_alignments(tmp_path / "a", RECORDS[:20]).read_bytes())
    outcomes = set()
    for attempt in range(150):
        content = np.frombuffer(whole, np.uint8).copy()
        content[rng.integers(4 if attempt % 3 else len(empty), len(content), 3)] = rng.integers(256)
        body = content[len(empty) : rng.integers(len(empty), 2 * len(content))]
        reads = np.empty((len(body) // bam.FIXED_BYTES, FIELDS), np.int64)
        count, used = bam.scan(body, reads[:, 0].copy(), reads)
        assert bam.DAMAGED <= count <= len(reads)
        assert 0 <= used <= len(body)
        with pysam.BGZFile(str(tmp_path / "b"), "wb") as file:
            file.write(content.tobytes())
        try:
            outcomes.add(sum(counted(tmp_path / "b", bin_size=10_000).values()) <= 20)
        except InputError:
            outcomes.add("refused")
    assert outcomes == {True, "refused"}
