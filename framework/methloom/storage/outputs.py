"""Outputs that appear whole or not at all, and never replace anything unasked."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from methloom.core.analysis import Analysis, Job
from methloom.core.errors import InputError
from methloom.storage.provenance import write_run_file


@contextmanager
def result_folder(analysis: Analysis, job: Job) -> Iterator[Path]:
    """Yield a draft folder, which becomes `analysis.out`, with run.json, if the block succeeds."""
    out = analysis.out
    if out.exists() and any(out.iterdir()) and not analysis.overwrite:
        raise InputError("already holds files. Choose another --out, or add --overwrite.", out)
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.parent, prefix=f".{out.name}.") as scratch:
        draft = Path(scratch) / "new"
        draft.mkdir()
        yield draft
        write_run_file(draft, analysis, job)
        shutil.copytree(draft, out, dirs_exist_ok=True)


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Yield a draft path, which replaces `path` in one step if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        yield draft
        with draft.open("rb") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
