"""What the report and the terminal say of a tree."""

from collections.abc import Iterator

import polars as pl

from methloom.report.contents import Verdict
from methloom.report.folder import RunFolder
from methloom.report.wording import counted, number, percent

WELL_SUPPORTED = 0.95
CLEAR_CONTRAST = 2
MOST_IN_DOUBT = 0.2


def clone_table(run: RunFolder) -> pl.DataFrame:
    """The clones of two samples or more, the largest first."""
    columns = pl.len().alias("samples"), pl.col("support").mean()
    clones = run["clones"].group_by("clone").agg(columns).filter(pl.col("samples") > 1)
    return clones.sort(pl.col("clone").str.len_chars(), "clone")


def answer(run: RunFolder) -> Iterator[str]:
    support, tips = run["branches"]["support"].drop_nulls(), len(run["clones"])
    root = "on the outgroup" if run.record["rooting"] == "outgroup" else "at its midpoint"
    text = f"The tree has {counted(tips, 'sample')}, and is rooted {root}."
    if len(support):
        good = (support >= WELL_SUPPORTED).sum()
        inner = counted(len(support), "inner branch", "inner branches")
        text += f" Support is {percent(WELL_SUPPORTED)} or more for {good:,} of {inner}."
    yield text
    sizes = clone_table(run)["samples"].to_list()
    if not sizes:
        yield "No two samples form a clone."
        return
    size = f"{sizes[-1]:,} to {sizes[0]:,}" if sizes[0] > sizes[-1] else f"{sizes[0]:,}"
    text = f"{sum(sizes):,} samples form {counted(len(sizes), 'clone')} of {size}"
    alone = tips - sum(sizes)
    yield text + (f", and {alone:,} {'stand' if alone > 1 else 'stands'} alone." if alone else ".")


def verdict(run: RunFolder) -> Verdict:
    support = run["branches"]["support"].drop_nulls().to_numpy()
    if not len(support):
        reason = "Support needs four samples or more, and a tree builder that resamples."
        return Verdict("caution", "Nothing has tested this tree.", [reason])
    members = run["clones"].filter(pl.col("clone").is_duplicated())
    in_clones = members["support"].drop_nulls().to_numpy()
    if max(*support, *in_clones, 0) < WELL_SUPPORTED:
        reason = "No branch is well supported: the samples share too few CpGs that differ."
        return Verdict(
            "unreliable", "These data do not show how the samples are related.", [reason]
        )
    doubts = []
    if (share := (support < WELL_SUPPORTED).mean()) > MOST_IN_DOUBT:
        doubts.append(
            f"Support is below {percent(WELL_SUPPORTED)} for {percent(share)} of the inner "
            "branches. Do not rely on those."
        )
    if (doubtful := int((in_clones < WELL_SUPPORTED).sum())) > MOST_IN_DOUBT * len(in_clones):
        doubts.append(f"The clone of {counted(doubtful, 'sample')} is in doubt; see clones.tsv.")
    contrast = run.record["clone_contrast"]
    if len(in_clones) and contrast is not None and contrast < CLEAR_CONTRAST:
        doubts.append(
            f"The branches above the clones are only {number(contrast)} times as long as other "
            "inner branches, so the tree could as well be cut elsewhere."
        )
    if doubts:
        return Verdict("caution", "Only part of this result is certain.", doubts)
    reason = "Most branches and clones are found again when the sites are resampled."
    return Verdict("sound", "The tree is well supported.", [reason])


def methods(run: RunFolder) -> str:
    record = run.record
    sentences = [
        f"The tree was inferred with methloom {record['versions']['methloom']} and its tree "
        f"builder '{run.settings['tree_builder']['name']}'.",
        *record.get("tree_method", []),
        "Clones are the clades that make the branches above them, summed over samples, longest.",
    ]
    return " ".join(sentences)
