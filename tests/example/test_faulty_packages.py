"""A broken, clashing or incompatible package is named, and other commands go on."""

import os

import pytest

from lineage_tools import methloom_command

HEAD = """
from methloom import hookimpl
from methloom.core.emissions import EmissionFamily
from methloom.core.lineage import SubstitutionKernel
from methloom.core.settings import setting
from methloom_emissions.poisson import Poisson
from methloom_iwe_sse.substitution import Gtr

@hookimpl
def methloom_plugins():
    return [Mine]
"""
KERNEL = ("simulate", "lineage", "--islands", "2", "--set")
FAULTS = {
    "syntax error": ("class Mine(", "mine", "'faulty': cannot load"),
    "another version's import": (
        "from methloom.core.kernels import Kernel",
        "mine",
        "'faulty': cannot load: No module named 'methloom.core.kernels'",
    ),
    "missing method": (
        "class Mine(SubstitutionKernel):\n name = 'mine'",
        "mine",
        "mine lacks fill_rates",
    ),
    "setting of an unknown type": (
        "class Mine(Gtr):\n name = 'mine'\n steps: dict = setting(default={}, help='Steps.')",
        "mine",
        "'faulty': cannot load: the setting 'steps'",
    ),
    "clash": ("class Mine(Gtr):\n pass", "gtr", "faulty"),
    "another signature": (
        "class Mine(Gtr):\n name = 'mine'\n fill_rates = staticmethod(lambda time, rates: None)",
        "mine",
        "plugin 'mine': numba cannot compile",
    ),
}


def installed(source, folder):
    """The environment of a process in which `source` is the installed package `faulty`."""
    (folder / "faulty.py").write_text(HEAD + source)
    metadata = folder / "faulty-1.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: faulty\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[methloom]\nfaulty = faulty\n")
    return {"env": {**os.environ, "PYTHONPATH": str(folder)}, "cwd": folder}


@pytest.mark.parametrize(("source", "name", "message"), FAULTS.values(), ids=FAULTS)
def test_a_faulty_kernel_package(source, name, message, tmp_path):
    options = installed(source, tmp_path)
    used = methloom_command(*KERNEL, f"model.substitution={name}", "--out", "a", **options)
    assert (used.returncode, "Traceback" in used.stderr) == (2, False)
    assert message in used.stderr
    unrelated = methloom_command(*KERNEL, "model.substitution=f81", "--out", "b", **options)
    assert unrelated.returncode == 0, unrelated.stderr


def test_a_faulty_family_is_named_before_any_input_is_read(tmp_path):
    options = installed("class Mine(Poisson):\n name = 'mine'\n def fit(self): ...", tmp_path)
    flags = ("--samples", "s.csv", "--control", "c", "--out", "a", "--emission", "mine")
    used = methloom_command("dmr", *flags, **options)
    assert used.returncode == 2
    assert "plugin 'mine': it fails on trial counts" in used.stderr
