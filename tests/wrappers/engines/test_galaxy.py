"""The exported tools and workflows on a real Galaxy, with plugins/example installed."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from wrappers.engines.galaxy_browser import submit_lineage_form
from wrappers.engines.galaxy_server import URL, galaxy_server, tool_files

COMMITTED = Path(__file__).parents[3] / "galaxy_tools"
ENGINES = Path(os.environ["ENGINES"]).absolute()
METHLOOM = Path(os.environ["METHLOOM"]).absolute()
PLANEMO = Path(sys.executable).with_name("planemo")
WORKFLOWS = sorted(COMMITTED.glob("workflows/*.gxwf.yml"))
WITH_EXAMPLE = {"PYTHONPATH": str(ENGINES / "example")}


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


def test_the_lineage_form_in_a_browser(galaxy):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1500, "height": 1300})
        page.route(lambda url: not url.startswith(URL), lambda route: route.abort())
        page.set_default_timeout(120_000)
        submit_lineage_form(page, galaxy, COMMITTED / "test-data", ENGINES / "screenshots")
