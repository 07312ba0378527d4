"""Per-bin values as a bigWig track."""

from pathlib import Path

import pyBigWig

from methloom.bins.grid import Grid
from methloom.bins.study import Track


def write_bigwig(values: Track, grid: Grid, path: Path) -> None:
    file = pyBigWig.open(str(path), "w")
    try:
        file.addHeader(list(grid.lengths.items()))
        for (contig, start, end), first in zip(grid.runs.tolist(), grid.bounds, strict=False):
            chrom, (whole, rest) = grid.contigs[contig], divmod(end - start, grid.width)
            if whole:
                run = values[first : first + whole]
                file.addEntries(chrom, start, values=run, span=grid.width, step=grid.width)
            if rest:
                file.addEntries([chrom], [end - rest], [end], [float(values[first + whole])])
    finally:
        file.close()
