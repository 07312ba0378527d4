"""Levels without read counts: every layout gives the same sites and values, or a clear refusal."""

import numpy as np
import pytest

from inputs.writers import registry, write
from methloom import InputError
from methloom.calls.levels import joined_levels
from methloom.calls.sources import open_samples
from methloom.core.analysis import Job
from methloom.core.configuration import build
from methloom.core.readers import ReadingInputs
from methloom.text.sheet import read_sheet

LEVELS = {"A": [0.9, 0.25, np.nan], "B": [0.8, 0.125, 0.5]}
PLACES = [("chr1", 100), ("chr1", 120), ("chr2", 140)]
MANIFEST = """Illumina, Inc.,,,
[Assay],,,
IlmnID,Name,CHR,MAPINFO
cg01_TC21,cg01,chr1,101
cg02_TC21,cg02,chr1,121
cg03_BC11,cg03,chr2,141
rs9,rs9,,
[Controls],,,
2763,STAINING,Red,DNP (High),x
"""
NAMED = {
    "plain": "probe,A,B\ncg01,0.9,0.8\ncg02,0.25,0.125\ncg03,NA,0.5\n",
    "stray cells": 'probe,,note,A,B\ncg01,,"a\tb",0.9,0.8\ncg02,,"c,d",0.25,0.125\ncg03,,,,0.5\n',
    "from R": '"A" "B"\n"cg01" 0.9 0.8\n"cg02" 0.25 0.125\n"cg03" NA 0.5\n',
    "spreadsheet": "Betas;;\n;B;A\ncg03;0,5;\ncg01;0,8;0,9\n;;\ncg02; 0,125 ;0,25\n",
    "percent": "id\tA\tB\tgene\ncg01\t90\t80\tx y\ncg02\t25\t12.5\t\ncg03\tNaN\t50%\tz\n",
    "series matrix": '!Series_title\t"x"\n!Sample_title\t"A"\t"B"\n!series_matrix_table_begin\n'
    '"ID_REF"\t"GSM1"\t"GSM2"\n"cg01"\t0.9\t0.8\n"cg02"\t0.25\t0.125\n"cg03"\tnull\t0.5\n'
    '"rs9"\t0.1\t0.9\n!series_matrix_table_end\n',
    "detection": "ID_REF\tA\tDetection Pval\tB\tDetection Pval\ncg01\t0.9\t0\t0.8\t0\n"
    "cg02\t0.25\t1e-9\t0.125\t0\ncg03\t0.4\t0.3\t0.5\t0.001\n",
    "GenomeStudio": "TargetID\tA.AVG_Beta\tB.AVG_Beta\ncg01\t0.9\t0.8\ncg02\t0.25\t0.125\n"
    "cg03\t\t0.5\n",
}
PLACED = {
    "pos": "chr,pos,A,B\nchr2,141,NA,0.5\nchr1,101,0.9,0.8\nchr1,121,0.25,0.125\n",
    "BED": "#chrom\tstart\tend\tA\tB\nchr1\t100\t102\t0.9\t0.8\nchr1\t1.2e2\t122\t0.25\t0.125\n"
    "chr2\t140\t142\t.\t0.5\n",
    "strands": "chr,pos,A,B\nchr1,101,1,0.8\nchr1,102,0.8,\nchr1,121,0.25,0.125\nchr2,141,,0.5\n",
    "in names": ",A,B\nchr1:101,0.9,0.8\nchr1:121,0.25,0.125\nchr2:141,NA,0.5\n",
}


def joined(folder, files, **settings):
    """`files` maps samples to a file's content; samples with the same content share the file."""
    paths = {text: write(folder / f"{n}.dat", text) for n, text in enumerate(files.values())}
    rows = "".join(f"{sample},{paths[text].name}\n" for sample, text in files.items())
    job = Job(registry())
    sheet = read_sheet(write(folder / "sheet.csv", "sample,file\n" + rows), job, ["file"])
    inputs = build(ReadingInputs, settings, registry())
    return joined_levels(open_samples(sheet.rows, inputs, job), inputs, job)


def assert_is_the_study(found, placed=True):
    for sample, levels in LEVELS.items():
        np.testing.assert_allclose(found.dense(sample), levels, rtol=1e-6)
    if placed:
        chroms = [found.places.chroms[contig] for contig in found.places.contigs]
        assert list(zip(chroms, found.places.starts, strict=True)) == PLACES


@pytest.mark.parametrize("layout", NAMED)
def test_tables_of_probes(tmp_path, layout):
    files = dict.fromkeys("AB", NAMED[layout])
    found = joined(tmp_path, files)
    assert found.names == ["cg01", "cg02", "cg03"]
    assert_is_the_study(found, placed=False)
    assert_is_the_study(joined(tmp_path, files, manifest=str(write(tmp_path / "m", MANIFEST))))


@pytest.mark.parametrize("layout", PLACED)
def test_tables_with_positions(tmp_path, layout):
    assert_is_the_study(joined(tmp_path, dict.fromkeys("AB", PLACED[layout])))


def test_a_table_of_levels_alone(tmp_path):
    files = dict.fromkeys("AB", "A,B\n0.9,0.8\n0.25,0.125\nNA,0.5\n")
    assert_is_the_study(joined(tmp_path, files), placed=False)


def test_a_file_for_each_sample(tmp_path):
    bismark = "track type=bedGraph\nchr1\t100\t101\t100\nchr1\t101\t102\t80\nchr1\t120\t121\t25\n"
    fractions = "1 100 102 0.8\n1 120 122 0.125\n2 140 142 0.5\n"
    found = joined(tmp_path, {"A": bismark, "B": fractions})
    assert_is_the_study(found, placed=False)
    assert found.places.starts.tolist() == [100, 120, 140]
    geo = "#ID_REF = \n#VALUE = beta\nID_REF\tVALUE\n"
    files = {"A": geo + "cg02\t0.25\ncg01\t0.9\n", "B": geo + "cg01\t.8\ncg02\t.125\ncg03\t.5\n"}
    assert_is_the_study(joined(tmp_path, files), placed=False)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,A,B\ncg00000001,-3.2,2.5\ncg00000002,4.1,-0.7\n", "M-value"),
        ("id,A,B\n" + "".join(f"cg{n},0.5,0.1\n" for n in range(300)) + "x,85,0.2\n", "value 85"),
        ("id,A,B\n" + "".join(f"cg{n},0.5,0.1\n" for n in range(300)) + "x,0.2,?!\n", "line 302"),
        ("id,A,B\ncg1,0.9,80.5\ncg2,0.2,10\n", "one scale"),
        ("id,A,B\ncg1,0.9,0.8\ncg2,0.1,0.2\ncg3,0.2\n", "line 4: 2 columns"),
        ("id,A,B\ncg1,0.9,0.8\ncg1,0.2,0.1\n", "two rows called 'cg1'"),
        ("chr,pos,A,B\n1,5,0.9,0.8\n1,5,0.2,0.1\n", "two rows"),
        ("id,A1,B\ncg1,0.9,0.8\n", "no columns 'A'"),
        ("id,cg1,cg2\nA,0.9,0.8\nB,0.2,0.1\n", "Transpose"),
    ],
)
def test_faulty_tables_are_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        joined(tmp_path, dict.fromkeys("AB", text))
