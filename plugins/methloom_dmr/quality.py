"""Per-sample quality control."""

import numpy as np
import polars as pl

from methloom.bins.study import Calls, CaptureStudy
from methloom.core.analysis import Job
from methloom.core.emissions import Floats

WINDOW_BINS = 8


def quality_tables(study: CaptureStudy, calls: Calls, job: Job) -> dict[str, pl.DataFrame]:
    """The tables `samples` and `correlations`, the second of log counts in windows."""

    def moments(bins: slice) -> tuple[Floats, Floats, Floats]:
        counts = study.counts(bins)
        edges = np.arange(0, counts.shape[1], WINDOW_BINS)
        windows = np.add.reduceat(counts, edges, axis=1, dtype=float)
        logs = np.log1p(windows[:, windows.any(axis=0)])
        logs = np.vstack([logs, np.ones(logs.shape[1])])
        cpgs = np.zeros(len(counts))
        if study.cpgs is not None:
            cpgs = np.einsum("st,t", counts, study.cpgs[bins].astype(float))
        return windows.sum(axis=1), np.einsum("it,jt", logs, logs), cpgs

    parts = study.map_blocks(moments, job, "Comparing samples")
    reads, products, cpgs = (np.sum(each, axis=0) for each in zip(*parts, strict=True))
    sums, windows = products[-1, :-1], products[-1, -1]
    covariance = products[:-1, :-1] - np.outer(sums, sums) / windows
    spread = np.sqrt(np.diag(covariance).clip(min=1e-9))
    correlation = covariance / np.outer(spread, spread)

    names = [sample.name for sample in study.samples]
    columns = {
        "sample": names,
        "group": [study.groups[sample.is_case] for sample in study.samples],
        "reads": reads.astype(np.int64),
        **calls.sample_facts,
        "correlation": (correlation.sum(axis=1) - correlation.diagonal()) / (len(names) - 1),
    }
    if study.cpgs is not None:
        columns["cpg_enrichment"] = cpgs / reads.clip(min=1) / study.cpgs.mean(where=study.usable)
    pairs = {
        "sample": np.repeat(names, len(names)),
        "other": np.tile(names, len(names)),
        "correlation": correlation.ravel(),
    }
    return {"samples": pl.DataFrame(columns), "correlations": pl.DataFrame(pairs)}
