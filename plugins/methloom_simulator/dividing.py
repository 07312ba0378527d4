"""Cells that divide, whose two alleles gather epimutations, and which are sparsely sequenced."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from methloom.core.analysis import Job
from methloom.core.data import Tree
from methloom.storage.tables import write_table
from methloom.trees.shaping import joined_tree, lengths_of
from methloom.trees.writing import newick
from methloom_simulator.study_files import coverage_rows, write_coverage

STRETCH, READ_SPAN = 25, 3  # in CpGs
LEVELS, SHARES, RELATIVE_RATES = [0.92, 0.02, 0.5], [0.65, 0.1, 0.25], [1, 0.3, 3]
"""Of methylated stretches, of islands, and of those in between."""
TYPED_SHARE, TYPED_LEVELS = 0.05, [0.05, 0.95]
FOUNDER_DIVISIONS = 8
ERROR_RATES = 0.003, 0.03  # each cell has one from this range


class Culture(NamedTuple):
    tree: Tree
    """Lengths are in divisions."""
    clones: dict[str, int]


class Genome:
    def __init__(self, cpgs: int, types: int, rng: np.random.Generator) -> None:
        stretches = 1 + cpgs // STRETCH
        kinds = rng.choice(3, stretches, p=SHARES).repeat(STRETCH)[:cpgs]
        self.levels = np.take(LEVELS, kinds).astype(np.float32)
        self.positions = 1000 + rng.integers(2, np.where(kinds == 1, 20, 150)).cumsum()
        # A CpG is in this list as often as its rate is high, so that drawing from it is quick.
        copies = rng.poisson(np.take(RELATIVE_RATES, kinds) * rng.exponential(size=cpgs))
        self.mutable = np.arange(cpgs, dtype=np.int32).repeat(copies)
        self.is_typed = rng.random(stretches) < TYPED_SHARE * (types > 1)
        self.typed_levels = rng.choice(np.array(TYPED_LEVELS, "f2"), (types, stretches))


def grown(cells: int, clones: int, rng: np.random.Generator) -> Culture:
    """Founders branch off first, and divide on their own for a while. Then their clones grow."""
    parents, divisions, clone_of, tips = [-1], [0], [0], [0]
    while True:
        if len(tips) == clones:
            for clone, tip in enumerate(tips):
                clone_of[tip], divisions[tip] = clone, divisions[tip] + FOUNDER_DIVISIONS
        if len(tips) == cells:
            break
        mother = tips.pop(rng.integers(len(tips)))
        tips += [len(parents), len(parents) + 1]
        parents += [mother] * 2
        divisions += (1 + rng.poisson(1, 2)).tolist()
        clone_of += [clone_of[mother]] * 2
    names = [""] * len(parents)
    for tip, number in zip(tips, rng.permutation(cells) + 1, strict=True):
        names[tip] = f"cell{number:0{len(str(cells))}}"
    tree = joined_tree(parents, divisions, names)
    return Culture(tree, {names[tip]: clone_of[tip] for tip in tips})


def write_cells(
    folder: Path,
    culture: Culture,
    genome: Genome,
    rate: float,
    coverage: float,
    rng: np.random.Generator,
    job: Job,
) -> None:
    (folder / "cells").mkdir()
    rows = []
    with job.display.progress("Sequencing") as show:
        for name, alleles in _descendants(culture.tree, genome, rate, rng):
            cell_type, file = int(rng.integers(len(genome.typed_levels))), f"cells/{name}.cov.gz"
            write_coverage(folder / file, _sequenced(alleles, cell_type, genome, coverage, rng))
            rows.append((name, file, f"clone{culture.clones[name] + 1}", f"type{cell_type + 1}"))
            show(len(rows) / len(culture.clones))
    table = pl.DataFrame(sorted(rows), ["sample", "file", "clone", "cell_type"], orient="row")
    table["sample", "file"].write_csv(folder / "samples.csv")
    write_table(table.drop("file"), folder / "true_clones.tsv")
    text = newick(culture.tree, lengths_of(culture.tree).tolist())
    (folder / "true_tree.nwk").write_text(text + "\n")
    (folder / "analysis.yaml").write_text("analysis: tree\nsamples: samples.csv\nout: results\n")


def _descendants(
    tree: Tree, genome: Genome, rate: float, rng: np.random.Generator
) -> Iterator[tuple[str, NDArray[np.bool_]]]:
    """Each cell's alleles, (2, CpGs). One array is changed on the way down and restored."""
    alleles = rng.random((2, len(genome.levels)), np.float32) < genome.levels
    flat, path = alleles.reshape(-1), [(0, np.empty(0, int), np.empty(0, bool))]
    for node, divisions in list(enumerate(lengths_of(tree)))[1:]:
        while path[-1][0] != tree.parents[node]:
            _, places, before = path.pop()
            flat[places] = before
        count = rng.poisson(2 * rate * divisions * len(genome.mutable))
        sites = genome.mutable[np.sort(rng.integers(len(genome.mutable), size=count))]
        places = sites + len(genome.levels) * rng.integers(2, size=count)
        path.append((node, places, flat[places]))
        flat[places] = rng.random(count) < genome.levels[sites]
        if tree.names[node]:
            yield tree.names[node], alleles


def _sequenced(
    alleles: NDArray[np.bool_],
    cell_type: int,
    genome: Genome,
    coverage: float,
    rng: np.random.Generator,
) -> pl.DataFrame:
    """A read covers neighbouring CpGs of one allele. Cells differ in their reads and errors."""
    cpgs = len(genome.levels)
    reads = 1 + int(coverage * rng.lognormal(0, 0.4) * cpgs / READ_SPAN)
    sites = (
        np.sort(rng.integers(cpgs - READ_SPAN + 1, size=reads))[:, None] + np.arange(READ_SPAN)
    ).ravel()
    calls = alleles[rng.integers(2, size=reads).repeat(READ_SPAN), sites]
    typed = np.flatnonzero(genome.is_typed[sites // STRETCH])
    calls[typed] = rng.random(len(typed)) < genome.typed_levels[cell_type, sites[typed] // STRETCH]
    calls ^= rng.random(len(calls)) < rng.uniform(*ERROR_RATES)
    ordered = np.sort(2 * sites + calls)
    firsts = np.flatnonzero(np.diff(ordered >> 1, prepend=-1))
    methylated, depth = np.add.reduceat(ordered & 1, firsts), np.diff(firsts, append=len(ordered))
    return coverage_rows(genome.positions[ordered[firsts] >> 1], methylated, depth)
