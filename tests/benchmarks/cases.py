"""What `make bench` times. Each case takes a folder for its inputs, and gives its settings."""

import subprocess
import sys

from capture_inputs import Study, bismark_bam, capture_bam, coverage_file
from measuring import WORKLOADS

import methloom

SEED = 2027


def lineage_study(folder, **shape):
    if not (folder / "data").exists():
        methloom.simulate_lineage(out=folder / "data", seed=SEED, **{"max_sites": 100} | shape)
    return study_in(folder)


def study_in(folder):
    files = {"samples": "samples.csv", "regions": "islands.bed", "tree": "tree.nwk"}
    return {key: folder / "data" / name for key, name in files.items()}


def lineage(folder, model="iwe-sse", **shape):
    return {"analysis": "lineage", **lineage_study(folder, **shape), "model": model}


def bulk(folder, *shape):
    """Continuous levels in 26 samples, which the model of states does not fit."""
    if not (folder / "data").exists():
        command = sys.executable, WORKLOADS / "make_bulk.py", folder / "data", "--seed", SEED
        subprocess.run(list(map(str, [*command, *shape])), check=True, stdout=subprocess.DEVNULL)
    return {"analysis": "lineage", **study_in(folder)}


def star(folder, tips, **shape):
    folder.mkdir(parents=True, exist_ok=True)
    (tree := folder / "star.nwk").write_text(f"({','.join(f't{k}:0.15' for k in range(tips))})top;")
    return lineage(folder, tree=tree, **shape)


def cells(folder, count):
    if not folder.exists():
        shape = {"clones": max(count // 8, 2), "cpgs": 1_000_000, "coverage": 0.1}
        methloom.simulate_cells(out=folder, cells=count, seed=SEED, **shape)
    return {"analysis": "tree", "samples": folder / "samples.csv"}


def dmr(folder, bins, **shape):
    options = Study(folder, bins, SEED, **shape).counted()
    keys = (flag.removeprefix("--") for flag in options[::2])
    return {"analysis": "dmr", **dict(zip(keys, options[1::2], strict=True))}


def scoring(folder, studies):
    """One fit, linked to many times."""
    if not (folder / "fit").exists():
        methloom.lineage(**lineage_study(folder, islands=20), report=False, out=folder / "fit")
        for kind, source in ("truths", "data"), ("results", "fit"):
            (folder / kind).mkdir()
            for study in range(studies):
                (folder / kind / str(study)).symlink_to(folder / source)
    return {"analysis": "score", "truths": folder / "truths", "results": folder / "results"}


def of_file(analysis, write, name):
    return lambda folder, size: {"analysis": analysis, "file": write(folder / name, size, SEED)}


# By name: the case, its unit, and its small and usual size.
COMMANDS = {
    "lineage": (lambda folder, size: lineage(folder, islands=size), "islands", 20, 2000),
    "compare": (
        lambda folder, size: {"analysis": "compare", **lineage_study(folder, islands=size)},
        *("islands", 20, 500),
    ),
    "tree": (cells, "cells", 16, 64),
    "dmr": (dmr, "bins", 50_000, 3_000_000),
    "count": (of_file("count", capture_bam, "reads.bam"), "reads", 20_000, 2_000_000),
    "import (table)": (of_file("import", coverage_file, "cov.gz"), "rows", 20_000, 3_000_000),
    "import (BAM)": (of_file("import", bismark_bam, "reads.bam"), "reads", 20_000, 1_000_000),
    "simulate lineage": (
        lambda _, size: {"analysis": "simulate lineage", "islands": size},
        *("islands", 20, 2000),
    ),
    "simulate capture": (
        lambda _, size: {"analysis": "simulate capture", "bins": size},
        *("bins", 20_000, 500_000),
    ),
    "score": (scoring, "studies", 2, 50),
}

CELLS = {"tips": 200, "islands": 100, "depth": 2, "missing": 0.6}
SHAPES = {
    "2,000 bulk regions": lambda at: bulk(at, "--islands", 2000),
    "400 bulk regions without switches": lambda at: bulk(at, "--switches", 0),
    "10 islands, a star of 250 tips": lambda at: star(at, 250, islands=10),
    "10 islands, a star of 1,000 tips": lambda at: star(at, 1000, islands=10),
    "10 islands, a tree of 250 tips": lambda at: lineage(at, tips=250, islands=10),
    "10 islands, a tree of 1,000 tips": lambda at: lineage(at, tips=1000, islands=10),
    "2,000 islands, `gtr`": lambda at: lineage(at, {"substitution": "gtr"}, islands=2000),
    "2,000 islands, `lyne`": lambda at: lineage(at, "lyne", islands=2000),
    "2,000 islands, 8 tips alone": lambda at: lineage(at, islands=2000, tips=8, depth=10),
    "100 islands, 200 sparse cells": lambda at: lineage(at, **CELLS),
    "The same, without a tree": lambda at: lineage(at, **CELLS) | {"tree": None},
    "20,000 islands of 1 to 5 CpGs": lambda at: lineage(
        at, islands=20_000, min_sites=1, max_sites=5
    ),
    "20 islands of 2,000 to 9,000 CpGs": lambda at: lineage(
        at, islands=20, min_sites=2000, max_sites=9000
    ),
    "`dmr`, 3 million bins on 50,000 contigs": lambda at: dmr(at, 3_000_000, contigs=50_000),
    "`dmr`, 3 million bins, `--preset paper`": lambda at: dmr(at, 3_000_000) | {"preset": "paper"},
    "`demo`": lambda _: {"analysis": "demo"},
}

# By name: the case, and its limit in seconds.
GENOMES = {
    "28,000 bulk regions": (lambda at: bulk(at, "--islands", 28_000), 300),
    "28,000 islands, 2 million CpGs": (lambda at: lineage(at, islands=28_000, max_sites=133), 1200),
    "`dmr`, 30.8 million bins by 85 samples": (
        lambda at: dmr(at, 30_800_000, contigs=24, replicates=(10, 75)),
        600,
    ),
}
