"""The pages on plugins, followed in an environment that has nothing but methloom."""

import json
import subprocess
import sys

import numpy as np
import pytest

from doc_tools import REPOSITORY, follow
from lineage_tools import table


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("env")
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin" / "pip", "install", "--quiet", REPOSITORY], check=True)
    return folder / "bin"


def test_the_first_page_yields_a_working_plugin(programs, tmp_path):
    follow("docs/plugins.md", tmp_path, programs)
    model = json.loads((tmp_path / "by-yaml" / "run.json").read_text())["configuration"]["model"]
    assert model["substitution"] == {"name": "stepwise", "log_sd": 0.5}


def test_an_outside_reader_and_analysis(programs, tmp_path):
    follow("docs/plugins-analyses.md", tmp_path, programs)
    assert len(table(tmp_path / "means" / "means.tsv")) == 13


def test_gain_loss_and_an_extra_parameter_are_recovered(programs, tmp_path):
    follow("docs/plugins-lineage.md", tmp_path, programs)
    for study, fit, quantity in [
        ("drifting", "drift", lambda x: x["gain"] / x["loss"]),
        ("myeloid", "clade", lambda x: x["speed_up"]),
    ]:
        truth = quantity(json.loads((tmp_path / study / "truth.json").read_text()))
        low, high = np.quantile(quantity(table(tmp_path / fit / "chain1.log")), [0.025, 0.975])
        print(f"\n{study}: {truth:.3f}, estimated as {low:.3f} to {high:.3f}")
        assert low < truth < high < 3 * low


def test_an_outside_tree_builder(programs, tmp_path):
    follow("docs/plugins-trees.md", tmp_path, programs)
    assert table(tmp_path / "by-upgma" / "clones.tsv")["clone"].n_unique() == 3
