"""The reconstructed states: of each CpG at each node, and of whole islands."""

import gzip
from pathlib import Path

import numpy as np
import polars as pl

from methloom.core.data import STATES
from methloom.core.lineage import Evidence, is_observed
from methloom.core.sampling import Posterior
from methloom.phylo.layout import Singles
from methloom.storage.tables import table_text, write_table

ROWS_AT_ONCE = 500_000


def write_ancestors(folder: Path, evidence: Evidence, posterior: Posterior, by_site: bool) -> None:
    if posterior.states is None:
        return
    islands = island_table(evidence, posterior.states)
    write_table(islands, folder / "island_methylation.tsv")
    write_table(class_flows(evidence, islands), folder / "class_flows.tsv")
    if by_site:
        _write_site_states(folder / "site_states.tsv.gz", evidence, posterior.states)


def island_table(evidence: Evidence, states: Singles) -> pl.DataFrame:
    """An island is in a class if over half of its CpGs are in that state, and otherwise partial."""
    offsets, nodes = evidence.islands.offsets, evidence.tree.names
    sums = np.add.reduceat(states.transpose(1, 0, 2), offsets[:-1], axis=0)
    shares = (sums / sums.sum(axis=2, keepdims=True)).reshape(-1, len(STATES))
    island, node = np.divmod(np.arange(len(shares)), len(nodes))
    return pl.DataFrame(
        {
            "island": pl.Series(evidence.islands.names)[island],
            "node": pl.Series(nodes)[node],
            **dict(zip(STATES, shares.T.round(4), strict=True)),
            "methylation": (shares[:, 1] / 2 + shares[:, 2]).round(4),
            "class": pl.Series(STATES)[
                np.where(shares.max(axis=1) > 0.5, shares.argmax(axis=1), 1)
            ],
        }
    )


def class_flows(evidence: Evidence, islands: pl.DataFrame) -> pl.DataFrame:
    """For each branch, the number of islands that go from each class to each class."""
    names, parents = evidence.tree.names, evidence.tree.parents
    classes = (
        islands["class"].cast(pl.Enum(STATES)).to_physical().to_numpy().reshape(-1, len(names))
    )
    rows = [
        (names[node], names[parent], STATES[pair // 3], STATES[pair % 3], int(count))
        for node, parent in enumerate(parents[1:], start=1)
        for pair, count in enumerate(
            np.bincount(3 * classes[:, parent] + classes[:, node], minlength=9)
        )
    ]
    return pl.DataFrame(
        rows, ["node", "parent", "class_before", "class_after", "islands"], orient="row"
    )


def _write_site_states(path: Path, evidence: Evidence, states: Singles) -> None:
    islands, nodes = evidence.islands, evidence.tree.names
    chroms = pl.Series(
        [each.chrom for each in islands.loci] if islands.loci else [None] * len(islands.names),
        dtype=pl.String,
    )
    positions = np.arange(islands.offsets[-1]) if islands.positions is None else islands.positions
    observed = np.zeros(states.shape[:2], bool)
    for index, each in evidence.likelihoods.items():
        observed[index] = is_observed(each)
    with gzip.GzipFile(path, "wb", compresslevel=1, mtime=0) as file:
        for start in range(0, observed.size, ROWS_AT_ONCE):
            site, node = np.divmod(
                np.arange(start, min(start + ROWS_AT_ONCE, observed.size)), len(nodes)
            )
            island = np.searchsorted(islands.offsets, site, "right") - 1
            rows = {
                "island": pl.Series(islands.names)[island],
                "chrom": chroms[island],
                "position": positions[site],
                "node": pl.Series(nodes)[node],
                "observed": observed[node, site],
                **dict(zip(STATES, states[node, site].T.round(5), strict=True)),
            }
            file.write(table_text(pl.DataFrame(rows), header=start == 0).encode())
