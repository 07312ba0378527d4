"""Putting what other files describe on the study's grid."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from methloom.bins.grid import Grid
from methloom.core.analysis import Job
from methloom.core.errors import InputError
from methloom.inputs.contigs import Contigs
from methloom.inputs.genes import Gene
from methloom.inputs.reference import cpg_positions, sequences
from methloom.inputs.regions import Region
from methloom.intervals.runs import Integers

OURS = "the samples"


class Placed(NamedTuple):
    """Those of some features that lie on the grid's contigs."""

    indices: Integers
    contigs: Integers
    starts: Integers
    ends: Integers


def placed(features: Sequence[Region | Gene], grid: Grid, path: Path, job: Job) -> Placed:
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


def cpgs_per_bin(path: Path, grid: Grid, job: Job) -> NDArray[np.uint16]:
    """A contig that the reference lacks has none."""
    job.inputs.append(path)
    cpgs = np.zeros(len(grid), np.uint16)
    contigs, names = Contigs(grid.contigs), []
    for name, sequence in sequences(path):
        names.append(name)
        if (contig := contigs.find(name)) is None:
            continue
        bins = slice(*grid.contig_bounds[contig : contig + 2])
        _, starts, ends = grid.locate(np.arange(bins.start, bins.stop))
        if starts[-1] >= len(sequence):
            raise InputError(
                f"{name} has {len(sequence):,} bases, but the samples' bins reach {ends[-1]:,}. "
                "Give the genome that the reads were aligned to.",
                path,
            )
        before_start, before_end = np.searchsorted(cpg_positions(sequence), [starts, ends])
        cpgs[bins] = (before_end - before_start).clip(max=2**16 - 1)
    contigs.require_overlap(names, path, OURS)
    found = set(map(contigs.find, names))
    if lacking := [name for index, name in enumerate(grid.contigs) if index not in found]:
        job.note(f"Left out, since {path.name} lacks them: {', '.join(lacking):.200}.")
    return cpgs
