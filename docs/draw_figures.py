"""Draw the manual's pictures, from the studies of its tutorials. Usage: draw_figures.py"""

from pathlib import Path
from tempfile import TemporaryDirectory

from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

import methloom

IMAGES = Path(__file__).parent / "images"
COURSE = "(((day7:0.4)day3:0.2)day1:0.1)day0;"
STATE_COLOURS = ListedColormap(["#deebf7", "#6baed6", "#08306b"])
STAGES = {
    "At the parent": "uuuupuuuuuuumuuuuupu",
    "After single-site events": "uupupuuuuuuuuuuuuupu",
    "After an island-wide event": "mmpmpmumpmmmmummmmpm",
}


def results(folder):
    """Each tutorial's result, and the figures that it shows."""
    cells = methloom.simulate_cells(cells=48, clones=6, types=2, out=folder / "cells").out
    yield methloom.tree(samples=cells / "samples.csv", out=folder / "tree"), {"tree": "tree"}

    blood = methloom.simulate_lineage(islands=30, max_sites=40, out=folder / "blood").out
    fit = methloom.run(blood / "analysis.yaml", out=folder / "lineage")
    yield fit, {"tree": "lineage", "top_events": "switches"}

    (tree := folder / "course.nwk").write_text(COURSE)
    course = methloom.simulate_lineage(
        tree=tree, islands=40, max_sites=40, iwe_rate=1, out=folder / "course"
    ).out
    files = {"samples": course / "samples.csv", "regions": course / "islands.bed", "tree": tree}
    yield methloom.compare(**files, out=folder / "compare"), {"scores": "compare"}

    reads = methloom.simulate_capture(bins=50_000, controls=4, cases=4, out=folder / "reads").out
    files = {"samples": reads / "samples.csv", "counts": reads / "counts.tsv.gz"}
    yield methloom.dmr(**files, control="control", out=folder / "dmr"), {"top_regions": "capture"}

    calls = methloom.simulate_bisulfite(cpgs=30_000, dmrs=40, blocks=1, out=folder / "calls").out
    found = methloom.dmr(samples=calls / "samples.csv", control="control", out=folder / "cpgs")
    yield found, {"top_regions": "bisulfite"}


def island_wide_event():
    figure = Figure(figsize=(7.5, 1.7), layout="constrained")
    axes = figure.subplots()
    states = [["upm".index(state) for state in row] for row in STAGES.values()]
    mesh = axes.pcolormesh(states, cmap=STATE_COLOURS, vmin=-0.5, vmax=2.5, ec="white", lw=3)
    axes.set(xticks=[], xlabel="The CpGs of one island", ylim=(3, 0), frame_on=False)
    axes.set_yticks([0.5, 1.5, 2.5], STAGES)
    axes.tick_params(length=0)
    bar = figure.colorbar(mesh, aspect=6)
    bar.set_ticks(range(3), labels=["unmethylated", "partial", "methylated"])
    return figure


if __name__ == "__main__":
    IMAGES.mkdir(exist_ok=True)
    island_wide_event().savefig(IMAGES / "event.png", dpi=110)
    with TemporaryDirectory() as scratch:
        for result, names in results(Path(scratch)):
            for figure, file in names.items():
                result.figure(figure).savefig(IMAGES / f"{file}.png", dpi=110)
