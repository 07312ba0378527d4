"""Outputs that appear whole or not at all, and never replace anything unasked.

A result is drafted in a locked scratch folder with a fixed name, so a killed run leaves at most
one, which the next run clears. The draft then becomes `out` by one rename or one exchange. Where
`out` itself cannot be replaced, its files are: the old go before the new come, run.json is absent
in between, and the next run completes the move if this one is killed during it.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

from methloom.core.analysis import Analysis, Job
from methloom.core.errors import InputError, naming
from methloom.storage.filesystem import exchange, flush, locked
from methloom.storage.provenance import RUN_FILE, recorded_outputs, write_run_file

SCRATCH = ".methloom-draft"
CHECKPOINT_FILE = "checkpoint.npz"
NEXT_CHECKPOINT_FILE = "checkpoint.next.npz"
"""Of a run that has yet to replace the result in its folder."""
CHECKPOINTS = NEXT_CHECKPOINT_FILE, CHECKPOINT_FILE
CHECKPOINT_DRAFTS = tuple(f".{name}.partial" for name in CHECKPOINTS)


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Yield a draft path, which replaces `path` in one step if the block succeeds."""
    path = Path(os.path.realpath(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.partial")
    with naming(path), locked(draft, path):
        try:
            os.truncate(draft, 0)
            yield draft
            flush(draft)
            draft.replace(path)
        except BaseException:
            draft.unlink(missing_ok=True)
            raise


@contextmanager
def result_folder(analysis: Analysis, job: Job, continuing: bool = False) -> Iterator[Path]:
    """Yield a draft folder, which becomes `analysis.out`, with run.json, if the block succeeds.

    `continuing`, like `analysis.overwrite`, permits an `out` that already holds something.
    """
    out = Path(os.path.realpath(analysis.out))
    if os.path.lexists(out) and not out.is_dir():
        raise InputError("is a file, where a folder is needed. Choose another --out.", out)
    permitted = analysis.overwrite or continuing
    beside, inside = out.parent / f".{out.name}{SCRATCH}", out / SCRATCH
    if out.exists() and beside.exists():
        with _scratch(beside, out):  # left by a killed run, or held by a live one
            pass
    with naming(out), _scratch(inside if out.exists() else beside, out) as scratch:
        _check(out, analysis, job, permitted, tolerated={SCRATCH, *CHECKPOINT_DRAFTS})
        draft = scratch / "new"
        draft.mkdir()
        yield draft
        write_run_file(draft, analysis, job)
        for name in _files(draft):
            flush(draft / name)
        _check(out, analysis, job, permitted, {SCRATCH, *CHECKPOINT_DRAFTS, CHECKPOINT_FILE})
        _check_collisions(draft, out)
        if not out.exists():
            draft.rename(out)
        elif not _swapped(draft, out, beside):
            draft.rename(scratch / "ready")


@contextmanager
def _scratch(scratch: Path, out: Path) -> Iterator[Path]:
    """An empty, locked folder. Whatever is `ready` in it, before or after, is moved to `out`."""
    scratch.mkdir(parents=True, exist_ok=True)
    if scratch.is_symlink():
        raise InputError("is a link, where methloom keeps its drafts. Remove it.", scratch)
    with locked(scratch / "lock", out):
        _move_in(scratch, out)
        for stale in set(scratch.iterdir()) - {scratch / "lock"}:
            shutil.rmtree(stale) if stale.is_dir() else stale.unlink()
        try:
            yield scratch
        finally:
            try:
                _move_in(scratch, out)
            finally:  # once more, should Ctrl-C have landed in the middle
                _move_in(scratch, out)
                shutil.rmtree(scratch, ignore_errors=True)


def _check(out: Path, analysis: Analysis, job: Job, permitted: bool, tolerated: set[str]) -> None:
    present = {path.name for path in out.iterdir()} - tolerated if out.exists() else set()
    if present and not permitted:
        if present == {CHECKPOINT_FILE}:
            cause = "holds an unfinished run. Add --resume to continue it, or --overwrite."
            raise InputError(cause, analysis.out)
        cause = "already holds files. Choose another --out, or add --overwrite."
        raise InputError(cause, analysis.out)
    earlier = {out / name for name in _earlier_result(out, out / RUN_FILE)}
    for path in [*job.inputs, *vars(analysis).values()]:
        if isinstance(path, Path) and Path(os.path.realpath(path)) in earlier:
            cause = "is an input, and part of the result to be replaced. Choose another --out."
            raise InputError(cause, path)


def _check_collisions(draft: Path, out: Path) -> None:
    earlier = _earlier_result(out, out / RUN_FILE)
    for new in draft.rglob("*"):
        name = new.relative_to(draft)
        both_folders = new.is_dir() and (out / name).is_dir() and not (out / name).is_symlink()
        if os.path.lexists(out / name) and name not in earlier and not both_folders:
            cause = "is not from an earlier result, so it will not be replaced. Move it, or choose"
            raise InputError(f"{cause} another --out.", out / name)


def _earlier_result(out: Path, run_file: Path) -> set[Path]:
    """The files in `out` that are methloom's own, by the word of `run_file`."""
    listed = recorded_outputs(run_file)
    names = [*CHECKPOINTS, *CHECKPOINT_DRAFTS, *([] if listed is None else [*listed, RUN_FILE])]
    return {
        path.relative_to(out)
        for path in map(out.joinpath, names)
        if path.is_file() and path.is_relative_to(out) and path.parent.resolve() == path.parent
    }


def _files(folder: Path) -> list[Path]:
    """Relative to the folder, with run.json last."""
    names = (path.relative_to(folder) for path in folder.rglob("*") if not path.is_dir())
    return sorted(names, key=lambda name: name == Path(RUN_FILE))


def _swapped(draft: Path, out: Path, beside: Path) -> bool:
    """Try to exchange `out` for the draft, with hard links to the user's own files added."""
    if Path.cwd().is_relative_to(out):
        return False
    earlier = _earlier_result(out, out / RUN_FILE)
    folders = {folder for name in earlier for folder in name.parents}
    entries = [
        path.relative_to(out) for folder in folders | {Path()} for path in (out / folder).iterdir()
    ]
    users = set(entries) - earlier - folders - {Path(SCRATCH)}
    outside = nullcontext() if draft.parent == beside else _scratch(beside, out)
    with suppress(OSError), outside:
        # The draft stays as it is, for the other way of moving in.
        twin = beside / "twin"
        shutil.copytree(draft, twin, copy_function=os.link)
        for name in users:
            (twin / name).parent.mkdir(parents=True, exist_ok=True)
            os.link(out / name, twin / name, follow_symlinks=False)  # fails for a folder
        os.chown(twin, out.stat().st_uid, out.stat().st_gid)
        shutil.copystat(out, twin)
        exchange(twin, out)
        return True
    return False


def _move_in(scratch: Path, out: Path) -> None:
    """Each step may be repeated, so this also completes a move that was cut short."""
    ready, set_aside = scratch / "ready", scratch / "earlier.json"
    if not (ready / RUN_FILE).exists():
        return
    if recorded_outputs(out / RUN_FILE) is not None:
        (out / RUN_FILE).replace(set_aside)
    if not (scratch / "cleared").exists():
        for name in _earlier_result(out, set_aside):
            (out / name).unlink()
            for folder in name.parents[:-1]:
                with suppress(OSError):  # not yet empty
                    (out / folder).rmdir()
        (scratch / "cleared").mkdir()
    for name in _files(ready):
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        (ready / name).replace(out / name)
