"""Per-bin values as a bigWig track (Kent et al. 2010, Bioinformatics 26:2204).

It is written from whole arrays. A track of 30 million bins takes 1.6 CPU-seconds, and 19 with
pyBigWig. That would make a capture study of a whole genome, 3 against 3, take 2.6 times as long
(`tests/benchmarks/bisulfite_speed.py FOLDER tracks`). pyBigWig also has no build for Python 3.15.
"""

import struct
from collections.abc import Callable, Iterable, Iterator
from itertools import count, pairwise
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray

from methloom.bins.grid import Bins, CpgGrid, Grid
from methloom.calls.sites import distinct
from methloom.compiled.jit import jit
from methloom.core.dmr import Track
from methloom.genome.intervals import Integers, members

Records = NDArray[Any]

BIGWIG_MAGIC, NAMES_MAGIC, INDEX_MAGIC, VERSION = 0x888FFC26, 0x78CA8C91, 0x2468ACE0, 4
HEADER, ZOOM_HEADER = struct.Struct("<IHHQQQ12xQI8x"), struct.Struct("<I4xQQ")
TOTALS, SECTION_HEADER = struct.Struct("<Qdddd"), struct.Struct("<5IBxH")
VARIABLE_STEP, FIXED_STEP = 2, 3
NODE_HEADER = struct.Struct("<?xH")
SUMMARY = np.dtype(
    [(name, "<u4") for name in ("contig", "start", "end", "bases")]
    + [(name, "<f4") for name in ("least", "most", "sum", "squares")]
)
MERGING = np.minimum, np.minimum, np.maximum, np.add, np.minimum, np.maximum, np.add, np.add
"""How each field of a summary follows from those of its parts."""
PLACE = np.dtype([("contig", "<u4"), ("position", "<u4")])
BLOCK = np.dtype([("from", PLACE), ("to", PLACE), ("offset", "<u8"), ("size", "<u8")])

SECTION_BINS, BLOCK_SUMMARIES, NODE_ITEMS = 4096, 512, 256
CPG_SPACING = 100  # the usual, in bases
FIRST_ZOOM_BINS, ZOOM_FACTOR, MOST_ZOOMS = 16, 4, 10
LARGEST_BLOCK = max(SECTION_HEADER.size + 8 * SECTION_BINS, SUMMARY.itemsize * BLOCK_SUMMARIES)


def write_bigwig(values: Track, grid: Bins, path: Path) -> None:
    """A CpG whose value is NaN is left out."""
    if isinstance(grid, CpgGrid) and not (known := ~np.isnan(values)).all():
        values, grid = values[known], CpgGrid.on_used_contigs(grid.contigs, grid.places[known])
    spacing = grid.width if isinstance(grid, Grid) else CPG_SPACING
    summaries = _summaries(values, grid)
    totals_at = HEADER.size + MOST_ZOOMS * ZOOM_HEADER.size
    with path.open("wb") as file:
        file.seek(totals_at)
        sums = (summaries[name].sum(dtype=float) for name in ("sum", "squares"))
        extremes = summaries["least"].min(), summaries["most"].max()
        file.write(TOTALS.pack(summaries["bases"].sum(), *extremes, *sums))
        offsets = _write_names(file, grid), *_write_values(file, values, grid)
        zooms = [
            ZOOM_HEADER.pack(bases, *_write_summaries(file, level))
            for bases, level in _zoom_levels(summaries, spacing)
        ]
        file.write(struct.pack("<I", BIGWIG_MAGIC))
        header = HEADER.pack(BIGWIG_MAGIC, VERSION, len(zooms), *offsets, totals_at, LARGEST_BLOCK)
        file.seek(0)
        file.writelines([header, *zooms])


class Pieces(NamedTuple):
    """Stretches of equally wide bins."""

    first: Integers
    bins: Integers
    contigs: Integers
    starts: Integers
    ends: Integers
    widths: Integers


def _pieces(grid: Bins, most_bins: int) -> Pieces:
    if isinstance(grid, Grid):
        run_first, run_stop = grid.bounds[:-1], grid.bounds[1:]
        ends_short = (grid.runs[:, 2] - grid.runs[:, 1]) % grid.width > 0
        counts = -((run_first - run_stop) // most_bins)
        first = np.repeat(run_first, counts) + most_bins * members(0 * counts, counts)[0]
        first = distinct(first, run_stop[ends_short] - 1)
    else:
        assert isinstance(grid, CpgGrid)
        # Cut by position too, so that no summary reaches across a stretch without CpGs.
        tiles = grid.places // (most_bins * CPG_SPACING)
        edges = np.flatnonzero(tiles[1:] != tiles[:-1]) + 1
        del tiles
        first = distinct(edges, np.arange(0, len(grid), SECTION_BINS))
    bins = np.diff(first, append=len(grid))
    contigs, starts, ends = grid.locate(first)
    return Pieces(first, bins, contigs, starts, grid.locate(first + bins - 1)[2], ends - starts)


def _summaries(values: Track, grid: Bins) -> Records:
    first, bins, contigs, starts, ends, widths = _pieces(grid, FIRST_ZOOM_BINS)
    moments = _moments(values, first, bins, widths)
    return np.rec.fromarrays([contigs, starts, ends, bins * widths, *moments], SUMMARY)


@jit
def _moments(values: Track, first: Integers, bins: Integers, widths: Integers) -> Track:
    """(4, pieces): the least and the most, and the sums over bases of the value and its square."""
    moments = np.empty((4, len(first)), np.float32)
    for piece in range(len(first)):
        least = most = values[first[piece]]
        total = squares = 0.0
        for value in values[first[piece] : first[piece] + bins[piece]]:
            least, most = min(least, value), max(most, value)
            total, squares = total + value, squares + value * value
        width = widths[piece]
        moments[0, piece], moments[1, piece] = least, most
        moments[2, piece], moments[3, piece] = total * width, squares * width
    return moments


def _zoom_levels(summaries: Records, width: int) -> Iterator[tuple[int, Records]]:
    """Summaries of ever more bases, which a browser draws in place of the values."""
    for level in range(MOST_ZOOMS):
        bases = width * FIRST_ZOOM_BINS * ZOOM_FACTOR**level
        if bases > summaries["end"].max():
            return
        differs = np.diff(summaries["contig"]) | np.diff(summaries["start"] // bases)
        first = np.flatnonzero(np.append(True, differs))
        fields = zip(MERGING, SUMMARY.names or (), strict=True)
        merged = [merge.reduceat(summaries[name], first) for merge, name in fields]
        summaries = np.rec.fromarrays(merged, SUMMARY)
        yield bases, summaries


def _write_names(file: BinaryIO, grid: Bins) -> int:
    """The B+ tree of contigs. Like the other writers of parts, it returns where they begin."""
    names = np.array([name.encode() for name in grid.contigs])
    fields = [("name", names.dtype), ("contig", "<u4"), ("length", "<u4")]
    leaves = np.rec.fromarrays([names, range(len(names)), list(grid.lengths.values())], fields)
    begin, node_items = file.tell(), min(NODE_ITEMS, len(names))
    file.write(struct.pack("<4IQ8x", NAMES_MAGIC, node_items, names.itemsize, 8, len(names)))
    _write_tree(file, leaves[names.argsort()], node_items, lambda node: node["name"][:1].tobytes())
    return begin


def _write_values(file: BinaryIO, values: Track, grid: Bins) -> tuple[int, int]:
    first, _, contigs, starts, ends, _ = pieces = _pieces(grid, SECTION_BINS)

    def section(first: int, bins: int, contig: int, start: int, end: int, width: int) -> bytes:
        own = values[first : first + bins].astype("<f4", copy=False)
        if isinstance(grid, Grid):
            header = SECTION_HEADER.pack(contig, start, end, width, width, FIXED_STEP, bins)
            return header + own.tobytes()
        positions = grid.locate(np.arange(first, first + bins))[1].astype("<u4")
        header = SECTION_HEADER.pack(contig, start, end, 0, width, VARIABLE_STEP, bins)
        return header + np.column_stack([positions, own.view("<u4")]).tobytes()

    begin = file.tell()
    file.write(struct.pack("<Q", len(first)))
    sections = map(section, *(each.tolist() for each in pieces), strict=True)
    return begin, _write_indexed(file, sections, (contigs, starts), (contigs, ends))


def _write_summaries(file: BinaryIO, summaries: Records) -> tuple[int, int]:
    edges = np.append(np.arange(0, len(summaries), BLOCK_SUMMARIES), len(summaries))
    first, last = summaries[edges[:-1]], summaries[edges[1:] - 1]
    begin = file.tell()
    file.write(struct.pack("<I", len(summaries)))
    blocks = (summaries[low:high].tobytes() for low, high in pairwise(edges))
    return begin, _write_indexed(
        file, blocks, (first["contig"], first["start"]), (last["contig"], last["end"])
    )


def _write_indexed(
    file: BinaryIO,
    blocks: Iterable[bytes],
    starts: tuple[Integers, Integers],
    ends: tuple[Integers, Integers],
) -> int:
    """Deflated blocks, and then the R tree of the (contig, position) where each starts and ends."""
    begin = file.tell()
    sizes = np.array([file.write(isal_zlib.compress(block, 1)) for block in blocks])
    places = (np.rec.fromarrays(each, PLACE) for each in (starts, ends))
    leaves = np.rec.fromarrays([*places, begin + sizes.cumsum() - sizes, sizes], BLOCK)

    def extent(node: Records) -> bytes:
        return node["from"][:1].tobytes() + node["to"][-1:].tobytes()

    index_at = file.tell()
    whole = extent(leaves)
    file.write(struct.pack("<IIQ16sQI4x", INDEX_MAGIC, NODE_ITEMS, len(leaves), whole, index_at, 1))
    _write_tree(file, leaves, NODE_ITEMS, extent)
    return index_at


def _write_tree(
    file: BinaryIO, leaves: Records, node_items: int, key_of: Callable[[Records], bytes]
) -> None:
    """Nodes from the root down, each padded to its full size.

    An inner node holds, for each child, the key of all leaves below that and then its offset.
    """
    reach = 1  # how many leaves lie below one item of a node
    while reach * node_items < len(leaves):
        reach *= node_items
    inner_size = NODE_HEADER.size + node_items * (len(key_of(leaves)) + 8)
    leaf_size = NODE_HEADER.size + node_items * leaves.itemsize
    while reach > 1:
        keys = [key_of(leaves[first : first + reach]) for first in range(0, len(leaves), reach)]
        nodes = range(0, len(keys), node_items)
        reach //= node_items
        child_size = inner_size if reach > 1 else leaf_size
        children = count(file.tell() + len(nodes) * inner_size, child_size)
        for first in nodes:
            items = [key + struct.pack("<Q", next(children)) for key in keys[first:][:node_items]]
            node = NODE_HEADER.pack(False, len(items)) + b"".join(items)
            file.write(node.ljust(inner_size, b"\0"))
    for first in range(0, len(leaves), node_items):
        these = leaves[first : first + node_items]
        file.write((NODE_HEADER.pack(True, len(these)) + these.tobytes()).ljust(leaf_size, b"\0"))
