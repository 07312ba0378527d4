"""The exported tools and workflows on a real Galaxy, with two outside packages installed."""

import json
import os
import random
import re
import subprocess
import sys
from pathlib import Path

import pytest
from bioblend import ConnectionError as Refused
from playwright.sync_api import expect

from wrappers.engines.galaxy_browser import (
    browser_page,
    choose,
    chosen,
    field,
    import_workflow,
    run_workflow,
    visit,
)
from wrappers.engines.galaxy_history import History
from wrappers.engines.galaxy_server import URL, galaxy_server, tool_files
from wrappers.engines.processes import wait_until

COMMITTED = Path(__file__).parents[3] / "galaxy_tools"
ENGINES = Path(os.environ["ENGINES"]).absolute()
METHLOOM = Path(os.environ["METHLOOM"]).absolute()
PLANEMO = Path(sys.executable).with_name("planemo")
WORKFLOWS = sorted(COMMITTED.glob("workflows/*.gxwf.yml"))
SCREENSHOTS = ENGINES / "screenshots"
WITH_EXAMPLE = {"PYTHONPATH": f"{ENGINES}/example:{Path(__file__).parents[1]}/outside_package"}
HOSTILE = """it's "T" $(id)"""


@pytest.fixture(scope="module")
def tools(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tools")
    export = [METHLOOM, "export", "galaxy", "--out", folder]
    subprocess.run(export, env=os.environ | WITH_EXAMPLE, check=True)
    return folder


@pytest.fixture(scope="module")
def galaxy(tools, tmp_path_factory):
    environment = {"PATH": f"{METHLOOM.parent}:$PATH", **WITH_EXAMPLE}
    folder = tmp_path_factory.mktemp("galaxy")
    with galaxy_server(ENGINES / "galaxy", folder, tools, environment) as client:
        yield client


@pytest.mark.parametrize("path", [*tool_files(COMMITTED), *WORKFLOWS], ids=lambda path: path.name)
def test_with_planemo(path, galaxy, tools, tmp_path):
    server = ["--engine", "external_galaxy", "--galaxy_url", URL, "--no_shed_install"]
    keys = ["--galaxy_admin_key", galaxy.key, "--galaxy_user_key", galaxy.key]
    command = [PLANEMO, "test", *server, *keys, tools / path.relative_to(COMMITTED)]
    subprocess.run(command, cwd=tmp_path, check=True)
    summary = json.loads((tmp_path / "tool_test_output.json").read_text())["summary"]
    assert summary["num_tests"] > 0
    assert summary["num_failures"] + summary["num_errors"] + summary["num_skips"] == 0


def data(*names):
    return {name: (COMMITTED / "test-data" / name).read_text() for name in names}


def replicates(cell):
    """Two coverage files, between which the reads of one are shared out at random."""
    draw, texts = random.Random(1).binomialvariate, ["", ""]
    for *place, _, methylated, unmethylated in map(str.split, CALLS[f"{cell}.cov"].splitlines()):
        reads = int(methylated), int(unmethylated)
        first = [draw(each, 0.5) for each in reads]
        for i, (m, u) in enumerate([first, (reads[0] - first[0], reads[1] - first[1])]):
            if m + u:
                texts[i] += "\t".join([*place, f"{100 * m / (m + u):g}", str(m), str(u)]) + "\n"
    return {f"{cell}_{i}.cov": text for i, text in enumerate(texts, start=1)}


CALLS = data("stem.cov", "left.cov", "right.cov")
REPLICATES = data("stem.cov", "right.cov") | replicates("left")
CAPTURES = data("control_1.bed", "control_2.bed", "case_1.bed", "case_2.bed")
PER_CPG = data("control_1.cov", "control_2.cov", "case_1.cov", "case_2.cov")
DATASETS = data("tree.nwk", "islands.bed", "groups.csv") | {
    "nodes.csv": "sample,node\nstem,\nleft_1,left\nleft_2,left\nright,\n",
    "typo.csv": "# Our cells\n\nsample,node,time\nstem,,0\n\nleft,,2\nright,,3 days\n",
    "two.csv": "sample\nstem\nleft\n",
    "other.nwk": "(Left_cell,Right_cell)stem;\n",
}
COLLECTIONS = {
    "Calls": CALLS,
    "Replicates": REPLICATES,
    "Captures": CAPTURES,
    "Bisulfite": PER_CPG,
    "Two by two": replicates("left") | replicates("right"),
}


@pytest.fixture(scope="module")
def history(galaxy):
    """The tests share it, so that forms meet earlier outputs, as they do in real use."""
    return History(galaxy, "Blood cells", DATASETS, COLLECTIONS)


@pytest.fixture(scope="module")
def page(galaxy):
    with browser_page() as page:
        yield page


@pytest.fixture
def study(history):
    """The lineage form, filled in rightly."""
    return {
        "files": history.items["Calls"],
        "tree_source__tree": history.items["tree.nwk"],
        "regions_source__regions": history.items["islands.bed"],
    }


ALONG_THE_TREE = {"tree": "tree.nwk", "islands": "islands.bed"}
BY_THE_COMMAND = ["--tree", "tree.nwk", "--regions", "islands.bed"]
RUNS = {
    # workflow: its inputs, the single command, its sheet's first columns, and a table to compare
    "lineage": (
        {"calls": "Replicates", "sheet": "nodes.csv", **ALONG_THE_TREE},
        ["lineage", *BY_THE_COMMAND],
        DATASETS["nodes.csv"],
        "branches",
    ),
    "compare": (
        {"calls": "Calls", **ALONG_THE_TREE},
        ["compare", *BY_THE_COMMAND],
        "sample\nstem\nleft\nright\n",
        "models",
    ),
    "dmr": (
        {"reads": "Captures", "control": "control"},
        ["dmr", "--control", "control"],
        DATASETS["groups.csv"],
        "dmrs",
    ),
    "dmr_per_cpg": (
        {"calls": "Bisulfite", "sheet": "groups.csv", "control": "control"},
        ["dmr", "--control", "control"],
        DATASETS["groups.csv"],
        "dmrs",
    ),
    "tree": ({"calls": "Bisulfite"}, ["tree"], DATASETS["groups.csv"], "branches"),
}


def by_the_command(command, sheet, files, folder):
    """Each sample's file is the one that is named like it."""
    for name, text in (DATASETS | files).items():
        (folder / name).write_text(text)
    by_sample = {"sample": "file"} | {name.partition(".")[0]: name for name in files}
    rows = [f"{row},{by_sample[row.partition(',')[0]]}\n" for row in sheet.splitlines()]
    (folder / "samples.csv").write_text("".join(rows))
    arguments = [*command, "--samples", "samples.csv", "--out", "out"]
    subprocess.run([METHLOOM, *arguments], cwd=folder, check=True)
    return folder / "out"


@pytest.mark.parametrize("file", WORKFLOWS, ids=lambda path: path.name)
def test_a_workflow_in_the_browser_equals_the_command(file, tools, history, page, tmp_path):
    name, galaxy = file.name.partition(".")[0], history.galaxy
    inputs, command, sheet, table = RUNS[name]
    earlier = {job["id"] for job in history.jobs()}

    def last_step():
        return [job for job in history.jobs(command[0]) if job["id"] not in earlier]

    import_workflow(page, history, tools / "workflows" / file.name)
    workflow = max(galaxy.workflows.get_workflows(), key=lambda each: each["create_time"])
    run_workflow(page, workflow["id"], inputs, SCREENSHOTS / f"workflow-{name}.png")
    wait_until(last_step, 300, every=2)
    job = history.finished(last_step()[0])
    assert job["state"] == "ok", job["tool_stderr"]
    files = next(COLLECTIONS[each] for each in inputs.values() if each in COLLECTIONS)
    single = by_the_command(command, sheet, files, tmp_path)
    assert history.text(job, table) == (single / f"{table}.tsv").read_text()
    report = re.sub(r"<style>.*|<[^>]*>", " ", history.text(job, "report"), flags=re.DOTALL)
    prose = report.partition("Files read")[0]
    assert not re.findall(r"--[a-z-]+|\w+\.(?:tsv|json|svg)|/job", prose)


def test_the_lineage_form_in_a_browser(history, page):
    visit(page, history, "?tool_id=methloom_lineage")
    expect(chosen(field(page, "tree_source|tree"))).to_contain_text("Nothing selected")
    expect(chosen(field(page, "regions_source|regions"))).not_to_contain_text("Switches")
    choose(field(page, "files"), ": Calls")
    choose(field(page, "tree_source|source"), "Type it here")
    newick = """((left,right)'it''s "T" $(id)')stem;"""
    field(page, "tree_source|newick").locator("textarea").fill(newick)
    choose(field(page, "regions_source|source"), "Find the CpG islands")
    choose(field(page, "genome|source"), "A built-in genome")
    expect(field(page, "genome|build")).to_contain_text("A tiny genome")
    page.screenshot(path=SCREENSHOTS / "form.png")

    page.locator(".portlet-header").get_by_text("Advanced options").click()
    choose(field(page, "method|advanced|model|substitution|name"), "stepwise")
    field(page, "method|advanced|model|substitution|log_sd").wait_for()
    page.screenshot(path=SCREENSHOTS / "plugin.png")
    # Too short to converge, so that the warning shows.
    choose(field(page, "method|advanced|sampler|name"), "rjmcmc")
    field(page, "method|advanced|sampler|max_sweeps").locator("input").fill("20")
    earlier = len(history.jobs("lineage"))
    page.locator("#execute").first.click()

    wait_until(lambda: len(history.jobs("lineage")) > earlier)
    job = history.finished(max(history.jobs("lineage"), key=lambda job: job["create_time"]))
    assert job["exit_code"] == 3
    assert "stepwise" in history.text(job, "run")
    outputs = {name: history.output(job, name) for name in job["outputs"]}
    assert "did not converge" in outputs["branches"]["misc_info"]
    assert {each["genome_build"] for each in outputs.values()} == {"tiny"}
    assert {each["name"].partition(":")[0]: each["extension"] for each in outputs.values()} == {
        **{"Report": "html", "Record of the run": "json", "Tree": "newick"},
        **dict.fromkeys(["Branches", "Switches", "Parameters", "Samples"], "tabular"),
    }

    page.goto(f"{URL}/datasets/{outputs['report']['id']}/preview")
    report = page.frame_locator('iframe[src*="/display"]')
    expect(report.get_by_text(HOSTILE).first).to_be_visible()
    expect(report.get_by_text('Raise "Maximum sweeps" (under Advanced options')).to_be_visible()
    page.locator(f"#dataset-{outputs['report']['id']} .content-title").click()
    page.get_by_text("WARNING: the chains did not converge").first.wait_for()
    page.screenshot(path=SCREENSHOTS / "report.png")


def test_the_dmr_form_preselects_no_group_and_needs_both(history, page):
    visit(page, history, "?tool_id=methloom_dmr")
    choose(field(page, "design|source"), "Two collections")
    for group in ("control", "case"):
        expect(chosen(field(page, f"design|{group}_files"))).to_contain_text("Nothing selected")
    page.screenshot(path=SCREENSHOTS / "dmr-form.png")
    with pytest.raises(Refused, match="at least 1 datasets are required"):
        history.run("dmr", design__source="groups", design__control_files=history.items["Calls"])


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ({"sheet": "typo.csv"}, "Error: typo.csv, line 7: time '3 days' is not a plain number"),
        ({"tree_source__tree": "other.nwk"}, "Did you mean 'Left_cell'? Nor are these: 'right'."),
        (
            {"regions_source__source": "genome"},
            'Error: islands are needed: give "Regions", or "Reference genome" to find them in',
        ),
    ],
    ids=["sheet", "tree", "regions"],
)
def test_what_galaxy_shows_for_a_mistake(mistake, message, study, history, page, request):
    given = {key: history.items.get(value, value) for key, value in mistake.items()}
    report = history.output(history.run("lineage", **study | given), "report")
    assert report["state"] == "error"
    assert "/" not in report["misc_info"]
    visit(page, history, "")
    page.locator(f"#dataset-{report['id']} .content-title").click()
    expect(page.locator(f"#dataset-{report['id']}")).to_contain_text(message)
    page.screenshot(path=SCREENSHOTS / f"mistake-{request.node.callspec.id}.png")


def test_an_element_that_the_sheet_leaves_out_and_a_model_without_events(study, history):
    method = {"method__preset": "paper", "method__advanced__model__name": "sse-only"}
    job = history.run("lineage", **study, **method, sheet=history.items["two.csv"])
    warning = "Left out, as the sample sheet does not name them: 'right.cov'."
    assert warning in json.loads(history.text(job, "run"))["warnings"]
    assert warning.replace("'", "&#39;") in history.text(job, "report")
    assert "events" not in job["outputs"]
    assert all(history.output(job, name)["file_size"] for name in job["outputs"])


def test_replicates_that_galaxy_took_for_read_pairs(study, history):
    files = history.elements(history.items["Replicates"])

    def pair(name, **members):
        inner = [{"name": k, "src": "hda", "id": files[v]["id"]} for k, v in members.items()]
        nested = {"src": "new_collection", "collection_type": "paired_or_unpaired"}
        return {"name": name, **nested, "element_identifiers": inner}

    pairs = [pair("left", forward="left_1.cov", reverse="left_2.cov")]
    pairs += [pair(name, unpaired=name) for name in ("stem.cov", "right.cov")]
    description = {"name": "Pairs", "collection_type": "list:paired_or_unpaired"}
    made = history.galaxy.histories.create_dataset_collection(
        history.id, description | {"element_identifiers": pairs}
    )
    study["files"] = {"src": "hdca", "id": made["id"]}
    job = history.run("lineage", **study, method__advanced__model__name="lyne")
    rows = {tuple(row.split("\t")[:2]) for row in history.text(job, "sample_table").splitlines()}
    assert {("left_1", "left"), ("left_2", "left"), ("stem", "stem")} < rows


def test_tracks_take_the_build(history):
    job = history.run(
        "dmr",
        design__source="sheet",
        design__files=history.items["Two by two"],
        design__control="left",
        genome__source="built_in",
        genome__build="tiny",
    )
    assert job["state"] == "ok", job["tool_stderr"]
    tracks = history.elements(job["output_collections"]["tracks"]).values()
    shown = [history.galaxy.datasets.show_dataset(each["id"]) for each in tracks]
    assert {(each["extension"], each["genome_build"]) for each in shown} == {("bigwig", "tiny")}


def test_an_outside_analysis(history):
    job = history.run("file_sizes", files=history.items["Calls"], advanced__method="bytes")
    sizes = history.elements(job["output_collections"]["results"])["sizes.tsv"]
    assert sizes["file_ext"] == "tabular"
    table = history.galaxy.datasets.download_dataset(sizes["id"]).decode()
    assert f"left\t{len(CALLS['left.cov'])}\n" in table


def test_inputs_keep_their_type(history):
    """Galaxy takes coverage files for intervals, and a conversion to BED would drop the counts."""
    calls = history.items["Calls"]
    history.run("dmr", design__files=calls, design__control="stem")
    assert {each["file_ext"] for each in history.elements(calls).values()} == {"interval"}
    assert not [job for job in history.jobs() if job["tool_id"].startswith("CONVERTER")]
