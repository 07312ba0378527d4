"""The inputs that trip users of other tools. Each gives the clean result, or names its fault."""

import gzip
import random

import pysam
import pytest

from inputs.writers import (
    DIALECTS,
    Site,
    aligned,
    bismark_read,
    both_strands,
    counts,
    genome,
    in_dialect,
    load,
    read,
    write,
    write_bam,
)
from methloom import InputError
from methloom.calls.sites import AMBIGUOUS

CPGS = [99, 110, 112, 150, 199, 300]
SITES = [
    Site("chr1", at + (strand == "-"), strand, at % 5, 1 + (strand == "-"))
    for at in CPGS
    for strand in "+-"
]
COVERAGE = in_dialect("bismark", SITES)
CLEAN = list(both_strands(SITES).values())
FASTA = f">chr1\n{genome(CPGS)}\n"


def test_01_chromosome_names_are_matched(tmp_path):
    study, job = load(tmp_path, {"a": COVERAGE.replace("chr1", "1"), "b": COVERAGE})
    assert counts(study) == {"a": CLEAN, "b": CLEAN}
    assert sum("'1' is 'chr1'" in note for note in job.notes) == 1
    with pytest.raises(InputError, match=r"This file has NC_01; the other has chr1"):
        load(tmp_path, {"a": COVERAGE.replace("chr1", "NC_01")})


@pytest.mark.parametrize("reference", [None, FASTA])
@pytest.mark.parametrize("dialect", DIALECTS)
def test_02_every_dialect_gives_the_same_counts(tmp_path, dialect, reference):
    # The CpG at 99 has only its G inside the island, and the one at 199 only its C.
    files = {"a": in_dialect(dialect, SITES)}
    study, job = load(tmp_path, files, regions="chr1\t100\t200\n", reference=reference)
    assert job.facts["formats"] == {"a": DIALECTS[dialect][0]}
    assert counts(study) == {"a": CLEAN[1:5]}


def test_03_strands_are_one_cpg(tmp_path):
    study, _ = load(tmp_path, {"a": "chr1 101 101 100 4 0\nchr1 102 102 0 0 2\n"})
    assert counts(study) == {"a": [(4, 6)]}


def test_04_a_sample_that_covers_only_the_g(tmp_path):
    files = {"c": "chr1 151 151 100 4 0\n", "g": "chr1 152 152 0 0 2\n"}
    assert counts(load(tmp_path, files)[0]) == {"c": [(4, 4)], "g": [(0, 2)]}


def test_04_cgcg_is_settled_by_the_reference_or_a_strand_or_left_out(tmp_path):
    files = {"a": in_dialect("bismark", SITES[3:6])}  # the G at 111, then the CpG at 112
    right = [(0, 2), (4, 7)]
    assert counts(load(tmp_path, files, reference=FASTA)[0])["a"] == right
    assert counts(load(tmp_path, {**files, "b": in_dialect("allc", SITES[4:5])})[0])["a"] == right
    study, job = load(tmp_path, {"a": in_dialect("bismark", SITES[3:8])})
    assert counts(study) == {"a": CLEAN[3:4]}
    assert job.warnings == [f"Rows left out, {AMBIGUOUS}: 60% in a."]


def test_05_rows_that_the_reference_does_not_have(tmp_path):
    study, job = load(tmp_path, {"a": COVERAGE + "chr1\t500\t500\t0\t0\t3\n"}, reference=FASTA)
    assert counts(study) == {"a": CLEAN}
    assert +job.dropped["a"] == {"no CpG in the reference": 1}
    for shift in (-1, 1, 7):
        shifted = in_dialect("bismark", [site._replace(at=site.at + shift) for site in SITES])
        with pytest.raises(InputError, match=r"another assembly, or .* off by one"):
            load(tmp_path, {"a": shifted}, reference=FASTA)


def test_06_other_contexts_and_empty_rows(tmp_path):
    others = "chr1 5 + 0 9 CHG CAG\nchr1 7 - 0 9 CHH CTT\n"
    files = {
        "a": in_dialect("report", SITES) + others,
        "b": in_dialect("report", SITES[2:]) + "chr1 100 + 0 0 CG CGA\n",
    }
    study, job = load(tmp_path, files)
    assert counts(study) == {"a": CLEAN, "b": [(0, 0), *CLEAN[1:]]}
    assert job.dropped["a"]["not in CpG context"] == 2
    assert job.dropped["b"]["no reads"] == 1


def test_06_a_coverage_file_of_all_contexts_needs_the_reference(tmp_path):
    bases = "".join(random.Random(2).choices("ACGT", k=5000))
    sites = [Site("chr1", at, "+", 1, 1) for at, base in enumerate(bases) if base in "CG"]
    files, regions = {"a": in_dialect("bismark", sites)}, "chr1\t0\t5000\n"
    with pytest.raises(InputError, match=r"outside CpGs.*--reference"):
        load(tmp_path, files, regions=regions)
    study, _ = load(tmp_path, files, regions=regions, reference=f">chr1\n{bases}")
    assert counts(study) == {"a": bases.count("CG") * [(2, 4)]}


def test_07_modkit_codes(tmp_path):
    path = write(tmp_path / "a", in_dialect("modkit", [Site("chr1", 5, "+", 6, 4)]))
    assert read(path) == {("chr1", 5): (6, 10)}
    assert read(path, reading={"modification": "5mC"}) == {("chr1", 5): (4, 10)}
    write(path, "chr1\t5\t6\tC\t10\t+\t5\t6\t255,0,0\t10 60.00 6 4 0 0 0 0 0\n")
    assert read(path) == {("chr1", 5): (6, 10)}
    with pytest.raises(InputError, match="sums 5mC and 5hmC"):
        read(path, reading={"modification": "5mC"})


@pytest.mark.parametrize(
    "header", ["# made by a tool\n", "track name=a\n", "chrom start end percent meth unmeth\n\n"]
)
def test_08_mixed_separators_and_headers(tmp_path, header):
    text = header + COVERAGE.replace("chr1\t", "chr1  ").replace("\n", " \r\n")
    assert counts(load(tmp_path, {"a": text})[0]) == {"a": CLEAN}


def test_09_levels_never_override_counts(tmp_path):
    path = tmp_path / "a"
    assert read(write(path, "chr1 6 6 0.75 3 1\n")) == {("chr1", 5): (3, 4)}
    assert read(write(path, "chr1.6 chr1 6 F 4 0.75 0.25\n")) == {("chr1", 5): (3, 4)}
    assert read(write(path, "chr1 5 6 . 9 + 5 6 0 100 1\n")) == {("chr1", 5): (1, 100)}
    with pytest.raises(InputError, match="must not be a fraction"):
        read(write(path, "chr1 5 6 . 4 + 5 6 0 4 0.75\n"))
    with pytest.raises(InputError, match=r"levels without read counts"):
        read(write(path, "track type=bedGraph\nchr1 5 6 75\n"))


def test_10_positions_as_r_writes_them(tmp_path):
    files = {"a": '"chr","pos","N","X"\n"chr1",6e+05,4,3\n"chr1",1.2e+07,2,2\n'}
    assert read(write(tmp_path / "a", files["a"]))["chr1", 599_999] == (3, 4)
    study, _ = load(tmp_path, files, regions="chr1\t5e+05\t6e+05\n")
    assert (study.islands.loci[0].end, counts(study)) == (600_000, {"a": [(3, 4)]})


def test_11_the_wrong_assay(tmp_path):
    bam = write_bam(tmp_path / "x.bam", [aligned("r", 0, genome(CPGS)[:400])]).read_bytes()
    with pytest.raises(InputError, match=r"not converted.*methloom dmr"):
        load(tmp_path, {"a": bam}, reference=FASTA)
    with pytest.raises(InputError, match=r"no XM or MM tags.*methloom dmr"):
        load(tmp_path, {"a": bam})
    with pytest.raises(InputError, match=r"holds intervals.*methloom dmr"):
        load(tmp_path, {"a": "chr1\t0\t100\t7\nchr1\t100\t200\t0\n"})


def test_12_names_are_kept_exactly(tmp_path):
    names = ["A_1", "A_2", "001", "1", "NA", "B cell", "CD4+", "Müller", "a_1"]
    tree = "(A_1,A_2,1,NA,'B cell',CD4+,Mu\N{COMBINING DIAERESIS}ller,a_1)001;"
    study, _ = load(tmp_path, dict.fromkeys(names, COVERAGE), tree=tree)
    assert [sample.name for sample in study.samples] == sorted(names)
    assert all(study.tree.names[sample.node] == sample.name for sample in study.samples)
    with pytest.raises(InputError, match="line 3: sample 'a' is already on line 2"):
        load(tmp_path, {"a": COVERAGE}, sheet="sample,file\na,a.dat\na,a.dat\n")


def test_13_order_and_threads_do_not_matter(tmp_path):
    regions = ["chr1\t0\t120\tx\n", "chr1\t140\t400\ty\n"]
    files = {"a": COVERAGE, "b": in_dialect("allc", SITES[3:])}
    study, job = load(tmp_path, files, regions="".join(regions))
    backwards = {name: "".join(files[name].splitlines(True)[::-1]) for name in "ba"}
    other, other_job = load(tmp_path, backwards, 2, regions="".join(regions[::-1]), tree="(a,b);")
    assert repr(other) == repr(study)
    assert (other_job.notes, other_job.dropped) == (job.notes, job.dropped)


def test_14_samples_and_nodes_that_do_not_meet(tmp_path):
    with pytest.raises(
        InputError, match=r"line 2: 'Mono1' is not in the tree. Did you mean 'Mono'"
    ):
        load(tmp_path, {"Mono1": COVERAGE}, tree="(Mono,Gran)GMP;")
    _, job = load(tmp_path, {"Mono": COVERAGE}, tree="(Mono,Gran)GMP;")
    assert job.facts["unobserved_nodes"] == ["GMP", "Gran"]
    assert any("unobserved: GMP, Gran" in note for note in job.notes)


def test_15_islands_that_overlap_or_share_a_name(tmp_path):
    spans = [(140, 400), (0, 160), (105, 115), (0, 160), (900, 950)]
    regions = "".join(f"585\tchr1\t{start}\t{end}\tCpG: 27\t9\n" for start, end in spans)
    study, job = load(tmp_path, {"a": COVERAGE}, regions=regions)
    assert study.islands.names == ("chr1:0-160", "chr1:140-400")
    assert list(study.islands.offsets) == [0, 4, 6]
    assert counts(study) == {"a": CLEAN}
    assert +job.dropped["regions"] == {"repeated region": 1, "region with no covered CpG": 2}


def test_16_far_positions_and_no_index(tmp_path):
    far = 2**29 + 5
    flags = [0, 0, pysam.FDUP, pysam.FSECONDARY, pysam.FUNMAP, pysam.FQCFAIL]
    reads = [bismark_read(f"r{i}", far, "Z.", flag=flag) for i, flag in enumerate(flags)]
    bam = write_bam(tmp_path / "x.bam", reads, "queryname", length=2**30).read_bytes()
    files = {"a": bam, "b": f"chr1 {far + 1} {far + 1} 0 0 1\n"}
    study, job = load(tmp_path, files, regions=f"chr1\t{far}\t{far + 9}\n")
    assert counts(study) == {"a": [(2, 2)], "b": [(0, 1)]}
    assert 2 + job.dropped["a"].total() == len(reads)


@pytest.mark.parametrize("order", ["coordinate", "queryname", "unsorted"])
def test_17_a_fragment_counts_once(tmp_path, order):
    reads = [
        bismark_read("pair", 10, "Z...Z.", flag=99, mate=14),
        bismark_read("lone", 12, "..z...z..", flag=147, mate=9),
        bismark_read("pair", 14, "z...Z..", flag=147, mate=10),
    ]
    if order != "coordinate":
        reads.sort(key=lambda read: (read.query_name, read.is_read1))
    found = read(write_bam(tmp_path / "x.bam", reads, order))
    assert found == {("chr1", 10): (1, 1), ("chr1", 14): (1, 2), ("chr1", 18): (1, 2)}


def test_18_normalised_counts_and_files_with_nothing_usable(tmp_path):
    with pytest.raises(InputError, match="line 13: 'methylated' must be a whole number"):
        load(tmp_path, {"a": COVERAGE + "chr1 500 500 50 1.5 1.5\n"})
    with pytest.raises(InputError, match="has no covered CpG; not in CpG context: 1"):
        load(tmp_path, {"a": "chr1 5 + 0 9 CHG CAG\n"})
    with pytest.raises(InputError, match="no sample covers a CpG in these regions"):
        load(tmp_path, {"a": COVERAGE}, regions="chr1\t700\t800\n")


def test_21_truncated_and_empty_files(tmp_path):
    text = in_dialect("bismark", [Site("chr1", 9 * at, "+", 1, 1) for at in range(20_000)])
    pysam.tabix_compress(str(write(tmp_path / "plain", text)), str(tmp_path / "bgzip"))
    bgzip = (tmp_path / "bgzip").read_bytes()
    bam = write_bam(tmp_path / "x.bam", 99 * [bismark_read("r", 5, "Z")]).read_bytes()
    first_block = int.from_bytes(bgzip[16:18], "little") + 1
    assert len(read(tmp_path / "bgzip")) == 20_000
    for cut in (
        gzip.compress(text.encode())[:-9],
        bgzip[:first_block],
        bam[:-28],
        bam[:-50] + bam[-28:],
    ):
        with pytest.raises(InputError, match="cut short"):
            load(tmp_path, {"a": cut})
    with pytest.raises(InputError, match="line 20000: 4 columns"):
        load(tmp_path, {"a": text[:-5]})
    for empty in (b"", b"\n\n", gzip.compress(b"")):
        with pytest.raises(InputError, match="is empty"):
            load(tmp_path, {"a": empty})


def test_22_files_saved_by_a_spreadsheet(tmp_path):
    sheet = "\ufeffBlood study;;\r\n;;\r\nSample;File ;Time\r\n\r\na;a.dat;1,5\r\n;;\r\n"
    regions = '\ufeffchrom;start;end\r\n"chr1";0;"1,000"\r\n;;\r\n'
    calls = "\ufeff" + COVERAGE.replace("\t", ";").replace(".", ",").replace("\n", "\r\n")
    study, _ = load(tmp_path, {"a": calls}, sheet=sheet, regions=regions, tree="\ufeff(a)b;\r\n")
    assert counts(study) == {"a": CLEAN}
    assert study.samples[0].time == 1.5
