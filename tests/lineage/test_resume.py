"""A run is never lost, and resuming changes no result."""

import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import methloom
from lineage_tools import as_flags, study_files, table

TABLES = ["branches.tsv", "parameters.tsv", "events.tsv", "chain1.log", "chain3.log", "tree.nex"]
SAMPLER = {"chains": 3, "target_ess": 300}


def tables(folder):
    return [(folder / name).read_bytes() for name in TABLES]


@pytest.fixture(scope="module")
def uninterrupted(study, tmp_path_factory):
    return methloom.lineage(**study, sampler=SAMPLER, out=tmp_path_factory.mktemp("whole")).out


def modified(path):
    return path.stat().st_mtime_ns if path.exists() else None


def test_killed_at_random_moments_and_resumed(study, uninterrupted, tmp_path):
    rng, out = np.random.default_rng(1), tmp_path / "out"
    settings = [f"--set=sampler.{key}={value}" for key, value in SAMPLER.items()]
    command = [
        sys.executable,
        "-m",
        "methloom",
        "lineage",
        *as_flags(study),
        *settings,
        "--out",
        out,
        "--resume",
    ]
    for stop in [signal.SIGKILL, signal.SIGTERM, signal.SIGKILL, signal.SIGINT]:
        before = modified(out / "checkpoint.npz")
        with subprocess.Popen(
            [*command, "--checkpoint-seconds", "0"], stderr=subprocess.PIPE, text=True
        ) as run:
            while modified(out / "checkpoint.npz") == before and run.poll() is None:
                time.sleep(0.01)
            time.sleep(rng.uniform(0, 0.4))
            run.send_signal(stop)
            assert "Traceback" not in run.stderr.read()
        assert (out / "branches.tsv").exists() == (run.returncode == 0)
    subprocess.run(command, check=True, capture_output=True)
    assert tables(out) == tables(uninterrupted)
    assert {path.name for path in out.iterdir()} == {path.name for path in uninterrupted.iterdir()}


def test_a_run_that_gave_up_carries_on_to_the_same_result(study, uninterrupted, tmp_path):
    assert not methloom.lineage(
        **study, sampler=SAMPLER | {"max_sweeps": 30}, out=tmp_path
    ).converged
    assert methloom.lineage(**study, sampler=SAMPLER, out=tmp_path, resume=True).converged
    assert tables(tmp_path) == tables(uninterrupted)


def test_a_finished_run_is_extended(study, uninterrupted, tmp_path):
    out = shutil.copytree(uninterrupted, tmp_path / "out")
    methloom.lineage(**study, sampler=SAMPLER | {"target_ess": 1200}, out=out, resume=True)
    assert table(out / "branches.tsv")["ess"].min() >= 1200
    assert (out / "chain1.log").read_bytes().startswith((uninterrupted / "chain1.log").read_bytes())


def test_a_different_run_is_refused_and_nothing_is_lost(study, uninterrupted, tmp_path):
    out = shutil.copytree(uninterrupted, tmp_path / "out")
    moved = study_files(shutil.copytree(study["samples"].parent, tmp_path / "moved"))
    methloom.lineage(**moved, sampler=SAMPLER, out=out, resume=True)
    with pytest.raises(methloom.InputError, match="have changed: seed, model"):
        methloom.lineage(**moved, sampler=SAMPLER, out=out, resume=True, seed=2, model="sse-only")
    with pytest.raises(methloom.InputError, match="have changed"):
        methloom.lineage(**moved, out=out, resume=True, model="lyne")
    shutil.copy(*sorted((tmp_path / "moved").glob("*.cov.gz"))[:2])
    with pytest.raises(methloom.InputError, match="have changed: input data"):
        methloom.lineage(**moved, sampler=SAMPLER, out=out, resume=True)
    (out / "checkpoint.npz").write_bytes((out / "checkpoint.npz").read_bytes()[:5000])
    with pytest.raises(methloom.InputError, match="damaged"):
        methloom.lineage(**study, sampler=SAMPLER, out=out, resume=True)
    assert tables(out) == tables(uninterrupted)


def test_a_run_keeps_the_inferred_tree_on_which_it_began(tmp_path):
    data = methloom.simulate_lineage(tips=5, islands=15, max_sites=40, out=tmp_path / "data").out
    files = {
        "samples": data / "samples.csv",
        "regions": data / "islands.bed",
        "out": tmp_path / "out",
    }
    tips = [line.split(",")[0] for line in files["samples"].read_text().splitlines()[1:]]
    quick = {"sampler": {"chains": 2, "target_ess": 40}}
    first = methloom.lineage(**files, **quick, outgroup=tips[0], report=False)
    again = methloom.lineage(**files, **quick, outgroup=tips[-1], resume=True)
    assert again.branches["node", "parent", "length"].equals(
        first.branches["node", "parent", "length"]
    )
    assert any("the tree on which it began" in each for each in again.record["warnings"])
    with files["samples"].open("a") as sheet:
        last = files["samples"].read_text().splitlines()[-1].split(",")
        sheet.write(",".join("added" if cell == tips[-1] else cell for cell in last) + "\n")
    with pytest.raises(methloom.InputError, match="have changed: tree"):
        methloom.lineage(**files, **quick, resume=True)
