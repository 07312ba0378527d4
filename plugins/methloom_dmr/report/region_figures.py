"""Figures of the regions that differ."""

from collections.abc import Sequence
from itertools import chain, cycle
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, NullLocator, StrMethodFormatter

from methloom.report import figures
from methloom.report.figures import (
    GALLERY_COLUMNS,
    bars,
    gallery,
    label,
    legend,
    name_rows,
    panels,
    row_panels,
)
from methloom.report.wording import number
from methloom_dmr.report.assays import AssayWords

DIRECTIONS = {"hyper": figures.VERMILION, "hypo": figures.BLUE}
GROUP_COLOURS = ("#AAAAAA", "#005A42")  # told apart by lightness alone
FURTHER_COLOURS = (figures.ORANGE, figures.PURPLE, figures.SKY, figures.NAVY)
CLASSES = {
    "genome": "Whole genome",
    "promoter": "Promoters",
    "exon": "Exons",
    "gene_body": "Gene bodies",
    "downstream": "100 kb after genes",
}
MOST_CONTIGS, WINDOWS, MOST_TRACKS = 30, 250, 24


def directions(dmrs: pl.DataFrame, words: AssayWords) -> Figure:
    figure, (counts, lengths, folds) = panels(2.5, (1, 1, 1))
    dmrs = dmrs.with_columns(log_length=(pl.col("end") - pl.col("start")).log10())
    for row, (direction, colour) in enumerate(DIRECTIONS.items()):
        these = dmrs.filter(direction=direction)
        counts.bar_label(counts.bar(row, len(these), color=colour), [f"{len(these):,}"])
        for axes, column in (lengths, "log_length"), (folds, words.effect):
            edges = np.histogram_bin_edges(dmrs[column].to_numpy(), 25)
            heights, _ = np.histogram(these[column].to_numpy(), edges)
            shown = 10**edges if axes is lengths else edges
            axes.stairs(heights, shown, color=colour, linewidth=1.5)
    counts.set_xticks([0, 1], list(DIRECTIONS))
    counts.set(ylabel="Regions", ymargin=0.15)
    lengths.set(xscale="log", xlabel="Length (bp)")
    low, high = np.log10(lengths.get_xlim())
    lengths.set_xlim(10 ** np.floor(low), 10 ** np.ceil(high))
    lengths.set_xticks(10 ** np.arange(np.floor(low), np.ceil(high) + 1, 1 + (high - low) // 3))
    lengths.xaxis.set(major_formatter=StrMethodFormatter("{x:,.0f}"), minor_locator=NullLocator())
    folds.set_xlabel(words.effect_label)
    for axes in figure.axes:
        axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    return figure


def longest(contigs: pl.DataFrame) -> pl.DataFrame:
    """The contigs that have room in a figure, in their own order."""
    return contigs.filter(pl.col("length").rank("ordinal", descending=True) <= MOST_CONTIGS)


def genome(dmrs: pl.DataFrame, contigs: pl.DataFrame) -> Figure:
    contigs = longest(contigs).with_row_index("row")
    lengths = contigs["length"].to_numpy()
    window = max(int(lengths.max()) // WINDOWS, 1)
    placed = dmrs.join(contigs, on="chrom")
    is_wide = pl.col("scale") == "wide" if "scale" in dmrs else pl.lit(value=False)
    density = (
        placed.filter(~is_wide)
        .group_by("row", "direction", place=pl.col("start") // window)
        .len()
        .sort("row", "place")
    )
    tallest = density["len"].to_numpy().max(initial=1)
    figure, (axes,) = panels(1.4 + max(0.3 * len(contigs), 1.0))
    axes.hlines(contigs["row"], 0, lengths / 1e6, color=figures.GREY, linewidth=0.8)
    for (direction, colour), sign in zip(DIRECTIONS.items(), (-1, 1), strict=True):
        row, place, count = density.filter(direction=direction)["row", "place", "len"].to_numpy().T
        x, tips = (place + 0.5) * window / 1e6, row + sign * 0.48 * np.sqrt(count / tallest)
        axes.plot(*_strokes(x, row, tips), color=colour, solid_capstyle="butt", label=direction)
        if len(wide := placed.filter(is_wide, direction=direction)):
            row, start, end = wide["row", "start", "end"].to_numpy().T
            x, y = np.array([start, end, end, start]) / 1e6, row + sign * 0.48 * np.c_[[0, 0, 1, 1]]
            bands = list(np.stack([x.T, y.T], axis=2))
            axes.add_collection(PolyCollection(bands, color=colour, alpha=0.25, linewidths=0))
    axes.set(ylim=(len(contigs) - 0.5, -0.5), yticks=[], xlabel="Position (Mb)", xmargin=0.01)
    axes.set_title(f"The tallest bar is {tallest:,} in {number(window / 1000)} kb")
    axes.spines["left"].set_visible(False)
    name_rows(axes, contigs["chrom"].to_list())
    legend(figure, axes)
    return figure


def _strokes(x: np.ndarray, start: np.ndarray, end: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Thousands of upright strokes as one broken line, which is one element of an SVG."""
    return np.repeat(x, 3), np.column_stack([start, end, np.full(len(x), np.nan)]).ravel()


def rates(table: pl.DataFrame, contigs: pl.DataFrame, unit: str) -> Figure:
    classes = table.filter(chrom="all").with_columns(name=pl.col("class").replace(CLASSES))
    by_contig = table.filter(pl.col("class") == "genome").join(
        longest(contigs), on="chrom", maintain_order="left"
    )
    rows = classes
    if len(contigs) > 1:
        rows = pl.concat([classes, by_contig.select(*table.columns, name="chrom")])
    figure, (axes,) = row_panels(len(rows))
    hyper, hypo = (
        (100 * rows[key] / rows[unit.lower()]).fill_nan(0).to_numpy() for key in DIRECTIONS
    )
    bars(axes, range(len(rows)), 0, hyper, DIRECTIONS["hyper"], name="hyper")
    bars(axes, range(len(rows)), hyper, hyper + hypo, DIRECTIONS["hypo"], name="hypo")
    if len(contigs) > 1:
        axes.axhline(len(classes) - 0.5, color=figures.GREY, linewidth=0.8)
    axes.set(xlim=(0, None), xlabel=f"Share of {unit} that differ (%)")
    name_rows(axes, rows["name"].to_list())
    legend(figure, axes)
    return figure


def top_regions(
    dmrs: pl.DataFrame, signal: pl.DataFrame, samples: pl.DataFrame, groups: tuple[str, str]
) -> Figure:
    """`samples` has the controls first. Many samples get a row of shades each, not a track."""
    regions = _shown_regions(dmrs, signal, samples)
    is_case = (samples["group"] == groups[1]).to_numpy()
    sizes = samples.get_column("size_factor", default=samples["reads"]).to_numpy()
    scale = sizes.mean() / np.where(sizes > 0, sizes, 1)[:, None]
    few = len(samples) <= MOST_TRACKS
    figure, every = gallery(len(regions), 1.0 + (max(0.2 * len(samples), 1.2) if few else 2.4))
    for index, (axes, (dmr, edges, counts)) in enumerate(zip(every, regions, strict=True)):
        heights = counts * scale
        (_tracks if few else _shades)(axes, edges, heights / max(heights.max(), 1e-9), is_case)
        axes.set(xlim=(edges[0], edges[-1]), ylim=(len(samples) - 0.5, -0.5), yticks=[])
        _mark_region(axes, dmr, f"up to {number(heights.max())} reads a bin")
        if few and index % GALLERY_COLUMNS == 0:
            name_rows(axes, samples["sample"].to_list(), fontsize=8)
    group_legend(figure, groups)
    return figure


def top_levels(
    dmrs: pl.DataFrame, signal: pl.DataFrame, samples: pl.DataFrame, groups: tuple[str, str]
) -> Figure:
    regions, colours = _shown_regions(dmrs, signal, samples), group_colours(groups)
    width = 1.2 if len(samples) <= MOST_TRACKS else 0.4
    figure, every = gallery(len(regions), 2.4)
    for index, (axes, (dmr, edges, levels)) in enumerate(zip(every, regions, strict=True)):
        middles = edges.reshape(-1, 2).mean(axis=1)
        lines = [np.column_stack([middles, each])[~np.isnan(each)] for each in levels]
        own = [colours[group] for group in samples["group"]]
        axes.add_collection(LineCollection(lines, colors=own, linewidths=width))
        axes.set(xlim=(edges[0], edges[-1]), ylim=(-0.03, 1.03), yticks=[0, 0.5, 1])
        axes.set_ylabel("Level" * (index % GALLERY_COLUMNS == 0))
        _mark_region(axes, dmr, f"{dmr['difference']:+.2f} in {dmr['cpgs']:,} CpGs")
    group_legend(figure, groups)
    return figure


def _shown_regions(
    dmrs: pl.DataFrame, signal: pl.DataFrame, samples: pl.DataFrame
) -> list[tuple[dict[str, Any], np.ndarray, np.ndarray]]:
    """Each one's row, the start and end of each step in kb, and the (samples, steps) values."""
    numbered = {row["dmr"]: row for row in dmrs.join(signal, on="dmr", how="semi").to_dicts()}
    shown = []
    for region in signal.partition_by("dmr"):
        steps = samples.select("sample").join(region, on="sample", maintain_order="left_right")
        values = steps["count"].cast(pl.Float64).to_numpy().reshape(len(samples), -1)
        edges = steps.head(values.shape[1])["start", "end"].to_numpy().ravel() / 1000
        shown.append((numbered[region["dmr"][0]], edges, values))
    return shown


def _tracks(axes: Axes, x: np.ndarray, heights: np.ndarray, is_case: np.ndarray) -> None:
    floors = np.arange(len(heights))[:, None] + 0.45
    y = np.hstack([floors, floors - 0.9 * np.repeat(heights, 2, axis=1), floors])
    outlines = np.stack(np.broadcast_arrays(np.r_[x[0], x, x[-1]], y), axis=2)
    colours = [GROUP_COLOURS[side] for side in is_case.tolist()]
    axes.add_collection(PolyCollection(list(outlines), color=colours, linewidths=0.4))


def _shades(axes: Axes, x: np.ndarray, heights: np.ndarray, is_case: np.ndarray) -> None:
    extent = (x[0], x[-1], len(heights) - 0.5, -0.5)
    axes.imshow(np.sqrt(heights), cmap="Greys", vmin=0, vmax=1, extent=extent)
    border = np.count_nonzero(~is_case) - 0.5
    axes.axhline(border, color=figures.INK, linewidth=0.8)
    axes.vlines([x[0]] * 2, [-0.5, border], [border, extent[2]], GROUP_COLOURS, linewidth=14)


def _mark_region(axes: Axes, dmr: dict[str, Any], detail: str) -> None:
    start, end = dmr["start"] / 1000, dmr["end"] / 1000
    axes.axvspan(start, end, color=DIRECTIONS[dmr["direction"]], alpha=0.13, linewidth=0)
    gene = f", near {label(dmr['nearest_gene'], 12)}" if dmr.get("nearest_gene") else ""
    axes.set_title(f"{dmr['rank']}. {dmr['direction']}{gene}\n{detail}")
    axes.set_xlabel(f"{label(dmr['chrom'])} (kb)")
    axes.xaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))


def group_colours(groups: Sequence[str]) -> dict[str, str]:
    colours = chain(GROUP_COLOURS[:1], cycle((GROUP_COLOURS[1], *FURTHER_COLOURS)))
    return dict(zip(groups, colours, strict=False))


def group_legend(figure: Figure, groups: Sequence[str]) -> None:
    keys = [Patch(color=colour) for colour in group_colours(groups).values()]
    figure.legend(keys, list(map(label, groups)), loc="outside lower center", ncols=6)
