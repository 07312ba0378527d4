"""Heat maps of the islands with the largest events."""

import numpy as np
import polars as pl
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from methloom.report import figures
from methloom.report.figures import GALLERY_COLUMNS, gallery, label, name_rows
from methloom.report.wording import counted
from methloom_lineage.report.event_data import LETTER_LEVELS
from methloom_lineage.report.tree_figures import nodes_of, parents_of

COLOURS = LinearSegmentedColormap.from_list("level", ["#CFE6F5", figures.SKY, figures.NAVY])
KEYS = {"unmethylated": 0.0, "half methylated": 0.5, "methylated": 1.0, "no data": np.nan}
MOST_NAMED = 40


def event_maps(events: pl.DataFrame, sites: pl.DataFrame, branches: pl.DataFrame) -> Figure:
    nodes = sites["node"].unique(maintain_order=True).to_list()
    figure, every = gallery(len(events), 0.95 + max(0.15 * min(len(nodes), MOST_NAMED), 0.5))
    for index, (axes, event) in enumerate(zip(every, events.to_dicts(), strict=True)):
        words, cpgs = sites.filter(island=event["island"])["calls", "cpgs"]
        levels = [[LETTER_LEVELS[letter] for letter in word] for word in words]
        axes.imshow(levels, cmap=COLOURS, vmin=0, vmax=1)
        if len(below := np.flatnonzero(np.isin(nodes, _subtree(event["node"], branches)))):
            top, bottom = below[0] - 0.5, below[-1] + 0.5
            axes.axhspan(top, bottom, fill=False, color=figures.VERMILION, lw=1.8, clip_on=False)
        name = label(event.get("nearest_gene") or event["island"])
        axes.set_title(f"{index + 1}. {name}\n{event['direction']} in {label(event['node'], 20)}")
        move = f"{event['methylation_before']:.2f} to {event['methylation_after']:.2f}"
        axes.set_xlabel(
            f"{counted(cpgs[0], 'CpG')}; {move}; probability {event['probability']:.2f}"
        )
        axes.set(xticks=[], yticks=[], frame_on=False)
        if index % GALLERY_COLUMNS == 0 and len(nodes) <= MOST_NAMED:
            name_rows(axes, nodes, fontsize=8)
    keys = [Patch(fc=COLOURS(level), ec=figures.GREY, label=name) for name, level in KEYS.items()]
    figure.legend(handles=keys, loc="outside lower center", ncols=len(keys))
    return figure


def _subtree(top: str, branches: pl.DataFrame) -> list[str]:
    nodes = nodes_of(branches)
    inside = {nodes.index(top)}
    for row, parent in enumerate(parents_of(branches), start=1):
        if parent in inside:
            inside.add(row)
    return [nodes[row] for row in inside]
