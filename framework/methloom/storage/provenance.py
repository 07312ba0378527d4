"""run.json: what was run, on what, and with which software."""

import hashlib
import json
import platform
from contextlib import suppress
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from threading import Thread
from typing import Any

from methloom.core.analysis import Analysis, Job
from methloom.core.errors import InputError, naming
from methloom.threads import in_threads

RUN_FILE = "run.json"
FORMAT_VERSION = 1
INCIDENTAL = {"out", "overwrite", "resume", "threads", "report", "checkpoint_seconds"}
PROSE = {"dropped", "notes", "warnings", "verdict"}
NUMERICAL_PACKAGES = ("methloom", "numba", "numpy", "scipy")


def sha256(path: Path) -> str:
    """A file is read only once, so long as it stays the same."""
    status = path.stat()
    return _sha256(path.resolve(), (status.st_ino, status.st_size, status.st_ctime_ns))


@lru_cache(maxsize=1 << 17)
def _sha256(path: Path, stamp: object) -> str:
    with naming(path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def hash_ahead(path: Path) -> None:
    """Let another thread work on `sha256`. It reports no error, and nothing waits for it."""

    def work() -> None:
        with suppress(InputError, OSError):
            sha256(path)

    Thread(target=work, daemon=True).start()


def input_hashes(job: Job) -> dict[str, str]:
    """By path, for every file that the job has read so far."""
    paths = sorted(set(job.inputs))
    return dict(zip(map(str, paths), in_threads(sha256, paths, job), strict=True))


def run_record(analysis: Analysis, job: Job) -> dict[str, Any]:
    configuration = analysis.resolved()
    return {
        "format_version": FORMAT_VERSION,
        "configuration": {"analysis": configuration.pop("name"), **configuration},
        "seed": analysis.seed,
        "versions": {
            "python": platform.python_version(),
            **{package: version(package) for package in NUMERICAL_PACKAGES},
        },
        "processor": _processor(),
        "inputs": input_hashes(job),
        "dropped": {source: dict(+reasons) for source, reasons in sorted(job.dropped.items())},
        "notes": job.notes,
        "warnings": job.warnings,
        **job.facts,
    }


def _processor() -> dict[str, Any]:
    """These choose how sums are rounded, and so must agree for a seed to give the same tables."""
    import numpy as np
    from threadpoolctl import threadpool_info

    kernels = {library.get("architecture") for library in threadpool_info()}
    return {
        "machine": platform.machine(),
        "vector_instructions": np.show_config("dicts")["SIMD Extensions"].get("found", []),
        "blas_kernels": sorted(filter(None, kernels)),
    }


def write_run_file(folder: Path, analysis: Analysis, job: Job) -> None:
    outputs = sorted(str(path.relative_to(folder)) for path in folder.rglob("*"))
    record = {**run_record(analysis, job), "outputs": outputs}
    record |= {key: job.front_end.worded_throughout(record[key]) for key in PROSE & record.keys()}
    text = json.dumps(record, indent=2, ensure_ascii=False)
    (folder / RUN_FILE).write_text(text + "\n", encoding="utf-8", errors="backslashreplace")


def read_run_file(run_file: Path) -> dict[str, Any] | None:
    """None if there is no such file, or it is not methloom's."""
    try:
        record: dict[str, Any] = json.loads(run_file.read_bytes())
        record["outputs"] = list(map(str, record["outputs"]))
        return record if "methloom" in record["versions"] else None
    except FileNotFoundError, IsADirectoryError, ValueError, LookupError, TypeError:
        return None


def recorded_outputs(run_file: Path) -> list[str] | None:
    record = read_run_file(run_file)
    return record["outputs"] if record else None


def repeats(analysis: Analysis, folder: Path) -> bool:
    """Whether the folder holds a result of these settings, from files that have not changed."""
    if (record := read_run_file(folder / RUN_FILE)) is None:
        return False
    settings = analysis.resolved()
    settings["analysis"] = settings.pop("name")
    earlier = record["configuration"]
    return all(settings.get(key) == earlier[key] for key in earlier.keys() - INCIDENTAL) and all(
        Path(path).is_file() and sha256(Path(path)) == digest  # the run then reuses these hashes
        for path, digest in record["inputs"].items()
    )
