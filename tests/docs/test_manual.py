"""The tutorials run as written, and no page names a command, setting or file that is not there."""

import re
import sys
from pathlib import Path

import click
import pytest

from doc_tools import REPOSITORY, blocks_of, follow
from lineage_tools import installed
from methloom.catalogue import entries
from methloom.cli.commands import command_line

PAGES = [
    str(page.relative_to(REPOSITORY))
    for pattern in ("*.md", "docs/*.md", "plugins/example/*.md")
    for page in sorted(REPOSITORY.glob(pattern))
]
RUNNABLE = [page for page in PAGES if page.startswith(("docs/tutorial", "docs/python"))]
COMMAND = re.compile(r"^\s*(?:\$ )?(?:\S*bin/)?methloom ((?:.*\\\n)*.*)", re.MULTILINE)


@pytest.mark.parametrize("page", RUNNABLE)
def test_a_page_runs_as_written(page, tmp_path):
    follow(page, tmp_path, Path(sys.executable).parent)
    assert list(tmp_path.glob("*/report.html"))


def test_the_plugin_page_shows_the_example_package():
    """tests/validation/test_plugin_page.py follows that page in a clean environment."""
    example = REPOSITORY / "plugins" / "example"
    shown = {block.file: block.text for block in blocks_of("docs/plugins.md")}
    for path in [example / "pyproject.toml", *example.glob("*/*.py")]:
        assert shown[f"methloom-example/{path.relative_to(example)}"] == path.read_text()


@pytest.mark.parametrize("page", [page for page in PAGES if not page.startswith("docs/plugins")])
def test_commands_use_real_flags_and_keys(page):
    text = (REPOSITORY / page).read_text()
    code = [block.text for block in blocks_of(page)] + re.findall(r"^(?:    .*\n)+", text, re.M)
    for line in COMMAND.findall("\n".join(code)):
        command, words = command_line(installed()), re.split(r" [#|>&]", line)[0].split()
        while isinstance(command, click.Group) and words and not words[0].startswith("-"):
            command = command.commands[words.pop(0).partition("|")[0]]
        flags = {flag for each in command.params for flag in each.opts + each.secondary_opts}
        assert set(re.findall(r"--[\w-]+", " ".join(words))) <= flags | {"--help"}, line
        if hasattr(command, "analysis"):
            keys = {entry.key for entry in entries(command.analysis, installed())}
            used = re.findall(r"--set ([a-z_.]+)=", line)
            assert {key.removesuffix(".name") for key in used} <= keys, line


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    path = REPOSITORY / page
    targets = re.findall(r"\]\((?!https?:)([^)#\s]+)[^)\s]*\)", path.read_text())
    assert [target for target in targets if not (path.parent / target).exists()] == []
