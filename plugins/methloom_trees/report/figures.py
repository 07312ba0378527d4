"""The figures of a tree's report."""

from collections import Counter
from collections.abc import Sequence
from itertools import cycle

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from methloom.report.figures import BLUE, INK, PALE, SERIES, VERMILION, label, legend, panels
from methloom.report.folder import RunFolder
from methloom_trees.report.words import WELL_SUPPORTED

MOST_NAMED, MOST_VECTOR_TIPS = 130, 1000
DOUBTFUL = "#B5B5B5"


def tree_with_heat_map(run: RunFolder) -> Figure:
    clones = dict(run["clones"]["sample", "clone"].rows())
    tips = [node for node in run["branches"]["node"] if node in clones]
    types = dict(run["samples"]["sample", "cell_type"].drop_nulls().rows())
    is_named = len(tips) <= MOST_NAMED
    height = float(np.clip(2.2 + 0.085 * len(tips), 4, 11)) if is_named else 7
    figure, (tree, *strips, heat) = panels(height, (3, *[0.2] * (1 + bool(types)), 5.5))
    figure.set_layout_engine("constrained", w_pad=0.02, wspace=0)
    _draw_tree(tree, run["branches"], tips)

    sizes, colours = Counter(clones.values()), cycle(SERIES[:-1])
    in_order = dict.fromkeys(clones[tip] for tip in tips)
    colour_of = {clone: next(colours) if sizes[clone] > 1 else "white" for clone in in_order}
    _draw_strip(strips[0], [colour_of[clones[tip]] for tip in tips], "Clone")
    if types:
        commonest = [name for name, _ in Counter(types.values()).most_common()]
        colour_of = dict(zip(commonest, SERIES, strict=False))
        _draw_strip(strips[1], [colour_of.get(types.get(tip), PALE) for tip in tips], "Cell type")
        marks = [Patch(color=colour, label=label(name)) for name, colour in colour_of.items()]
        figure.legend(handles=marks, loc="outside lower center", ncols=4, title="Cell type")

    image = run["heat_map"].cast(pl.Float64).to_numpy()
    top, edge = np.nanquantile(np.abs(image), 0.99) or 1, len(tips) - 0.5
    extent = -0.5, edge, edge, -0.5
    shown = heat.imshow(image, cmap="RdBu_r", vmin=-top, vmax=top, extent=extent)
    heat.set(xticks=[], yticks=[])
    heat.spines[:].set_visible(False)
    scale = heat.inset_axes((0.2, -0.2 / height, 0.6, 0.1 / height))
    figure.colorbar(shown, scale, orientation="horizontal", label="Excess similarity")
    if is_named:
        heat.set_yticks(range(len(tips)), [label(tip) for tip in tips])
        size = min(9, 62 * (height - 1) / len(tips))
        heat.tick_params(axis="y", length=0, labelleft=False, labelright=True, labelsize=size)
    return figure


def _draw_tree(axes: Axes, branches: pl.DataFrame, tips: Sequence[str]) -> None:
    """`branches` come in preorder."""
    rows = branches["node", "parent", "length", "support"].rows()
    across, spans = {rows[0][1]: 0.0}, {tip: [float(row)] for row, tip in enumerate(tips)}
    for node, parent, length, _ in rows:
        across[node] = across[parent] + length
    for node, parent, _, _ in reversed(rows):
        spans.setdefault(parent, []).append((min(spans[node]) + max(spans[node])) / 2)
    down = {node: (min(span) + max(span)) / 2 for node, span in spans.items()}
    width = float(np.clip(90 / len(tips), 0.25, 1.2))
    for is_sure, colour, thickness in (False, DOUBTFUL, width), (True, INK, max(1.4 * width, 0.8)):
        lines = [
            [(across[above], down[above]), (across[above], down[node]), (across[node], down[node])]
            for node, above, _, support in rows
            if is_sure == ((support or 0) >= WELL_SUPPORTED)
        ]
        collection = LineCollection(lines, colors=colour, linewidths=thickness)
        collection.set_rasterized(len(tips) > MOST_VECTOR_TIPS)
        axes.add_collection(collection)
    axes.autoscale_view()
    axes.set(ylim=(len(tips) - 0.5, -0.5), yticks=[], xlabel="Distance from the root")
    axes.spines["left"].set_visible(False)


def _draw_strip(axes: Axes, colours: Sequence[str], title: str) -> None:
    axes.imshow(to_rgba_array(colours)[:, None])
    axes.set(xticks=[], yticks=[])
    axes.set_xlabel(title, rotation=90)
    axes.spines[:].set_visible(False)


def quality(run: RunFolder) -> Figure:
    samples = run["samples"].with_columns(pl.col("sites").clip(1))
    sites, is_used = samples["sites"].to_numpy(), pl.col("left_out").is_null()
    figure, every = panels(3.2, (1, 1))
    groups = [(is_used, "In the tree", BLUE, "."), (~is_used, "Left out", VERMILION, "x")]
    for axes, column in zip(every, ["agreement", "methylation"], strict=True):
        for wanted, name, colour, marker in groups:
            if len(some := samples.filter(wanted)):
                axes.plot(some["sites"], some[column], marker, color=colour, label=name)
        axes.set(xscale="log", xlabel="Sites covered", ylabel=column.capitalize())
        axes.set_xlim(sites.min() / 4, 4 * sites.max())
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.tick_params(which="minor", labelbottom=False)
    legend(figure, every[0])
    return figure
