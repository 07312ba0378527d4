"""Every pipeline on a real engine, under the strict parser unless a test says otherwise."""

import gzip
import json
import os
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
import yaml

import methloom
from methloom.storage.reading import read_table
from wrappers.engines.nextflow_engine import ENGINES, REPOSITORY, nextflow, run_pipeline, tasks

DATA = REPOSITORY / "galaxy_tools" / "test-data"
HOSTILE = """it's "T" $(touch ran)"""
QUOTED = '"' + HOSTILE.replace('"', '""') + '"'
RESULTS = {
    "lineage": "lineage/branches.tsv",
    "compare": "compare/models.tsv",
    "dmr": "dmr/dmrs.tsv",
    "tree": "tree/clones.tsv",
    "study": "score/coverage.tsv",
}


@pytest.fixture
def cells(tmp_path):
    """Settings of a lineage study, whose sheet is as a spreadsheet might save it."""
    shutil.copytree(DATA, tmp_path / "my data")
    shutil.move(tmp_path / "my data/right.cov", tmp_path / "my data/it's $(touch ran).cov")
    sheet = tmp_path / "my data" / "cells.csv"
    sheet.write_text(
        "\N{BYTE ORDER MARK}Sample;File;Parent;Format\r\n"
        f"{QUOTED};it's $(touch ran).cov;001;\r\n"
        "001;stem.cov;;bismark-cov\r\n"
        "Müller;left.cov;001;\r\n"
    )
    return {"samples": str(sheet), "regions": str(DATA / "islands.bed")}


def flags(settings):
    return [part for key, value in settings.items() for part in (f"--{key}", value)]


def assert_same_results(scattered, single):
    names = [each.name for each in single.iterdir() if each.suffix in (".tsv", ".log", ".bed")]
    assert len(names) >= 2
    for name in names:
        assert (scattered / name).read_text() == (single / name).read_text(), name
    assert (scattered / "report.html").exists()
    assert not list(scattered.parents[1].rglob("ran"))


def test_strict_parser_accepts_every_file():
    lint = ["java", "-cp", ENGINES / "nextflow/*", Path(__file__).with_name("StrictLint.java")]
    files = [*REPOSITORY.glob("nextflow/**/*.nf"), *REPOSITORY.glob("nextflow/**/*.config")]
    report = subprocess.check_output([*lint, *files], text=True)
    assert report == f"{len(files)} files\n"


@pytest.mark.parametrize("pipeline", RESULTS)
def test_the_test_profile(pipeline, tmp_path):
    run_pipeline(pipeline, tmp_path, "-profile", "test", NXF_SYNTAX_PARSER="v1")
    assert len(read_table(tmp_path / "results" / RESULTS[pipeline])) >= 2
    versions = yaml.safe_load((tmp_path / "results" / "versions.yml").read_text())
    assert versions == {"methloom": version("methloom")}
    assert len(list((tmp_path / "results").iterdir())) == 2


@pytest.mark.parametrize("pipeline", RESULTS)
def test_stubs(pipeline, tmp_path):
    run_pipeline(pipeline, tmp_path, "-profile", "test", "-stub")
    assert (tmp_path / "results" / RESULTS[pipeline]).read_text() == ""


def test_lineage_equals_the_command_and_resumes(cells, tmp_path):
    arguments = [*flags(cells), "--sampler_chains", 3, "-profile", "local"]
    run_pipeline("lineage", tmp_path, *arguments)
    assert {f"CHAIN (chain{number})" for number in (1, 2, 3)} < tasks(tmp_path).keys()
    single = methloom.lineage(**cells, sampler={"chains": 3}, out=tmp_path / "single").out
    assert_same_results(tmp_path / "results/lineage", single)
    assert set(read_table(single / "branches.tsv")["node"]) == {HOSTILE, "Müller"}

    run_pipeline("lineage", tmp_path, *arguments, "-resume")
    assert {task["status"] for task in tasks(tmp_path).values()} == {"CACHED"}

    log = run_pipeline("lineage", tmp_path, *arguments, "--sampler_max_sweeps", 10, "-resume")
    cached = [name for name, task in tasks(tmp_path).items() if task["status"] == "CACHED"]
    assert [name.split()[0] for name in cached].count("METHLOOM_IMPORT") == 3
    assert "WARN: The chains did not converge" in log
    assert json.loads((tmp_path / "results/lineage/run.json").read_text())["converged"] is False
    assert "already holds results" in run_pipeline("lineage", tmp_path, *arguments, status=1)


def test_states_and_a_sampler_without_chains(tmp_path):
    settings = {"samples": DATA / "cells.csv", "model": "lyne"}
    run_pipeline("lineage", tmp_path, *flags(settings))
    single = methloom.lineage(**settings, out=tmp_path / "single").out
    assert_same_results(tmp_path / "results/lineage", single)


def test_a_methylseq_folder_under_a_sites_configuration(tmp_path):
    calls = tmp_path / "methylseq/bismark/methylation_calls/methylation_coverage"
    calls.mkdir(parents=True)
    rows = ["sample,file"]
    for cell in ("stem", "left", "right"):
        file = calls / f"{cell}_1_val_1_bismark_bt2_pe.deduplicated.bismark.cov.gz"
        file.write_bytes(gzip.compress((DATA / f"{cell}.cov").read_bytes()))
        rows.append(f"{cell},{file}")
    (tmp_path / "sheet.csv").write_text("\n".join(rows))
    (tmp_path / "site.config").write_text(
        "params { config_profile_description = 'Ours'\n max_cpus = 2\n scratch_queue = 'short' }"
    )
    settings = {"tree": DATA / "tree.nwk", "regions": DATA / "islands.bed", "model": "lyne"}
    run_pipeline("lineage", tmp_path, "-c", "site.config", "--input", "methylseq", *flags(settings))
    single = methloom.lineage(samples=tmp_path / "sheet.csv", **settings, out=tmp_path / "one").out
    assert_same_results(tmp_path / "results/lineage", single)
    assert "<td>islands.bed</td>" in (tmp_path / "results/lineage/report.html").read_text()


def test_compare_equals_the_command(cells, tmp_path):
    settings = cells | {"test_replicates": 3}
    run_pipeline("compare", tmp_path, *flags(settings), "--parts", 2)
    single = methloom.run(analysis="compare", **settings, out=tmp_path / "single").out
    assert len(read_table(single / "iwe_test.tsv")) == 4
    assert_same_results(tmp_path / "results/compare", single)


def test_dmr_equals_the_command(tmp_path):
    groups = {"control": QUOTED, "case": "Müller"}
    rows = [
        f"{n}{key},{group},{DATA}/{key}_{n}.bed,site{n}\n"
        for key, group in groups.items()
        for n in "12"
    ]
    (tmp_path / "groups.csv").write_text("sample,group,file,site\n" + "".join(rows))
    settings = {"samples": tmp_path / "groups.csv", "control": HOSTILE, "genes": DATA / "genes.bed"}
    settings |= {"covariates": "site", "regions": DATA / "genes.bed"}
    run_pipeline("dmr", tmp_path, *flags(settings), "--tracks", "false")
    assert sum(name.startswith("METHLOOM_COUNT") for name in tasks(tmp_path)) == 4
    assert_same_results(
        tmp_path / "results/dmr", methloom.dmr(**settings, out=tmp_path / "one").out
    )
    assert not list(tmp_path.glob("results/dmr/*.bw"))
    assert len(read_table(tmp_path / "results/dmr/regions.tsv")) == 2


@pytest.fixture
def bisulfite(tmp_path):
    rows = [f"{path.stem},{path.stem[:-2]},{path}\n" for path in sorted(DATA.glob("c*_?.cov"))]
    (tmp_path / "sheet.csv").write_text("sample,group,file\n" + "".join(rows))
    return tmp_path / "sheet.csv"


@pytest.mark.parametrize(("pipeline", "settings"), [("dmr", {"control": "control"}), ("tree", {})])
def test_per_cpg_calls_equal_the_command(pipeline, settings, bisulfite, tmp_path):
    run_pipeline(pipeline, tmp_path, "--input", bisulfite, *flags(settings))
    assert sum(name.startswith("METHLOOM_IMPORT") for name in tasks(tmp_path)) == 4
    single = methloom.run(analysis=pipeline, samples=bisulfite, **settings, out=tmp_path / "one")
    assert_same_results(tmp_path / "results" / pipeline, single.out)


def test_a_tree_is_inferred_once(tmp_path):
    rows = [f"{cell},{DATA}/{cell}.cov\n" for cell in ("stem", "left", "right")]
    (tmp_path / "sheet.csv").write_text("sample,file\n" + "".join(rows))
    settings = {"samples": tmp_path / "sheet.csv", "regions": DATA / "islands.bed"}
    run_pipeline("lineage", tmp_path, *flags(settings), "--sampler_chains", 2, "--skip_import")
    assert "INFER_TREE (inferred)" in tasks(tmp_path)
    chains = [json.loads(path.read_text()) for path in tmp_path.glob("work/*/*/chain?/run.json")]
    assert [bool(each["configuration"]["inferred_tree"]) for each in chains] == [True, True]
    single = methloom.lineage(**settings, sampler={"chains": 2}, out=tmp_path / "single").out
    assert_same_results(tmp_path / "results/lineage", single)


def test_study_equals_the_commands(tmp_path):
    run_pipeline("study", tmp_path, "-profile", "test")
    for number in (1, 2):
        size = {"tips": 3, "islands": 20, "max_sites": 40}
        truth = tmp_path / "truths" / f"study{number}"
        methloom.simulate_lineage(**size, from_priors=True, seed=1 + number, out=truth)
        fit = tmp_path / "fits" / truth.name
        sampler = {"chains": 2, "target_ess": 100}
        methloom.run(truth / "analysis.yaml", sampler=sampler, report=False, out=fit)
    folders = {"truths": tmp_path / "truths", "results": tmp_path / "fits"}
    single = methloom.run(analysis="score", **folders, out=tmp_path / "single").out
    scattered = tmp_path / "results/score"
    assert (scattered / "estimates.tsv").read_text() == (single / "estimates.tsv").read_text()


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--help"], 0, "--sampler_target_ess INTEGER"),
        (["--sampler_chain", 2], 1, "Did you mean --sampler_chains?"),
        ([], 1, "Give a sample sheet or a results folder of nf-core/methylseq with --input"),
        (
            ["--input", DATA / "cells.csv", "--sampler_chains", 0],
            1,
            "--sampler_chains: 0 is less",
        ),
        (["--input", DATA / "tree.nwk"], 1, "Error: tree.nwk, line 1: there is no column 'sample'"),
    ],
)
def test_messages(arguments, status, message, tmp_path):
    assert message in run_pipeline("lineage", tmp_path, *arguments, status=status)


@pytest.mark.parametrize(
    ("profile", "line"),
    [
        ("conda", "conda.enabled = true"),
        ("docker", "docker.enabled = true"),
        ("singularity", "singularity.enabled = true"),
        ("slurm", "process.executor = 'slurm'"),
    ],
)
def test_profiles_resolve(profile, line, tmp_path):
    pipeline = REPOSITORY / "nextflow/pipelines/lineage"
    assert line in nextflow(tmp_path, "config", "-flat", "-profile", profile, pipeline)


def test_an_outside_rate_matrix(cells, tmp_path):
    with_example = {"PYTHONPATH": str(ENGINES / "example")}
    export = [sys.executable, "-m", "methloom", "export", "nextflow", "--out", tmp_path / "nf"]
    subprocess.run(export, env=os.environ | with_example, check=True)
    settings = cells | {"model_substitution": "stepwise", "sampler_chains": 2}
    run_pipeline("lineage", tmp_path, *flags(settings), root=tmp_path / "nf", **with_example)
    run = json.loads((tmp_path / "results/lineage/run.json").read_text())
    assert run["configuration"]["model"]["substitution"]["name"] == "stepwise"


def test_the_module_of_an_outside_analysis(tmp_path):
    with_package = {"PYTHONPATH": str(REPOSITORY / "tests/wrappers/outside_package")}
    export = [sys.executable, "-m", "methloom", "export", "nextflow", "--out", tmp_path]
    subprocess.run(export, env=os.environ | with_package, check=True)
    (tmp_path / "sheet.csv").write_text("sample,file\na,tree.nwk\n")
    (tmp_path / "main.nf").write_text(f"""
        include {{ METHLOOM_FILE_SIZES }} from './modules/methloom/file-sizes/main'
        workflow {{
            METHLOOM_FILE_SIZES([[id: 'sizes'], file('sheet.csv'), file('{DATA}/tree.nwk'), []], [])
        }}
    """)
    nextflow(tmp_path, "run", "main.nf", **with_package)
    (table,) = tmp_path.glob("work/*/*/sizes/sizes.tsv")
    assert table.read_text() == "a\t1\n"
