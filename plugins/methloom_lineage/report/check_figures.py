"""Figures that show whether the fit can be trusted."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from methloom.core.data import STATES
from methloom.report import figures
from methloom.report.figures import bars, gallery, label, legend, name_rows, panels, row_panels
from methloom_lineage.report.predictive import SHIFT

STATE_LINES = dict(zip(STATES, (figures.SKY, figures.ORANGE, figures.NAVY), strict=True))
MOST_TRACES, TRACE_POINTS, MOST_CHAINS = 8, 250, 7
STATISTICS = {
    "unmethylated": "CpGs that are\nunmethylated (%)",
    "cpgs_differ": "CpGs that differ from\nthe relative (%)",
    "islands_shift": f"Islands over {SHIFT} from\nthe relative (%)",
}
OUTSIDE = ~pl.col("observed").is_between("low", "high")


def traces(chains: Sequence[pl.DataFrame], parameters: Sequence[str]) -> Figure:
    names = ["tree length", *parameters][:MOST_TRACES]
    figure, every = gallery(len(names), 1.7, columns=4)
    for number, chain in enumerate(chains[:MOST_CHAINS]):
        total = pl.sum_horizontal(pl.col(r"^(?s)length\..*$"))
        chain = chain.select(total.alias(names[0]), *names[1:]).with_row_index("draw")
        chain = chain.gather_every(-(-len(chain) // TRACE_POINTS))
        for axes, name in zip(every, names, strict=True):
            colour, key = figures.SERIES[number], f"chain {number + 1}"
            axes.plot(chain["draw"], chain[name], color=colour, linewidth=0.7, label=key)
    for axes, name in zip(every, names, strict=True):
        axes.set(title=label(name), xlabel="Draw")
        axes.locator_params(nbins=3)
    legend(figure, every[0], columns=MOST_CHAINS)
    return figure


def levels(histogram: pl.DataFrame, thresholds: Sequence[float]) -> Figure:
    figure, (axes,) = panels(2.9)
    edges, total = np.linspace(0, 1, len(histogram) + 1), max(histogram["observed"].sum(), 1)
    shares = histogram.select(pl.all() * 100 / total)
    axes.stairs(shares["observed"], edges, fill=True, color=figures.PALE, label="data")
    if states := [state for state in STATES if state in shares]:
        middles = (edges[1:] + edges[:-1]) / 2
        for state in states:
            axes.plot(middles, shares[state], color=STATE_LINES[state], label=state)
        together = shares[states].sum_horizontal()
        axes.stairs(together, edges, baseline=None, color=figures.INK, label="all three")
    for threshold in thresholds:
        axes.axvline(threshold, color=figures.INK, linestyle="--")
    axes.set_yscale("function", functions=(lambda y: np.sqrt(np.abs(y)), np.square))
    top = 1.1 * max(shares.sum_horizontal().to_numpy().max() / (1 + bool(states)), 1)
    axes.set_yticks([tick for tick in (0, 1, 5, 10, 25, 50, 100) if tick < top])
    axes.set(xlim=(0, 1), xlabel="Share of a CpG's reads that are methylated", ylabel="CpGs (%)")
    axes.set_ylim(0, None)
    legend(figure, axes)
    return figure


def predictive(check: pl.DataFrame) -> Figure:
    nodes = check["node"].unique(maintain_order=True).to_list()
    figure, every = row_panels(len(nodes), (1,) * len(STATISTICS))
    for axes, (statistic, heading) in zip(every, STATISTICS.items(), strict=True):
        rows = check.filter(statistic=statistic).with_row_index("row")
        rows = rows.with_columns(pl.col("observed", "low", "high") * 100, outside=OUTSIDE)
        bars(
            axes,
            rows["row"],
            rows["low"],
            rows["high"],
            figures.BAND,
            name="simulated from the fit",
        )
        for outside, marker, colour in (False, "o", figures.INK), (True, "X", figures.VERMILION):
            these = rows.filter(outside=outside)
            name = f"data, {'outside' if outside else 'within'} that range"
            axes.plot(
                these["observed"], these["row"], marker, color=colour, ms=5, mew=0, label=name
            )
            axes.lines[-1].set(clip_on=False, in_layout=False)
        axes.set(xlim=(0, None), xlabel=heading)
    name_rows(every[0], nodes)
    figure.set_figheight(figure.get_figheight() + 0.2)
    legend(figure, every[0])
    return figure
