import errno
import hashlib
import json
import os
import signal
import stat
import sys
from itertools import count
from pathlib import Path

import pytest

from methloom.core.analysis import Analysis, Job
from methloom.core.errors import InputError
from methloom.core.registry import Registry
from methloom.storage import outputs
from methloom.storage.outputs import result_folder, whole_file

OLD = {"a.tsv": "old", "gone.tsv": "old", "sub/b.tsv": "old"}
NEW = {"a.tsv": "new", "added.tsv": "new", "sub/c.tsv": "new"}
CHANGES = {"os.rename", "os.remove", "os.rmdir", "os.mkdir", "os.link", "ctypes.dlsym"}


class Toy(Analysis):
    name = "toy"

    def run(self, job):
        raise NotImplementedError


def drafting(out, overwrite=False, continuing=False, inputs=()):
    job = Job(Registry(), inputs=list(inputs))
    return result_folder(Toy(out=out, overwrite=overwrite), job, continuing=continuing)


def fill(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def publish(out, files, **options):
    with drafting(out, **options) as draft:
        fill(draft, files)


def content(folder, drafts=True):
    files = {str(path.relative_to(folder)): path for path in folder.rglob("*") if path.is_file()}
    return {
        name: path.read_text()
        for name, path in files.items()
        if name != "run.json" and (drafts or outputs.SCRATCH not in name)
    }


@pytest.fixture
def out(tmp_path):
    return tmp_path / "results" / "out"


@pytest.fixture(params=["by exchange", "file by file"])
def either_way(request, monkeypatch):
    if request.param == "file by file":
        monkeypatch.setattr(outputs, "exchange", lambda *_: os.close(-1))


def test_a_result_has_its_provenance_and_normal_permissions(tmp_path, out):
    fill(tmp_path, {"input.txt": "data"})
    publish(out, NEW, inputs=2 * [tmp_path / "input.txt"])
    record = json.loads((out / "run.json").read_text())
    assert record["inputs"] == {str(tmp_path / "input.txt"): hashlib.sha256(b"data").hexdigest()}
    assert set(record["outputs"]) == {*NEW, "sub"}
    assert content(out) == NEW
    assert out.stat().st_mode == out.parent.stat().st_mode
    assert list(out.parent.iterdir()) == [out]


@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(errno.ENOSPC, "full")])
def test_a_failed_run_leaves_the_old_state(out, fault):
    publish(out, OLD)
    for target in (out, out.with_name("fresh")):
        with pytest.raises(type(fault)), drafting(target, overwrite=True) as draft:
            fill(draft, NEW)
            raise fault
    assert content(out) == OLD
    assert list(out.parent.iterdir()) == [out]


def test_files_are_refused_before_the_work_and_after_it(out):
    with pytest.raises(InputError, match="already holds files"), drafting(out) as draft:
        fill(draft, NEW)
        fill(out, {".notes": "mine"})
    with pytest.raises(InputError, match="already holds files"), drafting(out):
        pytest.fail("the work began")
    assert content(out) == {".notes": "mine"}


@pytest.mark.parametrize("mine", ["notes.txt", "sub/notes.txt", "plots/figure.svg"])
def test_overwrite_replaces_only_the_earlier_result(out, either_way, mine):
    publish(out, OLD)
    fill(out, {mine: "mine"})
    out.chmod(0o750)
    publish(out, NEW, overwrite=True)
    assert content(out) == {**NEW, mine: "mine"}
    assert stat.S_IMODE(out.stat().st_mode) == 0o750
    assert list(out.parent.iterdir()) == [out]


@pytest.mark.parametrize("name", ["a.tsv", "run.json", "sub"])
def test_overwrite_never_takes_a_users_file_of_the_same_name(out, name):
    fill(out, {name: "mine"})
    with pytest.raises(InputError, match="will not be replaced"):
        publish(out, NEW, overwrite=True)
    assert [path.read_text() for path in out.iterdir()] == ["mine"]


def test_an_earlier_output_that_is_now_an_input_is_kept(tmp_path, out):
    publish(out, OLD)
    (tmp_path / "link").symlink_to(out / "gone.tsv")
    with pytest.raises(InputError, match="is an input"):
        publish(out, NEW, overwrite=True, inputs=[tmp_path / "link"])
    assert content(out) == OLD


def test_run_json_cannot_point_outside_its_folder(out, either_way):
    publish(out, {})
    fill(out.parent, {"mine.txt": "mine"})
    (out / "up").symlink_to(out.parent)
    listed = ["../mine.txt", str(out.parent / "mine.txt"), "up/mine.txt"]
    (out / "run.json").write_text(json.dumps({"versions": {"methloom": "1"}, "outputs": listed}))
    publish(out, NEW, overwrite=True)
    assert (out.parent / "mine.txt").read_text() == "mine"


def test_the_current_folder_stays_the_current_folder(out, monkeypatch):
    out.mkdir(parents=True)
    monkeypatch.chdir(out)
    publish(Path(), OLD)
    publish(Path(), NEW, overwrite=True)
    assert content(Path()) == NEW


def test_a_link_stays_a_link(tmp_path, out):
    (tmp_path / "link").symlink_to(out)
    publish(tmp_path / "link", OLD)
    publish(tmp_path / "link", NEW, overwrite=True)
    assert (tmp_path / "link").is_symlink()
    assert content(out) == NEW


def test_a_file_is_no_folder(tmp_path):
    fill(tmp_path, {"file": "mine"})
    with pytest.raises(InputError, match="is a file"):
        publish(tmp_path / "file", NEW, overwrite=True)


@pytest.mark.parametrize("made", ["before", "during", "never"])
def test_the_second_of_two_runs_is_turned_away(out, made):
    if made == "before":
        out.mkdir(parents=True)
    with drafting(out) as draft:
        fill(draft, NEW)
        if made == "during":
            out.mkdir()
        with pytest.raises(InputError, match="another run"):
            publish(out, OLD, overwrite=True)
    assert content(out) == NEW


def test_checkpoints(out, either_way):
    with pytest.raises(KeyboardInterrupt), drafting(out):
        fill(out, {"checkpoint.npz": "early"})
        raise KeyboardInterrupt
    with pytest.raises(InputError, match="--resume"):
        publish(out, NEW)
    publish(out, {"checkpoint.npz": "final"}, continuing=True)
    assert content(out) == {"checkpoint.npz": "final"}

    with drafting(fresh := out.with_name("fresh")) as draft:
        fill(fresh, {"checkpoint.npz": "early", ".checkpoint.npz.partial": ""})
        fill(draft, NEW)
    assert content(fresh) == NEW


def stopped_at(step, signal_number, work):
    """Run `work` in a child that signals itself before its step-th change to the disk."""
    if child := os.fork():
        return os.waitpid(child, 0)[1] != 0
    steps = count()

    def audit(event, _):
        if event in CHANGES and next(steps) == step:
            signal.raise_signal(signal_number)

    try:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        sys.addaudithook(audit)
        work()
        os._exit(0)
    finally:
        os._exit(1)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGINT])
@pytest.mark.parametrize("mine", ["notes.txt", "plots/figure.svg"])
def test_a_signal_at_any_step_leaves_old_or_new(tmp_path, signal_number, mine):
    whole = [{**OLD, mine: "mine"}, {**NEW, mine: "mine"}]
    in_one_step = sys.platform == "linux" and "/" not in mine
    for step in count():
        out = tmp_path / str(step) / "out"
        publish(out, OLD)
        fill(out, {mine: "mine"})
        if not stopped_at(step, signal_number, lambda out=out: publish(out, NEW, overwrite=True)):
            break
        if in_one_step or signal_number == signal.SIGINT or (out / "run.json").exists():
            assert content(out, drafts=False) in whole
        assert not {"old", "new"} <= set(content(out, drafts=False).values())
        with pytest.raises(InputError, match="already holds files"):
            publish(out, {})
        assert content(out) in whole
        assert list(out.parent.iterdir()) == [out]
    assert step > 10


def test_whole_file_replaces_in_one_step_and_reuses_a_stale_draft(tmp_path):
    fill(tmp_path, {"file": "old", ".file.partial": "from a killed run"})
    with whole_file(tmp_path / "file") as draft:
        assert draft.read_text() == ""
        draft.write_text("new")
        assert (tmp_path / "file").read_text() == "old"
        with pytest.raises(InputError, match="another run"), whole_file(tmp_path / "file"):
            pass
    with pytest.raises(KeyboardInterrupt), whole_file(tmp_path / "file") as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert content(tmp_path) == {"file": "new"}
