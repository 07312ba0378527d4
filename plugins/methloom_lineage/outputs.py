"""The tables, trees and traces of a lineage run."""

from pathlib import Path

import numpy as np
import polars as pl

from methloom.core.data import STATES, Islands
from methloom.core.lineage import Evidence, Floats, IslandProcess, StateEvidence
from methloom.core.sampling import EventSummary, Posterior
from methloom.genome.genes import Gene
from methloom.genome.nearest_gene import with_nearest_gene
from methloom.storage.tables import write_bed, write_table
from methloom.trees.writing import newick, nexus
from methloom_lineage.estimates import branch_table, parameter_table

NOTABLE_PROBABILITY = 0.05
CALL_Q = 0.05
IS_CALL = pl.col("q_value") <= CALL_Q
ANNOTATIONS = "changes", "iwe_count", "share_switched", "global_change", "support"


def write_events(folder: Path, events: pl.DataFrame, genes: list[Gene] | None) -> None:
    events = with_nearest_gene(events, genes) if genes else events
    write_table(events, folder / "events.tsv")
    write_bed(_as_bed(events), folder / "events.bed")


def write_outputs(
    folder: Path,
    evidence: Evidence,
    calls: StateEvidence,
    posterior: Posterior,
    support: Floats | None,
    of_levels: pl.DataFrame | None,
) -> None:
    branches = branch_table(evidence, posterior, support)
    if of_levels is not None:
        branches = branches.with_columns(of_levels)
    write_table(branches, folder / "branches.tsv")
    write_table(parameter_table(posterior), folder / "parameters.tsv")
    if of_levels is not None and posterior.events and posterior.by_branch["iwe_count"].any():
        iwes = iwe_table(evidence, posterior.events).drop("^methylation_.*$")
        write_table(iwes, folder / "iwe.tsv")
    if calls.fitted:
        write_table(pl.DataFrame(calls.fitted), folder / "states.tsv")
    if isinstance(posterior.process, IslandProcess):
        prior = posterior.process.root_prior
        components = dict(zip(STATES, prior.concentrations.T, strict=True))
        mixture = pl.DataFrame({"weight": prior.weights, **components})
        write_table(mixture, folder / "frequency_prior.tsv")
    _write_trees(folder, evidence, branches)
    for number, chain in enumerate(posterior.chains, start=1):
        trace = pl.DataFrame(dict(chain)).with_row_index("state")
        write_table(trace, folder / f"chain{number}.log")


def island_places(islands: Islands) -> pl.DataFrame:
    """Each island's name, and its coordinates if the input has any."""
    loci = list(map(vars, islands.loci)) if islands.loci else [{"chrom": None}] * len(islands.names)
    places = pl.DataFrame(loci, schema={"chrom": pl.String, "start": pl.Int64, "end": pl.Int64})
    return places.insert_column(0, pl.Series("island", islands.names))


def with_q_values(events: pl.DataFrame) -> pl.DataFrame:
    """Most probable first. A row's q-value is the expected false share of all rows as probable."""
    false_share = (1 - pl.col("probability")).cum_sum() / pl.int_range(1, pl.len() + 1)
    return (
        events.sort("probability", descending=True, maintain_order=True)
        .with_columns(q_value=false_share)
        .with_columns(pl.col("q_value").max().over("probability"))
    )


def iwe_table(evidence: Evidence, events: EventSummary) -> pl.DataFrame:
    """The model's own island-wide events, however small."""
    # Where the data are silent, an event has its branch's mean probability, which is no finding.
    least = (3 * events.probability.mean(axis=0)).clip(NOTABLE_PROBABILITY, 0.5)
    island, node = notable = np.nonzero(events.probability >= least)
    gained = pl.col("methylation_after") > pl.col("methylation_before")
    return with_q_values(
        island_places(evidence.islands)[island]
        .with_columns(
            node=pl.Series(evidence.tree.names)[node],
            probability=events.probability[notable],
            methylation_before=events.methylation_before[notable],
            methylation_after=events.methylation_after[notable],
        )
        .with_columns(direction=pl.when(gained).then(pl.lit("hyper")).otherwise(pl.lit("hypo")))
    )


def _as_bed(events: pl.DataFrame) -> pl.DataFrame:
    return (
        events.drop_nulls("chrom")
        .sort("chrom", "start", maintain_order=True)
        .select(
            "chrom",
            "start",
            "end",
            name=pl.concat_str("island", "node", "direction", separator="|"),
            score=(1000 * pl.col("probability")).round().cast(pl.Int64),
            strand=pl.lit("."),
        )
    )


def _write_trees(folder: Path, evidence: Evidence, branches: pl.DataFrame) -> None:
    lengths = [0.0, *branches["length"]]
    annotations = [
        {
            "length_95%": (row["length_low"], row["length_high"]),
            **{key: row[key] for key in ANNOTATIONS if row.get(key) is not None},
        }
        for row in branches.iter_rows(named=True)
    ]
    annotated = nexus(evidence.tree, lengths, [{}, *annotations])
    (folder / "tree.nwk").write_text(newick(evidence.tree, lengths) + "\n", encoding="utf-8")
    (folder / "tree.nex").write_text(annotated + "\n", encoding="utf-8")
