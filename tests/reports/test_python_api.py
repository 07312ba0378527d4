import inspect
import shutil
import typing

import matplotlib
import pytest

import methloom
from lineage_tools import installed
from methloom.core.analysis import Analysis
from methloom.results import DmrResults, LineageResults
from report_tools import AWKWARD


def test_frames_spell_names_as_the_inputs_did(lineage, dmr):
    assert lineage.branches["node"].to_list() == list(AWKWARD[1:])
    assert set(dmr.samples["sample"]) == set(AWKWARD)
    assert set(dmr.samples["group"]) == {"=normal", "<u>tumour"}


def test_a_moved_folder_loads_with_the_same_tables_and_figures(lineage, dmr, tmp_path):
    for results, kind in (lineage, LineageResults), (dmr, DmrResults):
        loaded = methloom.load(shutil.copytree(results.out, tmp_path / kind.__name__))
        assert isinstance(loaded, kind)
        assert (loaded.tables, loaded.figures) == (results.tables, results.figures)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_arviz_opens_the_draws(lineage):
    import arviz

    draws = lineage.draws()
    assert draws["iwe_rate"].shape[0] == 2
    means = arviz.summary(draws)["mean"]
    for node, length in lineage.branches["node", "length"].rows():
        assert means[f"length.{node}"] == pytest.approx(length, rel=0.1)


@pytest.mark.filterwarnings("ignore:Glyph")
def test_a_figure_neither_takes_nor_changes_the_users_style(lineage, tmp_path):
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30}):
        figure = lineage.figure("tree")
        assert matplotlib.rcParams["font.size"] == 30
    assert {text.get_fontsize() for text in figure.axes[0].texts} == {9}
    figure.savefig(tmp_path / "tree.pdf")
    assert (tmp_path / "tree.pdf").read_bytes().startswith(b"%PDF")


def test_wrong_names_get_a_suggestion(lineage, tmp_path):
    with pytest.raises(methloom.InputError, match="Did you mean 'branches'"):
        lineage.table("branch")
    with pytest.raises(methloom.InputError, match="Did you mean 'traces'"):
        lineage.figure("trace")
    with pytest.raises(methloom.InputError, match="is not a folder of results"):
        methloom.load(tmp_path)


def test_each_setting_is_a_typed_and_documented_keyword():
    keys = {each.key for each in installed().get(Analysis, "lineage").declarations()}
    assert set(inspect.signature(methloom.lineage).parameters) == keys
    assert typing.get_type_hints(methloom.lineage)["seed"] is int
    assert all(f" {key}: " in methloom.lineage.__doc__ for key in keys)
    with pytest.raises(methloom.InputError, match="Did you mean 'regions'"):
        methloom.lineage(region="islands.bed")
