"""Between the coordinates of files and the bins of the study's grid."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from methloom.bins.grid import Bins, Grid
from methloom.compiled.jit import jit
from methloom.core.analysis import Job
from methloom.core.errors import InputError
from methloom.genome.contigs import Contigs
from methloom.genome.genes import Gene
from methloom.genome.intervals import Integers
from methloom.genome.losses import warn_of_bare_chromosomes
from methloom.genome.reference import cpg_positions, records
from methloom.genome.regions import Region
from methloom.storage.provenance import sha256

OURS = "the samples"
MOST_CPGS = 2**16 - 1


class Placed(NamedTuple):
    """Those of some features that lie on the grid's contigs."""

    indices: Integers
    contigs: Integers
    starts: Integers
    ends: Integers


def placed(features: Sequence[Region | Gene], grid: Bins, path: Path, job: Job) -> Placed:
    contigs = Contigs(grid.contigs)
    found = {name: contigs.find(name) for name in dict.fromkeys(each.chrom for each in features)}
    contigs.require_overlap(found, path, OURS)
    if note := contigs.respelling_note(OURS):
        job.note(f"{path.name}: {note}")
    rows = [
        (index, found[each.chrom], each.start, each.end)
        for index, each in enumerate(features)
        if found[each.chrom] is not None
    ]
    job.dropped[path.name]["on a chromosome without bins"] += len(features) - len(rows)
    return Placed(*np.array(rows).T)


def coordinates(grid: Bins, first: Integers, stop: Integers) -> pl.DataFrame:
    """chrom, start and end of stretches of bins."""
    contigs, starts, _ = grid.locate(first)
    chroms = pl.Series(grid.contigs).gather(contigs)
    return pl.DataFrame({"chrom": chroms, "start": starts, "end": grid.locate(stop - 1)[2]})


def cpgs_per_bin(path: Path, grid: Grid, job: Job) -> NDArray[np.uint16]:
    """A contig that the reference lacks has none."""
    job.inputs.append(path)
    # run.json will need the genome's hash, which takes as long as finding its CpGs.
    with ThreadPoolExecutor(job.threads) as pool:
        cpgs = pool.submit(_cpgs_per_bin, path, grid, job)
        pool.submit(sha256, path)
    return cpgs.result()


def _cpgs_per_bin(path: Path, grid: Grid, job: Job) -> NDArray[np.uint16]:
    cpgs = np.zeros(len(grid), np.uint16)
    contigs, names = Contigs(grid.contigs), []
    first_runs = np.searchsorted(grid.runs[:, 0], np.arange(len(grid.contigs) + 1))
    last_starts = grid.locate(grid.contig_bounds[1:] - 1)[1]
    for name, pieces in records(path):
        names.append(name)
        if (contig := contigs.find(name)) is None:
            continue
        positions, length = cpg_positions(pieces)
        if last_starts[contig] >= length:
            reach = grid.lengths[grid.contigs[contig]]
            raise InputError(
                f"{name} has {length:,} bases, but the samples' bins reach {reach:,}. "
                "Give the genome that the reads were aligned to.",
                path,
            )
        runs = slice(first_runs[contig], first_runs[contig + 1])
        _count_in_bins(positions, grid.runs[runs], grid.bounds[runs], grid.width, cpgs)
    contigs.require_overlap(names, path, OURS)
    found = set(map(contigs.find, names))
    if lacking := [name for index, name in enumerate(grid.contigs) if index not in found]:
        job.note(f"Left out, since {path.name} lacks them: {', '.join(lacking):.200}.")
    warn_of_bare_chromosomes(grid.lengths, names, "sequence", path, job)
    return cpgs


@jit
def _count_in_bins(
    positions: NDArray[np.uint32],
    runs: Integers,
    first_bins: Integers,
    width: int,
    counts: NDArray[np.uint16],
) -> None:
    """`positions` ascend along one contig, whose `runs` are those of a grid."""
    run = 0
    for position in positions:
        while run < len(runs) and position >= runs[run, 2]:
            run += 1
        if run < len(runs) and position >= runs[run, 1]:
            bin = first_bins[run] + (position - runs[run, 1]) // width
            counts[bin] = min(counts[bin] + 1, MOST_CPGS)
