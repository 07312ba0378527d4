"""Count tables, and the grid that they give."""

import gzip

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from methloom import InputError
from methloom.bins.grid import Grid
from methloom.bins.packed import BLOCK_BINS, PackedCounts
from methloom.core.analysis import Job
from methloom_dmr.capture.count_file import read_count_file, write_count_file
from methloom_dmr.capture.files import read_sample
from methloom_dmr.capture.sample import BinCounts
from methloom_dmr.capture.table import read_count_table
from methloom_dmr.counting_rules import CountingRules

CLEAN = (
    "chrom\tstart\tend\t001\tB cell\nchr2\t599900\t600000\t3\t0\nchr2\t600000\t600100\t1200\t7\n"
)
ROWS = [("chr2", 599_900, 600_000, 3, 0), ("chr2", 600_000, 600_100, 1200, 7)]


def rows_of(grid, columns):
    contigs, *spans = grid.locate(np.arange(len(grid)))
    values = [each.tolist() for each in (*spans, *(column.whole() for column in columns))]
    return list(zip([grid.contigs[contig] for contig in contigs], *values, strict=True))


def read(folder, content, samples=("001", "B cell")):
    (folder / "table").write_bytes(content.encode() if isinstance(content, str) else content)
    return rows_of(*read_count_table(folder / "table", samples, Job(None))[:2])


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        gzip.compress(CLEAN.encode()),
        "\ufeff" + CLEAN.replace("\t", ";").replace("\n", "\r\n") + ";;;;\r\n",
        CLEAN.replace("\t", ",").replace("chr2", '"chr2"').replace("1200", '"1,200"'),
        "Counts of March\n\n" + CLEAN.replace("chrom\tstart", "Chr\tStart").replace("\n", "\n\n"),
        CLEAN.replace("600000", "6e+05").replace("\t3\t", "\t3.0\t").rstrip(),
        CLEAN.replace("chrom\tstart\tend", "#'chr'\t'start'\t'end'").replace("\t001", "\t'001'"),
        CLEAN.replace("\nchr2", "\n7\tchr2"),
        CLEAN.replace("2\t599900", "2\t599901").replace("2\t600000", "2\t600001"),
        "B cell,end,note,001,chrom,start\n7,600100,x,1200,chr2,600000\n0,600000,,3,chr2,599900\n",
    ],
)
def test_tables_as_tools_and_spreadsheets_save_them(tmp_path, content):
    assert read(tmp_path, content) == ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("1200", "12.5"), r"line 3: column '001' holds '12.5'.*normalised"),
        (CLEAN.replace("\t3\t", "\t0.5\t"), "line 2: .*normalised"),
        (CLEAN.replace("1200", "-1"), "not a count"),
        (CLEAN.replace("1200", "NA"), "not a count"),
        (CLEAN.replace("1200", ""), "line 3: column '001' is empty"),
        (CLEAN.replace("B cell", "B cells"), "no column 'B cell'. Did you mean 'B cells'"),
        (CLEAN.replace("B cell", "001"), "2 columns '001'"),
        (CLEAN + CLEAN.splitlines()[1], "given twice"),
        (CLEAN.replace("599900", "599950"), "not 100 bp wide"),
        (CLEAN.replace("599900", "599999").replace("600100", "600001"), "methloom lineage"),
        ("chr1\t101\t101\t100\t4\t0\n", "methloom lineage"),
        (CLEAN.splitlines()[0], "no bins"),
        (gzip.compress(CLEAN.encode())[:-5], "cut short"),
        ("", "is empty"),
    ],
)
def test_faulty_tables_are_refused_with_the_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


@st.composite
def tables(draw):
    """Rows in the grid's order, with gaps, and perhaps a short bin at a contig's end."""
    width, rows = draw(st.integers(3, 500)), []
    for chrom in ["chr1", "chr2", "chr10"][: draw(st.integers(1, 3))]:
        bins = sorted(draw(st.sets(st.integers(1, 12))) | {0, 13})
        ends = [(index + 1) * width for index in bins]
        ends[-1] -= draw(st.integers(0, width - 1))
        counts = st.integers(0, 300) | st.integers(0, 2**32 - 2)
        rows += [(chrom, i * width, end, draw(counts)) for i, end in zip(bins, ends, strict=True)]
    return rows


@given(rows=tables(), separator=st.sampled_from("\t,; "), random=st.randoms())
def test_readers_round_trip(tmp_path_factory, rows, separator, random):
    folder = tmp_path_factory.mktemp("table")
    lines = [separator.join(map(str, row)) for row in random.sample(rows, len(rows))]
    header = separator.join(["chrom", "start", "end", "a"])
    assert read(folder, "\n".join([header, *lines]), ["a"]) == rows

    (folder / "bed").write_text("\n".join(lines))
    sample = read_sample(folder / "bed", CountingRules())
    write_count_file(sample, folder / "counts", {})
    again = read_count_file(folder / "counts")
    assert rows_of(again.grid, [again.counts]) == rows


@given(
    rows=tables(), contig=st.integers(0, 2), start=st.integers(-50, 7000), size=st.integers(1, 900)
)
def test_overlapping_finds_the_bins_that_a_search_does(tmp_path_factory, rows, contig, start, size):
    path = tmp_path_factory.mktemp("grid") / "bed"
    path.write_text("\n".join("\t".join(map(str, row)) for row in rows))
    grid = read_sample(path, CountingRules()).grid
    contig %= len(grid.contigs)
    (first,), (stop,) = grid.overlapping(*np.array([[contig], [start], [start + size]]))
    chrom = grid.contigs[contig]
    hits = [
        i for i, (c, s, e, _) in enumerate(rows) if c == chrom and s < start + size and start < e
    ]
    assert list(range(first, stop)) == hits


def test_counts_keep_their_values_across_blocks(tmp_path):
    counts = np.zeros(2 * BLOCK_BINS + 1, np.uint32)
    counts[[5, BLOCK_BINS, -1]] = 255, 256, 70_000
    grid = Grid.covering({"chr1": 100 * len(counts)}, 100)
    write_count_file(BinCounts(grid, PackedCounts.of(counts)), tmp_path / "counts", {})
    assert np.array_equal(read_count_file(tmp_path / "counts").counts.whole(), counts)


@pytest.mark.parametrize("remark", ["", "# read line by line\n"])
def test_cpg_density_may_be_fractional(tmp_path, remark):
    text = f"chrom\tstart\tend\tCpG\ta\n1\t0\t50\t2\t7\n{remark}1\t50\t100\t5.509\t8\n"
    (tmp_path / "table").write_text(text)
    table = read_count_table(tmp_path / "table", ["a"], Job(None))
    assert (table.cpgs.whole().tolist(), table.counts[0].whole().tolist()) == ([200, 551], [7, 8])
