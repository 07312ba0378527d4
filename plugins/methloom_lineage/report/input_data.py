"""What the report shows of the reads, tabulated while they are still in memory."""

from pathlib import Path

import numpy as np
import polars as pl

from methloom.core.data import STATES, ReadCounts, Sample, Study
from methloom.core.lineage import Floats, StateEvidence
from methloom.phylo.simulation import simulate_reads
from methloom.report.folder import write_figure_data
from methloom.storage.tables import write_table
from methloom_lineage.reads import is_covered, site_levels

LEVEL_BINS = 20
SIMULATED_SITES = 200_000


def write_input_data(study: Study, calls: StateEvidence, folder: Path, seed: int) -> None:
    rows = [
        {"sample": each.name, "node": study.tree.names[each.node], **_coverage(each)}
        for each in study.samples
    ]
    samples = pl.DataFrame(rows, infer_schema_length=None)
    if study.contaminant:
        samples = samples.with_columns(purity=pl.Series([each.purity for each in study.samples]))
    share = pl.col("cpgs") / int(study.islands.offsets[-1])
    write_table(samples.insert_column(3, share.alias("share_covered")), folder / "samples.tsv")
    reads = {each.name: each.calls for each in study.samples if isinstance(each.calls, ReadCounts)}
    if reads:
        write_figure_data(folder, "levels", _levels(reads, calls, np.random.default_rng(seed)))


def write_times(times: dict[str, float], folder: Path) -> None:
    """Counted from the first, since a table keeps too few digits for a date or a timestamp."""
    if times:
        since_start = np.array([*times.values()]) - min(times.values())
        write_figure_data(folder, "times", pl.DataFrame({"node": list(times), "time": since_start}))


def _coverage(sample: Sample) -> dict[str, float | None]:
    covered, calls = is_covered(sample), sample.calls
    levels = site_levels(sample, slice(None))[covered].astype(float)
    depths = calls.depth[covered] if isinstance(calls, ReadCounts) else np.empty(0)
    return {
        "cpgs": len(levels),
        "mean_depth": float(depths.mean()) if len(depths) else None,
        "methylation": float(levels.mean()) if len(levels) else None,
    }


def _levels(
    reads: dict[str, ReadCounts], calls: StateEvidence, rng: np.random.Generator
) -> pl.DataFrame:
    """CpGs by share of methylated reads: as seen, and as each fitted state would give them.

    The fitted states are sequenced at the sample's own depths, which shape the histogram.
    """
    columns = {"observed": np.sum([_histogram(counts) for counts in reads.values()], axis=0)}
    shares = {(row.get("sample"), row.get("state")): row.get("share") for row in calls.fitted}
    size = max(SIMULATED_SITES // (len(reads) * len(STATES)), 200)
    for name, levels in calls.levels.items():
        depths = reads[name].depth[reads[name].depth > 0]
        for index, state in enumerate(STATES):
            if len(depths) and (share := shares.get((name, state))):
                states = np.full(size, index, np.int8)
                simulated = simulate_reads(states, rng.choice(depths, size), levels, rng)
                expected = _histogram(simulated) * share * len(depths) / size
                columns[state] = columns.get(state, 0) + expected
    return pl.DataFrame(columns)


def _histogram(counts: ReadCounts) -> Floats:
    methylated, depth = counts.methylated[counts.depth > 0], counts.depth[counts.depth > 0]
    bins = np.minimum(methylated.astype(np.int64) * LEVEL_BINS // depth, LEVEL_BINS - 1)
    return np.bincount(bins, minlength=LEVEL_BINS).astype(float)
