"""One sample's bin counts, and how several samples come to share a grid."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from methloom.bins.grid import Grid
from methloom.bins.packed import PackedCounts
from methloom.core.errors import InputError
from methloom.inputs.contigs import Contigs, contig_key

WRONG_ASSAY = (
    "holds per-CpG methylation calls, and this command needs MBD-seq or MeDIP-seq reads or their "
    "bin counts. For bisulfite and long-read data, see `methloom lineage`."
)


@dataclass(frozen=True)
class BinCounts:
    grid: Grid
    counts: PackedCounts
    dropped: Counter[str] = field(default_factory=Counter)
    """Reads that were not counted, by reason."""
    open_ended: bool = False
    """The contigs' lengths are unknown, and the grid stops where the reads did."""


def on_one_grid(samples: Mapping[Path, BinCounts]) -> tuple[Grid, dict[Path, PackedCounts]]:
    """Grids must be the same, but for the spelling of contigs and for open ends."""
    closed = [path for path, sample in samples.items() if not sample.open_ended]
    model = (closed or list(samples))[0]
    grid = samples[model].grid if closed else _union([each.grid for each in samples.values()])
    counts = {}
    for path, sample in samples.items():
        if cause := _difference(sample, grid):
            raise InputError(
                f"its bins are not those of {model.name}: {cause}. Count all samples against one "
                "assembly, with one bin size.",
                path,
            )
        counts[path] = _extended(sample, grid) if sample.open_ended else sample.counts
    return grid, counts


def _union(grids: list[Grid]) -> Grid:
    spelling: dict[str, str] = {}
    lengths: dict[str, int] = {}
    for grid in grids:
        for name, length in grid.lengths.items():
            name = spelling.setdefault(contig_key(name), name)
            lengths[name] = max(length, lengths.get(name, 0))
    return Grid.covering(lengths, grids[0].width)


def _difference(sample: BinCounts, grid: Grid) -> str | None:
    if sample.grid.width != grid.width:
        return f"they are {sample.grid.width} bp wide, not {grid.width}"
    same_runs = np.array_equal(sample.grid.runs, grid.runs)
    if same_runs and sample.grid.contigs == grid.contigs:
        return None
    contigs = Contigs(grid.contigs)
    for name, length in sample.grid.lengths.items():
        if (index := contigs.find(name)) is None:
            return f"only this file has {name}"
        theirs = grid.lengths[grid.contigs[index]]
        if length > theirs or (length < theirs and not sample.open_ended):
            return f"{name} ends at {length:,}, not at {theirs:,}"
    if sample.open_ended:
        has_gaps = len(grid.runs) > len(grid.contigs) or grid.runs[:, 1].any()
        return "that file leaves out some bins" if has_gaps else None
    if len(sample.grid.contigs) < len(grid.contigs):
        return "this file lacks some chromosomes"
    return None if same_runs else "they cover other positions"


def _extended(sample: BinCounts, grid: Grid) -> PackedCounts:
    own, contigs = sample.counts.whole(), Contigs(grid.contigs)
    counts = np.zeros(len(grid), own.dtype)
    parts = np.split(own, sample.grid.contig_bounds[1:-1])
    for name, part in zip(sample.grid.contigs, parts, strict=True):
        first = grid.contig_bounds[contigs.find(name) or 0]
        counts[first : first + len(part)] += part
    return PackedCounts.of(counts)
