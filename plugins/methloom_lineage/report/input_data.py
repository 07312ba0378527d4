"""What the report shows of the reads, tabulated while they are still in memory."""

from pathlib import Path

import numpy as np
import polars as pl

from methloom.core.data import MISSING_STATE, STATES, ReadCounts, Sample, Study
from methloom.core.lineage import Calls, Floats
from methloom.report.folder import write_figure_data
from methloom.storage.tables import write_table

LEVEL_BINS = 20
SIMULATED_SITES = 200_000


def write_input_data(study: Study, calls: Calls, folder: Path, seed: int) -> None:
    rows = [
        {"sample": each.name, "node": study.tree.names[each.node], **_coverage(each)}
        for each in study.samples
    ]
    samples = pl.DataFrame(rows, infer_schema_length=None)
    share = pl.col("cpgs") / int(study.islands.offsets[-1])
    write_table(samples.insert_column(3, share.alias("share_covered")), folder / "samples.tsv")
    reads = {each.name: each.calls for each in study.samples if isinstance(each.calls, ReadCounts)}
    if reads:
        write_figure_data(folder, "levels", _levels(reads, calls, np.random.default_rng(seed)))


def _coverage(sample: Sample) -> dict[str, float | None]:
    calls = sample.calls
    if isinstance(calls, ReadCounts):
        covered = calls.depth > 0
        depths, levels = calls.depth[covered], calls.methylated[covered] / calls.depth[covered]
    else:
        depths, levels = np.empty(0, np.uint32), calls.states[calls.states != MISSING_STATE] / 2
    return {
        "cpgs": len(levels),
        "mean_depth": float(depths.mean()) if len(depths) else None,
        "methylation": float(levels.mean()) if len(levels) else None,
    }


def _levels(reads: dict[str, ReadCounts], calls: Calls, rng: np.random.Generator) -> pl.DataFrame:
    """CpGs by share of methylated reads: as seen, and as each fitted state would give them.

    The fitted states are sequenced at the sample's own depths, which shape the histogram.
    """
    columns = {"observed": np.zeros(LEVEL_BINS)}
    for counts in reads.values():
        covered = counts.depth > 0
        columns["observed"] += _histogram(counts.methylated[covered], counts.depth[covered])
    for fit in calls.fitted:
        if not fit.keys() >= {"sample", "state", "share", "beta_a", "beta_b"}:
            continue
        depths = reads[fit["sample"]].depth
        if len(depths := depths[depths > 0]):
            some = rng.choice(depths, max(SIMULATED_SITES // (len(reads) * len(STATES)), 200))
            methylated = rng.binomial(some, rng.beta(fit["beta_a"], fit["beta_b"], len(some)))
            expected = _histogram(methylated, some) * fit["share"] * len(depths) / len(some)
            columns[fit["state"]] = columns.get(fit["state"], 0) + expected
    return pl.DataFrame(columns)


def _histogram(methylated: np.ndarray, depth: np.ndarray) -> Floats:
    bins = np.minimum(methylated.astype(np.int64) * LEVEL_BINS // depth, LEVEL_BINS - 1)
    return np.bincount(bins, minlength=LEVEL_BINS).astype(float)
