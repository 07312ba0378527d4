"""What happens around a run does not spoil it."""

import multiprocessing
import os
import pickle
import resource
import subprocess
import sys

import pandas as pd
import polars as pl
import pytest

import methloom
from lineage_tools import as_flags, methloom_command, study_files
from methloom.core import cpus
from methloom.report import folder
from methloom.storage.checkpoints import CheckpointFile

QUICK = {"threads": 1, "report": False}
SAMPLER = {"chains": 2, "max_sweeps": 20}


@pytest.fixture(scope="module")
def capture(tmp_path_factory):
    out = methloom.simulate_capture(bins=4000, out=tmp_path_factory.mktemp("capture")).out
    files = {"samples": out / "samples.csv", "counts": out / "counts.tsv.gz"}
    return {**files, "control": "control", "tracks": False, **QUICK}


@pytest.fixture(scope="module")
def cells(tmp_path_factory):
    out = tmp_path_factory.mktemp("cells")
    return study_files(methloom.simulate_lineage(tips=3, islands=6, max_sites=15, out=out).out)


def contents(out):
    return {path.name: path.read_bytes() for path in out.rglob("*") if path.is_file()}


def test_an_interrupted_overwrite_leaves_the_old_result_whole(cells, tmp_path, monkeypatch):
    def fit(out, **settings):
        return methloom.lineage(**cells, **QUICK, sampler=SAMPLER, out=tmp_path / out, **settings)

    def interrupt(out):
        def save_and_stop(checkpoint, chains):
            save(checkpoint, chains)
            raise KeyboardInterrupt

        before, save = contents(fit(out).out), CheckpointFile.save
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(CheckpointFile, "save", save_and_stop)
            fit(out, seed=2, overwrite=True)
        assert before.items() < contents(tmp_path / out).items()
        return before

    # Either run can then be carried on.
    before = interrupt("old")
    after = contents(fit("old", resume=True).out)
    assert (after.keys(), after["chain1.log"]) == (before.keys(), before["chain1.log"])
    interrupt("new")
    after = contents(fit("new", seed=2, resume=True).out)
    assert after.keys() == before.keys()
    assert after["chain1.log"] == contents(fit("other", seed=2).out)["chain1.log"]


def test_a_closed_pipe_loses_nothing(cells, tmp_path):
    reading, writing = os.pipe()
    os.close(reading)
    flags = [*as_flags(cells), "--model=lyne", "--no-report", f"--out={tmp_path}"]
    command = [sys.executable, "-m", "methloom", "lineage", *flags]
    assert subprocess.run(command, stdout=writing, stderr=writing).returncode == 0
    os.close(writing)
    assert len(methloom.load(tmp_path).branches) == 4


@pytest.mark.parametrize("command", ["import", "simulate"])
def test_a_failed_write_names_its_path(cells, tmp_path, command):
    def no_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50))

    calls = next(cells["samples"].parent.glob("*.cov.gz"))
    arguments = ["--file", calls] if command == "import" else ["capture", "--bins=500"]
    run = methloom_command(command, *arguments, "--out", tmp_path / "out", preexec_fn=no_room)
    assert run.returncode == 1
    assert f"Error: {tmp_path / 'out'}: File too large" in run.stderr
    assert not list(tmp_path.iterdir())


def in_worker(settings):
    results = methloom.dmr(**settings | {"report": True})
    return results, results.dmrs, results.figure(results.figures[0])


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_worker_finishes_and_its_errors_arrive(capture, tmp_path):
    expected = methloom.dmr(**capture, out=tmp_path / "parent").dmrs
    with multiprocessing.get_context("fork").Pool(1) as pool:
        settings = capture | {"out": tmp_path / "child"}
        results, regions, figure = pool.apply_async(in_worker, [settings]).get(120)
        with pytest.raises(methloom.InputError, match="already holds files"):
            pool.apply_async(in_worker, [settings]).get(120)
    assert regions.equals(expected) and results.dmrs.equals(expected) and figure.axes
    error = pickle.loads(pickle.dumps(methloom.PluginError("mine", "broke")))
    assert str(error) == "plugin 'mine': broke"


def test_a_result_keeps_its_own_tables(capture, tmp_path, monkeypatch):
    first = methloom.dmr(**capture, out=tmp_path)
    regions = len((tmp_path / "dmrs.tsv").read_text().splitlines()) - 1
    monkeypatch.setattr(folder, "HELD_BYTES", 0)
    too_large_to_hold = folder.RunFolder.finished(tmp_path)
    second = methloom.dmr(**capture, out=tmp_path, fdr=1e-300, overwrite=True)
    assert len(second.dmrs) < len(first.dmrs) == regions
    assert first.record["configuration"]["fdr"] == 0.05
    with pytest.raises(methloom.InputError, match="has changed since"):
        too_large_to_hold["dmrs"]


@pytest.mark.parametrize("library", [pl, pd])
def test_a_data_frame_as_the_sheet(cells, tmp_path, monkeypatch, library):
    monkeypatch.chdir(cells["samples"].parent)
    settings = cells | QUICK | {"model": "lyne"}
    expected = methloom.lineage(**settings, out=tmp_path / "file").branches
    settings["samples"] = library.read_csv("samples.csv")
    assert methloom.lineage(**settings, out=tmp_path / "frame").branches.equals(expected)


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        ("0::/", {"cpu.max": "250000 100000"}, 3),
        ("0::/", {"cpu.max": "max 100000"}, 64),
        ("0::/pod/job", {"pod/cpu.max": "200000 100000", "pod/job/cpu.max": "max 100000"}, 2),
        (
            "3:cpu:/docker/1",
            {"cpu/cpu.cfs_quota_us": "50000", "cpu/cpu.cfs_period_us": "100000"},
            1,
        ),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 64),
    ],
)
def test_threads_keep_to_a_cpu_quota(tmp_path, monkeypatch, membership, files, expected):
    for name, text in {"membership": membership, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(cpus, "MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(cpus, "CGROUPS", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64))
    assert cpus.cpus_given() == expected
