"""A user's way through the lineage form."""

from playwright.sync_api import expect

from wrappers.engines.galaxy_server import URL
from wrappers.engines.processes import wait_until

HOSTILE = """it's "T" $(id)"""
TREE = """('B cell','it''s "T" $(id)')stem;"""
CELLS = {"stem": "stem.cov", "B cell": "left.cov", HOSTILE: "right.cov"}


def history_with_cells(galaxy, data):
    history = galaxy.histories.create_history("Blood cells")["id"]
    elements = [
        {
            "src": "pasted",
            "paste_content": (data / file).read_text(),
            "name": name,
            "ext": "tabular",
        }
        for name, file in CELLS.items()
    ]
    target = {"destination": {"type": "hdca"}, "collection_type": "list", "name": "Calls"}
    payload = {"history_id": history, "targets": [{**target, "elements": elements}]}
    (upload,) = galaxy.make_post_request(f"{galaxy.url}/tools/fetch", payload)["jobs"]
    galaxy.jobs.wait_for_job(upload["id"], interval=1)
    return history


def field(page, path):
    return page.locator(f'[id="form-element-{path}"]')


def choose(page, path, option):
    field(page, path).locator(".multiselect").first.click()
    field(page, path).get_by_role("option", name=option).click()


def submit_lineage_form(page, galaxy, data, screenshots):
    history = history_with_cells(galaxy, data)
    page.goto(URL)
    page.goto(f"{URL}/history/set_as_current?id={history}")
    page.goto(f"{URL}/?tool_id=methloom_lineage")
    choose(page, "tree_source|source", "Type it here")
    field(page, "tree_source|newick").locator("textarea").fill(TREE)
    choose(page, "genome|source", "A built-in genome")
    expect(field(page, "genome|build")).to_contain_text("A tiny genome", timeout=60_000)
    page.screenshot(path=screenshots / "form.png")

    page.locator(".portlet-header").get_by_text("Advanced options").click()
    choose(page, "method|advanced|model|substitution|name", "stepwise")
    field(page, "method|advanced|model|substitution|log_sd").wait_for()
    page.screenshot(path=screenshots / "plugin.png")
    # Too short to converge, so that the warning shows.
    choose(page, "method|advanced|sampler|name", "rjmcmc")
    field(page, "method|advanced|sampler|max_sweeps").locator("input").fill("20")
    page.locator("#execute").first.click()

    def jobs():
        return galaxy.jobs.get_jobs(history_id=history, tool_id="methloom_lineage")

    wait_until(jobs)
    job = galaxy.jobs.wait_for_job(jobs()[0]["id"], interval=1)
    outputs = {name: output["id"] for name, output in job["outputs"].items()}
    assert job["exit_code"] == 3
    assert "did not converge" in galaxy.datasets.show_dataset(outputs["branches"])["misc_info"]
    assert b"stepwise" in galaxy.datasets.download_dataset(outputs["run"])

    page.goto(f"{URL}/datasets/{outputs['report']}/preview")
    report = page.frame_locator('iframe[src*="/display"]')
    expect(report.get_by_text(HOSTILE).first).to_be_visible(timeout=60_000)
    page.locator(f"#dataset-{outputs['report']} .content-title").click()
    page.get_by_text("WARNING: the chains did not converge").first.wait_for()
    page.screenshot(path=screenshots / "report.png")
