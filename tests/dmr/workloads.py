"""Running the generators and baselines that share no code with methloom."""

import shutil
import subprocess
import sys

import numpy as np
import pytest


def generated(script, folder, *options):
    """Returns the settings that analyse the study."""
    subprocess.run([sys.executable, script, folder, *map(str, options)], check=True)
    return {"samples": folder / "samples.csv", "counts": folder / "counts.tsv.gz"}


def edger(workloads, files):
    if not shutil.which("Rscript"):
        pytest.skip("the baseline needs R and edgeR")
    out = files["counts"].with_name("edger.tsv")
    script = workloads / "edger_windows.R"
    subprocess.run(
        ["Rscript", script, files["counts"], files["samples"], "control", out], check=True
    )
    return out


def mean(scores, key):
    return np.mean([score[key] for score in scores])
