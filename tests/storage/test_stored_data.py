"""What a released version wrote still opens, with the same values.

Each archive in stored/ holds small simulated inputs, what that version made of them (less its
pages, figures and tracks), and values.json: what that version itself read back. An archive is
never rewritten. When a format changes, the code that reads it gains a migration.
"""

import json
import shutil
from pathlib import Path

import pytest

import methloom
from methloom.core.analysis import configure
from methloom.core.registry import Registry
from methloom_dmr.capture.count_file import read_count_file

ARCHIVES = sorted(Path(__file__).with_name("stored").glob("*.tar.xz"))
WRITTEN_IN = "/tmp/study"
FOLDERS = ["lineage", "lyne", "unfinished", "compare", "dmr", "dmr-paper"]
SAMPLER = {"chains": 2, "target_ess": 100}


@pytest.fixture(params=ARCHIVES, ids=lambda path: path.name.removesuffix(".tar.xz"))
def stored(request, tmp_path):
    shutil.unpack_archive(request.param, tmp_path / "stored", filter="data")
    return tmp_path / "stored"


@pytest.fixture
def values(stored):
    return json.loads((stored / "values.json").read_text())


def recorded_settings(folder):
    """Every setting of a run, as its run.json has them."""
    text = (folder / "run.json").read_text().replace(WRITTEN_IN, str(folder.parent))
    return json.loads(text)["configuration"] | {"report": False}


def typed_settings(folder, sheet):
    """Only those that its command named."""
    files = {"samples": sheet, "regions": "islands.bed", "tree": "tree.nwk"}
    inputs = {key: folder.parent / "cells" / name for key, name in files.items()}
    settings = {"sampler": SAMPLER, "out": folder, "threads": 1, "report": False}
    return {"analysis": "lineage", **inputs, **settings}


def test_cpg_counts(stored, values):
    assert len(values["cpg"]) == 3
    for name, rows in values["cpg"].items():
        assert list(map(list, methloom.read_counts(stored / "cells" / name).rows())) == rows


def test_bin_counts(stored, values):
    assert len(values["counts"]) == 2
    for name, expected in values["counts"].items():
        sample = read_count_file(stored / "capture" / name)
        assert expected == {
            "lengths": sample.grid.lengths,
            "width": sample.grid.width,
            "counts": sample.counts.whole().tolist(),
            "dropped": sample.dropped,
            "open_ended": sample.open_ended,
        }


@pytest.mark.parametrize("name", FOLDERS)
def test_result_folders_with_their_figures(stored, values, name):
    results, expected = methloom.load(stored / name), values["folders"][name]
    assert results.converged == expected["converged"]
    for table, columns in expected["tables"].items():
        assert results.table(table).select(list(columns)).to_dict(as_series=False) == columns
    assert set(expected["figures"]) <= set(results.figures)
    for figure in results.figures:
        assert results.figure(figure).axes


@pytest.mark.parametrize(
    ("name", "sheet"), [("lineage", None), ("unfinished", None), ("unfinished", "reads.csv")]
)
def test_a_checkpoint_is_extended(stored, name, sheet):
    """reads.csv has read pairs and a CGCG run, which depend on the rules of reading."""
    out = stored / name
    settings = typed_settings(out, sheet) if sheet else recorded_settings(out)
    settings["sampler"] = settings["sampler"] | {"target_ess": 150, "max_sweeps": 20_000}
    before = methloom.load(out).table("chain2")
    results = methloom.run(**settings | {"resume": True})
    after = results.table("chain2")
    assert results.converged
    assert len(after) > len(before)
    assert after[: len(before)].select(before.columns).equals(before)
    assert methloom.run(**settings | {"resume": True}).table("chain2").equals(after)


def test_a_chain_that_ran_apart_is_combined(stored):
    settings = recorded_settings(stored / "chain1") | {"chain": None, "out": stored / "combined"}
    assert methloom.run(**settings | {"combine": [stored / "chain1"]}).converged


def test_yaml_files(stored, values):
    quick = {"threads": 1, "report": False}
    fit = methloom.run(stored / "cells" / "analysis.yaml", sampler=SAMPLER, **quick)
    assert (
        fit.branches["node"].to_list() == values["folders"]["lineage"]["tables"]["branches"]["node"]
    )
    regions = methloom.run(stored / "capture" / "analysis.yaml", **quick).dmrs
    earlier = values["folders"]["dmr"]["tables"]["dmrs"]
    best = earlier["score"].index(max(earlier["score"]))
    assert (
        (regions["start"] < earlier["end"][best]) & (regions["end"] > earlier["start"][best])
    ).any()


@pytest.mark.parametrize("name", FOLDERS)
def test_a_recorded_configuration_keeps_its_meaning(stored, name):
    def holds(now, before):
        if isinstance(before, dict):
            return all(holds(now[key], value) for key, value in before.items())
        return now == before

    settings = recorded_settings(stored / name)
    analysis = configure(None, [settings], Registry.installed())
    assert holds({"analysis": analysis.name, **analysis.resolved()}, settings)


def test_a_stored_folder_is_replaced(stored):
    earlier = methloom.load(stored / "lyne").branches
    results = methloom.run(**recorded_settings(stored / "lyne") | {"overwrite": True})
    assert results.branches["node"].equals(earlier["node"])
    assert not (stored / "lyne" / "methloom_mqc.json").exists()
