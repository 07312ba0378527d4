"""Sequencing simulated states, and writing the files that a user would bring."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from isal.igzip import GzipFile
from numpy.typing import NDArray

from methloom.core.analysis import Job
from methloom.core.data import Tree
from methloom.core.lineage import Floats
from methloom.phylo.simulation import States, TrueEvent, simulate_reads
from methloom.storage.tables import write_bed, write_table
from methloom.threads import in_threads
from methloom.trees.writing import newick

LEVELS = np.array([[0.5, 24.0], [5.0, 6.0], [18.0, 1.0]])  # a beta distribution for each state
DEPTH_SHAPE = 3  # of the negative binomial
CPG_SPACING, ISLAND_SPACING = 10, 2000
ROWS_AT_ONCE, BYTES_PER_CPG = 100_000, 100
ANALYSIS = (
    "analysis: lineage\nsamples: samples.csv\nregions: islands.bed\ntree: tree.nwk\nout: results\n"
)


class Simulated(NamedTuple):
    tree: Tree
    lengths: Floats
    offsets: NDArray[np.int64]
    states: Mapping[int, States]
    """Of the sampled nodes."""


class Sequencing(NamedTuple):
    depth: float
    missing: float
    replicates: int


def write_study(
    folder: Path, study: Simulated, sequencing: Sequencing, rng: np.random.Generator, job: Job
) -> None:
    tree, lengths, offsets, states = study
    gaps = ISLAND_SPACING * np.arange(1, len(offsets))
    positions = CPG_SPACING * np.arange(offsets[-1]) + np.repeat(gaps, np.diff(offsets))
    islands = {
        "start": positions[offsets[:-1]],
        "end": positions[offsets[1:] - 1] + 2,
        "name": [f"island{i}" for i in range(len(gaps))],
    }
    write_bed(pl.DataFrame({"chrom": "chr1", **islands}), folder / "islands.bed")

    (folder / "states").mkdir()
    stems, rows, files = _file_stems(tree), [], []
    for node in states:
        digits = np.insert(states[node] + ord("0"), offsets[1:], ord("\n"))
        (folder / "states" / f"CPG_ISLANDS_{stems[node]}.txt").write_bytes(digits.tobytes())
        for replicate, stream in enumerate(rng.spawn(sequencing.replicates), start=1):
            suffix = f"_{replicate}" if sequencing.replicates > 1 else ""
            name, file = tree.names[node], f"{stems[node]}{suffix}.bismark.cov.gz"
            rows.append({"sample": name + suffix, "node": name, "file": file})
            files.append((folder / file, states[node], stream))

    def sequence(file: tuple[Path, States, np.random.Generator]) -> None:
        path, own_states, stream = file
        write_coverage(path, _coverage(positions, own_states, sequencing, stream))

    in_threads(sequence, files, job, "Sequencing", bytes_each=BYTES_PER_CPG * len(positions))
    pl.DataFrame(rows).write_csv(folder / "samples.csv")
    (folder / "tree.nwk").write_text(newick(tree, lengths.tolist()) + "\n", encoding="utf-8")
    (folder / "analysis.yaml").write_text(ANALYSIS)


def _file_stems(tree: Tree) -> dict[int, str]:
    """The nodes' names, if those make safe and distinct file names."""
    plain = all(re.fullmatch(r"\w[\w.+-]{0,99}", name) for name in tree.names)
    distinct = len({name.casefold() for name in tree.names}) == len(tree.names)
    return {
        node: name if plain and distinct else f"node{node}" for node, name in enumerate(tree.names)
    }


def _coverage(
    positions: NDArray[np.int64], states: States, sequencing: Sequencing, rng: np.random.Generator
) -> pl.DataFrame:
    depth = rng.poisson(rng.gamma(DEPTH_SHAPE, sequencing.depth / DEPTH_SHAPE, len(states)))
    covered = (depth > 0) & (rng.random(len(states)) >= sequencing.missing)
    depth = depth[covered]
    methylated = simulate_reads(states[covered], depth.astype(np.uint32), LEVELS, rng).methylated
    return coverage_rows(positions[covered], methylated, depth)


def coverage_rows(
    positions: NDArray[np.int64], methylated: NDArray[np.integer], depth: NDArray[np.integer]
) -> pl.DataFrame:
    """Those of a Bismark coverage file, which counts from 1."""
    percent = np.round(100 * methylated / depth, 4)
    columns = [positions + 1, positions + 1, percent, methylated, depth - methylated]
    return pl.DataFrame(columns).select(pl.lit("chr1"), pl.all())


def write_coverage(path: Path, rows: pl.DataFrame) -> None:
    with GzipFile(path, "wb", compresslevel=1, mtime=0) as out:
        for part in rows.iter_slices(ROWS_AT_ONCE):
            out.write(part.write_csv(separator="\t", include_header=False).encode())


def write_truth(
    folder: Path, tree: Tree, lengths: Floats, values: Mapping[str, float], events: list[TrueEvent]
) -> None:
    names = tree.names
    truth = {
        "parents": {
            name: names[parent] for name, parent in zip(names[1:], tree.parents[1:], strict=True)
        },
        "branch_lengths": dict(zip(names[1:], lengths[1:].tolist(), strict=True)),
        **values,
    }
    (folder / "truth.json").write_text(json.dumps(truth, indent=2) + "\n")
    rows = [
        (f"island{each.island}", names[each.node], np.abs(each.after - each.before).sum() / 2)
        for each in events
    ]
    schema = {"island": pl.String, "node": pl.String, "size": pl.Float64}
    write_table(pl.DataFrame(rows, schema, orient="row"), folder / "true_events.tsv")
