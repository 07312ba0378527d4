"""Sheets, regions, genes, FASTA and YAML, each on its own."""

import csv
import gzip
import io
from random import Random

import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from inputs.writers import gene_files, reuses_files, write
from methloom import InputError
from methloom.core.analysis import Job
from methloom.core.yaml_file import read_yaml
from methloom.genome import reference
from methloom.genome.contigs import Contigs
from methloom.genome.genes import Gene, read_genes
from methloom.genome.regions import Region, read_regions
from methloom.text.sheet import read_sheet

names = st.text('ab1 ,;"é#', min_size=1, max_size=5).filter(lambda text: text == text.strip())
savers = st.fixed_dictionaries(
    {
        "delimiter": st.sampled_from("\t,;"),
        "lineterminator": st.sampled_from(["\n", "\r\n", "\r"]),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    }
)


def saved(rows, saver):
    csv.writer(text := io.StringIO(), **saver).writerows(rows)
    return text.getvalue()


def sheet_of(folder, text, job=None):
    return read_sheet(write(folder / "s", text), job or Job(None), ["group"], ["time", "parent"])


@reuses_files
@given(st.dictionaries(names, names, min_size=1), savers)
def test_sheet_round_trip(tmp_path, groups, saver):
    sheet = sheet_of(tmp_path, saved([("Sample", "group"), *groups.items()], saver))
    assert [(row["sample"], row["group"]) for row in sheet.rows] == sorted(groups.items())


def test_unknown_columns_are_reported(tmp_path):
    sheet_of(tmp_path, "sample,group,patient,tissue\na,b,c,d\n", job := Job(None))
    assert job.notes == ["Columns of s that are not used: patient, tissue."]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("sample,group,timepoint\na,b,1", "no column 'time', but there is 'timepoint'"),
        ("sample,group,parnet\na,b,c", "no column 'parent', but there is 'parnet'"),
        ("sample,Group,group\na,b,c", "two 'group' columns"),
        ("a,b\nc,d", "line 1: there is no column 'sample'"),
        ("sample,group\n", "no samples"),
        ("sample,group\n\na,", "line 3: the 'group' cell is empty"),
        ("sample,group\na,b,c", "more cells than the header"),
        ('sample,group\na,"b\nc,d', "line break"),
        ("sample,group\nMüller,b".encode("cp1252"), "line 2: is not UTF-8"),
        ("sample,group\na,b".encode("utf-16"), "is not UTF-8"),
    ],
)
def test_bad_sheets(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        sheet_of(tmp_path, text)


def test_an_ambiguous_number(tmp_path):
    (row,) = sheet_of(tmp_path, "sample;group;time\na;b;1,500").rows
    with pytest.raises(InputError, match="line 2: time '1,500' is not a plain number"):
        row.number("time")
    rows = sheet_of(tmp_path, "sample;group;time\na;b;1,125\nc;b;0,9").rows
    assert [row.number("time") for row in rows] == [1.125, 0.9]
    with pytest.raises(InputError, match=r"'1\.500' has a point"):
        sheet_of(tmp_path, "sample;group;time\na;b;1.500\nc;b;0,9").rows[0].number("time")


def test_a_damaged_first_region_is_no_title(tmp_path):
    with pytest.raises(InputError, match="line 2"):
        read_regions(write(tmp_path / "r", "chrom,start,end\nchr1,?,?\nchr1,5,9"), Job(None))


@reuses_files
@given(
    st.lists(st.tuples(st.sampled_from(["1", "chrX"]), st.integers(0, 10**9), names), min_size=1),
    savers,
)
def test_bed_round_trip(tmp_path, rows, saver):
    regions = [Region(chrom, start, start + 9, name) for chrom, start, name in rows]
    assert read_regions(write(tmp_path / "r", saved(regions, saver)), Job(None)) == regions


@pytest.mark.parametrize(
    "text",
    [
        "browser position chr1\ntrack name=x\n# note\nchr1  5\t9 x 0 + 5 9 0 2 1,1, 0,3,",
        "#bin\tchrom\tchromStart\n585\tchr1\t5\t9\tx\t4\t1",
        "island,chrom,start,end\nx,chr1,5,9",
        '"","chrom","start","end","name"\n"1","chr1",5,9,"x"',
    ],
)
def test_kinds_of_region_file(tmp_path, text):
    assert read_regions(write(tmp_path / "r", text), Job(None)) == [Region("chr1", 5, 9, "x")]


@pytest.mark.parametrize(
    ("row", "cause"),
    [("chr1 9 5", "before the start"), ("chr1 5", "expected BED"), ("chr1 1.000 2.000", "not a")],
)
def test_bad_regions(tmp_path, row, cause):
    with pytest.raises(InputError, match=f"line 2: .*{cause}"):
        read_regions(write(tmp_path / "r", f"chr1 1 2\n{row}"), Job(None))


@settings(reuses_files, max_examples=15)
@given(st.sets(st.integers(0, 10**9), min_size=2, max_size=8).map(sorted), st.sampled_from("+-"))
def test_gene_round_trip(tmp_path, edges, strand):
    exons = tuple(zip(edges[::2], edges[1::2], strict=False))
    gene = Gene("MYC", "chr1", exons[0][0], exons[-1][1], strand, exons)
    for text in gene_files(gene.start, gene.end, strand, exons):
        assert read_genes(write(tmp_path / "g", text), Job(None)) == [gene]


def test_transcripts_merge_but_distant_copies_do_not(tmp_path):
    text = "1 0 20 a 0 +\n1 10 30 a 0 +\n1 900 950 a 0 +\n"
    genes = read_genes(write(tmp_path / "g", text), Job(None))
    assert [gene.exons for gene in genes] == [((0, 30),), ((900, 950),)]
    with pytest.raises(InputError, match="no strands"):
        read_genes(write(tmp_path / "g", "1 0 20 a\n"), Job(None))


@reuses_files
@given(st.lists(st.text("ACGTcgN", max_size=40), min_size=1, max_size=4), st.integers(1, 20))
def test_fasta_round_trip(tmp_path, monkeypatch, records, width):
    monkeypatch.setattr(reference, "BLOCK_BYTES", 7)
    monkeypatch.setattr(reference, "STRETCH", 8)
    text = ""
    for i, bases in enumerate(records):
        text += f">s{i} with > and words\r\n"
        text += "".join(bases[at : at + width] + "\r\n" for at in range(0, len(bases), width))
    found = reference.Reference(write(tmp_path / "fa", text))
    assert found.contigs.names == tuple(f"s{i}" for i in range(len(records)))
    for bases, length, cpgs in zip(records, found.lengths, found.cpgs, strict=True):
        assert length == len(bases)
        assert list(cpgs) == [at for at in range(length) if bases[at : at + 2].upper() == "CG"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            gzip.compress(b">a\n" + bytes(Random(1).choices(b"ACGT", k=3_000_000)), 1)[:-9000],
            "cut short",
        ),
        (b">a\nAC\n>a\nGT\n", "a name of its own"),
        (b">\nAC\n", "a name of its own"),
        (b">a\nAC1T\n", "must be letters"),
        (b">a\nAC\xffT\n", "not UTF-8"),
        (b"@read\nACGT\n+\nIIII\n", "is not FASTA"),
    ],
    ids=range(6),
)
def test_a_faulty_fasta_is_refused(tmp_path, content, message):
    (tmp_path / "fa").write_bytes(content)
    with pytest.raises(InputError, match=message):
        reference.Reference(tmp_path / "fa")


def test_contig_spellings():
    contigs = Contigs(["chr1", "chrM", "chr1_KI270706v1_random", "chr2", "2"])
    found = map(contigs.find, ["1", "MT", "KI270706.1", "2", "Chr2", "11"])
    assert list(found) == [0, 1, 2, 4, None, None]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_yaml_from_windows(tmp_path, encoding):
    text = "samples: data\\Müller.csv\r\ncontrol: no\r\nfdr: 1e-3\r\n".encode(encoding)
    expected = {"samples": "data\\Müller.csv", "control": "no", "fdr": "1e-3"}
    assert read_yaml(write(tmp_path / "y", text)) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a: " + "x" * 200_000, "at most 200,000 bytes"),
        (
            "k0: &k0 [x]\n"
            + "".join(f"k{i + 1}: &k{i + 1} [{f'*k{i},' * 9}]\n" for i in range(12)),
            "counting aliases",
        ),
        ("a: &a [*a]", "nested more than"),
        ("a: " + "[" * 50_000, "nested more than"),
        ("a: 1\na: 2", "line 2: 'a' is given twice"),
        ("a:\n\tb: 1", "line 2: not valid YAML"),
    ],
    ids=lambda value: value[:20],
)
def test_yaml_limits(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read_yaml(write(tmp_path / "y", text))


@pytest.mark.parametrize(
    "text",
    [
        "seqnames\tstart\tend\twidth\tstrand\nchr1\t101\t200\t100\t*\n",
        '"","seqnames","start","end","width","strand"\n"1","chr1",101,200,100,"*"\n',
        '"seqnames" "start" "end"\n"1" "chr1" 101 200\n',
        "chr,start,end,width\nchr1,101,200,100\n",
        "chr1\t101\t200\t100\t*\n",
        "seqnames,start,end,width\nchr1,100,200,100\n",
    ],
)
def test_granges_tables_count_from_one(tmp_path, text):
    assert read_regions(write(tmp_path / "a", text), Job(None)) == [("chr1", 100, 200, "")]


@pytest.mark.parametrize(
    "text",
    [
        "seqnames,start,end,width,strand,gene_name\nchr1,101,200,100,-,A\n",
        "seqnames\tstart\tend\twidth\tstrand\nA\tchr1\t101\t200\t100\t-\n",
        'chr1\tx\texon\t101\t200\t.\t-\t.\tgene_id ""; transcript_id "A";\n'
        'chr1\tx\tCDS\t301\t400\t.\t-\t.\tgene_id ""; transcript_id "";\n',
    ],
)
def test_genes_from_granges_and_without_a_gene_id(tmp_path, text):
    gene = Gene("A", "chr1", 100, 200, "-", ((100, 200),))
    assert read_genes(write(tmp_path / "a", text), Job(None)) == [gene]


def test_a_workbook_as_the_sheet(tmp_path):
    path = tmp_path / "sheet.dat"
    rows = [["Blood"], [], ["Sample", "time"], ["001", 1.5], [7, 2], [], ['B "cell"', None]]
    with xlsxwriter.Workbook(path) as workbook:
        sheet = workbook.add_worksheet()
        for number, row in enumerate(rows):
            sheet.write_row(number + 1, 1, row)
    found = read_sheet(path, Job(None), optional=["time"]).rows
    assert [(row["sample"], row.number("time"), row.line) for row in found] == [
        ("001", 1.5, 5),
        ("7", 2, 6),
        ('B "cell"', None, 8),
    ]
    with pytest.raises(InputError, match="no workbook"):
        read_sheet(write(path, path.read_bytes()[:-99]), Job(None))
