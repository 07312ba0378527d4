"""The top events, with what the data say of each of their CpGs."""

from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import polars as pl

from methloom.core.data import Study
from methloom.core.lineage import Evidence
from methloom.phylo.layout import Indices
from methloom.report.folder import write_figure_data
from methloom.storage.reading import read_table
from methloom_lineage.estimates import PROBABLE
from methloom_lineage.outputs import IS_CALL
from methloom_lineage.reads import levels_of, site_reads
from methloom_lineage.report.predictive import called

TENTHS, STATE_LETTERS = "abcdefghijk", "upm"
LETTER_LEVELS = {
    **{letter: index / 10 for index, letter in enumerate(TENTHS)},
    **{letter: index / 2 for index, letter in enumerate(STATE_LETTERS)},
    ".": np.nan,
}
"""A node's CpGs are stored as a word: a letter for each level or state, and a dot for no data."""
CERTAIN = 0.99
SIZE = (pl.col("methylation_after") - pl.col("methylation_before")).abs()
SHOWN_EVENTS, MOST_SITES = 6, 120


def top_events(events: pl.DataFrame) -> pl.DataFrame:
    """The calls, or else the probable island-wide events, by their odds times their size.

    Probability would not do: a large, doubtful event in an island of one CpG would come first.
    """
    probability = pl.col("probability").clip(upper_bound=CERTAIN)
    probable = events.filter(IS_CALL if "change" in events else probability >= PROBABLE)
    return probable.sort(
        SIZE * probability / (1 - probability), descending=True, maintain_order=True
    )


def shown_events(events: pl.DataFrame) -> pl.DataFrame:
    return top_events(events).unique("island", keep="first", maintain_order=True).head(SHOWN_EVENTS)


def write_read_levels(study: Study, folder: Path) -> None:
    def word(node: int, sites: Indices) -> str:
        own = [site_reads(each, sites) for each in study.samples if each.node == node]
        tenths = np.nan_to_num(10 * levels_of(np.sum(own, axis=0)), nan=-1).round().astype(int)
        return "".join(f"{TENTHS}."[each] for each in tenths)

    _write_words(study, {each.node for each in study.samples}, word, folder)


def write_states(evidence: Evidence, folder: Path) -> None:
    def word(node: int, sites: Indices) -> str:
        return "".join(f"{STATE_LETTERS}."[x] for x in called(evidence.likelihoods[node][sites]))

    _write_words(evidence, evidence.likelihoods, word, folder)


def _write_words(
    study: Study | Evidence, nodes: Iterable[int], word: Callable[[int, Indices], str], folder: Path
) -> None:
    rows = []
    for island in shown_events(read_table(folder / "events.tsv"))["island"]:
        index = study.islands.names.index(island)
        first, stop = study.islands.offsets[index : index + 2]
        sites = np.linspace(first, stop - 1, min(stop - first, MOST_SITES)).round().astype(int)
        for node in sorted(nodes):
            rows.append((island, study.tree.names[node], word(node, sites), int(stop - first)))
    if rows:
        table = pl.DataFrame(rows, ["island", "node", "calls", "cpgs"], orient="row")
        write_figure_data(folder, "event_sites", table)
