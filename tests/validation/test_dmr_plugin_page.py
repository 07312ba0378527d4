"""docs/plugins-dmr.md, followed in an environment that has nothing but methloom. Run with -s."""

import runpy
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

from dmr.studies import read
from dmr.workloads import generated
from doc_tools import REPOSITORY, follow

ZEROED = 0.3


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    """Those of the environment, once the page's package is installed and has passed its suites."""
    programs = tmp_path_factory.mktemp("env") / "bin"
    subprocess.run([sys.executable, "-m", "venv", programs.parent], check=True)
    subprocess.run([programs / "pip", "install", "--quiet", REPOSITORY], check=True)
    follow("docs/plugins-dmr.md", tmp_path_factory.mktemp("work"), programs)
    return programs


@pytest.mark.parametrize(
    ("generator", "options"),
    [("make_capture.py", "--bins 200000 --dmrs 400"), ("make_cohort.py", "--change 0.3")],
)
def test_the_zero_inflated_family_sees_through_zeroed_counts(
    programs, workloads, tmp_path, generator, options
):
    files = generated(workloads / generator, tmp_path, "--seed", 421, *options.split())
    table, rng = pl.read_csv(files["counts"], separator="\t"), np.random.default_rng(1)
    counts = table.select("^(case|control)_.*$")
    zeroed = table.with_columns(
        each * (rng.random(len(each)) >= ZEROED).astype(int) for each in counts
    )
    zeroed.write_csv(tmp_path / "zeroed.tsv", separator="\t")
    score, scores = runpy.run_path(workloads / "score_dmrs.py")["score"], {}
    for family in "negative-binomial", "zero-inflated":
        inputs = [
            "--samples",
            "samples.csv",
            "--counts",
            "zeroed.tsv",
            "--control",
            "control",
            "--no-report",
        ]
        command = [programs / "methloom", "dmr", *inputs, "--emission", family, "--out", family]
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
        scores[family] = score(tmp_path / "truth.bed", tmp_path / family / "dmrs.tsv")
    zero = dict(read(tmp_path / "zero-inflated" / "parameters.tsv").rows())["zero"]
    print(f"\n{generator}: zero {zero:.3f}, {scores}")
    assert zero == pytest.approx(ZEROED, abs=0.03)
    assert scores["zero-inflated"]["recall"] > scores["negative-binomial"]["recall"]
    assert scores["zero-inflated"]["false_share"] <= 0.075
