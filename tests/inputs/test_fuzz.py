"""Damaged copies of good files are read or refused; nothing else may happen.

For a longer run, with the compiled scanner's indices checked:
METHLOOM_FUZZ_ROUNDS=3000 NUMBA_BOUNDSCHECK=1 METHLOOM_CACHE_DIR=$(mktemp -d) pytest THIS_FILE
"""

import gzip
import os
import random

import pytest

import methloom
from inputs.writers import (
    DIALECTS,
    Site,
    aligned,
    bismark_read,
    gene_files,
    genome,
    in_dialect,
    load,
    write,
    write_bam,
)
from methloom import InputError
from methloom.core.analysis import Job
from methloom.core.yaml_file import read_yaml
from methloom.genome.genes import read_genes

ROUNDS = int(os.environ.get("METHLOOM_FUZZ_ROUNDS", 40))
SITES = [Site("chr1", 10, "+", 3, 1), Site("chr1", 11, "-", 0, 2), Site("chr1", 30, "+", 1, 1)]
PIECES = [
    *(bytes([byte]) for byte in b"\0\t\n\r \"'#,-./0:;>()[]e\xff"),
    *(text.encode() for text in ["1e999", "9" * 25, "nan", "NA", "²", "٣", "\x0c", "\u2028", "*a"]),
]
FILES = {
    "sheet": ["sample,node,parent,time,file\na,,root,1.5,a.dat\nb,root,,0,a.dat\n"],
    "regions": ["chr1\t0\t20\tx\nchr1\t15\t99\ty\n", "bin,chrom,start,end\n1,chr1,0,50\n"],
    "tree": [
        "((a:1,'b c'[x])0.9,d)root;",
        "#NEXUS\nbegin taxa; dimensions ntax=2; taxlabels a b; end;\n"
        "begin trees; translate 1 a, 2 b; tree t = [&R] (1,2); end;",
    ],
    "reference": [f">chr1 x\n{genome([10, 30], 50)}\n>2\nAC\n"],
}


def damaged(contents):
    rng = random.Random(len(contents))
    for _ in range(ROUNDS):
        content = rng.choice(contents)
        content = bytearray(content.encode() if isinstance(content, str) else content)
        for _ in range(rng.randint(1, 3)):
            at, other = rng.randrange(len(content) + 1), rng.randrange(len(content) + 1)
            piece = rng.choice([b"", rng.choice(PIECES), rng.choice(PIECES), content[other:][:9]])
            content[at : at + rng.choice([0, 1, 1, 3, 1000])] = piece
        yield bytes(content)


def assert_read_or_refused(contents, reader):
    refused = 0
    for content in damaged(contents):
        try:
            reader(content)
        except InputError:
            refused += 1
        except Exception as error:
            error.add_note(repr(content))
            raise
    assert refused


@pytest.mark.parametrize("reference", [None, *FILES["reference"]])
def test_tables(tmp_path, reference):
    contents = [in_dialect(dialect, SITES) for dialect in DIALECTS]
    assert_read_or_refused(contents, lambda text: load(tmp_path, {"a": text}, reference=reference))


@pytest.mark.parametrize("regions", [None, "chr1 0 50 x\n"])
def test_states(tmp_path, regions):
    contents = ["012N\n", "chr\tpos\tisland\ta\tb\nchr1\t1\tx\t0\t2\nchr1\t9\tx\tNA\t1\n"]
    assert_read_or_refused(contents, lambda text: load(tmp_path, {"a": text}, regions=regions))


@pytest.mark.parametrize("kind", FILES)
def test_other_files_of_a_study(tmp_path, kind):
    files = {"a": in_dialect("bismark", SITES)}
    others = {"tree": None} if kind == "sheet" else {}
    assert_read_or_refused(
        FILES[kind], lambda text: load(tmp_path, files, **others, **{kind: text})
    )


def test_reads(tmp_path):
    libraries = [
        [bismark_read("r", 5, "Z.z.", cigar="2M1D2M", flag=flag, mate=5) for flag in (99, 147)],
        [aligned("r", 0, "ACGTCG", MM="C+hm?,0,0;", ML=[1, 250, 3, 4])],
    ]
    contents = [write_bam(tmp_path / "sam", reads, mode="w").read_bytes() for reads in libraries]
    assert_read_or_refused(contents, lambda text: load(tmp_path, {"a": text}))


def test_imported_counts(tmp_path):
    calls = write(tmp_path / "x", in_dialect("allc", SITES))
    content = gzip.decompress(
        methloom.import_sample(file=calls, out=tmp_path / "y").out.read_bytes()
    )
    # As when a disk damages a file: the checksum is still that of the original.
    checksum = gzip.compress(content)[-8:]
    assert_read_or_refused(
        [content], lambda data: load(tmp_path, {"a": gzip.compress(data)[:-8] + checksum})
    )


def test_genes(tmp_path):
    contents = list(gene_files(5, 50, "+", [(5, 10), (30, 50)]))
    assert_read_or_refused(
        contents, lambda text: read_genes(write(tmp_path / "g", text), Job(None))
    )


def test_yaml(tmp_path):
    contents = ["analysis: lineage\nmodel: &a {name: 'x', fixed: [1, \"\\u00e9\"]}\nother: *a\n"]
    assert_read_or_refused(contents, lambda text: read_yaml(write(tmp_path / "y", text)))
