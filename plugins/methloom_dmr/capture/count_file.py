"""The compact file that `methloom count` writes: a zip of header.json and the packed blocks."""

import json
import zipfile
import zlib
from collections import Counter
from pathlib import Path

import numpy as np

from methloom.bins.grid import Grid
from methloom.bins.packed import PackedCounts, blocks_of
from methloom.core.errors import InputError, naming
from methloom.text.opening import TRUNCATED
from methloom_dmr.capture.sample import BinCounts

MAGIC = b"PK\x03\x04"
FORMAT, VERSION = "methloom bin counts", 1
HEADER = "header.json"


def write_count_file(sample: BinCounts, path: Path, provenance: dict[str, object]) -> None:
    header = {
        "format": FORMAT,
        "version": VERSION,
        "width": sample.grid.width,
        "contigs": sample.grid.contigs,
        "runs": sample.grid.runs.tolist(),
        "open_ended": sample.open_ended,
        "dropped": sample.dropped,
        "provenance": provenance,
    }
    with zipfile.ZipFile(path, "w") as archive:
        # A bare ZipInfo has a fixed date, so equal counts give equal files.
        archive.writestr(zipfile.ZipInfo(HEADER), json.dumps(header), zipfile.ZIP_DEFLATED)
        for index, block in enumerate(sample.counts.blocks):
            archive.writestr(zipfile.ZipInfo(f"blocks/{index}"), block)


def read_count_file(path: Path) -> BinCounts:
    try:
        with naming(path), zipfile.ZipFile(path) as archive:
            header = json.loads(archive.read(HEADER)) if HEADER in archive.namelist() else {}
            if header.get("format") != FORMAT:
                raise InputError("is a zip file, but not one that `methloom count` wrote", path)
            if header["version"] != VERSION:
                raise InputError(
                    f"has format version {header['version']}, and this methloom reads {VERSION}. "
                    "Count the reads again.",
                    path,
                )
            grid = Grid(header["width"], tuple(header["contigs"]), np.array(header["runs"]))
            blocks = [archive.read(f"blocks/{index}") for index in range(len(blocks_of(len(grid))))]
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, RuntimeError) as error:
        raise InputError(TRUNCATED, path) from error
    counts = PackedCounts(tuple(blocks))
    return BinCounts(grid, counts, Counter(header["dropped"]), header["open_ended"])
