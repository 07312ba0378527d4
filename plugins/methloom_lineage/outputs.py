"""The tables, trees and traces of a lineage run."""

from pathlib import Path

import numpy as np
import polars as pl

from methloom.core.lineage import Calls, EventSummary, Evidence, Floats, Posterior, Process
from methloom.core.priors import Beta, LogNormal, Prior
from methloom.inputs.genes import Gene
from methloom.phylo.newick import newick, nexus
from methloom.storage.tables import write_bed, write_table
from methloom_lineage.genes import with_nearest_gene

INTERVAL = 0.025, 0.975
NOTABLE_PROBABILITY = 0.05


def write_outputs(
    folder: Path,
    process: Process,
    evidence: Evidence,
    calls: Calls,
    posterior: Posterior,
    genes: list[Gene] | None = None,
) -> None:
    branches = branch_table(process, evidence, posterior)
    write_table(branches, folder / "branches.tsv")
    write_table(parameter_table(process, posterior), folder / "parameters.tsv")
    if posterior.events:
        events = event_table(evidence, posterior.events)
        if genes:
            events = with_nearest_gene(events, genes)
        write_table(events, folder / "events.tsv")
        write_bed(_as_bed(events), folder / "events.bed")
    if calls.fitted:
        write_table(pl.DataFrame(calls.fitted), folder / "states.tsv")
    _write_trees(folder, evidence, branches)
    for number, chain in enumerate(posterior.chains, start=1):
        write_table(
            pl.DataFrame(dict(chain)).with_row_index("state"), folder / f"chain{number}.log"
        )


def is_still_prior(draws: Floats, prior: Prior) -> bool:
    """True if the data have neither narrowed the prior by a fifth nor moved it by one SD."""
    if isinstance(prior, LogNormal):
        draws, mean, sd = np.log(draws), prior.log_mean, prior.log_sd
    else:
        mean = prior.a / (prior.a + prior.b)
        sd = (mean * (1 - mean) / (prior.a + prior.b + 1)) ** 0.5
    return bool(draws.std() > 0.8 * sd and abs(draws.mean() - mean) < sd)


def _estimate(
    name: str, prior: Prior | float, posterior: Posterior
) -> dict[str, float | str | None]:
    if not isinstance(prior, LogNormal | Beta):
        return {
            "mean": prior,
            "low": prior,
            "high": prior,
            "ess": None,
            "rhat": None,
            "set_by": "fixed",
        }
    draws = posterior.draws(name)
    low, high = np.quantile(draws, INTERVAL)
    return {
        "mean": draws.mean(),
        "low": low,
        "high": high,
        "ess": round(posterior.ess[name]),
        "rhat": posterior.rhat[name],
        "set_by": "prior" if is_still_prior(draws, prior) else "data",
    }


def parameter_table(process: Process, posterior: Posterior) -> pl.DataFrame:
    rows = [
        {"parameter": name, **_estimate(name, prior, posterior)}
        for name, prior in process.parameters.items()
    ]
    return pl.DataFrame(rows)


def branch_table(process: Process, evidence: Evidence, posterior: Posterior) -> pl.DataFrame:
    names = evidence.tree.names
    lengths = pl.DataFrame(
        [_estimate(f"length.{name}", process.length, posterior) for name in names[1:]]
    )
    by_branch = {name: draws[:, 1:] for name, draws in posterior.by_branch.items()}
    changes_low, changes_high = np.quantile(by_branch["changes"], INTERVAL, axis=0)
    return pl.DataFrame(
        {
            "node": names[1:],
            "parent": [names[parent] for parent in evidence.tree.parents[1:]],
            "length": lengths["mean"],
            "length_low": lengths["low"],
            "length_high": lengths["high"],
            "iwe_count": by_branch["iwe_count"].mean(axis=0),
            "ess": lengths["ess"],
            "rhat": lengths["rhat"],
            "changes": by_branch["changes"].mean(axis=0),
            "changes_low": changes_low,
            "changes_high": changes_high,
            "share_switched": by_branch["islands_switched"].mean(axis=0)
            / len(evidence.islands.names),
            "observed": [node in evidence.likelihoods for node in range(1, len(names))],
            "set_by": lengths["set_by"],
        }
    )


def event_table(evidence: Evidence, events: EventSummary) -> pl.DataFrame:
    """Most probable first. A row's q-value is the expected false share of all rows as probable."""
    islands = pl.DataFrame({"island": evidence.islands.names})
    loci = [vars(locus) for locus in evidence.islands.loci or ()] or [{"chrom": None}] * len(
        islands
    )
    islands = islands.hstack(
        pl.DataFrame(loci, schema={"chrom": pl.String, "start": pl.Int64, "end": pl.Int64})
    )
    island, node = notable = np.nonzero(events.probability >= NOTABLE_PROBABILITY)
    gained = pl.col("methylation_after") > pl.col("methylation_before")
    false_share = (1 - pl.col("probability")).cum_sum() / pl.int_range(1, pl.len() + 1)
    return (
        islands[island]
        .with_columns(
            node=pl.Series(evidence.tree.names)[node],
            probability=events.probability[notable],
            methylation_before=events.methylation_before[notable],
            methylation_after=events.methylation_after[notable],
        )
        .sort("probability", descending=True, maintain_order=True)
        .with_columns(
            direction=pl.when(gained).then(pl.lit("hyper")).otherwise(pl.lit("hypo")),
            q_value=false_share,
        )
        .with_columns(pl.col("q_value").max().over("probability"))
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
            **{key: row[key] for key in ("changes", "iwe_count", "share_switched")},
        }
        for row in branches.iter_rows(named=True)
    ]
    (folder / "tree.nwk").write_text(newick(evidence.tree, lengths) + "\n", encoding="utf-8")
    (folder / "tree.nex").write_text(
        nexus(evidence.tree, lengths, [{}, *annotations]) + "\n", encoding="utf-8"
    )
