import os
import resource
import subprocess
import sys

CALLEE = "from methloom.compiled.jit import inline\n@inline\ndef number():\n    return {}\n"
CALLER = """
from methloom.compiled.jit import jit
from package.callee import number
@jit
def answer():
    return number()
"""
CACHE_VARIABLES = ["HOME", "XDG_CACHE_HOME", "METHLOOM_CACHE_DIR", "NUMBA_CACHE_DIR"]
REPORT = "from package.caller import answer; print(answer(), len(answer.stats.cache_hits))"


def test_code_is_cached_without_a_home_and_renewed_when_a_callee_changes(tmp_path):
    package, temporary = tmp_path / "package", tmp_path / "tmp"
    package.mkdir(), temporary.mkdir()
    (package / "caller.py").write_text(CALLER)
    # No one, root included, can make a folder below a file.
    nowhere = dict.fromkeys(CACHE_VARIABLES, f"{package}/caller.py/x")
    environment = os.environ | nowhere | {"TMPDIR": str(temporary), "PYTHONDONTWRITEBYTECODE": "1"}

    def answer_and_hits(number):
        (package / "callee.py").write_text(CALLEE.format(number))
        return subprocess.check_output(
            [sys.executable, "-c", REPORT], cwd=tmp_path, env=environment, text=True
        )

    assert [answer_and_hits(number) for number in (1, 1, 2)] == ["1 0\n", "1 1\n", "2 0\n"]
    assert sorted(path.name for path in package.iterdir()) == ["callee.py", "caller.py"]


def test_a_damaged_or_full_cache_costs_only_a_recompile(tmp_path):
    (tmp_path / "package").mkdir()
    (tmp_path / "package" / "caller.py").write_text(CALLER)
    (tmp_path / "package" / "callee.py").write_text(CALLEE.format(7))
    cache = tmp_path / "cache"
    environment = os.environ | {"METHLOOM_CACHE_DIR": str(cache)}

    def answer_and_hits(**options):
        command = [sys.executable, "-c", REPORT]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True, **options)

    def no_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    assert answer_and_hits(preexec_fn=no_room) == "7 0\n"
    assert not [path for path in cache.rglob("*") if path.is_file()]
    assert answer_and_hits() == "7 0\n"
    (code,) = (path for path in cache.rglob("*") if path.is_file())
    whole = code.read_bytes()
    for damaged in (whole[:300], whole[:1000] + bytes(500) + whole[1500:]):
        code.write_bytes(damaged)
        assert answer_and_hits() == "7 0\n"
    assert answer_and_hits() == "7 1\n"
