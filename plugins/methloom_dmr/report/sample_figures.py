"""Figures of the samples: how alike they are, how they were scaled, and their copy number."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from methloom.report import figures
from methloom.report.figures import bars, label, name_rows, panels, row_panels
from methloom_dmr.report.region_figures import group_colours, group_legend, longest

MOST_NAMED, MOST_LABELLED = 100, 24
HEAT_REGIONS, COPY_COLUMNS = 50, 900
NARROWEST_SCALE = 0.3  # so that a slight difference does not look like a poor sample
MARGIN, LETTER_WIDTH, LINE_HEIGHT = 0.1, 0.01, 0.05  # as shares of the axes
FACTS = {
    "reads": "Reads (millions)",
    "cpgs": "CpGs (millions)",
    "mean_level": "Mean level",
    "unmethylated_level": "Unmethylated DNA",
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
    groups, middles, borders = _group_places(samples)
    for border in borders:
        axes.axhline(border, color="white", linewidth=3)
        axes.axvline(border, color="white", linewidth=3)
    axes.set_xticks(middles, groups)
    axes.set(yticks=[], xlabel="The same samples, in the same order")
    if len(names) <= MOST_NAMED:
        name_rows(axes, names)
    return figure


def _group_places(samples: pl.DataFrame) -> tuple[list[str], np.ndarray, np.ndarray]:
    """Each group's label and middle row, and the borders between groups."""
    sizes, groups = samples["group"].rle().struct.unnest()
    stops = sizes.cum_sum().to_numpy() - 0.5
    return list(map(label, groups)), stops - sizes.to_numpy() / 2, stops[:-1]


def components(table: pl.DataFrame, samples: pl.DataFrame, groups: Sequence[str]) -> Figure:
    figure, (axes,) = panels(4.2)
    across, up = (
        samples.join(table.filter(component=each), on="sample", maintain_order="left")
        for each in (1, 2)
    )
    colours = [group_colours(groups)[group] for group in samples["group"]]
    axes.scatter(across["score"], up["score"], c=colours, edgecolors=figures.INK, linewidths=0.4)
    if len(samples) <= MOST_LABELLED:
        _name_points(axes, samples["sample"], np.column_stack([across["score"], up["score"]]))
    axes.margins(MARGIN)
    axes.set_xlabel(f"Component 1 ({across['share'][0]:.0%} of the variance)")
    axes.set_ylabel(f"Component 2 ({up['share'][0]:.0%})")
    group_legend(figure, groups)
    return figure


def _name_points(axes: Axes, names: pl.Series, points: np.ndarray) -> None:
    """The loneliest first. A name that would run into another is left out."""
    places = (points - points.min(axis=0)) / (np.ptp(points, axis=0) + 1e-12) / (1 + 2 * MARGIN)
    distances = np.sort(np.linalg.norm(places - places[:, None], axis=2), axis=1)[:, 1]
    boxes: list[tuple[float, float, float]] = []
    for index in np.argsort(-distances, kind="stable").tolist():
        text, (x, y) = label(names[index]), places[index]
        side = -1 if x > places[:, 0].max() / 2 else 1
        left, right = sorted([x, x + side * LETTER_WIDTH * (len(text) + 2)])
        if all(abs(y - c) > LINE_HEIGHT or right < a or b < left for a, b, c in boxes):
            boxes.append((left, right, y))
            offset, align = (5 * side, 3), "left" if side > 0 else "right"
            axes.annotate(
                text, points[index], offset, textcoords="offset points", fontsize=8, ha=align
            )


def heat_map(dmrs: pl.DataFrame, values: pl.DataFrame, samples: pl.DataFrame) -> Figure:
    """`values` has a row for each of the `dmrs`, and a column for each of the `samples`."""
    best = dmrs.with_row_index().filter(pl.col("rank").rank().over("direction") <= HEAT_REGIONS)
    best = best.sort("direction", "rank")
    own = values[best["index"]].to_numpy().T.astype(float)
    if "difference" in best:
        excess = np.nan_to_num(own - best["control_level"].to_numpy())
        figure, axes = _sample_rows(excess, samples, "Level, less the controls'", 0.3)
    else:
        offset = 0.1 * own.mean(axis=0)  # so that a sample without reads stays on the scale
        logs = np.log2((own + offset) / (best["control_mean"].to_numpy() + offset))
        figure, axes = _sample_rows(logs, samples, "log2 of reads over the controls' mean")
    sizes, directions = best["direction"].rle().struct.unnest()
    stops = sizes.cum_sum().to_numpy() - 0.5
    axes.set_xticks(stops - sizes.to_numpy() / 2, directions)
    axes.vlines(stops[:-1], -0.5, len(samples) - 0.5, color=figures.INK, linewidth=0.8)
    axes.set_xlabel("Regions, the most convincing of each direction first")
    return figure


def copy_number(segments: pl.DataFrame, contigs: pl.DataFrame, samples: pl.DataFrame) -> Figure:
    contigs = longest(contigs)
    edges = np.append(0, contigs["length"].cum_sum()) * COPY_COLUMNS / contigs["length"].sum()
    placed = segments.join(contigs.with_columns(offset=edges[:-1]), on="chrom")
    logs, scale = np.zeros((len(samples), COPY_COLUMNS)), edges[1] / contigs["length"][0]
    rows = {name: row for row, name in enumerate(samples["sample"])}
    strongest_last = placed.sort(pl.col("log2_ratio").abs())
    for name, start, end, offset, log2 in strongest_last[
        "sample", "start", "end", "offset", "log2_ratio"
    ].rows():
        logs[rows[name], int(offset + start * scale) : int(np.ceil(offset + end * scale))] = log2
    figure, axes = _sample_rows(logs, samples, "log2 of copies over the usual")
    axes.vlines(edges[1:-1] - 0.5, -0.5, len(samples) - 0.5, color=figures.GREY, linewidth=0.5)
    wide = np.diff(edges) > COPY_COLUMNS / 70
    names = [label(name, 12) for name in contigs["chrom"].filter(wide)]
    axes.set_xticks((edges[:-1] + edges[1:])[wide] / 2, names, rotation=90 * (len(names) > 8))
    return figure


def _sample_rows(
    logs: np.ndarray, samples: pl.DataFrame, meaning: str, least_limit: float = 1
) -> tuple[Figure, Axes]:
    figure, (axes,) = panels(max(2.8, 1.0 + 0.15 * min(len(samples), MOST_NAMED)))
    limit = max(least_limit, np.quantile(np.abs(logs), 0.98))
    image = axes.imshow(logs, cmap="RdBu_r", vmin=-limit, vmax=limit)
    figure.colorbar(image, label=meaning, aspect=30, extend="both", pad=0.02)
    groups, middles, borders = _group_places(samples)
    axes.hlines(borders, -0.5, logs.shape[1] - 0.5, color=figures.INK, linewidth=0.8)
    axes.set_yticks(middles, groups)
    axes.tick_params(axis="y", left=False, labelleft=False, labelright=True)
    if len(samples) <= MOST_NAMED:
        name_rows(axes, samples["sample"].to_list(), fontsize=8)
    return figure, axes


def normalisation(samples: pl.DataFrame, groups: Sequence[str]) -> Figure:
    samples = samples.with_columns(pl.col("^(reads|cpgs)$") / 1e6)
    samples = samples.drop("cpgs", strict=False) if "reads" in samples else samples
    facts = [column for column in FACTS if column in samples and samples[column].count()]
    colours = [group_colours(groups)[group] for group in samples["group"]]
    figure, every = row_panels(len(samples), (1,) * len(facts))
    for axes, column in zip(every, facts, strict=True):
        bars(axes, range(len(samples)), 0, samples[column].cast(pl.Float64).fill_null(0), colours)
        axes.set(xlim=(0, None), xlabel=FACTS[column])
        axes.locator_params("x", nbins=3)
    name_rows(every[0], samples["sample"].to_list())
    group_legend(figure, groups)
    return figure
