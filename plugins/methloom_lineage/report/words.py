"""The answer of a `lineage` run and the verdict on it, in words."""

from collections.abc import Iterator

import polars as pl

from methloom.report.contents import Verdict
from methloom.report.folder import RunFolder
from methloom.report.wording import counted, listed, number, percent
from methloom_lineage.estimates import PROBABLE
from methloom_lineage.report import call_words, study
from methloom_lineage.report.event_data import SIZE, top_events
from methloom_lineage.report.methods import ROOTS
from methloom_lineage.report.predictive import SHIFT

MISFIT_SHARE, FEWEST_MISFITS = 0.15, 2
WELL_SUPPORTED = 0.95
REMEDY = "Raise sampler.max_sweeps. On the command line, --resume then carries on from here."


def has_events(run: RunFolder) -> bool:
    return call_words.has_calls(run) or ("events" in run and run["branches"]["iwe_count"].sum() > 0)


def answer(run: RunFolder) -> Iterator[str]:
    branches = run["branches"]
    if "support" in branches and (rooting := run.record.get("rooting")):
        yield _of_topology(branches["support"].drop_nulls(), rooting)
    yield from of_calls(run)
    yield _of_changes(branches)
    if "iwe_rate_factor" in branches:
        yield _of_rates(branches)


def of_calls(run: RunFolder) -> Iterator[str]:
    if call_words.has_calls(run):
        yield from call_words.findings(run)
    elif has_events(run):
        yield _of_events(top_events(run["events"]))
    else:
        yield "This fit has no island-wide events."


def _of_topology(support: pl.Series, rooting: str) -> str:
    text = f"The tree was inferred from the samples, and rooted {ROOTS[rooting]}."
    if len(support):
        good = (support >= WELL_SUPPORTED).sum()
        inner = counted(len(support), "inner branch", "inner branches")
        text += f" Support is {percent(WELL_SUPPORTED)} or more for {good} of {inner}."
    return text


def _of_changes(branches: pl.DataFrame) -> str:
    text = (
        f"Over the tree's {counted(len(branches), 'branch', 'branches')}, single-site events "
        f"changed the state of a CpG {number(float(branches['changes'].sum()))} times on average."
    )
    if len(branches) > 1:
        most = branches.sort("changes", descending=True, maintain_order=True).row(0, named=True)
        text += (
            f" The estimate is highest from {most['parent']} to {most['node']}, with "
            f"{number(most['changes'])} changes per CpG (95% interval "
            f"{number(most['changes_low'])} to {number(most['changes_high'])})."
        )
    return text


def _of_events(events: pl.DataFrame) -> str:
    placed = f"placed on a branch with probability {PROBABLE} or more"
    if not len(events):
        return f"No island-wide event is {placed}."
    gains = len(events.filter(direction="hyper"))
    text = (
        f"{counted(len(events), 'island-wide event is', 'island-wide events are')} {placed}: "
        f"{gains:,} gained methylation and {len(events) - gains:,} lost it."
    )
    large = len(events.filter(SIZE >= SHIFT))
    text += f" Of these, {large:,} moved the island's methylation level by {SHIFT} or more."
    return text + call_words.of_busiest_branch(events)


def _of_rates(branches: pl.DataFrame) -> str:
    raised = branches.filter(pl.col("iwe_rate_factor_low") > 1)["node"].to_list()
    if not raised:
        return "No branch has a clearly raised rate of island-wide events."
    return f"The rate of island-wide events is clearly raised on the way to {listed(raised)}."


def verdict(run: RunFolder) -> Verdict:
    doubts, notes = list(_doubts(run)), run.record["notes"]
    if shortfall := run.record.get("shortfall"):
        advice = [f"Cause: {shortfall}.", *[REMEDY] * bool(run.chains())]
        headline = "The fit did not converge. Do not rely on these results."
        return Verdict("unreliable", headline, [*advice, *doubts, *notes])
    checks = call_words.checks(run) if call_words.has_calls(run) else ()
    reasons = [*checks, *_diagnostics(run), *notes]
    if doubts:
        return Verdict("caution", "The fit converged, but read it with care.", doubts + reasons)
    return Verdict("sound", "The fit converged, and no check gives cause for doubt.", reasons)


def _diagnostics(run: RunFolder) -> Iterator[str]:
    rows = pl.concat(
        [run[name]["ess", "rhat"].cast(pl.Float64) for name in ("branches", "parameters")]
    )
    ess, rhat = rows.select(pl.col("ess").min(), pl.col("rhat").max()).row(0)
    if ess is not None and rhat is not None:
        yield f"The lowest effective sample size is {ess:,.0f}, and the highest R-hat {rhat:.3f}."


def _doubts(run: RunFolder) -> Iterator[str]:
    if call_words.has_calls(run):
        yield from call_words.doubts(run)
    yield from study.doubts(run)
    if run.record.get("rooting") == "midpoint":
        yield "The root is a guess, and so is whether an event near it is a gain or a loss."
    if "predictive" in run:
        check = run["predictive"].drop_nulls("observed")
        # The nodes' statistics rise and fall together, so only those far outside are counted.
        low, high = pl.col("low"), pl.col("high")
        misfits = len(check.filter((pl.col("observed") - (low + high) / 2).abs() > high - low))
        if misfits >= max(MISFIT_SHARE * len(check), FEWEST_MISFITS):
            yield (
                f"The data lie far from what the fitted model simulates in {misfits} of "
                f"{len(check)} checks. The lengths, rates and their intervals assume that model."
            )
    unsettled = len(run["branches"].filter(set_by="prior")) / len(run["branches"])
    if unsettled > 0.5:
        yield f"For {percent(unsettled)} of the lengths, the data add little to the prior."
