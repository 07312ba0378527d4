"""One sample's bin counts, and how several samples come to share a grid."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import compress
from pathlib import Path

import numpy as np

from methloom.bins.grid import Grid
from methloom.bins.packed import PackedCounts
from methloom.core.analysis import Job
from methloom.core.errors import InputError
from methloom.genome.contigs import Contigs, contig_key, contig_order
from methloom.genome.losses import LARGE_SHARE, listed, loss_of, warn_of_losses

WRONG_ASSAY = (
    "holds per-CpG methylation calls, where MBD-seq or MeDIP-seq reads or their bin counts are "
    "needed. Bisulfite and long-read data need no counting: `methloom dmr` and `methloom lineage` "
    "take them as they are."
)

LOSSES = {
    "unmapped": "unmapped",
    "failed quality checks": "failing quality checks",
    "duplicate": "duplicates (see --keep-duplicates)",
    "low mapping quality": "of low mapping quality (see --min-mapq)",
}
"""The reasons that cost a fragment, as a warning words them."""


@dataclass(frozen=True)
class BinCounts:
    grid: Grid
    counts: PackedCounts
    dropped: Counter[str] = field(default_factory=Counter)
    """Reads that were not counted, by reason."""
    open_ended: bool = False
    """The contigs' lengths are unknown, and the grid stops where the reads did."""

    def losses(self) -> dict[str, float]:
        lost = {words: self.dropped[reason] for reason, words in LOSSES.items()}
        if not any(lost.values()):
            return {}
        kept = int(self.counts.whole().sum()) + self.dropped["second read of a fragment"]
        return loss_of("Reads", lost, kept + sum(lost.values()))


def on_one_grid(
    samples: Mapping[Path, BinCounts], job: Job
) -> tuple[Grid, dict[Path, PackedCounts]]:
    """Grids must be the same, but for spellings, open ends, and contigs that only some have."""
    warn_of_losses({path.name: sample.losses() for path, sample in samples.items()}, job)
    closed = [path for path, sample in samples.items() if not sample.open_ended]
    if closed:
        samples = _on_shared_contigs(samples, closed, job)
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


def _on_shared_contigs(
    samples: Mapping[Path, BinCounts], closed: list[Path], job: Job
) -> dict[Path, BinCounts]:
    """Without the contigs, such as a spike-in, that any of the `closed` samples lacks."""
    shared = Contigs(samples[closed[0]].grid.contigs)
    for path in [*closed, *(path for path in samples if path not in closed)]:
        shared.require_overlap(samples[path].grid.contigs, path, closed[0].name)
        if path in closed:
            own = Contigs(samples[path].grid.contigs)
            shared = Contigs(name for name in shared.names if own.find(name) is not None)
    narrowed, left_out, largest = dict(samples), set(), 0.0
    for path, sample in samples.items():
        grid, kept = sample.grid, shared.indices(sample.grid.contigs) >= 0
        if kept.all():
            continue
        shared.require_overlap(grid.contigs, path, "all other samples")
        left_out |= set(compress(grid.contigs, ~kept))
        runs = grid.runs[kept[grid.runs[:, 0]]]
        runs[:, 0] = np.cumsum(kept)[runs[:, 0]] - 1
        counts, in_kept = sample.counts.whole(), np.repeat(kept, np.diff(grid.contig_bounds))
        lost = int(counts[~in_kept].sum())
        job.dropped[path.name]["on a contig that another sample lacks"] += lost
        largest = max(largest, lost / max(1, int(counts.sum())))
        narrowed[path] = replace(
            sample,
            grid=Grid(grid.width, tuple(compress(grid.contigs, kept)), runs),
            counts=PackedCounts.of(counts[in_kept]),
        )
    if left_out:
        (job.warn if largest >= LARGE_SHARE else job.note)(
            f"Contigs left out, since not every sample has them: "
            f"{listed(sorted(left_out, key=contig_order))}. They hold up to {largest:.0%} of a "
            "sample's fragments."
        )
    return narrowed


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
    return None if same_runs else "they cover other positions"


def _extended(sample: BinCounts, grid: Grid) -> PackedCounts:
    own, contigs = sample.counts.whole(), Contigs(grid.contigs)
    counts = np.zeros(len(grid), own.dtype)
    parts = np.split(own, sample.grid.contig_bounds[1:-1])
    for name, part in zip(sample.grid.contigs, parts, strict=True):
        first = grid.contig_bounds[contigs.find(name) or 0]
        counts[first : first + len(part)] += part
    return PackedCounts.of(counts)
