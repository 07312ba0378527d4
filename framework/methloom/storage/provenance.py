"""run.json: what was run, on what, and with which software."""

import hashlib
import json
import platform
from importlib.metadata import version
from pathlib import Path

from methloom.core.analysis import Analysis, Job

RUN_FILE = "run.json"
FORMAT_VERSION = 1
NUMERICAL_PACKAGES = ("methloom", "numba", "numpy", "scipy")


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_run_file(folder: Path, analysis: Analysis, job: Job) -> None:
    configuration = analysis.resolved()
    record = {
        "format_version": FORMAT_VERSION,
        "configuration": {"analysis": configuration.pop("name"), **configuration},
        "seed": analysis.seed,
        "versions": {
            "python": platform.python_version(),
            **{package: version(package) for package in NUMERICAL_PACKAGES},
        },
        "inputs": {str(path): sha256(path) for path in sorted(set(job.inputs))},
        "dropped": {source: dict(+reasons) for source, reasons in sorted(job.dropped.items())},
        "notes": job.notes,
        **job.facts,
        "outputs": sorted(str(path.relative_to(folder)) for path in folder.rglob("*")),
    }
    text = json.dumps(record, indent=2, ensure_ascii=False)
    (folder / RUN_FILE).write_text(text + "\n", encoding="utf-8")
