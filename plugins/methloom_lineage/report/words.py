"""The answer, the verdict and the methods, in words."""

from collections.abc import Iterator

import polars as pl

from methloom.report.contents import Verdict
from methloom.report.folder import RunFolder
from methloom.report.wording import counted, listed, number, percent
from methloom_lineage.report.event_data import PROBABLE, top_events

MISFIT_SHARE, FEWEST_MISFITS = 0.15, 2
LOW_COVERAGE = 0.2  # times the median

MODELS = {
    "iwe-sse": "the IWE-SSE model of single-site and island-wide events (Grosser and Metzler 2020)",
    "sse-only": "the model of Grosser and Metzler (2020) with single-site events alone",
    "lyne": "the independent-sites model of Capra and Kostka (2014)",
}
CALLERS = {
    "read-counts": "Each CpG's reads were weighed under a beta-binomial distribution for each of "
    "three states (unmethylated, partial, methylated), fitted to each sample.",
    "thresholds": "CpGs with at least {min_depth} reads were called unmethylated below a level of "
    "{unmethylated_below:g}, methylated above {methylated_above:g}, and otherwise partial.",
}


def has_events(run: RunFolder) -> bool:
    return "events" in run and bool(run["branches"]["iwe_count"].sum())


def answer(run: RunFolder) -> Iterator[str]:
    branches = run["branches"]
    most = branches.sort("changes", descending=True, maintain_order=True).row(0, named=True)
    text = (
        f"Over the tree's {counted(len(branches), 'branch', 'branches')}, single-site events "
        f"changed the state of a CpG {number(float(branches['changes'].sum()))} times on average."
    )
    if len(branches) > 1:
        text += (
            f" The estimate is highest from {most['parent']} to {most['node']}, with "
            f"{number(most['changes'])} changes per CpG"
        )
        bounds = most["changes_low"], most["changes_high"]
        text += "." if None in bounds else " (95% interval {} to {}).".format(*map(number, bounds))
    yield text
    if not has_events(run):
        yield "This fit has no island-wide events."
    elif not len(events := top_events(run["events"])):
        yield f"No island-wide event is placed on a branch with probability {PROBABLE} or more."
    else:
        gains = len(events.filter(direction="hyper"))
        busiest = (
            events.group_by("node", maintain_order=True)
            .len()
            .sort("len", descending=True, maintain_order=True)
        )
        node, count = busiest.row(0)
        yield (
            f"{counted(len(events), 'island-wide event is', 'island-wide events are')} placed on a "
            f"branch with probability {PROBABLE} or more: {gains:,} gained methylation and "
            f"{len(events) - gains:,} lost it."
            + f" No branch has more than the one to {node}, with {count:,}."
            * (len(busiest) > 1)
        )


def verdict(run: RunFolder) -> Verdict:
    doubts, reasons = list(_doubts(run)), list(run.record["notes"])
    if shortfall := run.record.get("shortfall"):
        remedy = "To carry on, add --resume and a higher --set sampler.max_sweeps=N."
        advice = [f"{shortfall[0].upper()}{shortfall[1:]}.", *[remedy] * bool(run.chains())]
        headline = "The fit did not converge. Do not rely on these results."
        return Verdict("unreliable", headline, [*advice, *doubts, *reasons])
    if (diagnostics := _diagnostics(run)) is not None:
        reasons.insert(
            0,
            "The lowest effective sample size is {:,}, and the highest R-hat {:.3f}.".format(
                *diagnostics
            ),
        )
    if doubts:
        return Verdict("caution", "The fit converged, but read it with care.", doubts + reasons)
    return Verdict("sound", "The fit converged, and no check gives cause for doubt.", reasons)


def _diagnostics(run: RunFolder) -> tuple[int, float] | None:
    rows = pl.concat(
        [run[name]["ess", "rhat"].cast(pl.Float64) for name in ("branches", "parameters")]
    )
    ess, rhat = rows.select(pl.col("ess").min(), pl.col("rhat").max()).row(0)
    return None if ess is None or rhat is None else (round(ess), rhat)


def _doubts(run: RunFolder) -> Iterator[str]:
    if "predictive" in run:
        check = run["predictive"].drop_nulls("observed")
        # The nodes' statistics rise and fall together, so only those far outside are counted.
        low, high = pl.col("low"), pl.col("high")
        misfits = len(check.filter((pl.col("observed") - (low + high) / 2).abs() > high - low))
        if misfits >= max(MISFIT_SHARE * len(check), FEWEST_MISFITS):
            yield (
                f"The data lie far from what the fitted model simulates in {misfits} of "
                f"{len(check)} checks. The estimates and their intervals assume that model."
            )
    unsettled = len(run["branches"].filter(set_by="prior")) / len(run["branches"])
    if unsettled > 0.5:
        yield f"For {percent(unsettled)} of the lengths, the data add little to the prior."
    if "levels" in run and run.settings["state_caller"]["name"] == "thresholds":
        yield "Thresholded calls count sampling noise as change, which lengthens every branch."
    if "samples" in run:
        thin = run["samples"].filter(pl.col("cpgs") < LOW_COVERAGE * pl.col("cpgs").median())
        if len(thin):
            yield f"Far fewer CpGs than in the other samples: {listed(thin['sample'].to_list())}."


def methods(run: RunFolder) -> str:
    settings = run.settings
    caller, model, sampler = (settings[key] for key in ("state_caller", "model", "sampler"))
    sentences = [
        f"Methylation was analysed on a tree of {len(run['branches']) + 1} nodes with methloom "
        f"{run.record['versions']['methloom']} (seed {settings['seed']})."
    ]
    if "levels" in run:
        unknown = "States were called from the reads by '{name}'."
        sentences.append(CALLERS.get(caller["name"], unknown).format(**caller))
    kernels = [
        f"the {model[key]['name']} {noun}"
        for key, noun in (("substitution", "rate matrix"), ("iwe_kernel", "event kernel"))
        if key in model
    ]
    described = MODELS.get(model["name"], f"the model '{model['name']}'")
    sentences.append(
        f"Change followed {described}" + f", with {listed(kernels)}" * bool(kernels) + "."
    )
    if sampler["name"] == "rjmcmc":
        chains = run.chains()
        sentences.append(
            "The posterior was sampled by reversible-jump and Hamiltonian Monte Carlo, in "
            f"{counted(len(chains), 'chain')} with {sum(map(len, chains)):,} draws after warm-up. "
            "Estimates are posterior means with 95% credible intervals."
        )
    else:
        sentences.append(f"The model was fitted by the {sampler['name']} method.")
    return " ".join(sentences)
