"""Small inputs, written as each tool writes them."""

import random
from array import array
from functools import cache
from typing import NamedTuple

import pysam
from hypothesis import HealthCheck, settings

from methloom.calls.sample import counts_table
from methloom.core.analysis import Job
from methloom.core.configuration import build
from methloom.core.readers import ReadingInputs
from methloom.core.registry import Registry
from methloom_lineage.study.inputs import LineageInputs
from methloom_lineage.study.loading import load_study

registry = cache(Registry.installed)
reuses_files = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


class Site(NamedTuple):
    """One cytosine, 0-based."""

    chrom: str
    at: int
    strand: str
    m: int
    u: int


def both_strands(sites):
    """(chrom, position of the C) -> (methylated, depth): the slow twin of all strand merging."""
    cpgs = {}
    for chrom, at, strand, m, u in sites:
        methylated, depth = cpgs.get(key := (chrom, at - (strand == "-")), (0, 0))
        cpgs[key] = methylated + m, depth + m + u
    return cpgs


def _modkit(c, p, s, m, u, n):
    for code, count, other in (("h", m // 3, m - m // 3), ("m", m - m // 3, m // 3)):
        yield f"{c} {p} {p + 1} {code} {n} {s} {p} {p + 1} 255,0,0 {n} {100 * count / n:.2f} "
        yield f"{count} {u} {other} 0 1 0 0\n"


# name -> (reader, header, whether a row is a whole CpG, a row from chrom, position, strand, counts)
DIALECTS = {
    "bismark": ("bismark-cov", "", False, "{c} {p1} {p1} {pct:.15g} {m} {u}"),
    "bismark zero": ("bismark-zero-based", "", False, "{c} {p} {p1} {pct:.15g} {m} {u}"),
    "bismark merged": ("bismark-merged", "", True, "{c} {p1} {p2} {pct:.6f} {m} {u}"),
    "bismark merged zero": ("bismark-zero-based", "", True, "{c} {p} {p2} {pct:.6f} {m} {u}"),
    "report": ("cytosine-report", "", False, "{c} {p1} {s} {m} {u} CG CGA"),
    "methyldackel": ("methyldackel", 'track type="bedGraph"', False, "{c} {p} {p1} {cut} {m} {u}"),
    "methyldackel merged": ("methyldackel", "track name=x", True, "{c} {p} {p2} {cut} {m} {u}"),
    "modkit": ("modkit", "", False, _modkit),
    "modkit combined": ("modkit", "", True, _modkit),
    "encode": ("bedmethyl", "", False, "{c} {p} {p1} . {n} {s} {p} {p1} 0,255,0 {n} {pct:.0f}"),
    "methylkit": (
        "methylkit",
        "chrBase chr base strand coverage freqC freqT",
        False,
        "{c}.{p1} {c} {p1} {fr} {n} {pct:.2f} {rest:.2f}",
    ),
    "methylkit tabix": ("methylkit-tabix", "", False, "{c} {p1} {p1} {s} {n} {m} {u}"),
    "allc": ("allc", "", False, "{c} {p1} {s} CGT {m} {n} 1"),
    "allc with matches": ("allc", "", False, "{c} {p1} {s} CGTA {m} {n} 1 3,2,3,1 0,1,0,0"),
    "cgmap": ("cgmap", "", False, "{c} {base} {p1} CG CG {f:.2f} {m} {n}"),
    "bsmap": (
        "bsmap",
        "chr pos strand context ratio eff_CT_count C_count CT_count rev_G rev_GA lower upper",
        False,
        "{c} {p1} {s} CG {f:.3f} {n}.00 {m} {n} 0 0 0.000 1.000",
    ),
    "biscuit": ("biscuit", "", False, "{c} {p} {p1} {f:.3f} {n}"),
    "biscuit context": ("biscuit", "", False, "{c} {p} {p1} {base} CG CG AACGT {f:.3f} {n}"),
    "biscuit merged": ("biscuit", "", True, "{c} {p} {p2} {f:.3f} {n} C:{f:.3f}:{n},G:.:0"),
    "biscuit merged counts": ("biscuit", "", True, "{c} {p} {p2} {pct:.0f} {m} {u} C:.:0,G:.:0"),
    "dss": ("dss", "chr pos N X", False, "{c} {p1} {n} {m}"),
    "wgbs_tools": ("wgbs-tools", "", True, "{c} {p} {p2} {m} {n}"),
    "dnmtools": ("dnmtools", "", False, "{c} {p} {s} CpG {f:.6g} {n}"),
    "allc of NOMe": ("allc-nome", "", False, "{c} {p1} {s} ACGT {m} {n} 1"),
    "scnmt": ("scnmt", "chr pos met_reads nonmet_reads rate", False, "{c} {p1} {m} {u} {f:.0f}"),
    "pb model": ("pb-cpg-tools", "", True, "{c} {p} {p1} 51.5 Total {n} {m} {u} {pct:.1f}"),
    "pb count": ("pb-cpg-tools", "", True, "{c} {p} {p1} {pct:.1f} hap1 {n} {m} {u} 0.9 0.1"),
    "nanopolish": (
        "nanopolish",
        "chromosome start end num_motifs_in_group called_sites called_sites_methylated "
        "methylated_frequency group_sequence",
        True,
        "{c} {p} {p} 1 {n} {m} {f:.3f} ATTAACGTTAA",
    ),
    "modbam2bed": (
        "modbam2bed",
        "",
        False,
        "{c} {p} {p1} 5mC {score} {s} {p} {p1} 0,0,0 {all} {pct:.2f}",
    ),
    "modbam2bed extended": (
        "modbam2bed",
        "",
        False,
        "{c} {p} {p1} 5mC {score} {s} {p} {p1} 0,0,0 {all} {pct:.2f} {u} {m} 1 0 0",
    ),
    "named": ("named-columns", "Chr Position numTs numCs", False, "{c} {p1} {u} {m}"),
    "named BED": (
        "named-columns-zero-based",
        "chrom start end strand coverage percent_methylated",
        False,
        "{c} {p} {p1} {s} {n} {pct:.1f}",
    ),
    "granges": (
        "named-columns",
        "seqnames start end width strand M Cov",
        True,
        "{c} {p1} {p2} 2 * {m} {n}",
    ),
    "epp": ("epp", "", True, "{c} {p} {p2} '{m}/{n}' {permille} +"),
}


def in_dialect(dialect, sites):
    _, header, merged, row = DIALECTS[dialect]
    if merged:
        sites = [(*key, ".", m, n - m) for key, (m, n) in both_strands(sites).items()]
    text = header + "\n" * bool(header)
    for c, p, s, m, u in sites:
        n = m + u
        if callable(row):
            text += "".join(row(c, p, s, m, u, n))
            continue
        places = {"c": c, "p": p, "p1": p + 1, "p2": p + 2, "s": s}
        levels = {"f": m / n, "pct": 100 * m / n, "rest": 100 * u / n}
        levels |= {"cut": 100 * m // n, "permille": 1000 * m // n}
        levels |= {"all": n + 1, "score": 1000 * n // (n + 1)}
        strands = {"fr": "FR"[s == "-"], "base": "CG"[s == "-"]}
        text += row.format(m=m, u=u, n=n, **places, **levels, **strands) + "\n"
    return text.replace(" ", "\t")


def gene_files(start, end, strand, exons):
    """One gene as BED 12, genePred, refFlat, refGene, GTF and GFF3."""

    def listed(numbers):
        return "".join(f"{number}," for number in numbers)

    def gff(kind, span, attributes):
        return f"chr1\tx\t{kind}\t{span[0] + 1}\t{span[1]}\t.\t{strand}\t.\t{attributes}\n"

    sizes, offsets = listed(b - a for a, b in exons), listed(a - start for a, _ in exons)
    yield f"chr1\t{start}\t{end}\tMYC\t0\t{strand}\t0\t0\t0\t{len(exons)}\t{sizes}\t{offsets}"
    pred = f"chr1 {strand} {start} {end} 0 0 {len(exons)} " + " ".join(
        map(listed, zip(*exons, strict=True))
    )
    yield from (f"MYC {pred}", f"MYC NM_1 {pred}", f"585 NM_1 {pred} 0 MYC cmpl cmpl 0,")
    yield "".join(gff("exon", exon, 'gene_id "G1"; gene_name "MYC";') for exon in exons)
    yield (
        "##gff-version 3\n"
        + "".join(gff("exon", exon, "Parent=t1,t2") for exon in exons)
        + gff("lnc_RNA", (start, end), "ID=t1;Parent=g1;Name=MYC-201")
        + gff("ncRNA_gene", (start, end), "ID=g1;Name=M%59C")
        + "##FASTA\n>chr1\nACGT\n"
    )


def genome(cpgs, length=1000):
    """Random A, T and C, with a G only in the CpGs that start at `cpgs`."""
    bases = random.Random(1).choices("ATTAC", k=length)
    for at in cpgs:
        bases[at : at + 2] = "CG"
    return "".join(bases)


def write(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def read(path, format=None, job=None, **settings):
    inputs = build(ReadingInputs, settings, registry())
    table = counts_table(path, format, inputs, job or Job(registry()))
    return {(chrom, at): (m, n) for chrom, at, m, n in table.iter_rows()}


def load(folder, samples, threads=1, need_islands=True, **texts):
    """Write and load a study. `samples` maps names to a file's content; `texts` are other files."""
    texts = {"regions": "chr1\t0\t1000\n", "tree": f"({','.join(samples)})root;", **texts}
    sheet = "sample,file\n"
    for name, content in samples.items():
        sheet += f"{name},{write(folder / f'{name}.dat', content).name}\n"
    settings = {"samples": write(folder / "sheet.csv", texts.pop("sheet", sheet))}
    for key, text in texts.items():
        is_file = text is not None and key in ("regions", "tree", "reference")
        settings[key] = write(folder / key, text) if is_file else text
    job = Job(registry(), threads=threads)
    return load_study(build(LineageInputs, settings, registry()), job, need_islands), job


def counts(study):
    return {
        sample.name: list(zip(sample.calls.methylated, sample.calls.depth, strict=True))
        for sample in study.samples
    }


def aligned(name, start, bases, cigar=None, flag=0, mate=-1, mapq=40, qualities=None, **tags):
    read = pysam.AlignedSegment()
    read.query_name, read.flag, read.mapping_quality = name, flag, mapq
    read.reference_id, read.reference_start = 0, start
    read.next_reference_id, read.next_reference_start = 0 if mate >= 0 else -1, mate
    read.query_sequence, read.cigarstring = bases, cigar or f"{len(bases)}M"
    read.query_qualities = array("B", qualities or [30] * len(bases))
    read.set_tags([(tag, array("B", v) if tag == "ML" else v) for tag, v in tags.items()])
    return read


def bismark_read(name, start, calls, strand="CT", **fields):
    return aligned(name, start, "A" * len(calls), XM=calls, XG=strand, **fields)


def write_bam(path, reads, order="unsorted", length=1000, mode="wb", **options):
    header = {"HD": {"VN": "1.6", "SO": order}, "SQ": [{"SN": "chr1", "LN": length}]}
    with pysam.AlignmentFile(str(path), mode, header=header, **options) as file:
        for read in reads:
            file.write(read)
    return path
