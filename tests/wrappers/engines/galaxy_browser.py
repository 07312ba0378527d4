"""A user's way through Galaxy's pages."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from wrappers.engines.galaxy_server import URL

PATIENCE_MS = 120_000


@contextmanager
def browser_page():
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1500, "height": 1300})
        page.route(lambda url: not url.startswith(URL), lambda route: route.abort())
        page.set_default_timeout(PATIENCE_MS)
        page.goto(f"{URL}/history/current_history_json")  # starts the session
        yield page


def visit(page, history, path):
    page.goto(f"{URL}/history/set_as_current?id={history.id}")
    page.goto(f"{URL}/{path}")


def field(page, path):
    return page.locator(f'[id="form-element-{path}"]')


def chosen(element):
    return element.locator(".multiselect__single").first


def choose(element, option):
    if option not in chosen(element).inner_text():
        element.locator(".multiselect").first.click()
        element.get_by_role("option", name=option).first.click()


def import_workflow(page, history, file):
    visit(page, history, "workflows/import")
    page.get_by_text("Upload file", exact=True).click()
    page.locator("#center input[type=file]").set_input_files(file)
    page.get_by_role("button", name="Import", exact=True).click()
    page.wait_for_url("**/workflows/list*")


def run_workflow(page, workflow, inputs, screenshot):
    """`inputs` has a dataset's or collection's name, or the text to type, by the input's name."""
    page.goto(f"{URL}/workflows/run?id={workflow}")
    for name, value in inputs.items():
        title = page.locator(".ui-form-title-text").get_by_text(name, exact=True)
        element = page.locator(".workflow-run-element").filter(has=title)
        element.wait_for()
        if element.locator(".multiselect").count():
            choose(element, f": {value}")
        else:
            element.locator("input").fill(value)
    page.screenshot(path=screenshot)
    page.locator("#run-workflow").click()
    page.wait_for_url("**/workflows/invocations/**")
