"""What each use of numba's private API gains. Usage: numba_internals.py FOLDER"""

import shutil
import sys
from pathlib import Path

from measuring import METHLOOM, measured

WITHOUT = """
import sys, numba, numba.core.caching
from methloom.cli import main
from methloom.compiled import cache

left_out, njit = sys.argv.pop(1).split(), numba.njit
numba.njit = lambda *a, **given: njit(*a, **{k: given[k] for k in given.keys() - left_out})
if "QuickCache" in left_out:
    cache.QuickCache.load_overload = numba.core.caching.FunctionCache.load_overload
main()
"""
USES = ["", "QuickCache", "_nrt", "no_cpython_wrapper no_cfunc_wrapper"]

if __name__ == "__main__":
    folder = Path(sys.argv[1]).absolute()
    measured(*METHLOOM, "simulate", "lineage", "--out", folder / "study", "--overwrite")
    fit = "lineage", "--config", folder / "study/analysis.yaml", "--no-report", "--overwrite"
    for use in USES:
        if use != "QuickCache":  # which loads the same code
            shutil.rmtree(folder / "cache", ignore_errors=True)
        command = sys.executable, "-c", WITHOUT, use, *fit, "--out", folder / "out"
        first, cached = (measured(*command, METHLOOM_CACHE_DIR=str(folder / "cache")) for _ in "12")
        print(f"without {use or 'nothing'}: first run {first.cpu:.1f} s, later {cached.cpu:.1f} s")
