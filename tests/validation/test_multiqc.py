"""MultiQC itself, installed apart, reads the custom-content files."""

import html
import json
import subprocess
import sys

import methloom
from report_tools import AWKWARD, QUICK, capture_study, lineage_study


def test_multiqc_shows_a_section_for_each_run_and_names_as_text(tmp_path):
    programs, runs = tmp_path / "env" / "bin", tmp_path / "runs"
    subprocess.run([sys.executable, "-m", "venv", programs.parent], check=True)
    subprocess.run([programs / "pip", "install", "--quiet", "multiqc"], check=True)
    cells = lineage_study(tmp_path / "cells", AWKWARD)
    capture = capture_study(tmp_path, AWKWARD, groups=("<u>normal", "tumour"))
    methloom.lineage(**cells, sampler=QUICK, out=runs / "lineage")
    for fdr in 0.05, 0.01:
        methloom.dmr(**capture, fdr=fdr, out=runs / str(fdr))

    command = [programs / "multiqc", "--strict", "--no-version-check", "--no-ai", runs]
    subprocess.run(command, cwd=tmp_path, check=True)
    data = json.loads((tmp_path / "multiqc_data" / "multiqc_data.json").read_text())
    tables = [rows for name, rows in data["report_saved_raw_data"].items() if "methloom" in name]
    trimmed = {name.strip("_") for name in AWKWARD}  # as MultiQC does to every sample's name
    assert [set(map(html.unescape, rows)) for rows in tables] == [trimmed] * 3
    page = (tmp_path / "multiqc_report.html").read_text()
    assert "<b>root" not in page
    assert "<u>normal" not in page
