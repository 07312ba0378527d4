import gzip
import math
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import methloom
from inputs.writers import (
    DIALECTS,
    Site,
    both_strands,
    genome,
    in_dialect,
    load,
    read,
    reuses_files,
    write,
)
from methloom import InputError
from methloom.calls.recognition import read_head
from methloom.calls.tables import scanner
from methloom.core.readers import Reading, Source
from methloom.text import opening as text
from methloom_formats.count_file import MAGIC


@st.composite
def samples(draw):
    """Both strands of each CpG, so that no reference is needed; CGCG runs included."""
    sites = []
    for chrom in draw(st.sets(st.sampled_from(["chr1", "2", "KI270706.1"]), min_size=1)):
        at = draw(st.sampled_from([0, 2**31]))
        for gap in draw(st.lists(st.sampled_from([2, 3, 50, 70_000]), min_size=1, max_size=8)):
            for strand in "+-":
                m, u = draw(st.integers(0, 20)), draw(st.integers(0, 20))
                sites.append(Site(chrom, at + (strand == "-"), strand, m, u or m == 0))
            at += gap
    return [site._replace(u=int(site.u)) for site in draw(st.permutations(sites))]


@pytest.mark.parametrize("dialect", DIALECTS)
@settings(reuses_files, max_examples=8)
@given(sites=samples(), compress=st.sampled_from([bytes, gzip.compress]))
def test_round_trip(tmp_path, monkeypatch, dialect, sites, compress):
    monkeypatch.setattr(text, "BLOCK_BYTES", 200)
    path = write(tmp_path / "a.dat", compress(in_dialect(dialect, sites).encode()))
    assert read(path) == both_strands(sites)


@settings(reuses_files, max_examples=15)
@given(sites=samples(), dialect=st.sampled_from(["bismark", "allc"]))
def test_round_trip_through_import(tmp_path, monkeypatch, sites, dialect):
    monkeypatch.setattr(text, "BLOCK_BYTES", 200)
    path = write(tmp_path / "a.dat", in_dialect(dialect, sites))
    result = methloom.import_sample(file=path, out=tmp_path / "a.cpg", overwrite=True)
    assert read(result.out) == both_strands(sites)


@settings(reuses_files, max_examples=150)
@given(st.lists(st.text("0123456789.eE+-x", min_size=1, max_size=22), min_size=1))
def test_the_scanner_reads_numbers_as_python_does(tmp_path, cells):
    path = write(tmp_path / "a", "".join(f"name {cell}\n" for cell in cells))
    kinds = {"name": scanner.NAME, "value": scanner.NUMBER}
    source = Source(read_head(path), Reading())
    (block,) = scanner.scan_table(source, list(kinds), kinds, (" ", ""), 1)
    for cell, found in zip(cells, block.numbers("value"), strict=True):
        if re.fullmatch(r"(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,2})?", cell):
            assert found == pytest.approx(float(cell), rel=1e-14)
        elif not re.search(r"[eE][+-]?\d{3}$", cell):
            assert math.isnan(found)


def test_dialects_that_look_alike_need_a_name_or_a_reference(tmp_path):
    path = write(tmp_path / "a", "chr1 10 11 50 1 1\nchr1 20 21 50 1 1\n")
    with pytest.raises(InputError, match=r"(?s)'format' column.*bismark-merged.*zero-based"):
        read(path)
    assert [at for _, at in read(path, "bismark-merged")] == [9, 19]
    assert [at for _, at in read(path, "bismark-zero-based")] == [10, 20]
    reference = write(tmp_path / "genome.fa", f">1\n{genome([10, 20])}")
    assert [at for _, at in read(path, reference=reference)] == [10, 20]
    write(path, "chr1 10 + 1 1 CG CGA\nchr1 11 - 1 1 CG CGA\n")
    assert read(path, reference=reference) == {("chr1", 10): (2, 4)}


def test_a_sample_that_is_off_by_one_from_the_others(tmp_path):
    sites = [Site("chr1", at, "+", 1, 1) for at in range(10, 400, 10)]
    shifted = [site._replace(at=site.at - 1) for site in sites]
    with pytest.raises(InputError, match="off by one"):
        load(tmp_path, {"a": in_dialect("allc", sites), "b": in_dialect("report", shifted)})


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("chr1 9 + CGA 5 4 1", "line 2: more methylated reads than reads"),
        ("chr1 0 + CGA 1 4 1", "line 2: 'position' must be a whole number from 1"),
        ("chr1 1e12 + CGA 1 4 1", "line 2: 'position' must be"),
        ("chr1 9 + CGA -1 4 1", "line 2: 'methylated' must be"),
        ("chr1 9 x CGA 1 4 1", "line 2: 'strand' is none of"),
        ("chr1 9 + CGA 1 4 1 1", "line 2: 8 columns"),
        ("chr1 5 + CGA 1 4 1", "two rows for base 5 of chr1"),
        ("x" * 3_500_000, "at most 2,000,000 characters"),
    ],
    ids=lambda value: value[:25],
)
def test_a_bad_row_is_named(tmp_path, row, cause):
    with pytest.raises(InputError, match=cause):
        read(write(tmp_path / "a", f"chr1 5 + CGA 1 4 1\n{row}\n"))


@pytest.mark.parametrize("threads", [1, 3])
def test_threads_keep_the_rows_and_their_line_numbers(tmp_path, monkeypatch, threads):
    monkeypatch.setattr(text, "BLOCK_BYTES", 50)
    rows = "".join(f"chr1 {10 * n} + CGA 1 {n} 1\n" for n in range(1, 300))
    calls, options = write(tmp_path / "a", rows), {"threads": threads, "overwrite": True}
    out = methloom.import_sample(file=calls, out=tmp_path / "b", **options).out
    assert read(out) == read(calls)
    write(calls, rows + "chr1 5 +\n" + rows)
    with pytest.raises(InputError, match="300: 3 columns"):
        methloom.import_sample(file=calls, out=tmp_path / "b", **options)


def test_import_replaces_only_an_earlier_import(tmp_path):
    calls, mine = write(tmp_path / "a", "chr1 5 5 50 1 1\n"), write(tmp_path / "mine", "mine")
    out = methloom.import_sample(file=calls, out=tmp_path / "a.cpg").out
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for settings_, cause in [
        ({"out": out}, "add --overwrite"),
        ({"out": calls, "overwrite": True}, "is an input"),
        ({"out": mine, "overwrite": True}, "not an earlier import"),
        ({"out": tmp_path, "overwrite": True}, "not a file"),
        ({"out": out, "overwrite": True, "format": "allc"}, "not in the format 'allc'"),
    ]:
        with pytest.raises(InputError, match=cause):
            methloom.import_sample(file=calls, **settings_)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_an_import_keeps_its_dropped_rows_and_its_version(tmp_path):
    calls = write(tmp_path / "x", "chr1 5 + 1 1 CG CGA\nchr1 9 + 0 2 CHH CAA\n")
    content = methloom.import_sample(file=calls, out=tmp_path / "x.cpg").out.read_bytes()
    assert +load(tmp_path, {"a": content})[1].dropped["a"] == {"not in CpG context": 1}
    newer = gzip.decompress(content).replace(MAGIC + b"1", MAGIC + b"2")
    with pytest.raises(InputError, match="format version 2"):
        read(write(calls, gzip.compress(newer)))
