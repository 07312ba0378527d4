"""Writes galaxy_tools/test-data from tiny simulations: python make_galaxy_test_data.py"""

import gzip
import shutil
import tempfile
from pathlib import Path

import polars as pl

import methloom

DATA = Path(__file__).parents[2] / "galaxy_tools" / "test-data"
CELLS = ("stem", "left", "right")
ISLAND_UNIT = "CGAGCTGGCA"  # the simulator's CpGs are ten bases apart


def write(name, text):
    (DATA / name).write_text(text)


def lineage_data(scratch):
    write("tree.nwk", "(left:0.2,right:0.3)stem;\n")
    size = {"islands": 8, "min_sites": 25, "max_sites": 30}
    methloom.simulate_lineage(tree=DATA / "tree.nwk", iwe_rate=1.5, out=scratch, **size)
    shutil.copy(scratch / "islands.bed", DATA)
    genome = ""
    for line in (scratch / "islands.bed").read_text().splitlines():
        start, end = map(int, line.split()[1:3])
        genome = genome.ljust(start, "A") + ISLAND_UNIT * -((start - end) // len(ISLAND_UNIT))
    write("genome.fa", f">chr1\n{genome}\n")

    states = {}
    for cell in CELLS:
        write(
            f"{cell}.cov",
            gzip.decompress((scratch / f"{cell}.bismark.cov.gz").read_bytes()).decode(),
        )
        islands = (scratch / "states" / f"CPG_ISLANDS_{cell}.txt").read_text().split()
        states["island"] = [f"island{i}" for i, island in enumerate(islands) for _ in island]
        states[cell] = ["upm"[int(state)] for state in "".join(islands)]
    pl.DataFrame(states).write_csv(DATA / "states.tsv", separator="\t")
    rows = ["right,stem,3", "stem,,0", "left,stem,2"]
    write("cells.csv", "sample,parent,time,file\n" + "".join(f"{row},states.tsv\n" for row in rows))


def capture_data(scratch):
    signal = {"differential_entry": 0.01, "methylated_mean": 30, "dispersion": 0.02}
    methloom.simulate_capture(bins=600, controls=2, cases=2, out=scratch, **signal)
    shutil.copy(scratch / "samples.csv", DATA / "groups.csv")
    counts = pl.read_csv(scratch / "counts.tsv.gz", separator="\t")
    counts.write_csv(DATA / "counts.tsv", separator="\t")
    for sample in counts.columns[3:]:
        bins = counts.select("chrom", "start", "end", sample)
        bins.write_csv(DATA / f"{sample}.bed", separator="\t", include_header=False)
    write("genes.bed", "chr1\t10000\t20000\tgene1\t0\t+\nchr1\t40000\t45000\tgene2\t0\t-\n")
    write("reads.bed", "".join(f"chr1\t{70 * i}\t{70 * i + 50}\tr{i}\t40\t+\n" for i in range(20)))
    write("paths.csv", "sample,group,file\ncontrol_1,control,\ncase_1,case,/data/case_1.bed\n")


def per_cpg_data(scratch):
    methloom.simulate_bisulfite(cpgs=1000, dmrs=8, blocks=0, controls=2, cases=2, out=scratch)
    levels = []
    for path in sorted(scratch.glob("*.cov.gz")):
        write(path.stem, gzip.decompress(path.read_bytes()).decode())
        rows = pl.read_csv(path, separator="\t", has_header=False)
        level = (pl.nth(3) / 100).round(2).alias(path.name.partition(".")[0])
        levels.append(rows.select(pl.nth(0).alias("chrom"), pl.nth(1).alias("pos"), level))
    pl.concat(levels, how="align_inner").write_csv(DATA / "levels.tsv", separator="\t")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        lineage_data(Path(folder, "lineage"))
        capture_data(Path(folder, "capture"))
        per_cpg_data(Path(folder, "per-cpg"))
