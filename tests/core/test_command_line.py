import os
import subprocess
import sys
from pathlib import Path

import pytest

from lineage_tools import installed, methloom_command
from methloom.core.analysis import configure
from methloom_export.export import Export

REPOSITORY = Path(__file__).parents[2]


@pytest.mark.parametrize("arguments", [["--help"], ["lineage", "--help"], ["plugins"]])
def test_help_imports_nothing_heavy(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "methloom", *arguments]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert "methloom.cli" in imported
    assert not imported & {"numba", "polars", "scipy", "pysam", "matplotlib"}


def test_plugins_prints_every_name_whole():
    listing = methloom_command("plugins", env=os.environ | {"COLUMNS": "20"}).stdout
    for plugin in installed().offers():
        assert f"\n  {plugin.name} " in listing


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["lineage", "--out", "x"], "'samples' is required"),
        (["lineage", "--sample", "x"], "--samples"),
        (["lineage", "--set", "seed"], "KEY=VALUE"),
        (["lineage", "--samples", "none.csv", "--out", "x"], "none.csv"),
        (["run", "none.yaml"], "none.yaml"),
        (["simulate", "lineage", "--islands", "many", "--out", "x"], "islands: 'many'"),
    ],
)
def test_bad_calls_exit_2_and_write_nothing(arguments, message, tmp_path):
    run = methloom_command(*arguments, cwd=tmp_path)
    assert (run.returncode, list(tmp_path.iterdir())) == (2, [])
    assert message in run.stderr
    assert "Traceback" not in run.stderr


def test_demo(tmp_path):
    run = methloom_command("demo", cwd=tmp_path)
    assert run.returncode == 0, run.stderr
    assert "The chains converged" in run.stdout
    for table in ("lineage/events.tsv", "dmr/dmrs.tsv"):
        assert len((tmp_path / "demo" / table).read_text().splitlines()) > 10


@pytest.mark.parametrize("name", installed().all(Export))
def test_generated_files_are_current(name, monkeypatch):
    monkeypatch.chdir(REPOSITORY)
    export = configure(name, [], installed())
    for path, text in export.files(installed()).items():
        assert (export.out / path).read_text(encoding="utf-8") == text, "run `make generated`"
