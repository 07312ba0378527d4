"""Reads of every chemistry, strand and tag give the methylation that they were made with."""

import random
from collections import Counter

import pysam
import pytest
from hypothesis import given
from hypothesis import strategies as st

import methloom
from inputs.writers import (
    aligned,
    bismark_read,
    load,
    read,
    registry,
    reuses_files,
    write,
    write_bam,
)
from methloom import InputError
from methloom.core.analysis import Job

GENOME = "".join(random.Random(1).choices("ACGT", k=1000))
COMPLEMENT = str.maketrans("ACGT", "TGCA")


@pytest.fixture
def reference(tmp_path):
    return write(tmp_path / "genome.fa", f">chr1\n{GENOME}\n")


def molecules(reads_as_c):
    """(start, reverse, bases, letters, calls), from a function of (methylated, after a G)."""
    rng = random.Random(2)
    for number in range(200):
        start, reverse = rng.randrange(1, 890), bool(number % 2)
        bases, letters, calls = list(GENOME[start : start + 100]), ["."] * 100, []
        for offset in [offset for offset, base in enumerate(bases) if base == "CG"[reverse]]:
            at, step = start + offset, 1 - 2 * reverse
            in_cpg, after_g = (GENOME[at + way] == "GC"[reverse] for way in (step, -step))
            methylated = in_cpg and rng.random() < 0.4
            kept = reads_as_c(methylated, after_g)
            bases[offset] = bases[offset] if kept else "TA"[reverse]
            letters[offset] = ("hH", "zZ")[in_cpg][kept]
            calls += [(at - reverse, methylated, after_g)] * in_cpg
        yield start, reverse, "".join(bases), "".join(letters), calls


def truth(library, without_gcg=False):
    methylated, depth = Counter(), Counter()
    for *_, calls in library:
        for at, is_methylated, after_g in calls:
            if not (without_gcg and after_g):
                methylated["chr1", at] += is_methylated
                depth["chr1", at] += 1
    return {key: (methylated[key], depth[key]) for key in depth}


BISULFITE = list(molecules(lambda methylated, _: methylated))
TAPS = list(molecules(lambda methylated, _: not methylated))
NOME = list(molecules(lambda methylated, after_g: methylated or after_g))


def bam(folder, library, fields=lambda number, reverse, letters: {"flag": 16 * reverse}):
    reads = [
        aligned(f"r{number}", start, bases, **fields(number, reverse, letters))
        for number, (start, reverse, bases, letters, _) in enumerate(library)
    ]
    return write_bam(folder / "x.bam", reads)


def as_bismark(number, reverse, letters):
    return {"flag": 16 * reverse, "XM": letters, "XG": "GA" if reverse else "CT"}


@pytest.mark.parametrize("complementary", [0, 1, 10, 20])  # of 20 reads
@pytest.mark.parametrize("tag", [None, "YZ", "YD", "CV", "CV as sequenced"])
def test_the_converted_strand_in_any_library(tmp_path, reference, tag, complementary):
    reads = []
    for number, (start, reverse, bases, _, _) in enumerate(BISULFITE):
        a_rich = number // 2 % 20 < complementary
        values = {"YZ": "+-"[reverse], "YD": "fr"[reverse], "CV": "TA"[a_rich]}
        if tag == "CV as sequenced" and reverse != a_rich:
            bases = bases.translate(COMPLEMENT)[::-1]
        tags = {tag[:2]: values[tag[:2]]} if tag else {}
        reads.append(aligned(f"r{number}", start, bases, flag=16 * (reverse != a_rich), **tags))
    job = Job(registry())
    assert read(write_bam(tmp_path / "x.bam", reads), job=job, reference=reference) == truth(
        BISULFITE
    )
    assert job.facts["conversion_rates"] == {"x.bam": 1}


def test_taps(tmp_path, reference):
    assert read(bam(tmp_path, TAPS), reference=reference) == truth(TAPS)
    assert read(bam(tmp_path, TAPS, as_bismark)) == truth(TAPS)
    taps = {"reference": reference, "reading": {"chemistry": "taps"}}
    # DRAGEN tags 5-base reads with what is methylated, not with what reads as C.
    assert read(bam(tmp_path, BISULFITE, as_bismark), **taps) == truth(BISULFITE)
    with pytest.raises(InputError, match="is not TAPS"):
        read(bam(tmp_path, BISULFITE), **taps)
    unchanged = bam(tmp_path, list(molecules(lambda *_: True)))
    with pytest.raises(InputError, match=r"not converted.*reading\.chemistry=taps"):
        read(unchanged, reference=reference)
    assert {methylated for methylated, _ in read(unchanged, **taps).values()} == {0}


def test_nome_seq_loses_its_gcg(tmp_path, reference):
    expected = truth(NOME, without_gcg=True)
    assert read(bam(tmp_path, NOME), reference=reference) == expected
    assert read(bam(tmp_path, NOME, as_bismark), reference=reference) == expected
    # Without a reference, nothing says what comes before a read's first base.
    inner = [each for each in NOME if each[3][-each[1]] not in "Zz"]
    assert read(bam(tmp_path, inner, as_bismark)) == truth(inner, without_gcg=True)


@pytest.mark.parametrize("failed", [0.2, 0.5])
def test_incomplete_conversion(tmp_path, failed):
    rng = random.Random(1)
    library = molecules(lambda methylated, _: methylated or rng.random() < failed)
    path, job = bam(tmp_path, library, as_bismark), Job(registry())
    if failed > 0.4:
        with pytest.raises(InputError, match="only partly converted"):
            read(path)
    read(path, job=job, reading={"chemistry": "bisulfite"})
    assert job.facts["conversion_rates"]["x.bam"] == pytest.approx(1 - failed, abs=0.03)
    assert "conversion rate is low" in job.warnings[0]


@pytest.mark.parametrize(
    ("reading", "kept"),
    [
        ({}, [0, 2, 4, 20, 22, 42, 44, 60, 62, 64]),
        ({"ignore_r2": 0}, [0, 2, 4, 20, 22, 24, 40, 42, 44, 60, 62, 64]),
        ({"ignore": 3, "ignore_3prime_r2": 1}, [4, 22, 42, 60]),
        ({"ignore_3prime": 1, "ignore_r2": 5}, [0, 2, 62, 64]),
    ],
)
def test_ends_of_reads_are_ignored_as_they_were_sequenced(tmp_path, reading, kept):
    reads = [
        bismark_read("a", 0, "Z.Z.Z", flag=99, mate=20, XR="CT"),
        bismark_read("a", 20, "Z.Z.Z", flag=147, mate=0, XR="GA"),
        bismark_read("b", 41, "Z.Z.Z", "GA", flag=163, mate=900, XR="GA"),
        bismark_read("single, of the complement", 60, "Z.Z.Z", XR="GA"),
    ]
    assert [at for _, at in read(write_bam(tmp_path / "x.bam", reads), reading=reading)] == kept


def test_duplicates_are_a_warning_even_after_import_and_can_be_kept(tmp_path):
    reads = [bismark_read(f"r{n}", 10, "Z", flag=pysam.FDUP * (n > 0)) for n in range(10)]
    path = write_bam(tmp_path / "x.bam", reads)
    assert read(path, reading={"keep_duplicates": True}) == {("chr1", 10): (10, 10)}
    imported = methloom.import_sample(file=path, out=tmp_path / "x.cpg").out
    (warning,) = load(tmp_path, {"a": path.read_bytes(), "b": imported.read_bytes()})[1].warnings
    assert "reading.keep_duplicates" in warning and warning.endswith("90% in a, 90% in b.")


BASES = "ATCGATTCGAATCGTA"


@pytest.mark.parametrize("flag", [0, 16])
@pytest.mark.parametrize(
    ("tag", "likelihoods", "both", "methyl_alone"),
    [
        ("C+m?,0,0,0;G-m?,0,0,0;", [250] * 3 + [3] * 3, (3, 6), (3, 6)),
        ("C+27551?,0,0;C+76792?,0,0;", [250, 3, 3, 250], (2, 2), (1, 2)),
        ("C+27551,0;", [250], (1, 3), (1, 3)),
        ("C+21839?,0,0;C+m?,0,0;", [250, 3, 3, 250], (1, 2), (1, 2)),
        ("A+a,0;C+fcm.,1;", [250, 250, 1, 1], (0, 3), (0, 3)),
        ("C+m;", [], (0, 3), (0, 3)),
        ("C+C?,0,0;", [250, 3], (1, 2), "sums 5mC and 5hmC"),
        ("N+N?,2;", [250], (1, 1), "sums 5mC and 5hmC"),
        ("C+h?,0;", [250], "no 5mC calls.*C\\+h", "no 5mC calls"),
        ("C+21839,0;", [250], "no 5mC calls", "no 5mC calls"),
        ("C+m?,0,0;", [250], "no calls that fit", "no calls that fit"),
        ("C+m?,9;", [250], "no calls that fit", "no calls that fit"),
    ],
)
def test_every_spelling_of_mm(tmp_path, flag, tag, likelihoods, both, methyl_alone):
    bases = BASES.translate(COMPLEMENT)[::-1] if flag else BASES
    path = write_bam(
        tmp_path / "x.bam", [aligned("r", 0, bases, flag=flag, MM=tag, ML=likelihoods)]
    )
    for modification, expected in ("5mC+5hmC", both), ("5mC", methyl_alone):
        if isinstance(expected, str):
            with pytest.raises(InputError, match=expected):
                read(path, reading={"modification": modification})
        else:
            found = read(path, reading={"modification": modification})
            assert {bases[at : at + 2] for _, at in found} == {"CG"}
            assert tuple(map(sum, zip(*found.values(), strict=True))) == expected


@reuses_files
@given(seed=st.integers(0, 9999), flag=st.sampled_from([0, 16]))
def test_mm_tags_against_htslib(tmp_path, seed, flag):
    rng, tag, likelihoods = random.Random(seed), "", []
    for entry in rng.sample(["C+m?", "G-m?", "A+a."], 3):
        skips = [rng.randrange(2) for _ in range(20)]
        tag += entry + "".join(f",{skip}" for skip in skips) + ";"
        likelihoods += [rng.choice([3, 250]) for _ in skips]
    each = aligned("r", 0, GENOME[:300], flag=flag, MM=tag, ML=likelihoods)
    methylated, depth = Counter(), Counter()
    for (base, _, _), calls in each.modified_bases.items():
        for at, likelihood in calls if base != "A" else ():
            if GENOME[(cpg := at - (GENOME[at] == "G")) : 300].startswith("CG"):
                methylated["chr1", cpg] += likelihood > 128
                depth["chr1", cpg] += 1
    expected = {key: (methylated[key], depth[key]) for key in depth}
    assert read(write_bam(tmp_path / "x.bam", [each])) == expected
