"""Figures with a row for each node or branch, in the tree's own order."""

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from methloom.core.data import STATES
from methloom.report import figures
from methloom.report.figures import bars, estimates, label, legend, name_rows, row_panels

CLASS_COLOURS = dict(zip(STATES, (figures.PALE, "#999999", figures.INK), strict=True))
TREE_INCHES = 5.0  # at least; what is left of the page beside the other panels
GLOBAL_CALLS = {
    "loss": ("loss", figures.BLUE),
    "gain": ("gain", figures.VERMILION),
    "conversion": ("conversion could explain it", figures.ORANGE),
    "none": ("no clear genome-wide change", figures.GREY),
}
FLOWS = {
    ("methylated", "unmethylated"): "#0B4A8F",
    ("methylated", "partial"): "#3D96D1",
    ("partial", "unmethylated"): "#B5DBF4",
    ("unmethylated", "partial"): "#F6CE7A",
    ("partial", "methylated"): figures.VERMILION,
    ("unmethylated", "methylated"): "#7A2E00",
}


def nodes_of(branches: pl.DataFrame) -> list[str]:
    """In preorder, as branches.tsv has them, after the root."""
    return [branches["parent"][0], *branches["node"]]


def parents_of(branches: pl.DataFrame) -> list[int]:
    """The row in `nodes_of` of each branch's parent."""
    rows = {name: row for row, name in enumerate(nodes_of(branches))}
    return [rows[name] for name in branches["parent"]]


def tree(branches: pl.DataFrame, has_events: bool) -> Figure:
    """Every node has a row to itself, so that no two labels meet, however short a branch is."""
    rows = np.arange(1, len(branches) + 1)
    figure, (main, changes, *rest) = row_panels(len(rows) + 1, (4, 1.2, 1.2)[: 2 + has_events])
    _draw_tree(main, branches)
    estimates(changes, rows, *branches["changes", "changes_low", "changes_high"])
    changes.set_xlabel("Changes per CpG")
    changes.set_xlim(0, None)
    if "exceeds_noise" in branches:
        quiet = ~branches["exceeds_noise"].cast(pl.Boolean).fill_null(False).to_numpy()
        changes.plot(branches["changes"].filter(quiet), rows[quiet], "o", color="white", ms=2.4)
        _draw_calls(rest[0], branches)
    elif rest:
        bars(rest[0], rows, 0, 100 * branches["share_switched"], figures.VERMILION, 0.55)
        rest[0].set(xlim=(0, None), xlabel="Islands switched (%)")
    for axes in changes, *rest:
        axes.locator_params("x", nbins=3, integer=axes is not changes)
    for axes in figure.axes:
        axes.hlines(
            np.arange(1, len(rows) + 1, 2),
            0,
            1,
            transform=axes.get_yaxis_transform(),
            color="#F5F5F5",
            linewidth=11,
            zorder=0,
        )
    return figure


def _draw_calls(axes: Axes, branches: pl.DataFrame) -> None:
    rows = np.arange(1, len(branches) + 1)
    bars(axes, rows, -branches["losses"], 0, figures.BLUE, 0.55)
    bars(axes, rows, 0, branches["gains"], figures.VERMILION, 0.55)
    reach = 1.1 * max(branches["gains", "losses"].to_numpy().max(), 1)
    axes.axvline(0, color=figures.INK, linewidth=0.8)
    axes.set(xlim=(-reach, reach), xlabel="Losses | gains")
    axes.xaxis.set_major_formatter(lambda value, _: f"{abs(value):,.0f}")


def global_change(branches: pl.DataFrame) -> Figure:
    figure, (axes,) = row_panels(len(branches))
    for call, (name, colour) in GLOBAL_CALLS.items():
        if len(rows := branches.with_row_index().filter(global_call=call)):
            bounds = rows["global_change", "global_change_low", "global_change_high"]
            mean, low, high = bounds
            estimates(axes, rows["index"], mean, low, high, colour)
            axes.lines[-1].set_label(name)
    axes.axvline(0, color=figures.INK, linewidth=0.8)
    axes.set_xlabel("Mean change of level")
    name_rows(axes, branches["node"].to_list())
    legend(figure, axes)
    return figure


def _draw_tree(axes: Axes, branches: pl.DataFrame) -> None:
    parents, rows = parents_of(branches), np.arange(1, len(branches) + 1)
    depths = np.zeros(len(rows) + 1)
    for row, parent, length in zip(rows.tolist(), parents, branches["length"], strict=True):
        depths[row] = depths[parent] + length
    starts = depths[parents]
    low, high = starts + branches["length_low", "length_high"].to_numpy().T
    # An interval that the data do not bound would squeeze the whole tree into a corner.
    high = np.minimum(high, 2 * depths.max())
    bars(axes, rows, low, high, figures.BAND, 0.45)
    axes.vlines(starts, parents, rows, color=figures.INK, linewidth=1)
    axes.hlines(rows, starts, depths[1:], color=figures.INK, linewidth=1)
    observed = np.array([True, *branches["observed"]])
    axes.scatter(
        depths[1:],
        rows,
        14,
        np.where(observed[1:], figures.INK, "white"),
        edgecolors=figures.INK,
        linewidths=0.8,
        zorder=3,
    )

    support = branches.get_column("support", default=pl.Series([None] * len(rows)))
    texts = [
        f"\xa0\xa0{label(name)}" + ("" if share is None else f" ({share:.0%})")
        for name, share in zip(nodes_of(branches), [None, *support], strict=True)
    ]
    ends = np.append(0, high)
    if len(texts) <= figures.MOST_NAMED_ROWS:
        for row, text in enumerate(texts):
            colour = figures.INK if observed[row] else "#666666"
            axes.text(ends[row], row, text, va="center", color=colour).set_in_layout(False)
    font = FontProperties()
    points = [text_to_path.get_text_width_height_descent(text, font, False)[0] for text in texts]
    right = max(np.max(ends / (1 - np.minimum(np.array(points) / 72 / TREE_INCHES, 0.9))), 1e-6)
    axes.set(xlim=(-0.01 * right, right), xlabel="Length from the root")
    axes.spines["left"].set_visible(False)


def intensity(branches: pl.DataFrame, overall: float) -> Figure:
    quantities = {
        "iwe_intensity": ("Events per island and unit length", overall),
        "iwe_rate_factor": ("The branch's rate, relative to the tree's", 1),
    }
    shown = [key for key in quantities if key in branches]
    figure, every = row_panels(len(branches), (1,) * len(shown))
    for axes, key in zip(every, shown, strict=True):
        heading, usual = quantities[key]
        mean, low, high = branches[key, f"{key}_low", f"{key}_high"]
        estimates(axes, range(len(branches)), mean, low, high, colour=figures.VERMILION)
        axes.axvline(usual, color=figures.GREY, linestyle="--")
        # A very short branch has an interval so wide that it would hide all others.
        right = min(high.to_numpy().max(), 4 * max(mean.to_numpy().max(), usual))
        axes.set(xlim=(0, 1.03 * max(right, usual)), xlabel=heading)
    name_rows(every[0], branches["node"].to_list())
    return figure


def class_flows(flows: pl.DataFrame, branches: pl.DataFrame) -> Figure:
    nodes = nodes_of(branches)
    rows = np.arange(len(nodes))
    figure, (classes, moves) = row_panels(len(nodes), (1, 1.4))

    def islands(table: pl.DataFrame) -> np.ndarray:
        totals = dict(table.group_by("node").agg(pl.col("islands").sum()).rows())
        return np.array([totals.get(node, 0) for node in nodes], float)

    first = flows.filter(node=nodes[1])
    left = np.zeros(len(nodes))
    for state, colour in CLASS_COLOURS.items():
        sizes = islands(flows.filter(class_after=state))
        sizes[0] = first.filter(class_before=state)["islands"].sum()
        bars(classes, rows, left, left + sizes, colour, name=state)
        left += sizes
    classes.set(xlim=(0, left.max()), xlabel="Islands in each class")

    reached = {-1: np.zeros(len(nodes)), 1: np.zeros(len(nodes))}
    for (before, after), colour in FLOWS.items():
        side = 1 if STATES.index(after) > STATES.index(before) else -1
        sizes = side * islands(flows.filter(class_before=before, class_after=after))
        name = f"{before} to {after}"
        bars(moves, rows, reached[side], reached[side] + sizes, colour, name=name)
        reached[side] += sizes
    reach = 1.05 * max(-reached[-1].min(), reached[1].max(), 1)
    moves.axvline(0, color=figures.INK, linewidth=0.8)
    moves.set(
        xlim=(-reach, reach), xlabel="Islands that lost (left) or gained (right) since the parent"
    )
    moves.xaxis.set_major_formatter(lambda value, _: f"{abs(value):,.0f}")
    moves.locator_params("x", integer=True)
    moves.spines["left"].set_visible(False)
    name_rows(classes, nodes)
    figure.set_figheight(figure.get_figheight() + 0.4)
    legend(figure, classes, moves, columns=3)
    return figure
