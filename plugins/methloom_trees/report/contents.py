"""The parts of the report."""

from functools import partial

from methloom.report.contents import Plot, Report, Table, by_first_column, headed
from methloom.report.folder import RunFolder
from methloom.report.wording import percent
from methloom_trees.report import figures, words

CLONES = {"clone": "Clone", "samples": "Samples", "support": "Mean support"}
SAMPLES = {
    "sample": "Sample",
    "clone": "Clone",
    "support": "Support",
    "cell_type": "Cell type",
    "sites": "Sites",
    "mean_depth": "Mean depth",
    "methylation": "Methylation",
    "shared_sites": "Shared sites",
    "agreement": "Agreement",
    "left_out": "Left out",
}


def describe(run: RunFolder) -> Report:
    tree = Plot(
        "tree",
        "The tree beside its heat map",
        f"A branch is dark if its support is {percent(words.WELL_SUPPORTED)} or more. The strip "
        "marks each clone; its few colours repeat. A square of the heat map is red where two "
        "samples are more alike than either is to the rest, so a clone is a red block.",
        partial(figures.tree_with_heat_map, run),
    )
    results: list[Plot | Table] = [tree]
    if len(clones := words.clone_table(run)):
        caption = "Those of two samples or more. clones.tsv lists their members."
        results.append(Table("Clones", caption, headed(clones, CLONES)))
    quality = Plot(
        "quality",
        "Quality of the samples",
        "Agreement is the correlation of a sample's levels with the mean of the others. A sample "
        "far to the left or far below the rest has failed.",
        partial(figures.quality, run),
    )
    joined = run["samples"].join(run["clones"], "sample", "left", maintain_order="left")
    samples = headed(joined, SAMPLES)
    caption = "Shared sites are the mean number that a sample has in common with one other."
    return Report(
        title="Tree and clones",
        answer=list(words.answer(run)),
        verdict=words.verdict(run),
        results=results,
        checks=[],
        inputs=[quality, Table("Samples", caption, samples)],
        methods=words.methods(run),
        citations=[],
        samples=by_first_column(samples),
    )
