"""One look for all figures, and the few marks that they share."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import StringIO
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from methloom.report.contents import Plot

# Okabe and Ito's colours, which stay apart under each kind of colour blindness.
BLUE, VERMILION, GREEN, ORANGE = "#0072B2", "#D55E00", "#009E73", "#E69F00"
SKY, PURPLE = "#56B4E9", "#CC79A7"
NAVY, BAND = "#08306B", "#A9D3EE"
INK, GREY, PALE = "#222222", "#888888", "#DDDDDD"
SERIES = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY, INK)

WIDTH = 9.5
ROW_HEIGHT, TIGHT_ROW_HEIGHT = 0.26, 0.17
SCREEN_ROWS, MOST_NAMED_ROWS = 30, 450
LONGEST_LABEL = 26
GALLERY_COLUMNS = 3

STYLE: dict[Any, Any] = {
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "text.parse_math": False,  # a name with dollar signs is not a formula
    "text.hinting": "none",
    "svg.fonttype": "none",
    "svg.hashsalt": "methloom",  # else each file gets random identifiers
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 9.5,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,  # placing a title automatically costs a layout of its axes
    "axes.edgecolor": GREY,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-6, 9),
    "legend.frameon": False,
    "image.interpolation": "none",
    "image.aspect": "auto",
    "figure.constrained_layout.use": True,
    "figure.constrained_layout.w_pad": 0.08,
    "figure.constrained_layout.h_pad": 0.06,
}


@contextmanager
def _styled() -> Iterator[None]:
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        # Text stays text in SVG, and the browser has fonts that matplotlib lacks.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def drawn(plot: Plot) -> Figure:
    with _styled():
        return plot.draw()


def as_svg(plot: Plot) -> str:
    with _styled():
        text = StringIO()
        plot.draw().savefig(text, format="svg", metadata={"Date": None, "Creator": None})
    return text.getvalue()


def panels(
    height: float, widths: Sequence[float] = (1,), rows: int = 1
) -> tuple[Figure, list[Axes]]:
    """A page-wide figure of `height` inches, and its axes row by row."""
    figure = Figure((WIDTH, height))
    grid = figure.subplots(rows, len(widths), squeeze=False, width_ratios=widths)
    for axes in grid.flat:
        axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    return figure, list(grid.flat)


def gallery(count: int, height: float, columns: int = GALLERY_COLUMNS) -> tuple[Figure, list[Axes]]:
    """So many like panels, each `height` inches high, with room for a legend."""
    rows = -(-count // columns)
    figure, every = panels(0.4 + rows * height, (1,) * min(count, columns), rows)
    for unused in every[count:]:
        unused.remove()
    return figure, every[:count]


def row_panels(rows: int, widths: Sequence[float] = (1,)) -> tuple[Figure, list[Axes]]:
    """Panels side by side with one row for each item, row 0 at the top."""
    row_height = ROW_HEIGHT if rows <= SCREEN_ROWS else TIGHT_ROW_HEIGHT
    figure, every = panels(1.3 + row_height * min(rows, MOST_NAMED_ROWS), widths)
    for axes in every:
        axes.set(ylim=(rows - 0.4, -0.6), yticks=[])
        axes.grid(axis="x", color="#EEEEEE")
        axes.set_axisbelow(True)
        if rows > SCREEN_ROWS:  # the reader starts at the top
            axes.tick_params(labeltop=True)
            axes.xaxis.set_label_position("top")
    return figure, every


def label(name: str, longest: int = LONGEST_LABEL) -> str:
    """A name on one line, shortened in the middle: names often differ only in their ends."""
    name = "".join(letter if letter.isprintable() else " " for letter in name)
    half = (longest - 1) // 2
    return name if len(name) <= longest else f"{name[:half]}…{name[-half:]}"


def name_rows(axes: Axes, names: Sequence[str], **font: Any) -> None:
    """Plain texts, since a tick costs several times as much."""
    if len(names) <= MOST_NAMED_ROWS:
        place = axes.get_yaxis_transform()
        for row, name in enumerate(names):
            axes.text(
                0, row, f"{label(name)}\xa0", ha="right", va="center", transform=place, **font
            )


def bars(
    axes: Axes,
    rows: ArrayLike,
    start: ArrayLike,
    end: ArrayLike,
    colour: str | Sequence[str],
    thickness: float = 0.7,
    name: str | None = None,
) -> None:
    """Horizontal bars, as one artist."""
    y, left, right = np.broadcast_arrays(*(np.asarray(x, float) for x in (rows, start, end)))
    low, high = y - thickness / 2, y + thickness / 2
    corners = np.array([[left, low], [right, low], [right, high], [left, high]])
    shapes = corners.transpose(2, 0, 1)[np.isfinite(left + right)]
    collection = PolyCollection(list(shapes), facecolors=colour, linewidths=0, label=name)
    axes.add_collection(collection)
    axes.autoscale_view(scaley=False)


def estimates(
    axes: Axes,
    rows: ArrayLike,
    values: ArrayLike,
    low: ArrayLike,
    high: ArrayLike,
    colour: str = BLUE,
) -> None:
    """A dot on its interval, in each row."""
    axes.hlines(rows, low, high, color=colour, linewidth=1.3)
    axes.plot(values, rows, "o", color=colour, markersize=4)


def legend(figure: Figure, *panels: Axes, columns: int = 6) -> None:
    """The panels' labelled marks, below the figure, where they cover nothing."""
    marks = [mark for axes in panels for mark in axes.get_legend_handles_labels()[0]]
    figure.legend(handles=marks, loc="outside lower center", ncols=columns)
