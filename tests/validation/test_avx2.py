"""The vector kernels against their slow twins, on a processor without AVX-512."""

import os
import platform
import subprocess
import sys
from pathlib import Path

import pytest

TWINS = "lineage/test_likelihood.py", "dmr/test_kernels.py"


@pytest.mark.skipif(platform.machine() != "x86_64", reason="AVX2 is an x86 extension")
def test_kernels_are_right_with_avx2_alone():
    tests = [Path(__file__).parents[1] / name for name in TWINS]
    haswell = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": ""}
    run = subprocess.run([sys.executable, "-m", "pytest", "-q", *tests], env=os.environ | haswell)
    assert run.returncode == 0
