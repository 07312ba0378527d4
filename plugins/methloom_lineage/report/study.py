"""The parts about the inputs, which the reports of `lineage` and `compare` share."""

from collections.abc import Iterator
from functools import partial

import polars as pl

from methloom.report.contents import Plot, Table, by_first_column, headed
from methloom.report.folder import RunFolder
from methloom.report.wording import listed

LOW_COVERAGE = 0.2  # times the median
SAMPLE_HEADINGS = {
    "sample": "Sample",
    "node": "Node",
    "cpgs": "CpGs with data",
    "share_covered": "Share of all CpGs",
    "mean_depth": "Mean depth",
    "methylation": "Mean methylation",
    "purity": "Purity",
}


def sample_tables(run: RunFolder) -> list[Table]:
    if "samples" not in run:
        return []
    return [Table("Samples", "From samples.tsv.", headed(run["samples"], SAMPLE_HEADINGS))]


def sample_rows(run: RunFolder) -> dict[str, dict[str, object]]:
    return by_first_column(headed(run["samples"], SAMPLE_HEADINGS)) if "samples" in run else {}


def state_plots(run: RunFolder) -> Iterator[Plot]:
    from methloom_lineage.report import check_figures  # a verdict alone needs no matplotlib

    if "levels" in run:
        caller = run.settings["state_caller"]
        cuts = [caller[key] for key in ("unmethylated_below", "methylated_above") if key in caller]
        caption = "All samples' CpGs, on a square-root scale."
        if cuts:
            caption += " Dashed lines are the thresholds."
        if run["levels"].width > 1:
            caption += " The black outline, the sum of the states, should follow the grey data."
        draw = partial(check_figures.levels, run["levels"], cuts)
        yield Plot("states", "The states over the data", caption, draw)


def doubts(run: RunFolder) -> Iterator[str]:
    if "levels" in run and run.settings["state_caller"]["name"] == "thresholds":
        yield "Thresholded calls count sampling noise as change, which lengthens every branch."
    if "samples" in run:
        thin = run["samples"].filter(pl.col("cpgs") < LOW_COVERAGE * pl.col("cpgs").median())
        if len(thin):
            yield f"Far fewer CpGs than in the other samples: {listed(thin['sample'].to_list())}."
