"""Time and memory of `methloom tree` at the sizes that it is meant for.

python tests/benchmarks/tree_speed.py FOLDER [STUDY ...]
"""

import sys
from pathlib import Path

import polars as pl
from measuring import METHLOOM, measured

GENOMES = "--cells 250 --clones 20 --cpgs 20000000 --coverage 0.0093 --rate 0.002"
# By name: the folder of the files, how they are simulated, and how often the sheet lists each.
STUDIES = {
    "128-cells": ("million", "--cells 128 --clones 16 --cpgs 1000000 --coverage 0.1", 1),
    "250-genomes": ("genomes", GENOMES, 1),
    "2000-genomes": ("genomes", GENOMES, 8),
    "panel": ("panel", "--cells 10000 --clones 50 --cpgs 500 --coverage 10", 1),
}


def main(folder, names):
    for name in names or STUDIES:
        place, settings, copies = STUDIES[name]
        if not (data := folder / place).exists():
            measured(*METHLOOM, "simulate", "cells", *settings.split(), "--out", data)
        cells, sheet = pl.read_csv(data / "samples.csv"), data / f"{name}.csv"
        listed = [cells.with_columns(pl.col("sample") + f"_{copy}") for copy in range(copies)]
        pl.concat(listed).write_csv(sheet)
        out = "--out", folder / name, "--overwrite"
        cost = measured(*METHLOOM, "tree", "--samples", sheet, "--threads", 2, *out)
        print(f"{name}: {cost.cpu:.0f} CPU s, {cost.wall:.0f} s, {cost.megabytes:,.0f} MB")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
