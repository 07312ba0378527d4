"""The exported wrappers, the Dockerfile and the recipe, as far as no engine is needed."""

import importlib
import json
import re
import tomllib
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml
from jsonschema import Draft202012Validator

from methloom.core.analysis import configure
from methloom.core.registry import Registry

REPOSITORY = Path(__file__).parents[2]
PROJECT = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]
CONDA_NAMES = {"isal": "python-isal", "matplotlib": "matplotlib-base"}


@pytest.fixture(scope="module")
def exported():
    """The files of an export, with plugins/example installed."""
    registry = Registry.installed()
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(REPOSITORY / "plugins" / "example")
        registry.register(importlib.import_module("methloom_example"))
    return lambda engine: configure(f"export {engine}", [], registry).files(registry)


@pytest.fixture(scope="module")
def forms(exported):
    return ElementTree.fromstring(exported("galaxy")["settings.xml"])


def test_outside_plugins_appear_in_the_galaxy_forms(forms):
    kernel = forms.find("xml[@name='lineage_settings']//conditional[@name='substitution']")
    assert kernel.find("param/option[@value='stepwise']") is not None
    assert kernel.find("when[@value='stepwise']/param[@name='log_sd']").get("type") == "float"
    assert forms.find("xml[@name='dmr_settings']//option[@value='generalised-poisson']") is not None


@pytest.mark.parametrize(("preset", "caller"), [("_automatic", "fold-hmm"), ("paper", "bimmer")])
def test_a_form_shows_the_defaults_of_its_preset(preset, caller, forms):
    fields = forms.find(f"xml[@name='dmr_settings']/conditional/when[@value='{preset}']")
    assert fields.find(".//conditional[@name='caller']//option[@selected]").get("value") == caller


def test_outside_plugins_appear_in_the_pipelines(exported):
    files = exported("nextflow")
    schema = json.loads(files["pipelines/lineage/nextflow_schema.json"])
    Draft202012Validator.check_schema(schema)
    assert Draft202012Validator(schema).is_valid({"model_substitution": "stepwise"})
    assert not Draft202012Validator(schema).is_valid({"model_substitution": "stairs"})
    routes = json.loads(files["pipelines/lineage/routes.json"])["lineage"]
    assert routes["settings"]["model_substitution"] == "model.substitution.name"


def test_each_module_describes_its_inputs(exported):
    files = exported("nextflow")
    for path in filter(re.compile(r"modules/.*/main\.nf").match, files):
        declared = re.findall(r"(?:val|path)\((\w+)", re.search(r"input:\n(.*)", files[path])[1])
        described = yaml.safe_load(files[path.replace("main.nf", "meta.yml")])["input"][0]
        assert [name for each in described for name in each] == declared


@pytest.mark.parametrize(
    ("engine", "folder"), [("galaxy", "galaxy_tools"), ("nextflow", "nextflow")]
)
def test_an_export_is_complete(engine, folder, exported):
    root = REPOSITORY / folder
    present = {str(path.relative_to(root)) for path in root.rglob("*") if path.is_file()}
    assert set(exported(engine)) == present


def test_the_recipe_follows_the_project():
    recipe = yaml.safe_load((REPOSITORY / "recipe" / "meta.yaml").read_text())
    wanted = [f"python{PROJECT['requires-python']}", *PROJECT["dependencies"]]
    pairs = [re.fullmatch(r"([\w-]+)(.*)", each).groups() for each in wanted]
    listed = recipe["requirements"]["run"] + recipe["requirements"]["run_constrained"]
    assert sorted(listed) == sorted(f"{CONDA_NAMES.get(n, n)} {v}" for n, v in pairs)
    assert recipe["package"]["version"] == PROJECT["version"]


def test_workflows_and_image_name_this_version():
    texts = [path.read_text() for path in REPOSITORY.glob("galaxy_tools/workflows/*.gxwf.yml")]
    texts.append((REPOSITORY / "Dockerfile").read_text())
    named = re.findall(r"(?:tool_version: |methloom:)([\d.]+)", "".join(texts))
    assert set(named) == {PROJECT["version"]}
