"""Reports in a real browser: no text meets other text or an edge, and no page is large.

Needs `chromium` on the PATH. Add --basetemp=DIR to keep the pages, and look at them.
"""

import html
import json
import os
import re
import subprocess
import sys
from base64 import b64encode

import pytest

import methloom
from methloom.storage.reading import read_table
from report_tools import AWKWARD, QUICK, capture_study, lineage_study, with_times, write_genes

MOST_BYTES = 10_000_000
LONG_NAMES = [f"Megakaryocyte-erythroid_progenitor_WWW_of_donor_{k}" for k in range(6)]
FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --window-size=1000,800 --dump-dom"
)
# Each figure is put into the page as SVG, so that the boxes of its texts can be measured.
MEASURE = """<script>
const faults = [], page = document.documentElement;
if (page.scrollWidth > page.clientWidth) faults.push("the page scrolls sideways");
for (const details of document.querySelectorAll("details")) details.open = true;
for (const table of document.querySelectorAll(".wide"))
  if (table.scrollWidth > table.clientWidth) faults.push("wide: " + table.innerText.slice(0, 40));
for (const image of document.querySelectorAll("img")) {
  const bytes = Uint8Array.from(atob(image.src.split(",")[1]), letter => letter.charCodeAt(0));
  const file = new DOMParser().parseFromString(new TextDecoder().decode(bytes), "image/svg+xml");
  const svg = document.body.appendChild(file.documentElement), edge = svg.getBoundingClientRect();
  const texts = [...svg.querySelectorAll("text")].map(
    text => [text.textContent, text.getBoundingClientRect()]);
  if (!texts.length) faults.push(`${image.alt}: is empty`);
  texts.forEach(([name, a], index) => {
    if (a.left < edge.left || a.right > edge.right || a.top < edge.top || a.bottom > edge.bottom)
      faults.push(`${image.alt}: '${name}' is cut off`);
    for (const [other, b] of texts.slice(0, index))
      if (Math.min(a.right, b.right) - Math.max(a.left, b.left) > 0
          && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 2)  // a line's own leading
        faults.push(`${image.alt}: '${name}' meets '${other}'`);
  });
}
document.body.innerHTML = "<pre></pre>";
document.querySelector("pre").textContent = JSON.stringify(faults);
</script>"""


def layout_faults(page, scratch):
    probe = scratch / "probe.html"
    probe.write_text(page.replace("</body>", MEASURE + "</body>"))
    as_root = ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = ["chromium", *FLAGS.split(), *as_root, f"--user-data-dir={scratch / 'profile'}"]
    shown = subprocess.run([*command, probe.as_uri()], capture_output=True, text=True, check=True)
    return json.loads(html.unescape(re.search("<pre>(.*)</pre>", shown.stdout)[1]))


def check(results):
    page = results.out / "report.html"
    print(f"\n{page}: {page.stat().st_size / 1e6:.2f} MB")
    assert page.stat().st_size < MOST_BYTES
    assert layout_faults(page.read_text(), results.out.parent) == []


def test_the_measure_finds_faults(tmp_path):

    texts = '<text y="20">one</text><text y="22">two</text><text x="90" y="50">three</text>'
    svg = f'<svg xmlns="http://www.w3.org/2000/svg" width="99" height="99">{texts}</svg>'
    image = f'<img alt="a" src="data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}">'
    faults = layout_faults(f"<body>{image}</body>", tmp_path)
    assert faults == ["a: 'two' meets 'one'", "a: 'three' is cut off"]


ANALYSES = {"lineage": {}, "compare": {"test_replicates": 9, "test_islands": 10}}
LINEAGES = {
    "2 nodes": {"names": "ab"},
    "13 nodes": {"islands": 100},
    "201 nodes": {"tips": 101, "sampled": "all", "islands": 15, "iwe_rate": 0.1},
    "awkward names": {"names": AWKWARD},
    "long names": {"names": LONG_NAMES},
}


@pytest.mark.parametrize("analysis", ANALYSES)
@pytest.mark.parametrize("study", LINEAGES.values(), ids=LINEAGES)
def test_simulated_lineages(analysis, study, tmp_path):
    files = with_times(lineage_study(tmp_path, **study)) | ANALYSES[analysis]
    check(methloom.run(analysis=analysis, **files, sampler=QUICK, out=tmp_path / "out"))


@pytest.mark.parametrize("analysis", ANALYSES)
def test_real_lineage(analysis, real_data, tmp_path):
    blood = real_data / "bock2012_mouse_rrbs"
    files = {"samples": "samples.csv", "regions": "islands.bed", "tree": "blood.nwk"}
    files = {key: blood / name for key, name in files.items()}
    check(methloom.run(analysis=analysis, **files, **ANALYSES[analysis], out=tmp_path / "out"))


def test_an_inferred_tree_with_branch_rates(tmp_path):
    files = lineage_study(tmp_path, tips=12, islands=60) | {"tree": None}
    model = {"branch_rates": True}
    check(methloom.lineage(**files, model=model, sampler=QUICK, out=tmp_path / "out"))


def test_a_point_estimate_from_real_states(real_data, tmp_path):
    study = real_data / "lyne_bock2012_states"
    table = study / "states.tsv.gz"
    rows = [f"{name},{table},states-123\n" for name in read_table(table).columns]
    (tmp_path / "samples.csv").write_text("".join(["sample,file,format\n", *rows]))
    files = {"samples": tmp_path / "samples.csv", "tree": study / "blood.nwk"}
    check(methloom.lineage(**files, model="lyne", out=tmp_path / "out"))


CAPTURES = {
    "awkward names": {"names": AWKWARD, "groups": AWKWARD[:2]},
    "long names": {"names": LONG_NAMES, "groups": LONG_NAMES[:2]},
    "2 samples": {"controls": 1, "cases": 1},
    "85 samples": {"controls": 10, "cases": 75},
}


@pytest.mark.parametrize("study", CAPTURES.values(), ids=CAPTURES)
def test_simulated_captures(study, tmp_path):
    genes = write_genes(tmp_path / "genes.bed")
    check(methloom.dmr(**capture_study(tmp_path, **study), genes=genes, out=tmp_path / "out"))


@pytest.mark.parametrize(("planted", "found"), [(0, range(1)), (2600, range(50_000, 70_000))])
def test_no_regions_and_very_many(planted, found, workloads, tmp_path):
    size = ["--chromosomes", 24 if planted else 1, "--bins", 300_000, "--variation", 0.1]
    command = [sys.executable, workloads / "make_capture.py", tmp_path, "--dmrs", planted, *size]
    subprocess.run(list(map(str, [*command, "--replicates", 4, 4])), check=True)
    files = {"samples": tmp_path / "samples.csv", "counts": tmp_path / "counts.tsv.gz"}
    results = methloom.dmr(**files, control="control", tracks=False, out=tmp_path / "out")
    assert len(results.dmrs) in found
    check(results)


@pytest.mark.parametrize("preset", [None, "paper"])
def test_real_capture(preset, real_data, tmp_path):
    study = real_data / "chavez2010_medip_chr22"
    files = {"samples": study / "samples.csv", "counts": study / "counts_100bp.tsv.gz"}
    (tmp_path / "genes.bed").write_text("chr22\t31700000\t31750000\tENSG00000100105\t0\t-\n")
    files |= dict.fromkeys(["genes", "regions"], tmp_path / "genes.bed")
    check(methloom.dmr(**files, control="hESC", preset=preset, out=tmp_path / "out"))
