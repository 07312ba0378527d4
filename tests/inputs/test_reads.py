import gzip
import random
from contextlib import suppress

import pysam
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from inputs.writers import aligned, bismark_read, genome, read, reuses_files, write, write_bam
from methloom import InputError
from methloom_formats.reads import fragments, pileup, tally

CPGS = [10, 12, 30, 41, 60]
GENOME = genome(CPGS)


@pytest.fixture
def reference(tmp_path):
    (tmp_path / "genome").mkdir()
    return write(tmp_path / "genome" / "fa.gz", gzip.compress(f">1\n{GENOME}\n".encode()))


@st.composite
def libraries(draw):
    reads = []
    for name in range(draw(st.integers(1, 12))):
        offset, strand = draw(st.sampled_from([1, 3_000_000])), draw(st.sampled_from(["CT", "GA"]))
        starts = [offset + draw(st.integers(0, 12)) for _ in range(2)]
        for flag in draw(st.sampled_from([[0], [99, 147], [99], [163], [83, 163 + pysam.FDUP]])):
            steps = draw(st.lists(st.tuples(st.integers(1, 4), st.sampled_from("MIDN=X"))))
            cigar = "2H1S3M" + "".join(f"{length}{kind}" for length, kind in steps[:4]) + "1M"
            size = 5 + sum(length for length, kind in steps[:4] if kind not in "DN")
            calls = draw(st.text("Zz.h", min_size=size, max_size=size))
            start, mate = starts[:: -1 if flag & pysam.FREAD2 else 1]
            fields = {"cigar": cigar, "flag": flag, "mate": mate}
            reads.append(bismark_read(f"r{name}", start, "Z" + calls[1:], strand, **fields))
    return [*draw(st.permutations(reads)), bismark_read("last", 5, "Z")]


def counted_slowly(reads):
    calls = {}
    for each in sorted(reads, key=lambda each: each.is_read2):
        for offset, at in each.get_aligned_pairs(matches_only=True):
            letter, cpg = each.get_tag("XM")[offset], at - (each.get_tag("XG") == "GA")
            cycle = each.query_length - 1 - offset if each.is_reverse else offset
            if letter in "Zz" and not each.is_duplicate and not (each.is_read2 and cycle < 2):
                calls.setdefault((each.query_name, cpg), letter == "Z")
    found = {}
    for (_, cpg), methylated in calls.items():
        before = found.get(("chr1", cpg), (0, 0))
        found["chr1", cpg] = before[0] + methylated, before[1] + 1
    return found


@reuses_files
@given(reads=libraries(), order=st.sampled_from(["unsorted", "coordinate", "queryname"]))
def test_xm_tags_against_a_slow_count(tmp_path, monkeypatch, reads, order):
    monkeypatch.setattr(fragments, "BATCH_READS", 3)
    monkeypatch.setattr(tally, "MAX_PENDING", 10)
    if order != "unsorted":
        reads.sort(key=lambda each: each.query_name if order == "queryname" else each.pos)
    path = write_bam(tmp_path / "x.bam", reads, order, length=4_000_000)
    assert read(path) == counted_slowly(reads)


def converted(reverse, methylated):
    old, new = "GA" if reverse else "CT"
    kept = {at + reverse for at in methylated}
    return "".join(
        new if base == old and at not in kept else base for at, base in enumerate(GENOME)
    )


@pytest.mark.parametrize(
    ("forward", "reverse"),
    [
        ({"YD": "f", "flag": 16}, {"YD": "r"}),
        ({"ZS": "+-", "flag": 16}, {"ZS": "--"}),
        ({"XO": "+RC", "XM": "X" * 50, "XG": "AC_GT"}, {"XO": "-RC"}),
        ({"XM": 3, "XO": 0}, {"flag": 16}),
        ({"flag": 153}, {"flag": 137}),
    ],
)
def test_bases_against_the_reference(tmp_path, reference, forward, reverse):
    poor = [2 if at == 30 else 30 for at in range(50)]
    reads = [
        aligned("f", 0, converted(False, [10, 30])[:50], qualities=poor, **forward),
        aligned("r", 0, converted(True, [10, 41])[:50], **reverse),
        aligned("ambiguous", 0, converted(False, [])[:50], mapq=3, **forward),
    ]
    found = read(write_bam(tmp_path / "x.bam", reads), reference=reference)
    assert {at: counts for (_, at), counts in found.items()} == {
        10: (2, 2),
        12: (0, 2),
        30: (0, 1),
        41: (1, 2),
    }


def test_another_assembly(tmp_path, reference):
    path = write_bam(tmp_path / "x.bam", [aligned("r", 0, "TTTT")], length=999)
    with pytest.raises(InputError, match="another assembly: chr1 has 999 bases"):
        read(path, reference=reference)


@pytest.mark.parametrize(
    ("tags", "reading", "expected"),
    [
        ({"MM": "C+m?,0,1;", "ML": [250, 5]}, {}, {1: 1, 6: 0}),
        ({"MM": "C+m,0;", "ML": [250]}, {}, {1: 1, 6: 0, 9: 0}),
        ({"MM": "C+m?,0,1;", "ML": [250, 130]}, {}, {1: 1}),
        ({"MM": "C+m?,0,0;", "ML": [250, 250]}, {}, {1: 1}),
        ({"MM": "C+m?,0;", "ML": [250], "flag": 16}, {}, {9: 1}),
        ({"MM": "C+hm?,0,1;", "ML": [240, 5, 120, 120]}, {}, {1: 1, 6: 1}),
        ({"MM": "C+h?,0;C+m?,0;", "ML": [240, 5]}, {"modification": "5mC"}, {1: 0}),
        ({"Mm": "A+a,0;C+m?,3;"}, {}, {9: 1}),
    ],
)
def test_mm_and_ml_tags(tmp_path, tags, reading, expected):
    clipped = aligned("clipped", 0, "ACGT", cigar="9H4M", MM="C+m?,0;", ML=[250])
    path = write_bam(tmp_path / "x.bam", [aligned("r", 0, "ACGTCACGTCGA", **tags), clipped])
    assert read(path, reading=reading) == {("chr1", at): (m, 1) for at, m in expected.items()}


def test_cram_uses_only_the_given_reference(tmp_path, reference):
    original = write(tmp_path / "original.fa", f">chr1\n{GENOME}\n")
    reads = [aligned("r", 0, converted(False, [10])[:20])]
    cram = write_bam(tmp_path / "x.cram", reads, mode="wc", reference_filename=str(original))
    assert read(cram, reference=reference) == {("chr1", 10): (1, 1), ("chr1", 12): (0, 1)}
    assert list(reference.parent.iterdir()) == [reference]
    with pytest.raises(InputError, match="--reference"):
        read(cram)
    with pytest.raises(InputError, match="cut short"):
        read(write(tmp_path / "cut", cram.read_bytes()[:-38]), reference=reference)
    # The header leads to original.fa, which must not be used.
    with pytest.raises(InputError, match="another reference"):
        read(cram, reference=write(tmp_path / "other.fa", f">other\n{GENOME}\n"))


def test_mates_are_not_awaited_without_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(fragments, "MAX_WAITING", 5)
    monkeypatch.setattr(fragments, "BATCH_READS", 3)
    reads = [bismark_read(f"r{i}", 10 * i, "Z", flag=99, mate=10 * i + 1) for i in range(20)]
    assert len(read(write_bam(tmp_path / "x.bam", reads, "coordinate"))) == 20
    with pytest.raises(InputError, match="samtools sort"):
        read(write_bam(tmp_path / "x.bam", reads))


@reuses_files
@given(reads=libraries(), seed=st.integers(0, 2**32))
def test_converted_bases_against_a_slow_count(tmp_path, monkeypatch, reads, seed):
    """The reference leads to the CpGs, where XM tags would name them."""
    monkeypatch.setattr(pileup, "FIRST_SAMPLED", 0)
    monkeypatch.setattr(fragments, "BATCH_READS", 3)
    rng = random.Random(seed)
    bases = "".join(rng.choices(["CG", "A"], k=400))
    for each in reads:
        each.reference_start %= 1000
        each.next_reference_start %= 1000
        reverse = each.get_tag("XG") == "GA"
        letters, sequence = ["."] * each.query_length, ["N"] * each.query_length
        for offset, at in each.get_aligned_pairs(matches_only=True):
            if bases[at] == "CG"[reverse]:
                letters[offset] = letter = rng.choice("Zz")
                sequence[offset] = ["CT", "GA"][reverse][letter == "z"]
        each.query_sequence = "".join(sequence)
        each.set_tag("XM", "".join(letters))
    expected = counted_slowly(reads)
    assume(expected)
    for each in reads:
        each.set_tag("XM", None)
    path = write_bam(tmp_path / "x.bam", reads, length=len(bases))
    assert read(path, reference=write(tmp_path / "fa", f">chr1\n{bases}\n")) == expected


def test_a_cigar_too_long_for_its_field(tmp_path):
    long = bismark_read("long", 10, "Z." * 33_000 + "z", cigar="1M1I" * 33_000 + "1M")
    found = read(write_bam(tmp_path / "x.bam", [long], length=99_000))
    assert len(found) == 33_001
    assert found["chr1", 33_010] == (0, 1)


@reuses_files
@given(
    seed=st.integers(0, 2**32),
    tags=st.sampled_from([{"XM": "Z.z.", "XG": "CT"}, {"MM": "C+m,0;", "ML": [250]}]),
)
def test_damaged_records_give_counts_or_an_input_error(tmp_path, seed, tags):
    rng, path = random.Random(seed), tmp_path / "x.bam"
    reads = [aligned(f"r{n}", n, "CGTG", **tags) for n in range(2100)]
    content = bytearray(gzip.decompress(write_bam(path, reads).read_bytes()))
    content[-rng.randrange(1, 300)] = rng.randrange(256)  # past the reads that pysam looks at
    with pysam.BGZFile(str(path), "wb") as file:
        file.write(bytes(content))
    with suppress(InputError):
        assert len(read(path)) >= 2090
