"""The demo, from a clean environment outside the checkout."""

import subprocess
import sys
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[2]


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_runs_the_demo_and_is_left_unwritten(source, tmp_path):
    def run(*command):
        return subprocess.run(
            command, cwd=tmp_path, check=True, capture_output=True, text=True
        ).stdout

    run(sys.executable, "-m", "venv", "env")
    package = f"git+{REPOSITORY.as_uri()}"
    if source == "wheel":
        run("env/bin/pip", "wheel", "--no-deps", REPOSITORY)
        (package,) = tmp_path.glob("*.whl")
    run("env/bin/pip", "install", package)
    installed = set((tmp_path / "env").rglob("*"))
    assert "The chains converged" in run("env/bin/methloom", "demo")
    assert set((tmp_path / "env").rglob("*")) == installed
