"""Following a page of the manual as a reader would."""

import os
import re
import subprocess
from pathlib import Path
from typing import NamedTuple

REPOSITORY = Path(__file__).parents[1]
FENCE = re.compile(r'^```(\w*)(?: title="(.*?)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)


class Block(NamedTuple):
    language: str
    file: str
    text: str


def blocks_of(page):
    return [Block(*found) for found in FENCE.findall((REPOSITORY / page).read_text())]


def follow(page, folder, programs):
    """Save each titled block, run each shell block, and then the Python blocks as one script."""
    environment = {**os.environ, "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}

    def run(*command):
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, f"{command[-1]}\n{done.stdout}\n{done.stderr}"

    script = ""
    for block in blocks_of(page):
        if block.file:
            (folder / block.file).parent.mkdir(parents=True, exist_ok=True)
            (folder / block.file).write_text(block.text)
        elif block.language == "sh":
            run("bash", "-euo", "pipefail", "-c", block.text)
        elif block.language == "python":
            script += block.text
    if script:
        run("python", "-c", script)
