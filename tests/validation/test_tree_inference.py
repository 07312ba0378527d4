"""Inferred trees, clones and support, on independent generators and on real data."""

import gzip
import re
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import methloom
from lineage_tools import generate, installed
from methloom.core.analysis import Job, configure
from methloom.trees.writing import newick
from tree_tools import (
    adjusted_rand_index,
    mean_differences,
    neighbour_joining,
    scored,
    splits_in,
    upgma,
)

SPARSE_CELLS = "--tips", 32, "--sites", 10, 100, "--depth", 2, "--missing", 0.6
THINNED = 0.001, 0.03, 0.1, 0.15, 0.2, 0.3


def tree(samples, out):
    return methloom.run(analysis="tree", samples=samples, out=out, report=False)


def test_lineage_misses_half_the_splits_that_neighbour_joining_does(workloads, tmp_path):
    ours, theirs, supported = 0, 0, []
    for seed in *range(201, 221), *range(301, 321):
        files = generate(workloads, tmp_path / str(seed), "--seed", seed, *SPARSE_CELLS)
        true = splits_in(files.pop("tree").read_text()).keys()
        analysis = configure("lineage", [files, {"out": "unused"}], installed())
        study, _, support = analysis.prepare(Job(installed()))
        found = splits_in(newick(study.tree, [1] * len(support)))
        ours += len(true - found.keys())
        by_name = dict(zip(study.tree.names, support, strict=True))
        supported += [split in true for split, name in found.items() if by_name[name] >= 0.95]
        with np.errstate(invalid="ignore"):
            levels = np.array([each.calls.methylated / each.calls.depth for each in study.samples])
        joined = neighbour_joining(mean_differences(levels), [x.name for x in study.samples])
        theirs += len(true - splits_in(joined).keys())
    print(f"\nmissed {ours}, against {theirs}; {sum(supported)} of {len(supported)} supported true")
    assert ours <= theirs / 2
    assert np.mean(supported) >= 0.95


def test_sparse_cells(workloads, tmp_path):
    """The limits are MethylTree's best on these seeds; with types, half of it. Then cells fail."""
    scores = []
    for seed, types, most_missed in (41, 1, 31), (43, 1, 28), (42, 3, 40):
        folder = tmp_path / str(seed)
        command = workloads / "make_cells.py", folder, "--seed", seed, "--types", types
        subprocess.run([sys.executable, *map(str, command)], check=True)
        truth, clones = (folder / "truth.nwk").read_text(), pl.read_csv(folder / "truth.csv")
        result = tree(folder / "samples.csv", folder / "whole")
        scores.append(scored(result, truth))
        assert scores[-1].missed <= most_missed
        assert adjusted_rand_index(result.table("clones")["clone"], clones["clone"]) >= 0.9
        if types > 1:
            assert scored(tree(folder / "typed.csv", folder / "labelled"), truth).missed < 25
        for path, share in zip(sorted(folder.glob("cells/*")), THINNED, strict=False):
            lines = gzip.decompress(path.read_bytes()).splitlines(keepends=True)
            path.write_bytes(b"".join(lines[:: round(1 / share)]))
        scores.append(scored(tree(folder / "samples.csv", folder / "failed"), truth))
    print("", *scores, sep="\n")
    for _, supported, true in np.sum(scores[::2], axis=0), np.sum(scores[1::2], axis=0):
        assert true >= 0.95 * supported > 0


@pytest.mark.parametrize("name", ["bock2012_mouse_rrbs", "bock2012_blood_nonisland"])
def test_blood_has_as_many_known_splits_as_upgma(real_data, tmp_path, name):
    """In the known tree, a sampled ancestor's two replicates hang from its node."""
    sheet = pl.read_csv(real_data / name / "samples.csv")
    known = re.sub(r"\)(\w+)", r",\1)", next((real_data / name).glob("*.nwk")).read_text())
    known = re.sub(r"(\w+)", r"(\1_1,\1_2)", known)
    level = pl.col("methylated") / pl.col("depth")
    calls = pl.concat(
        methloom.read_counts(real_data / name / file).select(
            pl.col("chrom").cast(pl.String), "position", sample=pl.lit(sample), level=level
        )
        for sample, file in sheet["sample", "file"].rows()
    )
    levels = calls.pivot("sample", values="level").drop("chrom", "position")
    baseline = upgma(mean_differences(levels.to_numpy().T), levels.columns)
    theirs = len(splits_in(known).keys() - splits_in(baseline).keys())
    score = scored(tree(real_data / name / "samples.csv", tmp_path), known)
    print(f"\n{name}: {score} of {len(splits_in(known))} splits; UPGMA misses {theirs}")
    assert score.missed <= theirs
