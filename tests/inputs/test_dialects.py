"""A table is read by all that it says, to the right counts, or else refused."""

import random
import re
from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import methloom
from inputs.writers import (
    DIALECTS,
    Site,
    both_strands,
    counts,
    genome,
    in_dialect,
    load,
    read,
    registry,
    reuses_files,
    write,
)
from methloom import InputError
from methloom.calls.recognition import read_head
from methloom.calls.tables import scanner
from methloom.calls.tables.preview import Preview
from methloom.core.analysis import Job
from methloom.core.readers import Reading, Source
from methloom.text import opening as text

TITLES = {
    "c": "chr",
    "m": "methylated",
    "u": "unmethylated",
    "n": "coverage",
    "all": "coverage",
    "pct": "percent",
    "cut": "percent",
    "f": "fraction",
    "rest": "percent_unmethylated",
    "s": "strand",
}
MODKIT_TITLES = (
    "chrom chromStart chromEnd name score strand thickStart thickEnd color valid_coverage "
    "percent_modified count_modified count_canonical count_other_mod count_delete count_fail "
    "count_diff count_nocall"
)
VALUES = re.compile(
    r"(?i)\w*(methylated|coverage|frequency|_reads)|percent\w*|fraction|freq[CT]|num[CT]s|called_sites"
    r"|count_(modified|canonical|other_mod)|CT?_count|ratio|rate|[NXM]|cov"
)
# With no header, no level and no total, nothing in a row says which of these is which.
ALIKE = {
    "report": (3, 4),
    "methylkit": (5, 6),
    "methylkit tabix": (5, 6),
    "modkit": (12, 13),
    "modkit combined": (12, 13),
}


def titles_of(dialect):
    _, header, _, row = DIALECTS[dialect]
    if callable(row):
        return MODKIT_TITLES.split()
    if header and not header.startswith("track"):
        return header.split()
    fields = [re.fullmatch(r"(?:\{(\w+)[^}]*\}|.*)", cell)[1] for cell in row.split()]
    titles = [TITLES.get(field, "") for field in fields]
    # BED's score repeats the coverage.
    return [
        title if title and title not in titles[at + 1 :] else f"V{at}"
        for at, title in enumerate(titles)
    ]


@st.composite
def samples(draw):
    rng = random.Random(draw(st.integers(0, 999)))
    deepest = draw(st.sampled_from([4, 30]))
    sites = []
    for at in range(100, 1300, 30):
        for strand in "+-":
            depth = rng.randint(1, deepest)
            methylated = rng.randint(0, depth)
            sites.append(Site("chr1", at + (strand == "-"), strand, methylated, depth - methylated))
    return sites


@pytest.mark.parametrize("dialect", DIALECTS)
@settings(reuses_files, max_examples=3)
@given(sites=samples(), delimiter=st.sampled_from("\t; "))
def test_no_dialect_is_misread_with_or_without_a_header_or_with_columns_exchanged(
    tmp_path, dialect, sites, delimiter
):
    lines, titles = in_dialect(dialect, sites).splitlines(), titles_of(dialect)
    track = [line for line in lines if line.startswith("track")]
    table = [titles, *(line.split("\t") for line in lines[bool(DIALECTS[dialect][1]) :])]
    values = [at for at, title in enumerate(titles) if VALUES.fullmatch(title)]
    assert values or dialect == "epp"
    for exchanged in [(0, 0), *combinations(values, 2)]:
        order = [dict([exchanged, exchanged[::-1]]).get(at, at) for at in range(len(titles))]
        for has_header in True, False:
            if not has_header and ALIKE.get(dialect) == exchanged:
                continue
            rows = [delimiter.join(row[at] for at in order) for row in table[not has_header :]]
            try:
                found = read(write(tmp_path / "a", "\n".join(track + rows)))
            except InputError:
                assert not has_header, exchanged
            else:
                assert found == both_strands(sites), (exchanged, has_header)


cells = st.sampled_from(["", "7", "0.5", "CG", '"7"', '"1,5"', '""', " 7", "7 ", "x"])


@settings(reuses_files, max_examples=100)
@given(rows=st.lists(st.lists(cells, min_size=3, max_size=3)), delimiter=st.sampled_from("\t,;"))
def test_the_scanner_cuts_cells_as_the_preview_does(tmp_path, rows, delimiter):
    lines = [delimiter.join(["c", *row, "1"]) for row in [["1", "1", "1"], *rows]]
    head = read_head(write(tmp_path / "a", "\n".join(lines)))
    kinds = {"chrom": scanner.NAME, **dict.fromkeys("abcd", scanner.WORD)}
    (block,) = scanner.scan_table(Source(head, Reading()), list(kinds), kinds, (delimiter, ""), 1)
    for at, row in enumerate(Preview(head).rows):
        assert all(
            block.is_any(title, cell)[at] for title, cell in zip("abcd", row[1:], strict=True)
        )


@pytest.mark.parametrize(
    "content",
    [
        "chr start end percent methylated total\nchr1 6 6 75 3 4\nchr1 9 9 0 0 2\n",
        "chr start end percent unmethylated methylated\nchr1 6 6 75 1 3\nchr1 9 9 0 2 0\n",
        "chr;start;end;% methylation;count methylated;count unmethylated\n"
        "chr1;6;6;75,0%;3;1\nchr1;7;7;;0;0\nchr1;9;9;0;0;2\n",
        '"","pos","chr","N","X"\n"1",6,"chr1",4,3\n"2",9,"chr1",2,0\n',
        'chr pos meth cov\n"a" chr1 6 3 4\n"b" chr1 9 0 2\n',
        ",chr1,6,6,75,3,1,,\n,chr1,9,9,0,0,2,,\n,,,,,,,,\n",
        'chr1,5,6,.,4,+,5,6,"0,255,0",4,75\nchr1,8,9,.,2,+,8,9,"0,255,0",2,0\n',
        "# CpG methylation calls of sample A\nchr1 6 6 75 3 1\nchr1 9 9 0 0 2\n",
        "chr pos kind meth cov\nchr1 6 CPG 3 4\nchr1 7 CHH 0 4\nchr1 9 cg 0 2\n",
        "sample chr pos meth cov\nA chr1 6 3 4\nA chr1 9 0 2\n",
        "chr1 5 + CpG 0.75 4\nchr1 6 - CpGx 1 4\nchr1 7 + CXG 0 4\nchr1 8 + CpG 0 2\n",
        "chr1 6 + ACGT 3 4 1\nchr1 9 + CCGT 0 2 1\nchr1 20 + GCGT 2 2 1\nchr1 30 + ACAT 0 2 1\n",
    ],
)
def test_headers_empty_cells_and_contexts(tmp_path, content):
    assert read(write(tmp_path / "a", content)) == {("chr1", 5): (3, 4), ("chr1", 8): (0, 2)}


def test_dnmtools_with_levels_of_only_0_and_1_is_not_allc(tmp_path):
    path = write(tmp_path / "a", "chr1 100 + CpG 1 3\nchr1 120 + CpG 0 3\n")
    assert read(path) == {("chr1", 100): (3, 3), ("chr1", 120): (0, 3)}


@pytest.mark.parametrize(
    ("last", "cause"),
    [
        ("chr1 99999 99999 75 1 3", "line 1501: the level disagrees with the counts"),
        ("chr1 99998 99999 75 3 1", "line 1501: a row must span"),
    ],
)
def test_the_last_row_is_checked_like_the_first(tmp_path, last, cause):
    rows = in_dialect("bismark", [Site("chr1", 9 * at, "+", 3, 1) for at in range(1500)])
    with pytest.raises(InputError, match=cause):
        read(write(tmp_path / "a", rows + last))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("chr1 101 9 1\nchr1 121 2 8\n", "name its columns in a header"),
        ("ID_REF A B\ncg00000100 0.9 0.8\n", "levels without read counts"),
        ("chr pos A B\nchr1 100 0.9 0.8\n", "levels without read counts"),
        ("chr1 5 6 0.500 4 0.250 8\n", "several samples"),
        ("chr start end strand coverage1 numCs1 coverage2 numCs2\nchr1 5 5 + 4 2 4 1\n", "several"),
        ("chromosome start end log_lik_ratio\nchr1 5 5 2.5\n", "f5c meth-freq"),
        ("##fileformat=VCFv4.1\nchr1 5 . C . 9 PASS\n", "vcf2bed"),
        ("#DNMTOOLS 1.4\nchr1\n5 2 1\n", "unxcounts"),
        ("chr1 46 CC.T 1\n", "pat format"),
        ("chr1 5 + CTCGA 0.5 2 1 2 0 0 0 1\n", "no known format"),
        ("chr1 5 6 5hmC 4 + 5 6 0 4 25\n", "5hmC row has no 5mC row"),
        ("chr1 5 6 hmC 4 + 5 6 0 4 25\n", "5hmC row has no 5mC row"),
        ("chr1 5 6 5HMC 4 + 5 6 0 4 25\n", "5hmC row has no 5mC row"),
        ("chr1 5 6 h 4 + 5 6 0 4 25 1 2 1 0 0 0 0\n", "row of 5hmC"),
        ("chr1 5 6 . 4 + 5 6 0 4 25\nchr1 8 9 5hmC 4 + 8 9 0 4 25\n", "line 2: the name is"),
        ("chr1 5 6 GpC 4 + 5 6 0 4 25\n", "another modification or context"),
        ("chr pos kind methylated total\nchr1 5 5hmC 1 4\n", "5hmC row has no 5mC row"),
        ("chr pos N X N.1 X.1\nchr1 5 4 2 4 1\n", "several samples"),
        ("chr pos A_meth A_cov B_meth B_cov\nchr1 5 2 4 1 4\n", "several samples"),
        ("sample chr pos meth cov\nA chr1 5 2 4\nB chr1 9 2 4\n", "several samples"),
        ("chr1 10,001 10,001 75 3 1\n", "thousands separators"),
        ("chr pos rate\n1 5 1\n1 9 0\n", "levels without read counts"),
        ("chr1 5 5 1 4 2 0.5 AAAAAGCATTT\n", "CpG model"),
        ("chr1 5 6 m6A 4 + 5 6 0 4 25\n", "another modification"),
        ("chr1 5 6 6mA 4 + 5 6 0 4 25\n", "another modification"),
        ("chr1 5 6 CHH 4 + 5 6 0 4 25\n", "not in CpG context"),
    ],
)
def test_what_is_not_read_is_named(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        read(write(tmp_path / "a", content.replace(" ", "\t")))


def test_a_group_of_nanopolish_is_spread_over_its_cpgs(tmp_path):
    rows = "CG1 100 106 3 12 9 0.750 TTTTTCGCGAACGTTTT\nCG1 200 200 1 2 1 0.500 split-group\n"
    expected = {("CG1", at): (3, 4) for at in (100, 102, 106)} | {("CG1", 200): (1, 2)}
    assert read(write(tmp_path / "a", rows)) == expected
    with pytest.raises(InputError, match="--split-groups"):
        read(write(tmp_path / "a", rows.replace("AACG", "AAGC")))


@pytest.mark.parametrize(
    "rows",
    [
        ["h 10 {} 10 20", "m 10 {} 10 50"],
        ["5mC 10 {} 10 50", "5hmC 10 {} 10 20"],
        ["27551 10 {} 10 50", "76792 10 {} 10 20", "21839 10 {} 10 10"],
        ["5mC 700 {} 10 50 3 5 0 0 2", "5hmC 500 {} 10 20 3 2 0 0 5"],
        ["m 10 {} 10 50 5 3 2 0 0 0 0"],
        [
            "h 10 {} 10 20 2 2 6 0 0 0 0",
            "m 10 {} 10 50 5 2 3 0 0 0 0",
            "21839 10 {} 10 10 1 2 7 0 0 0 0",
        ],
        ["h,CG,0 10 {} 10 20 2 3 5 0 0 0 0", "m,CG,0 10 {} 10 50 5 3 2 0 0 0 0"],
    ],
)
def test_bedmethyl_with_rows_of_other_modifications(tmp_path, monkeypatch, rows):
    monkeypatch.setattr(text, "BLOCK_BYTES", 70)
    places = range(10, 200, 10)
    lines = [
        f"chr1 {at} {at + 1} {row.format(f'+ {at} {at + 1} 0')}" for at in places for row in rows
    ]
    path = write(tmp_path / "a", "\n".join(lines))
    assert read(path) == {("chr1", at): (7, 10) for at in places}
    assert read(path, reading={"modification": "5mC"}) == {("chr1", at): (5, 10) for at in places}


GENOME = "AA" + "".join(random.Random(3).choices("ACGT", k=3000)) + "AA"


def cytosines():
    """(position, strand, the bases before and after on that strand)"""
    for at, base in enumerate(GENOME):
        if base == "C":
            yield at, "+", GENOME[at - 1], GENOME[at + 1]
        elif base == "G":
            yield (
                at,
                "-",
                *(GENOME[at + step].translate(str.maketrans("CG", "GC")) for step in (1, -1)),
            )


def report_of(methylated):
    """A CX report at depth 10, from a function of the neighbouring bases."""
    return "".join(
        f"chr1\t{at + 1}\t{strand}\t{(m := methylated(before, after))}\t{10 - m}\t"
        f"{'CG' if after == 'G' else 'CHH'}\tC{after}A\n"
        for at, strand, before, after in cytosines()
    )


def test_a_report_gives_the_conversion_rate_and_a_low_one_is_a_warning(tmp_path):
    files = {
        "good": report_of(lambda _, after: 8 * (after == "G")),
        "poor": report_of(lambda _, after: 8 if after == "G" else 2),
    }
    study, job = load(tmp_path, files, regions="chr1\t0\t4000\n")
    assert set(counts(study)["poor"]) == {(16, 20)}
    assert job.facts["conversion_rates"] == pytest.approx({"good": 1, "poor": 0.8})
    assert [warning[:42] for warning in job.warnings] == [
        "The conversion rate is low: 80.0% in poor."
    ]


@pytest.mark.parametrize(
    ("in_cpg", "outside", "cause"),
    [(10, 10, "100% .* not converted"), (9, 5, "50% .* not converted"), (2, 10, "TAPS or 5-base")],
)
def test_a_report_of_an_unconverted_library(tmp_path, in_cpg, outside, cause):
    path = write(tmp_path / "a", report_of(lambda _, after: in_cpg if after == "G" else outside))
    with pytest.raises(InputError, match=cause):
        read(path)
    assert set(read(path, reading={"chemistry": "bisulfite"}).values()) == {(2 * in_cpg, 20)}


def test_long_reads_have_no_conversion_rate(tmp_path):
    rows = "".join(
        f"chr1 {at} {at + 1} m 10 {strand} {at} {at + 1} 0 10 10 1 9 0 0 0 0 0\n"
        for at, strand, _, _ in cytosines()
    )
    job, reference = Job(registry()), write(tmp_path / "fa", f">chr1\n{GENOME}")
    found = read(write(tmp_path / "a", rows), job=job, reference=reference)
    assert set(found.values()) == {(2, 20)}
    assert "conversion_rates" not in job.facts and not job.warnings


def test_a_report_of_nome_seq_loses_its_gcg(tmp_path):
    path = write(tmp_path / "a", report_of(lambda before, _: 6 * (before == "G")))
    with pytest.raises(InputError, match=r"NOMe-seq.*--reference"):
        read(path)
    job, reference = Job(registry()), write(tmp_path / "fa", f">chr1\n{GENOME}")
    methylated, depth = map(
        sum, zip(*read(path, job=job, reference=reference).values(), strict=True)
    )
    assert (methylated, job.facts["conversion_rates"]) == (0, {"a": 1})
    assert depth == 10 * sum(before != "G" == after for *_, before, after in cytosines())


def test_read_counts_warns_of_an_ambiguous_cgcg(tmp_path):
    rows = [Site("chr1", at, "+", 10 * (at == 3), 10 * (at != 3)) for at in (3, 4, 5, 50)]
    with pytest.warns(UserWarning, match="CGCG"):
        table = methloom.read_counts(write(tmp_path / "a", in_dialect("bismark", rows)))
    assert table.rows() == [("chr1", 50, 0, 10)]


def test_rows_and_regions_on_chromosomes_that_the_other_side_lacks(tmp_path):
    def on(*chroms):
        return in_dialect("allc", [Site(chrom, 10, "+", 1, 1) for chrom in chroms])

    regions = "chr1\t0\t99\nchr2\t0\t99\nchrM\t0\t99\n"
    _, job = load(tmp_path, {"a": on("1", "2", "MT"), "b": on("1", "7")}, regions=regions)
    assert [warning.rpartition(": ")[2] for warning in job.warnings] == ["67% in b.", "50% in b."]
    with pytest.raises(InputError, match=r"but for MT.*RefSeq accession"):
        load(tmp_path, {"a": on("NC_000001.11", "MT")}, regions=regions)
    _, job = load(tmp_path, {"a": on("1", "7")}, reference=f">1\n{genome([10])}")
    assert job.warnings == ["Rows left out, on chromosomes that reference lacks: 50% in a."]


def test_many_regions_without_a_covered_cpg_are_a_warning(tmp_path):
    rows = in_dialect("allc", [Site("chr1", 10, "+", 1, 1)])
    _, job = load(tmp_path, {"a": rows}, regions="chr1\t0\t99\nchr1\t100\t199\n")
    assert job.warnings == ["Regions left out, as no sample covers a CpG in them: 50%."]


def test_a_granges_table_of_states_counts_from_one(tmp_path):
    table = "seqnames start end width strand a b\nchr1 11 12 2 * u m\nchr1 100 101 2 * p u\n"
    study, _ = load(tmp_path, {"a": table, "b": table}, regions="chr1\t0\t100\n")
    assert study.islands.positions.tolist() == [10, 99]
