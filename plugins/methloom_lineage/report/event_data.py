"""The top events, with what the data say of each of their CpGs."""

from pathlib import Path

import numpy as np
import polars as pl

from methloom.core.lineage import Evidence
from methloom.report.folder import write_figure_data
from methloom.storage.reading import read_table
from methloom_lineage.estimates import PROBABLE
from methloom_lineage.report.predictive import called

CERTAIN = 0.99
SIZE = (pl.col("methylation_after") - pl.col("methylation_before")).abs()
SHOWN_EVENTS, MOST_SITES = 6, 120


def top_events(events: pl.DataFrame) -> pl.DataFrame:
    """The probable events, by their odds times their size.

    Probability would not do: a large, doubtful event in an island of one CpG would come first.
    """
    probability = pl.col("probability").clip(upper_bound=CERTAIN)
    probable = events.filter(probability >= PROBABLE)
    return probable.sort(
        SIZE * probability / (1 - probability), descending=True, maintain_order=True
    )


def shown_events(events: pl.DataFrame) -> pl.DataFrame:
    return top_events(events).unique("island", keep="first", maintain_order=True).head(SHOWN_EVENTS)


def write_event_data(evidence: Evidence, folder: Path) -> None:
    """Each node's calls as a word of the letters u, p, m and, for no data, a dot."""
    rows = []
    for island in shown_events(read_table(folder / "events.tsv"))["island"]:
        index = evidence.islands.names.index(island)
        first, stop = evidence.islands.offsets[index : index + 2]
        sites = np.linspace(first, stop - 1, min(stop - first, MOST_SITES)).round().astype(int)
        for node, likelihoods in sorted(evidence.likelihoods.items()):
            word = "".join("upm."[state] for state in called(likelihoods[sites]))
            rows.append((island, evidence.tree.names[node], word, int(stop - first)))
    if rows:
        table = pl.DataFrame(rows, ["island", "node", "calls", "cpgs"], orient="row")
        write_figure_data(folder, "event_sites", table)
