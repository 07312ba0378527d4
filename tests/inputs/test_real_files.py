"""Files that the tools themselves wrote, and their counts from the same reads."""

import gzip
from collections import Counter

import pysam
import pytest

from inputs.writers import read, registry
from methloom import InputError
from methloom.core.analysis import Job
from methloom.core.configuration import build
from methloom.genome.genes import read_genes
from methloom.genome.regions import read_regions
from methloom.trees.reading import read_tree
from methloom_lineage.study.inputs import LineageInputs
from methloom_lineage.study.loading import load_study

BISMARK = "generated_here/bismark/galaxy_bismark_se."
DACKEL = "generated_here/bwameth_methyldackel/"
MODKIT = "oracle_modkit/"
UNFILTERED = {"min_mapping_quality": 0, "min_call_probability": 0}
WHOLE_READS = {"ignore_r2": 0}
REFUSALS = {
    "*.fa*": "holds sequences",
    "*.bai": "neither BAM nor CRAM",
    "CpG_O?_*": "one call per read",
    "*.bedGraph.gz": "levels without read counts",
    "fraction_*": "levels without read counts",
    "b[sw]*.bam": "give --reference",
}


@pytest.fixture
def formats(real_data):
    return real_data / "formats"


def differing(ours, theirs):
    return {key for key in ours.keys() | theirs.keys() if ours.get(key) != theirs.get(key)}


def test_every_sample_is_read_or_explained(formats):
    paths = [path for path in formats.rglob("*.*") if path.parent.name != "trees"]
    assert len(paths) > 40
    for path in paths:
        if cause := next((cause for glob, cause in REFUSALS.items() if path.match(glob)), None):
            with pytest.raises(InputError, match=cause):
                read(path)
        else:
            assert read(path)


@pytest.mark.parametrize(
    ("reference", "files"),
    [
        (
            "bam/galaxy_mm10.tiny.fa.gz",
            ["bam/galaxy_bismark_se.bam", BISMARK + "*.cov*", BISMARK + "CpG_report.txt.gz"],
        ),
        (DACKEL + "ref.fa.gz", [DACKEL + "[dm]*_CpG.*", DACKEL + "cr.*"]),
        (None, ["epialleleR/dragen-se-unsort-xg-xm.bam", "epialleleR/dragen-se.CX_report.txt.gz"]),
        (None, ["calls/methylKit_test1.myCpG.txt", "calls/methylKit_tabix_test1.txt.bgz"]),
        (None, [MODKIT + "*.bam", MODKIT + "modbam.*", MODKIT + "pileup_with_header.bed"]),
        (MODKIT + "CGI_ladder_3.6kb_ref.fa", [MODKIT + "*.bam", MODKIT + "*.bed"]),
    ],
)
def test_files_from_the_same_reads_agree_at_every_cpg(formats, reference, files):
    settings = {"reference": reference and formats / reference, "reading": UNFILTERED}
    first, *others = (read(path, **settings) for glob in files for path in formats.glob(glob))
    assert others
    assert all(other == first for other in others)


def test_allcools_differs_at_one_cpg_beside_a_deletion(formats):
    ours, theirs = (
        read(formats / f"oracle_allcools/Cell01.{end}") for end in ("bam", "allc.tsv.gz")
    )
    assert differing(ours, theirs) == {("chr12", 101939331)}


def test_bismark_differs_only_in_dovetails_and_a_lone_mate(formats):
    path = formats / "bam/tiny_pe_bismark.bam"
    ours = read(path, reading=WHOLE_READS)
    theirs = {}
    with gzip.open(formats / "generated_here/bismark/tiny_pe_bismark.bismark.cov.gz", "rt") as rows:
        for chrom, at, _, _, m, u in map(str.split, rows):
            key = chrom, int(at) - 1 - ((chrom, int(at) - 1) not in ours)
            before = theirs.get(key, (0, 0))
            theirs[key] = before[0] + int(m), before[1] + int(m) + int(u)
    *pairs, lone = pysam.AlignmentFile(str(path))
    explained = set(range(lone.reference_start - 1, lone.reference_end))
    for one, two in zip(pairs[::2], pairs[1::2], strict=True):
        behind = (
            (one.reference_end - 1, two.reference_end) if one.is_reverse else (two.pos, one.pos)
        )
        explained |= set(range(*behind))
    differences = differing(ours, theirs)
    assert {at for _, at in differences} <= explained
    assert (len(ours), len(differences)) == (1370, 15)


def test_methyldackel_differs_only_in_improper_pairs_and_mates_that_disagree(formats):
    path = formats / DACKEL / "bwameth.bam"
    ours = read(path, reference=formats / DACKEL / "ref.fa.gz", reading=WHOLE_READS)
    differences = differing(ours, read(formats / DACKEL / "mergeContext_CpG.bedGraph"))
    with pysam.AlignmentFile(str(path)) as file:
        for chrom, at in differences:
            reads = list(file.fetch(chrom, at, at + 2))
            bases = {
                (each.query_name, each.query_sequence[offset])
                for each in reads
                for offset, position in each.get_aligned_pairs(matches_only=True)
                if position == at + (each.get_tag("YD") == "r")
            }
            disagree = 2 in Counter(name for name, _ in bases).values()
            assert disagree or not all(each.is_proper_pair for each in reads)
    assert (len(ours), len(differences)) == (2268, 73)


def test_annotation(real_data):
    folder, job = real_data / "annotation", Job(None)
    sizes = {path.name: len(read_regions(path, job)) for path in folder.glob("*cpgIsland*")}
    assert sorted(sizes.values()) == [3, 205, 15_991, 16_023, 28_691, 32_038]
    bed, gtf = (
        set(read_genes(folder / f"hg19.chr21.refseq.{end}", job)) for end in ("bed12", "gtf")
    )
    assert (len(bed), len(bed & gtf)) == (571, 569)  # the two are of different releases
    for name, gene in [("hg38.ensembl*", "ACTB"), ("mm9.ensembl*", "Xkr4"), ("refGene*", "MYCL")]:
        assert gene in {each.name for each in read_genes(next(folder.glob(name)), job)}
    with pytest.raises(InputError, match="expected BED"):
        read_regions(folder / "hg19.chrom.sizes", job)


def test_trees(formats):
    def tree(name):
        return read_tree(formats / "trees" / name, (), Job(None))

    assert tree("bird_orders.nex") == tree("bird_orders.newick")
    assert "Homo_sapiens" in tree("primates.beast.mcct.meanh.tre").names
    assert "spA" in tree("community.tree.newick").names
    with pytest.raises(InputError, match="holds 3 trees"):
        tree("curated-with-translate-block-and-internal-taxa.nex")
    with pytest.raises(InputError, match="holds 2 trees"):
        tree("dendropy-test-trees-n12-x2.newick")


def test_the_blood_study(real_data):
    folder = real_data / "bock2012_mouse_rrbs"
    files = {"samples": "samples.csv", "regions": "islands.bed", "tree": "blood.nwk"}
    inputs = build(LineageInputs, {key: folder / name for key, name in files.items()}, registry())
    study = load_study(inputs, Job(registry()), need_islands=True)
    assert (len(study.samples), len(study.tree.names), len(study.islands.names)) == (26, 13, 369)
    with gzip.open(folder / "cov_placeholder_positions/HSC_1.cov.gz", "rt") as rows:
        reads = sum(int(row[4]) + int(row[5]) for row in map(str.split, rows))
    assert next(s for s in study.samples if s.name == "HSC_1").calls.depth.sum() == reads
