"""An array's manifest, which says where its probes lie."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl

from methloom.core.analysis import Job
from methloom.core.errors import InputError
from methloom.core.readers import Places
from methloom.genome.regions import CHROM_TITLES
from methloom.text.cells import column_key, delimiter_of, split
from methloom.text.opening import lines
from methloom.text.wide_table import WideTable

NAME_TITLES = ("ilmnid", "name", "id", "probe_id", "probeid", "probe")
ORIGINS = {"mapinfo": 1, "pos": 1, "position": 1, "cpg_beg": 0}
"""By the title of the positions: Illumina's and GEO's, minfi's, and SeSAMe's."""
LINES_ABOVE = 200


class Manifest:
    def __init__(self, path: Path, job: Job) -> None:
        job.inputs.append(path)
        self.path = path
        table, names, chrom, position = _layout(path)
        origin = ORIGINS[column_key(table.titles[position])]
        parts = []
        for rows in table.rows([*names, chrom, position]):
            place = {"chrom": rows.text(chrom), "start": rows.positions(position) - origin}
            parts += [pl.DataFrame({"name": rows.text(name), **place}) for name in names]
        if not parts:
            raise InputError("has a header but no probes", path)
        self._probes = pl.concat(parts).unique("name", keep="first")
        job.note(f"Probes were placed by the column {table.titles[position]} of {path.name}.")

    def places(self, probes: Sequence[str]) -> Places:
        """A probe that has no place starts below 0."""
        found = pl.DataFrame({"name": probes}).join(
            self._probes, "name", "left", maintain_order="left"
        )
        names = found["chrom"].fill_null("").to_numpy().astype(str)
        chroms, contigs = np.unique(names, return_inverse=True)
        starts = found["start"].fill_null(-1).to_numpy()
        return Places(chroms.tolist(), contigs, starts, starts + 2)


def _layout(path: Path) -> tuple[WideTable, list[int], int, int]:
    """The table, and its columns of names, of chromosomes and of positions."""
    for number, line in islice(lines(path), LINES_ABOVE):
        delimiter = delimiter_of(line)
        titles = split(line, delimiter)
        keys = list(map(column_key, titles))
        names, chroms, positions = (
            [keys.index(title) for title in known if title in keys]
            for known in (NAME_TITLES, (*CHROM_TITLES, "cpg_chrm"), ORIGINS)
        )
        if names and chroms and positions:
            ending = "[Controls]" if delimiter == "," else "!"
            return (
                WideTable(path, number, titles, delimiter, ending),
                names,
                chroms[0],
                positions[0],
            )
    raise InputError("is no manifest: it needs the columns IlmnID, CHR and MAPINFO", path)
