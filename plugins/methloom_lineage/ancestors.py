"""The reconstructed states: of each CpG at each node, and of whole islands."""

from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
from isal.igzip import GzipFile

from methloom.core.data import STATES
from methloom.core.lineage import Evidence, is_observed
from methloom.core.sampling import Posterior
from methloom.phylo.layout import Singles
from methloom.storage.tables import table_text, write_table
from methloom_lineage.outputs import island_places

ROWS_AT_ONCE = 500_000
CLASS_BOUNDS = 0.25, 0.75


def write_ancestors(
    folder: Path, evidence: Evidence, posterior: Posterior, levels: Singles | None, by_site: bool
) -> None:
    """`levels` is (nodes, islands). Without it, an island's methylation is that of its states."""
    if posterior.states is None:
        return
    islands = island_table(evidence, posterior.states, levels)
    write_table(islands, folder / "island_methylation.tsv")
    write_table(class_flows(evidence, islands), folder / "class_flows.tsv")
    if by_site:
        _write_site_states(folder / "site_states.tsv.gz", evidence, posterior.states)


def island_table(evidence: Evidence, states: Singles, levels: Singles | None) -> pl.DataFrame:
    offsets, nodes = evidence.islands.offsets, evidence.tree.names
    sums = np.add.reduceat(states.transpose(1, 0, 2), offsets[:-1], axis=0)
    shares = (sums / sums.sum(axis=2, keepdims=True)).reshape(-1, len(STATES))
    island, node = np.divmod(np.arange(len(shares)), len(nodes))
    if levels is None:
        methylation = shares[:, 1] / 2 + shares[:, 2]
        classes = np.where(shares.max(axis=1) > 0.5, shares.argmax(axis=1), STATES.index("partial"))
    else:
        methylation = levels.T.ravel().astype(float)
        classes = np.digitize(methylation, CLASS_BOUNDS)
    return pl.DataFrame(
        {
            "island": pl.Series(evidence.islands.names)[island],
            "node": pl.Series(nodes)[node],
            **dict(zip(STATES, shares.T.round(4), strict=True)),
            "methylation": methylation.round(4),
            "class": pl.Series(STATES)[classes],
        }
    )


def class_flows(evidence: Evidence, islands: pl.DataFrame) -> pl.DataFrame:
    """For each branch, the number of islands that go from each class to each class."""
    names, parents = evidence.tree.names, evidence.tree.parents
    classes = islands["class"].cast(pl.Enum(STATES)).to_physical().to_numpy()
    by_node = classes.reshape(-1, len(names)).T
    rows = []
    for node, parent in enumerate(parents[1:], start=1):
        counts = np.bincount(3 * by_node[parent] + by_node[node], minlength=9).tolist()
        for (before, after), count in zip(product(STATES, STATES), counts, strict=True):
            rows.append((names[node], names[parent], before, after, count))
    columns = ["node", "parent", "class_before", "class_after", "islands"]
    return pl.DataFrame(rows, columns, orient="row")


def _write_site_states(path: Path, evidence: Evidence, states: Singles) -> None:
    islands, nodes = evidence.islands, evidence.tree.names
    places = island_places(islands)
    positions = np.arange(islands.offsets[-1]) if islands.positions is None else islands.positions
    observed = np.zeros(states.shape[:2], bool)
    for index, each in evidence.likelihoods.items():
        observed[index] = is_observed(each)
    with GzipFile(path, "wb", compresslevel=1, mtime=0) as file:
        for start in range(0, observed.size, ROWS_AT_ONCE):
            stop = min(start + ROWS_AT_ONCE, observed.size)
            site, node = np.divmod(np.arange(start, stop), len(nodes))
            island = np.searchsorted(islands.offsets, site, "right") - 1
            rows = {
                "island": places["island"][island],
                "chrom": places["chrom"][island],
                "position": positions[site],
                "node": pl.Series(nodes)[node],
                "observed": observed[node, site],
                **dict(zip(STATES, states[node, site].T.round(5), strict=True)),
            }
            file.write(table_text(pl.DataFrame(rows), header=start == 0).encode())
