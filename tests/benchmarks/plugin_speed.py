"""The example's plugins against the built-in ones of the same form, in CPU time.

python tests/benchmarks/plugin_speed.py
"""

import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2] / "plugins" / "example"))

import methloom_example
from methloom.core.analysis import Display, configure, execute
from methloom.core.registry import Registry

LIMIT, REPEATS = 2, 3
# A target that is never met gives both kernels the same number of sweeps.
SWEEPS = {"chains": 2, "target_ess": 1_000_000, "max_sweeps": 200}

registry = Registry.installed()
if "stepwise" not in [plugin.name for plugin in registry.offers()]:
    registry.register(methloom_example)


def seconds(analysis, **settings):
    start = time.process_time()
    configured = configure(analysis, [settings, {"threads": 1, "overwrite": True}], registry)
    execute(configured, registry, Display())
    return time.process_time() - start


def ratio(run, plugin, built_in):
    """Of the least times, which leave out compiling."""
    trials = [(run(plugin), run(built_in)) for _ in range(REPEATS)]
    ours, theirs = map(min, zip(*trials, strict=True))
    print(f"{plugin} {ours:.2f} s, {built_in} {theirs:.2f} s: {ours / theirs:.2f} times")
    return ours / theirs


def main(folder):
    cells, capture = folder / "cells", folder / "capture"
    seconds("simulate lineage", model={"substitution": "stepwise"}, out=cells)
    seconds("simulate capture", bins=1_000_000, out=capture)
    shared = {"out": folder / "out", "report": False}

    def lineage(kernel):
        files = {"samples": "samples.csv", "regions": "islands.bed", "tree": "tree.nwk"}
        files = {key: cells / name for key, name in files.items()}
        return seconds("lineage", **files, model={"substitution": kernel}, sampler=SWEEPS, **shared)

    def dmr(family):
        files = {"samples": capture / "samples.csv", "counts": capture / "counts.tsv.gz"}
        return seconds("dmr", **files, control="control", emission=family, tracks=False, **shared)

    kernel = ratio(lineage, "stepwise", "gtr")
    family = ratio(dmr, "generalised-poisson", "negative-binomial")
    assert max(kernel, family) < LIMIT


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
