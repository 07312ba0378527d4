"""`lineage` and `simulate lineage`, as users call them."""

import json
import shutil
import subprocess
import sys

import dendropy
import numpy as np
import polars as pl
import pytest

import methloom
from lineage_tools import KERNEL_PAIRS, as_flags, methloom_command, study_files, table

QUICK = {"chains": 2, "target_ess": 100}

NODES = ["NA", "A_1", "B cell", "CD4+", "Müller's", "001"]


def contents(folder):
    return {
        path.name: path.read_bytes()
        for path in folder.iterdir()
        if path.suffix in (".tsv", ".log", ".bed", ".nwk", ".nex")
    }


def truth_of(study):
    return json.loads(study["samples"].with_name("truth.json").read_text())


@pytest.fixture(scope="module")
def results(study, tmp_path_factory):
    result = methloom.lineage(**study, out=tmp_path_factory.mktemp("results"), threads=1)
    assert result.converged
    return result.out


def test_branches_hold_the_truth(study, results):
    branches, truth = table(results / "branches.tsv"), truth_of(study)
    assert branches["node"].to_list() == NODES
    assert dict(branches.select("node", "parent").iter_rows()) == truth["parents"]
    lengths = np.array([truth["branch_lengths"][node] for node in NODES])
    assert lengths.tolist() == [0.25, 0.15, 0.1, 0.2, 0.3, 0.2]
    assert ((branches["length_low"] < lengths) & (branches["length_high"] > lengths)).sum() >= 5
    assert branches["ess"].min() >= 400
    # Dirichlet(1, 1, 1) frequencies make half of all redraws a change, at four fifths of the CpGs.
    assert branches["changes"].sum() == pytest.approx(0.4 * lengths.sum(), rel=0.2)


def test_large_events_are_found(study, results):
    events = table(results / "events.tsv")
    true = table(study["samples"].with_name("true_events.tsv")).filter(pl.col("size") > 0.3)
    assert len(true) >= 3
    assert len(
        true.join(events.filter(pl.col("probability") > 0.5), on=["island", "node"])
    ) >= 0.8 * len(true)
    assert events["q_value"].is_sorted()
    assert events["q_value"][-1] == pytest.approx(1 - events["probability"].mean(), abs=1e-5)
    assert (
        (events["direction"] == "hyper")
        == (events["methylation_after"] > events["methylation_before"])
    ).all()
    bed = [line.split("\t") for line in (results / "events.bed").read_text().splitlines()]
    assert sorted(int(row[1]) for row in bed) == sorted(events["start"])


@pytest.mark.parametrize(("file", "schema"), [("tree.nwk", "newick"), ("tree.nex", "nexus")])
def test_trees_open_with_their_names_and_lengths(results, file, schema):
    tree = dendropy.Tree.get(
        path=results / file, schema=schema, preserve_underscores=True, suppress_leaf_node_taxa=True
    )
    branches = table(results / "branches.tsv")
    assert {node.label: node.edge.length for node in tree if node.parent_node} == dict(
        branches.select("node", "length").iter_rows()
    )


def test_traces_and_provenance(study, results):
    traces = pl.concat([table(results / f"chain{number}.log") for number in range(1, 5)])
    parameters = table(results / "parameters.tsv")
    assert set(traces.columns) == {
        "state",
        *(f"length.{node}" for node in NODES),
        *parameters["parameter"],
    }
    for name, mean in parameters.select("parameter", "mean").iter_rows():
        assert traces[name].mean() == pytest.approx(mean, rel=1e-4)
    record = json.loads((results / "run.json").read_text())
    assert record["converged"]
    assert record["configuration"]["model"]["substitution"] == {"name": "f81"}
    assert {str(path) for path in study.values()} < set(record["inputs"])


def test_flags_yaml_and_python_agree_at_any_thread_count(study, results, tmp_path):
    assert (
        methloom_command(
            "lineage", *as_flags(study), "--threads", 2, "--out", tmp_path / "flags"
        ).returncode
        == 0
    )
    configuration = json.loads((results / "run.json").read_text())["configuration"]
    (tmp_path / "again.yaml").write_text(json.dumps(configuration | {"out": "yaml", "threads": 3}))
    assert methloom_command("run", tmp_path / "again.yaml").returncode == 0
    assert contents(tmp_path / "flags") == contents(tmp_path / "yaml") == contents(results)


def test_islands_shared_among_threads_give_the_same_tables(study, tmp_path, monkeypatch):
    monkeypatch.setattr("methloom.phylo.likelihood.CHUNK_WORK", 200)
    one, two = (
        methloom.lineage(**study, sampler=QUICK, threads=n, out=tmp_path / str(n)).out
        for n in (1, 2)
    )
    assert contents(one) == contents(two)
    assert contents(one) != contents(
        methloom.lineage(**study, sampler=QUICK, seed=2, out=tmp_path / "other").out
    )


def test_chains_that_do_not_converge_say_so_and_keep_their_tables(study, tmp_path):
    run = methloom_command(
        "lineage", *as_flags(study), "--set", "sampler.max_sweeps=20", "--out", tmp_path
    )
    assert run.returncode == 3
    assert "DID NOT CONVERGE" in run.stdout
    assert len(table(tmp_path / "branches.tsv")) == len(NODES)
    assert not json.loads((tmp_path / "run.json").read_text())["converged"]


@pytest.mark.parametrize(("substitution", "iwe_kernel"), KERNEL_PAIRS[1:])
def test_every_kernel_pair_recovers_its_own_simulation(substitution, iwe_kernel, tmp_path):
    model = {"substitution": substitution, "iwe_kernel": iwe_kernel}
    truth = {"name": "gtr", "exchange_um": 0.2} if substitution == "gtr" else "f81"
    methloom.simulate_lineage(
        model=model | {"substitution": truth}, islands=40, out=tmp_path / "data"
    )
    files = study_files(tmp_path / "data")
    out = methloom.lineage(**files, model=model, sampler=QUICK, out=tmp_path / "out").out
    assert table(out / "branches.tsv")["length"].sum() == pytest.approx(
        sum(truth_of(files)["branch_lengths"].values()), rel=0.15
    )
    if substitution == "gtr":
        assert table(out / "parameters.tsv").filter(parameter="exchange_um")[
            "mean"
        ].item() == pytest.approx(0.2, rel=0.3)


def test_the_null_model_explains_events_by_longer_branches(study, results, tmp_path):
    methloom.lineage(**study, model="sse-only", sampler=QUICK, out=tmp_path)
    null, full = table(tmp_path / "branches.tsv"), table(results / "branches.tsv")
    assert null["iwe_count"].sum() == 0
    assert table(tmp_path / "events.tsv").equals(table(results / "events.tsv"))
    assert null["changes"].sum() > full["changes"].sum()
    assert table(tmp_path / "parameters.tsv").filter(parameter="iwe_rate").select(
        "mean", "set_by"
    ).row(0) == (0, "fixed")


def test_state_files_of_tips_need_no_regions(tmp_path):
    data = methloom.simulate_lineage(
        tips=5, islands=20, from_priors=True, out=tmp_path / "data"
    ).out
    rows = [
        f"{path.stem.removeprefix('CPG_ISLANDS_')},{path}" for path in (data / "states").iterdir()
    ]
    (tmp_path / "states.csv").write_text("\n".join(["sample,file", *rows]))
    out = methloom.lineage(
        samples=tmp_path / "states.csv", tree=data / "tree.nwk", sampler=QUICK, out=tmp_path / "out"
    ).out
    assert table(out / "branches.tsv")["observed"].sum() == 5
    assert table(out / "events.tsv")["chrom"].is_null().all()


def test_a_parameter_that_the_data_do_not_inform_is_flagged(tmp_path):
    (tmp_path / "pair.nwk").write_text("(b:0.05)a;")
    methloom.simulate_lineage(tree=tmp_path / "pair.nwk", islands=10, out=tmp_path / "data")
    out = methloom.lineage(
        **study_files(tmp_path / "data"), sampler=QUICK, out=tmp_path / "out"
    ).out
    assert table(out / "parameters.tsv").filter(parameter="gamma_shape")["set_by"].item() == "prior"
    assert any(
        "gamma_shape" in note for note in json.loads((out / "run.json").read_text())["notes"]
    )


def test_no_usable_data_is_an_error_and_not_the_prior(study, tmp_path):
    with pytest.raises(methloom.InputError, match="change needs two"):
        methloom.lineage(
            **study, state_caller={"name": "thresholds", "min_depth": 10**6}, out=tmp_path / "out"
        )
    assert not (tmp_path / "out").exists()


def test_bad_input_names_file_line_and_cause(study, tmp_path):
    shutil.copytree(study["samples"].parent, tmp_path / "data")
    files = study_files(tmp_path / "data")
    files["regions"].write_text("chr1\t10\t500\nchr1\tten\t900\n")
    run = methloom_command("lineage", *as_flags(files), "--out", tmp_path / "out")
    assert run.returncode == 2
    assert "islands.bed, line 2" in run.stderr
    assert "Traceback" not in run.stderr


COUNT_COMPILATIONS = """
import gc, sys, methloom, numba
methloom.lineage(**dict(zip(sys.argv[1::2], sys.argv[2::2])), sampler={"max_sweeps": 20})
stats = [x.stats for x in gc.get_objects() if type(x) is numba.core.registry.CPUDispatcher]
print(any(x.cache_hits for x in stats), any(x.cache_misses for x in stats))
"""


def test_a_second_run_compiles_nothing(study, results, tmp_path):
    pairs = [str(part) for pair in {**study, "out": tmp_path}.items() for part in pair]
    command = [sys.executable, "-c", COUNT_COMPILATIONS, *pairs]
    assert subprocess.check_output(command, text=True) == "True False\n"
