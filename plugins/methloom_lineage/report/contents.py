"""The report of a `lineage` run: its parts, in order."""

from collections.abc import Iterator
from functools import partial

import polars as pl

from methloom.core.data import STATES
from methloom.report.contents import Plot, Report, Table, headed
from methloom.report.folder import RunFolder
from methloom_lineage.ancestors import CLASS_BOUNDS
from methloom_lineage.report import call_words, check_figures, methods, study, tree_figures, words
from methloom_lineage.report.event_data import MOST_SITES, shown_events, top_events
from methloom_lineage.report.event_figure import event_maps
from methloom_lineage.report.predictive import REPLICATES

TOP_ROWS = 20
PLACE = pl.format("{}:{}-{}", "chrom", pl.col("start").cast(pl.Int64) + 1, "end")

BRANCH_HEADINGS = {
    "node": "Branch to",
    "parent": "From",
    "length": "Length",
    "length_low": "Low",
    "length_high": "High",
    "changes": "Changes per CpG",
    "gains": "Gains",
    "losses": "Losses",
    "global_change": "Mean change of level",
    "exceeds_noise": "Exceeds noise",
    "iwe_count": "Model's events",
    "support": "Support",
    "ess": "ESS",
    "set_by": "Set by",
}
PARAMETER_HEADINGS = {
    "parameter": "Parameter",
    "mean": "Estimate",
    "low": "Low",
    "high": "High",
    "ess": "ESS",
    "rhat": "R-hat",
    "set_by": "Set by",
}
EVENT_HEADINGS = {
    "island": "Island",
    "node": "Branch to",
    "other_branch": "Or to",
    "place": "Place",
    "probability": "Probability",
    "methylation_before": "Level before",
    "methylation_after": "After",
    "observed_before": "Reads before",
    "observed_after": "Reads after",
    "cpgs": "CpGs at both",
    "nearest_gene": "Nearest gene",
    "tss_distance": "From its TSS (bp)",
}


def describe(run: RunFolder) -> Report:
    return Report(
        title="Methylation change along the lineage",
        answer=list(words.answer(run)),
        verdict=words.verdict(run),
        results=[*_branches(run), *_events(run), *_estimates(run)],
        checks=list(_checks(run)),
        inputs=study.sample_tables(run),
        methods=methods.of_lineage(run),
        citations=methods.citations([run.settings["model"]]),
        samples=study.sample_rows(run),
    )


def _branches(run: RunFolder) -> Iterator[Plot]:
    branches = run["branches"]
    has_support = "support" in branches and branches["support"].count() > 0
    support = "A percentage is the branch's support. " if has_support else ""
    yield Plot(
        "tree",
        "The tree",
        "Branches are to scale, each with its 95% interval as a band. An open dot is a node that "
        f"was not sampled. {support}The panels beside it describe the branch in the same row. "
        + (
            "A hollow estimate is of a branch whose change is not shown to exceed noise."
            if call_words.has_calls(run)
            else "An island counts as switched if it had an event, however small."
        ),
        partial(tree_figures.tree, branches, words.has_events(run)),
    )
    if "global_change" in branches and branches["global_change"].count():
        yield Plot(
            "global_change",
            "Genome-wide change",
            "The mean change of all regions' levels on each branch, with its 95% interval. A "
            "branch has none if the same samples stand for both of its ends.",
            partial(tree_figures.global_change, branches),
        )
    if "class_flows" in run:
        classes = "methylated or unmethylated if over half of its CpGs are"
        if call_words.has_calls(run):
            classes = "unmethylated below a level of {}, methylated from {}".format(*CLASS_BOUNDS)
        yield Plot(
            "class_flows",
            "The flow of island classes",
            f"An island is {classes}, and otherwise partial. On the right are the islands that "
            "changed class on the branch to each node.",
            partial(tree_figures.class_flows, run["class_flows"], branches),
        )


def _events(run: RunFolder) -> Iterator[Plot | Table]:
    if not words.has_events(run):
        return
    branches, events = run["branches"], run["events"]
    if "event_sites" in run:
        yield Plot(
            "top_events",
            "The clearest switches",
            "Each map is an island: a row for each sampled node, a column for each CpG (at most "
            f"{MOST_SITES}), coloured by its own data. The frame holds the nodes after the switch.",
            partial(event_maps, shown_events(events), run["event_sites"], branches),
        )
    if len(top := top_events(events).head(TOP_ROWS)):
        yield Table(
            "Top switches",
            "The most certain and largest first. events.tsv has all."
            + " Give --genes for each island's nearest gene." * ("nearest_gene" not in top),
            headed(top.with_columns(place=PLACE), EVENT_HEADINGS),
        )
    if "iwe_intensity" in branches:
        rate = dict(run["parameters"]["parameter", "mean"].rows())["iwe_rate"]
        yield Plot(
            "intensity",
            "Intensity of island-wide events",
            "The model's events, seen or not, relative to each branch's length. The 95% intervals "
            "allow for the number of branches. The dashed line is the rate of the whole tree."
            + (
                " On the right is each branch's own rate, relative to that."
                if "iwe_rate_factor" in branches
                else ""
            ),
            partial(tree_figures.intensity, branches, rate),
        )


def _estimates(run: RunFolder) -> Iterator[Table]:
    bounds = "Low and high bound the 95% interval."
    yield Table("Branches", bounds, headed(run["branches"], BRANCH_HEADINGS))
    yield Table(
        "Parameters",
        f"{bounds} The data say little about a value that is set by its prior.",
        headed(run["parameters"], PARAMETER_HEADINGS),
    )
    if run.settings["model"].get("frequency_prior") in methods.LEARNED:
        total = pl.sum_horizontal(STATES)
        shares = [(pl.col(state) / total).alias(state.capitalize()) for state in STATES]
        yield Table(
            "The learned prior",
            "The kinds of island that the data suggest, with their mean shares of CpGs in each "
            "state. The higher the concentration, the more alike are the islands of a kind.",
            run["frequency_prior"].select(
                pl.col("weight").alias("Weight"), *shares, Concentration=total
            ),
        )


def _checks(run: RunFolder) -> Iterator[Plot]:
    if chains := run.chains():
        free = run["parameters"].drop_nulls("ess")["parameter"].to_list()
        yield Plot(
            "traces",
            "Traces",
            "Chains that have converged cover the same band, with no trend.",
            partial(check_figures.traces, chains, free),
        )
    yield from study.state_plots(run)
    if "predictive" in run:
        yield Plot(
            "predictive",
            "Posterior predictive check",
            f"The data against {REPLICATES} studies simulated from the fit, on a random sample of "
            "CpGs. One point in 20 falls outside by chance. A node's relative is its nearest "
            "sampled ancestor, or else its neighbour in the tree.",
            partial(check_figures.predictive, run["predictive"]),
        )
