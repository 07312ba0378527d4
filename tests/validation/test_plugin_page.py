"""docs/plugins.md, followed in an environment that has nothing but methloom."""

import json
import subprocess
import sys

from doc_tools import REPOSITORY, follow


def test_the_plugin_page_yields_a_working_plugin(tmp_path):
    programs, work = tmp_path / "env" / "bin", tmp_path / "work"
    subprocess.run([sys.executable, "-m", "venv", programs.parent], check=True)
    subprocess.run([programs / "pip", "install", "--quiet", REPOSITORY], check=True)
    work.mkdir()
    follow("docs/plugins.md", work, programs)
    model = json.loads((work / "by-yaml" / "run.json").read_text())["configuration"]["model"]
    assert model["substitution"] == {"name": "stepwise", "log_sd": 0.5}
