"""Figures of a `compare` run."""

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from methloom.report import figures
from methloom.report.figures import (
    bars,
    estimates,
    gallery,
    label,
    legend,
    name_rows,
    panels,
    row_panels,
)

DISTANCES = {"hamming": "CpGs that differ", "euclidean": "Island distance"}


def scores(models: pl.DataFrame) -> Figure:
    figure, every = row_panels(len(models), (1, 1))
    columns = {
        "Log score per observation": ("heldout_log_score", "standard_error"),
        "Difference from the best": ("difference", "difference_error"),
    }
    for axes, (heading, (key, error)) in zip(every, columns.items(), strict=True):
        value, reach = models[key], 2 * models[error]
        estimates(axes, range(len(models)), value, value - reach, value + reach)
        axes.set_xlabel(heading)
        axes.locator_params("x", nbins=4)
    every[1].axvline(0, color=figures.GREY, linestyle="--")
    name_rows(every[0], models["model"].to_list())
    figure.set_figheight(figure.get_figheight() - 0.5)
    return figure


def lengths(table: pl.DataFrame) -> Figure:
    """A panel for each method. The models' panels share a scale."""
    methods = [rows for rows in table.partition_by("method") if rows["value"].count()]
    nodes = methods[0]["node"].to_list()
    widest = table.filter(~pl.col("method").is_in(list(DISTANCES))).select(
        pl.min_horizontal(pl.col("high").max(), 3 * pl.col("value").max())
    )
    figure, every = row_panels(len(nodes), (1,) * len(methods))
    for axes, rows in zip(every, methods, strict=True):
        method, places = rows["method"][0], range(len(nodes))
        if method in DISTANCES:
            bars(axes, places, 0, rows["value"], "#BBBBBB")
            axes.set_xlim(0, None)
        else:
            bars(axes, places, 0, rows["value"], figures.BAND)
            axes.hlines(places, rows["low"], rows["high"], color=figures.INK, linewidth=1)
            axes.set_xlim(0, 1.05 * widest.item() or 1)
        axes.set_xlabel(f"{label(method, 15)}\n{DISTANCES.get(method, 'Changes per CpG')}")
        axes.locator_params("x", nbins=2)
    name_rows(every[0], nodes)
    return figure


def event_test(counts: pl.DataFrame) -> Figure:
    figure, (axes,) = panels(2.4)
    (observed,) = counts.filter(replicate=0)["iwe_count"]
    simulated = counts.filter(pl.col("replicate") > 0)["iwe_count"].to_numpy()
    heights, edges = np.histogram(simulated, 60, (0, 1.05 * max(observed, *simulated, 1e-3)))
    axes.stairs(heights, edges, fill=True, color=figures.SKY, label="simulated without events")
    axes.axvline(observed, color=figures.VERMILION, linewidth=2, label="the data")
    axes.set(xlabel="Estimated number of island-wide events", ylabel="Simulations", xmargin=0.01)
    axes.locator_params("y", integer=True)
    legend(figure, axes)
    return figure


def time_fit(fits: pl.DataFrame, table: pl.DataFrame, times: pl.DataFrame) -> Figure:
    figure, every = gallery(len(fits), 2.0)
    time = dict(times.rows())
    for axes, fit in zip(every, fits.to_dicts(), strict=True):
        rows = table.filter(method=fit["method"]).drop_nulls("value")["node", "parent", "value"]
        elapsed, values = np.array(
            [(time[a] - time[b], value) for a, b, value in rows.rows() if {a, b} <= time.keys()]
        ).T
        axes.plot(elapsed, values, "o", color=figures.BLUE, markersize=4)
        axes.plot([0, elapsed.max()], [0, elapsed.max() * (fit["slope"] or 0)], color=figures.GREY)
        quality = "" if fit["adjusted_r2"] is None else f": R² = {fit['adjusted_r2']:.2f}"
        axes.set(title=label(fit["method"], 15) + quality, xlabel="Elapsed time")
        axes.set(ylabel=DISTANCES.get(fit["method"], "Changes per CpG"), ylim=(0, None))
    return figure
