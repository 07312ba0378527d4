"""Wall time and peak memory of every command, as Markdown tables.

    python tests/benchmarks/commands.py FOLDER [WORD ...]

Inputs are simulated into FOLDER once. Words choose the tables (sizes, starts, shapes, genomes) or
the rows whose names hold them. Exits 1 on a missed limit.
"""

import json
import re
import sys
import tempfile
from functools import partial
from pathlib import Path

from cases import COMMANDS, GENOMES, SHAPES
from measuring import METHLOOM, measured

MOST_GROWTH, LEAST_SPEED_UP, MOST_COMPILING, MOST_STARTING, MOST_MEGABYTES = 12, 1.7, 60, 2, 4000
LONG = "lineage", "compare", "import (BAM)"  # run once, since noise matters less
FROM_PYTHON = "import json, methloom, sys; methloom.run(**json.loads(sys.argv[1]))"

misses = []


def check(passed, what):
    if not passed:
        misses.append(what)


def row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def header(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))


def flags(settings, prefix=""):
    for key, value in settings.items():
        if isinstance(value, dict):
            yield from flags(value, f"{prefix}{key}.")
        elif value is not None:
            yield f"--set={prefix}{key}={value}"


def cost(settings, interface="command", threads=2, cold=False, runs=1):
    with tempfile.TemporaryDirectory() as scratch:
        settings = settings | {"out": Path(scratch, "out"), "overwrite": True, "threads": threads}
        if interface == "command":
            command = [*METHLOOM, *settings.pop("analysis").split(), *flags(settings)]
        else:
            command = [sys.executable, "-c", FROM_PYTHON, json.dumps(settings, default=str)]
        cache = {"METHLOOM_CACHE_DIR": Path(scratch, "cache")} if cold else {}
        return measured(*command, runs=runs, **cache)


def shown(cost):
    return f"{cost.wall:.1f} s ({cost.cpu:.0f} CPU), {cost.megabytes:,.0f} MB"


def folder_of(*words):
    return Path(sys.argv[1]).absolute() / re.sub(r"\W+", "-", " ".join(map(str, words))).strip("-")


def starts(wanted):
    """Cold is with nothing compiled, which adds the same time at any size."""
    header("Command", "Small input", "Cold", "Cold, Python", "Warm", "Warm, Python", "No report")
    for name, (case, unit, size, _) in wanted(COMMANDS):
        settings = case(folder_of(name, size), size)
        cold = [cost(settings, interface, cold=True) for interface in ("command", "python")]
        warm = [cost(settings, interface, runs=2) for interface in ("command", "python")]
        has_report = name in ("lineage", "compare", "dmr")
        bare = cost(settings | {"report": False}, runs=2) if has_report else warm[0]
        times = (f"{each.wall:.1f} s" for each in (*cold, *warm, bare))
        row(f"`{name}`", f"{size:,} {unit}", *times)
        check(cold[0].wall - warm[0].wall < MOST_COMPILING, f"{name} compiles slowly")
        check(bare.wall < MOST_STARTING, f"{name} takes {bare.wall:.1f} s on a small input")


def sizes(wanted):
    tenfold = "Tenfold", "Tenfold, Python", "Tenfold, 1 thread"
    header("Command", "Usual input", "Usual", "Usual, Python", *tenfold, "Growth", "2 cores")
    for name, (case, unit, _, size) in wanted(COMMANDS):
        usual, large = (case(folder_of(name, each), each) for each in (size, 10 * size))
        timed = partial(cost, runs=1 if name in LONG else 2)
        costs = [timed(each, way) for each in (usual, large) for way in ("command", "python")]
        alone = timed(large, threads=1)
        growth, speed_up = costs[2].wall / costs[0].wall, alone.wall / costs[2].wall
        ratios = f"{growth:.1f}", f"{speed_up:.2f}"
        row(f"`{name}`", f"{size:,} {unit}", *map(shown, [*costs, alone]), *ratios)
        check(growth <= MOST_GROWTH, f"{name} grows {growth:.1f} times")
        check(speed_up >= LEAST_SPEED_UP, f"{name} gains {speed_up:.2f} times from two cores")


def shapes(wanted):
    header("Shape", "Cost")
    for name, case in wanted(SHAPES):
        row(name, shown(cost(case(folder_of(name)))))


def genomes(wanted):
    header("Genome", "Cost")
    for name, (case, most_seconds) in wanted(GENOMES):
        spent = cost(case(folder_of(name)))
        row(name, shown(spent))
        check(spent.wall < most_seconds and spent.megabytes < MOST_MEGABYTES, name)


def main(words):
    tables = {table.__name__: table for table in (starts, sizes, shapes, genomes)}
    names = words - tables.keys() or {""}

    def wanted(cases):
        return [(name, case) for name, case in cases.items() if any(w in name for w in names)]

    for title, table in tables.items():
        if title in words or words.isdisjoint(tables):
            table(wanted)
    return "\n".join(f"Missed: {each}" for each in misses) or None


if __name__ == "__main__":
    sys.exit(main(set(sys.argv[2:])))
