"""Guarding the user's files from a command whose `out` is one file."""

from methloom.core.analysis import Analysis, Job
from methloom.core.errors import InputError
from methloom.text.opening import open_bytes


def check_replaceable(analysis: Analysis, job: Job, magic: bytes) -> None:
    """Even with `overwrite`, only the command's own output, which starts with `magic`, may go."""
    out = analysis.out
    if not out.exists():
        return
    if not out.is_file():
        raise InputError("is not a file. Give --out the name of a file.", out)
    if any(path.exists() and out.samefile(path) for path in job.inputs):
        raise InputError("is an input. Choose another --out.", out)
    if not out.stat().st_size:  # workflow engines create their outputs empty
        return
    if not analysis.overwrite:
        raise InputError("already exists. Choose another --out, or add --overwrite.", out)
    with open_bytes(out) as file:
        if file.read(len(magic)) != magic:
            raise InputError(f"is not an earlier {analysis.name}, so it will not be replaced", out)
