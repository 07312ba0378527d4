import os
import resource
import subprocess
import sys

import numpy as np
import pytest

from methloom.compiled.jit import jit, jit_in_place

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


SPELLINGS = {
    "from .constants import RATE": "RATE",
    "from . import constants": "constants.RATE",
    "import package.constants": "package.constants.RATE",
    "import elsewhere as other": "other.TABLE[1]",
    "if True:\n    from elsewhere import helper": "helper()",
    "RATE = __import__('elsewhere').Rates(0, __import__('elsewhere').RATE)": "RATE.second",
}
CONSTANTS = """
import collections, numba, numpy
RATE = {}
TABLE = numpy.array([0, RATE])
Rates = collections.namedtuple("Rates", "first second")
helper = numba.njit(lambda: RATE)
"""
FILL_ALL = """
import importlib, numpy as np
from methloom.phylo.kernels import _compiled, _fill
for number in range({}):
    compiled = _compiled("mine", importlib.import_module(f"package.kernel{{number}}").fill)
    _fill(compiled.address, np.ones(3), np.ones(3), rates := np.zeros((3, 3)))
    print(rates[0, 1], compiled.cache_hits)
"""


def test_an_edit_to_what_a_kernel_imports_takes_effect_in_any_spelling(tmp_path):
    (package := tmp_path / "package").mkdir()
    for number, (line, use) in enumerate(SPELLINGS.items()):
        source = f"{line}\ndef fill(frequencies, parameters, rates):\n    rates[0, 1] = {use}\n"
        (package / f"kernel{number}.py").write_text(source)
    environment = os.environ | {"METHLOOM_CACHE_DIR": str(tmp_path / "cache")}

    def rates_and_hits(rate):
        for path in (package / "constants.py", tmp_path / "elsewhere.py"):
            path.write_text(CONSTANTS.format(rate))
        command = [sys.executable, "-B", "-c", FILL_ALL.format(len(SPELLINGS))]
        output = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
        return set(output.splitlines())

    assert [rates_and_hits(rate) for rate in (1.5, 1.5, 2.5)] == [{"1.5 0"}, {"1.5 1"}, {"2.5 0"}]


def test_cached_code_loads_without_numbas_compiler(tmp_path):
    (tmp_path / "package").mkdir()
    (tmp_path / "package" / "caller.py").write_text(CALLER)
    (tmp_path / "package" / "callee.py").write_text(CALLEE.format(7))
    script = f"{REPORT}; import sys; print('numba.np.linalg' in sys.modules)"
    environment = os.environ | {"METHLOOM_CACHE_DIR": str(tmp_path / "cache")}
    command = [sys.executable, "-c", script]
    runs = [subprocess.check_output(command, cwd=tmp_path, env=environment) for _ in range(2)]
    assert runs == [b"7 0\nTrue\n", b"7 1\nFalse\n"]


def test_code_without_reference_counts_cannot_allocate():
    def allocates():
        return np.zeros(3).sum()

    assert jit(allocates)() == 0
    with pytest.raises(Exception, match="NRT"):
        jit_in_place(lambda: np.ones(3).sum())()
