"""The tables of regions, found or given, and of the samples."""

import numpy as np
import polars as pl

from methloom.bins.study import DmrStudy, Spans
from methloom.core.analysis import Job
from methloom.core.dmr import DmrCalls, Measures
from methloom.core.emissions import Floats
from methloom_dmr.placing import coordinates
from methloom_dmr.readout import Readout, TableColumns
from methloom_dmr.summaries import benjamini_hochberg


def found_table(readout: Readout, calls: DmrCalls) -> pl.DataFrame:
    regions, measures = calls.regions, calls.measures
    spans = Spans(regions.first, regions.stop)
    means = measures.means if measures else readout.means(calls.signal, spans)
    return coordinates(readout.study.grid, *spans).with_columns(
        direction=pl.Series(np.where(regions.is_hyper, "hyper", "hypo"), dtype=pl.String),
        **readout.effect_columns(regions, means, measures),
        q_value=pl.Series(regions.q_value).fill_nan(None),
        score=regions.score,
        rank=np.argsort(regions.order) + 1,
        **readout.mean_columns(means),
        **readout.size_columns(regions),
        **(_last_columns(readout, spans, measures) if measures else {}),
    )


def given_table(readout: Readout, places: pl.DataFrame, measures: Measures) -> pl.DataFrame:
    """The user's regions, in their file's order. One without reads has empty cells."""
    spans, p_values = readout.study.targets, pl.Series(measures.p_value).fill_nan(None)
    assert spans is not None
    return places.with_columns(
        bins=readout.study.usable_in(spans),
        **readout.interval_columns(measures),
        p_value=p_values,
        q_value=benjamini_hochberg(pl.lit(p_values)),
        **readout.mean_columns(measures.means),
        **_last_columns(readout, spans, measures),
    )


def _last_columns(readout: Readout, spans: Spans, measures: Measures) -> TableColumns:
    carriers = pl.Series(measures.carriers).fill_nan(None).cast(int)
    return {"carriers": carriers, **readout.last_columns(spans, measures)}


def by_sample(study: DmrStudy, places: pl.DataFrame, scaled: Floats) -> pl.DataFrame:
    """A sample that is named like a leading column gets an underscore after its name."""
    names, columns = {each.name for each in study.samples}, []
    for sample, values in zip(study.samples, scaled, strict=True):
        title = sample.name
        while title in (*places.columns, "group") or (title != sample.name and title in names):
            title += "_"
        columns.append(pl.Series(title, values))
    return places.hstack(columns)


def sample_tables(readout: Readout, calls: DmrCalls, job: Job) -> dict[str, pl.DataFrame]:
    """The tables `samples` and `correlations`."""
    study, (depth, correlations) = readout.study, readout.sample_columns(job)
    names = [sample.name for sample in study.samples]
    columns = {
        "sample": names,
        "group": [study.groups[index] for index in study.membership],
        **depth,
        **{key: facts for key, facts in calls.sample_facts.items() if len(facts) == len(names)},
        "correlation": (correlations.sum(axis=1) - correlations.diagonal()) / (len(names) - 1),
    }
    pairs = {
        "sample": np.repeat(names, len(names)),
        "other": np.tile(names, len(names)),
        "correlation": correlations.ravel(),
    }
    samples = readout.checked_samples(pl.DataFrame(columns), job)
    return {"samples": samples, "correlations": pl.DataFrame(pairs)}
