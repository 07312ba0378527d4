"""Figures of the samples: how alike they are, and how they were scaled."""

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from methloom.report.figures import bars, label, name_rows, panels, row_panels
from methloom_dmr.report.region_figures import GROUP_COLOURS, group_legend

MOST_NAMED = 100
NARROWEST_SCALE = 0.3  # so that a slight difference does not look like a poor sample
FACTS = {
    "reads": "Reads (millions)",
    "size_factor": "Size factor",
    "efficiency": "Capture efficiency",
    "weight": "Weight",
}


def correlation(pairs: pl.DataFrame, samples: pl.DataFrame) -> Figure:
    names = samples["sample"].to_list()
    order = pl.Enum(names)
    ordered = pairs.sort(pl.col("sample").cast(order), pl.col("other").cast(order))
    matrix = ordered["correlation"].to_numpy().reshape(len(names), -1)
    matrix = np.where(np.eye(len(names)), np.nan, matrix)
    figure, (axes,) = panels(max(2.4, 0.8 + 0.17 * min(len(names), MOST_NAMED)))
    lowest = min(np.nanmin(matrix), np.nanmax(matrix) - NARROWEST_SCALE)
    figure.colorbar(
        axes.imshow(matrix, cmap="cividis", vmin=lowest), label="Correlation", aspect=30
    )
    controls = samples["group"].rle().struct["len"][0]
    axes.axhline(controls - 0.5, color="white", linewidth=3)
    axes.axvline(controls - 0.5, color="white", linewidth=3)
    groups = samples["group"].unique(maintain_order=True)
    axes.set_xticks([(controls - 1) / 2, (controls + len(names) - 1) / 2], map(label, groups))
    axes.set(yticks=[], xlabel="The same samples, in the same order")
    if len(names) <= MOST_NAMED:
        name_rows(axes, names)
    return figure


def normalisation(samples: pl.DataFrame, groups: tuple[str, str]) -> Figure:
    samples = samples.with_columns(pl.col("reads") / 1e6)
    facts = [column for column in FACTS if column in samples]
    colours = [GROUP_COLOURS[group == groups[1]] for group in samples["group"]]
    figure, every = row_panels(len(samples), (1,) * len(facts))
    for axes, column in zip(every, facts, strict=True):
        bars(axes, range(len(samples)), 0, samples[column].fill_null(0), colours)
        axes.set(xlim=(0, None), xlabel=FACTS[column])
        axes.locator_params("x", nbins=3)
    name_rows(every[0], samples["sample"].to_list())
    group_legend(figure, groups)
    return figure
