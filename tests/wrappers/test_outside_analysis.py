"""The wrappers of another package's analysis. The engines' tests run them."""

import json
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

import methloom

PACKAGE = Path(__file__).with_name("outside_package")


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(PACKAGE)
        for engine in ("galaxy", "nextflow"):
            methloom.run(analysis=f"export {engine}", out=folder)
    return folder


def test_it_gets_a_galaxy_tool(exported):
    tool = ElementTree.parse(exported / "file_sizes.xml").getroot()
    assert tool.get("id") == "methloom_file_sizes"
    assert tool.get("version").startswith("1.2+galaxy")
    assert tool.findtext("description") == "Measure each sample's file in lines & bytes."
    form = ElementTree.parse(exported / "settings.xml").find("xml[@name='file_sizes_settings']")
    assert [each.get("name") for each in form.iter("param")] == ["reference", "method", "seed"]


def test_its_form_reaches_it(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(PACKAGE)
    (tmp_path / "1.dat").write_text("four")
    dataset = {"element_identifier": "a", "source_path": str(tmp_path / "1.dat")}
    form = {"files": [dataset], "reference": dataset, "advanced": {"method": "bytes"}}
    (tmp_path / "form.json").write_text(json.dumps(form))
    files = {"form": tmp_path / "form.json", "out": tmp_path / "inputs"}
    staged = methloom.run(analysis="stage galaxy", command="file-sizes", **files).out
    out = methloom.run(staged / "analysis.yaml", analysis="file-sizes", out=tmp_path / "out").out
    assert (out / "sizes.tsv").read_text() == "a\t4\nreference\t4\n"


def test_it_gets_a_nextflow_module(exported):
    folder = exported / "modules/methloom/file-sizes"
    assert "process METHLOOM_FILE_SIZES {" in (folder / "main.nf").read_text()
    inputs = yaml.safe_load((folder / "meta.yml").read_text())["input"][0]
    assert [name for (name,) in inputs] == ["meta", "samples", "sample_files", "reference"]


@pytest.mark.parametrize(
    ("command", "needs_it"), [("file-sizes", True), ("dmr", True), ("lineage", False)]
)
def test_wrappers_require_the_packages_that_they_offer(command, needs_it, exported):
    macro = f"xml[@name='{command.replace('-', '_')}_packages']"
    required = ElementTree.parse(exported / "settings.xml").find(macro)
    others = [(each.text, each.get("version")) for each in required[1:]]
    assert others == [("methloom-sizes", "1.2")] * needs_it
    environment = exported / "modules/methloom" / command / "environment.yml"
    dependencies = yaml.safe_load(environment.read_text())["dependencies"]
    assert dependencies[1:] == ["methloom-sizes=1.2"] * needs_it
