"""The files that `methloom tree` writes."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from isal import igzip
from numpy.typing import NDArray

from methloom.core.analysis import Job
from methloom.core.trees import Methylomes
from methloom.report.folder import write_figure_data
from methloom.storage.tables import table_text, write_table
from methloom.trees.inference import InferredTree
from methloom.trees.shaping import lengths_of
from methloom.trees.writing import newick, nexus
from methloom_trees.clones import called_clones

Singles = NDArray[np.float32]
VALUES_AT_ONCE, DECIMALS = 5_000_000, 4
MOST_PIXELS = 500


def write_outputs(folder: Path, methylomes: Methylomes, found: InferredTree, job: Job) -> None:
    names = [each.name for each in methylomes.samples if each.name not in found.left_out]
    clones = called_clones(found.built, names, found.anchors)
    job.facts.update(sites=methylomes.site_count, replicates=len(found.built.replicates))
    job.facts["clone_contrast"] = None if np.isnan(clones.contrast) else clones.contrast
    labels = [f"clone{number + 1}" for number in clones.numbers]
    table = pl.DataFrame({"sample": names, "clone": labels, "support": clones.support})
    write_table(table, folder / "clones.tsv")
    write_table(_quality(methylomes, found), folder / "samples.tsv")
    _write_trees(folder, found, set(names))
    _write_similarities(folder / "similarities.tsv.gz", names, found.built.similarities)
    row_of = {name: row for row, name in enumerate(names)}
    order = np.array([row_of[name] for name in found.tree.names if name in row_of])
    write_figure_data(folder, "heat_map", _heat_map(found.built.similarities, order))


def _quality(methylomes: Methylomes, found: InferredTree) -> pl.DataFrame:
    rows = [
        {
            "sample": each.name,
            "cell_type": each.cell_type or None,
            "sites": len(each.sites),
            "mean_depth": None
            if each.depth is None
            else each.depth.sum() / max(1, len(each.sites)),
            "methylation": float(each.levels().mean()) if len(each.sites) else None,
            "shared_sites": float(shared),
            "agreement": float(agreement),
            "left_out": found.left_out.get(each.name),
        }
        for each, shared, agreement in zip(
            methylomes.samples, found.survey.shared, found.survey.agreement, strict=True
        )
    ]
    return pl.DataFrame(rows, infer_schema_length=None)


def _write_trees(folder: Path, found: InferredTree, tips: set[str]) -> None:
    """In Newick an inner node's label is its support, as other programs expect."""
    tree, lengths, support = found.tree, lengths_of(found.tree).tolist(), found.support.tolist()
    known = [{} if np.isnan(each) else {"support": round(each, 3)} for each in support]
    labels = [
        name if name in tips else str(each.get("support", ""))
        for name, each in zip(tree.names, known, strict=True)
    ]
    plain = replace(tree, names=tuple(name * (name in tips) for name in tree.names))
    texts = {"nwk": newick(replace(tree, names=tuple(labels)), lengths)}
    texts["nex"] = nexus(plain, lengths, known)
    for ending, text in texts.items():
        (folder / f"tree.{ending}").write_text(text + "\n", encoding="utf-8")
    parents = [tree.names[parent] for parent in tree.parents]
    branches = {"node": tree.names, "parent": parents, "length": lengths, "support": support}
    write_table(pl.DataFrame(branches)[1:], folder / "branches.tsv")


def _write_similarities(path: Path, names: Sequence[str], similarities: Singles) -> None:
    labels, *lines = table_text(pl.DataFrame({"sample": names})).splitlines()
    rows = 1 + VALUES_AT_ONCE // len(names)
    with path.open("wb") as raw, igzip.IGzipFile("", "wb", 1, raw, mtime=0) as file:
        file.write("\t".join([labels, *lines]).encode() + b"\n")
        for start in range(0, len(names), rows):
            # The matrix is symmetric, so these columns are also its rows.
            band = pl.DataFrame(similarities[:, start : start + rows], orient="col")
            text = band.write_csv(separator="\t", include_header=False, float_precision=DECIMALS)
            for name, line in zip(lines[start:], text.splitlines(), strict=False):
                file.write(f"{name}\t{line}\n".encode())


def _heat_map(similarities: Singles, order: NDArray[np.int64]) -> pl.DataFrame:
    """In the tree's order. Neighbours are averaged, if there are more of them than pixels.

    Each sample's mean with all others is taken off, so that a noisy one makes no stripe.
    """
    count = len(order)
    means = (similarities.sum(axis=1) - similarities.diagonal()) / (count - 1)
    groups = np.array_split(order, min(count, MOST_PIXELS))
    starts = np.cumsum([0, *map(len, groups)])
    image = np.empty((len(groups), len(groups)))
    for row, group in enumerate(groups):
        excess = similarities[group] - means[group, None] - means + means.mean()
        excess[np.arange(len(group)), group] = 0
        pairs = np.diff(starts) * len(group) - len(group) * (np.arange(len(groups)) == row)
        image[row] = np.add.reduceat(excess.sum(axis=0)[order], starts[:-1])
        image[row] /= np.where(pairs, pairs, np.nan)
    return pl.DataFrame(image.round(DECIMALS + 1))
