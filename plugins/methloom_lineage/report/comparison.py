"""The report of a `compare` run."""

from collections.abc import Iterator
from functools import partial

import polars as pl

from methloom.report.contents import Plot, Report, Table, Verdict, headed
from methloom.report.folder import RunFolder
from methloom.report.wording import listed, percent
from methloom_lineage.report import comparison_figures as draw
from methloom_lineage.report import methods, study
from methloom_lineage.report.comparison_words import findings, is_clearly_worse

SIGNIFICANCE = 0.05
WITH_EVENTS, WITHOUT_EVENTS = "iwe-sse", "sse-only"
ROLES = {
    "model": "is the model under test",
    "null_model": "is the simpler model that it is tested against",
    "site_model": "is the model of independent CpGs",
}
MODEL_KEYS = tuple(ROLES)
MEANINGS = {
    WITH_EVENTS: "has island-wide events (IWE), in which many CpGs of an island change at once, "
    "and single-site events (SSE), in which one does",
    WITHOUT_EVENTS: "has only single-site events, and gives each island its own usual methylation",
    "lyne": "ignores islands: all CpGs change independently and alike (Capra and Kostka 2014)",
}
RARE_EVENTS = (
    "Events that are rare would hardly show in predictions. To test for them, set "
    "--test-replicates to 99."
)
MODEL_HEADINGS = {
    "model": "Model",
    "heldout_log_score": "Log score",
    "standard_error": "Standard error",
    "difference": "Difference from the best",
    "difference_error": "Its standard error",
}


def describe(run: RunFolder) -> Report:
    conclusions = [*_by_prediction(run), *_by_test(run)]
    paragraphs = conclusions, list(_explanations(run)), findings(_models(run), run.record)
    return Report(
        title="Do island-wide events matter?",
        answer=[" ".join(each) for each in paragraphs if each],
        verdict=_verdict(run),
        results=list(_results(run)),
        checks=list(study.state_plots(run)),
        inputs=study.sample_tables(run),
        methods=_methods(run),
        citations=methods.citations(run.settings[key] for key in MODEL_KEYS),
        samples=study.sample_rows(run),
    )


def _models(run: RunFolder) -> pl.DataFrame:
    """Best first."""
    return run["models"].with_columns(pl.col("difference_error").fill_null(float("nan")))


def _explanations(run: RunFolder) -> Iterator[str]:
    for key, role in ROLES.items():
        name = run.settings[key]["name"]
        yield f"{name} {MEANINGS.get(name, role)}."


def _compares_events(run: RunFolder) -> bool:
    return [run.settings[key]["name"] for key in MODEL_KEYS[:2]] == [WITH_EVENTS, WITHOUT_EVENTS]


def _events_predict_better(run: RunFolder) -> bool:
    rows = {row["model"]: row for row in _models(run).to_dicts()}
    is_best = run["models"]["model"][0] == WITH_EVENTS
    return _compares_events(run) and is_best and is_clearly_worse(rows[WITHOUT_EVENTS])


def _by_prediction(run: RunFolder) -> Iterator[str]:
    """Differences are from the best, so they settle the question only if one of the two is that."""
    if not _compares_events(run):
        return
    if _events_predict_better(run):
        yield "Yes: allowing for island-wide events clearly improves predictions of these data."
    elif run["models"]["model"][0] in (WITH_EVENTS, WITHOUT_EVENTS):
        yield "Allowing for island-wide events does not clearly improve predictions of these data."
    else:
        yield "Neither model of islands, with or without events, predicts these data best."


def _by_test(run: RunFolder) -> Iterator[str]:
    if "iwe_test" not in run:
        return
    if run.record["iwe_test"]["p_value"] <= SIGNIFICANCE:
        yield "The test finds more events than a model without them would produce."
    elif 1 / len(run["iwe_test"]) > SIGNIFICANCE:
        yield "The test has too few simulations to reach significance."
    else:
        yield "The test finds no more events than a model without them could produce."


def _verdict(run: RunFolder) -> Verdict:
    doubts, reasons = list(study.doubts(run)), list(run.record["notes"])
    if "iwe_test" not in run and not _events_predict_better(run):
        reasons.insert(0, RARE_EVENTS)
    if shortfall := run.record["shortfall"]:
        headline = "Some fits did not converge. Do not rely on these results."
        return Verdict("unreliable", headline, [f"{shortfall}.", *doubts, *reasons])
    if doubts:
        return Verdict("caution", "All fits converged, but read them with care.", doubts + reasons)
    return Verdict("sound", "All fits converged.", reasons)


def _results(run: RunFolder) -> Iterator[Plot | Table]:
    yield Plot(
        "scores",
        "Predictions of held-out CpGs",
        "Higher is better, and lines reach two standard errors. Judge by the differences: the "
        "models are scored on the same CpGs, so those are much more certain than the scores.",
        partial(draw.scores, run["models"]),
    )
    yield Table("Scores", "From models.tsv.", headed(run["models"], MODEL_HEADINGS))
    yield Plot(
        "lengths",
        "Branch lengths by method",
        "Each row is the branch to that node. The models share one unit, and have 95% intervals. "
        "The plain distances, in grey, include noise and need samples at both ends of a branch.",
        partial(draw.lengths, run["lengths"]),
    )
    if "iwe_test" in run:
        yield Plot(
            "iwe_test",
            "The test for island-wide events",
            "Events are real if the data show more of them than studies simulated without any. "
            f"The p-value cannot be below {1 / len(run['iwe_test']):.2g} with this many.",
            partial(draw.event_test, run["iwe_test"]),
        )
    if "times" in run and len(run["time_fit"]):
        yield Plot(
            "time_fit",
            "The fit to time",
            "Each point is a branch. Lines go through the origin, and R² is adjusted.",
            partial(draw.time_fit, run["time_fit"], run["lengths"], run["times"]),
        )


def _methods(run: RunFolder) -> str:
    settings = run.settings
    models = [methods.model_name(settings[key]) for key in MODEL_KEYS]
    sentences = [
        *methods.of_study(run, run["lengths"]["node"].n_unique() + 1),
        f"Three models were fitted: {listed(models)}.",
        f"Each was fitted again without a random {percent(settings['heldout_share'])} of the "
        "observations, and scored by its log predictive probability of those, with standard "
        "errors from the spread between islands.",
    ]
    if "iwe_test" in run:
        sentences.append(
            f"The posterior mean number of events in at most {settings['test_islands']:,} random "
            f"islands was compared with that in {settings['test_replicates']:,} data sets "
            "simulated from the fitted null model, with the data's own depths and gaps."
        )
    return " ".join(sentences)
