"""From evidence on tips to a rooted tree with support values."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from methloom.core.analysis import Job
from methloom.core.data import Islands, Tree
from methloom.core.errors import InputError, suggestion
from methloom.core.lineage import Evidence, Floats, Process
from methloom.phylo.layout import Singles
from methloom.phylo.workers import workers
from methloom.topology.rooting import midpoint_branch, outgroup_branch, rooted_on
from methloom.topology.search import Search
from methloom.topology.unrooted import INNER, preorder
from methloom.trees.reading import all_named

MOST_TIPS = 2000
MOST_ISLAND_TIPS = 1_000_000  # beyond this, the search uses a random subset of the islands


class InferredTree(NamedTuple):
    tree: Tree
    support: Floats
    """By node; NaN for the root and for a branch that parts off one tip."""


def check_tips(names: Sequence[str], outgroup: Sequence[str]) -> None:
    if not 2 <= len(names) <= MOST_TIPS:
        raise InputError(f"a tree can be inferred for 2 to {MOST_TIPS:,} nodes, not {len(names):,}")
    for name in outgroup:
        if name not in names:
            raise InputError(
                f"the outgroup '{name}' is not in the sheet. {suggestion(name, names)}"
            )
    if set(outgroup) == set(names):
        raise InputError("the outgroup cannot be all of the samples")


def infer_tree(
    process: Process,
    tips: Mapping[str, Singles],
    islands: Islands,
    outgroup: Sequence[str],
    seed: int,
    job: Job,
) -> InferredTree:
    """`process` supplies an F81 kernel. `tips` holds each tip's likelihoods, by name."""
    names = list(tips)
    if len(names) == 2:
        parents, labels, support = np.array([2, 2, -1]), [*names, ""], np.full(3, np.nan)
    else:
        with (
            workers(process, job.threads) as helpers,
            job.display.progress("Searching trees") as show,
        ):
            search = Search(process, _on_any_tree(list(tips.values()), islands, seed), helpers)
            support = search.run(seed, show)
        found = search.tree
        branch = midpoint_branch(found)
        if outgroup:
            branch, misplaced = outgroup_branch(found, {names.index(name) for name in outgroup})
            if misplaced:
                job.note(
                    f"The outgroup is no clade: the nearest split, used as the root, "
                    f"misplaces {misplaced} of the tips."
                )
        parents, support = rooted_on(found.parents, support, branch)
        labels = [*("" if tip == INNER else names[tip] for tip in found.tips), ""]
    job.facts["rooting"] = "outgroup" if outgroup else "midpoint"
    if not outgroup:
        job.note(
            "The tree was inferred, and rooted at its midpoint. The data cannot place the root, "
            "and the direction of every change depends on it. Give --outgroup to fix it."
        )
    order = preorder(parents)
    ordered_parents = np.append(np.argsort(order), -1)[parents[order]].tolist()
    named = all_named([labels[node] for node in order], ordered_parents)
    return InferredTree(Tree(named, tuple(ordered_parents)), support[order])


def _on_any_tree(tips: list[Singles], islands: Islands, seed: int) -> Evidence:
    """On a star with as many nodes as an unrooted binary tree has."""
    sizes = np.diff(islands.offsets)
    used = np.random.default_rng(seed).permutation(len(sizes)) < MOST_ISLAND_TIPS // len(tips)
    if not used.all():
        islands, sites = islands.subset(used)
        tips = [each[sites] for each in tips]
    nodes = 2 * len(tips) - 2
    star = Tree(tuple(map(str, range(nodes))), (-1, *[0] * (nodes - 1)))
    return Evidence(star, islands, dict(enumerate(tips, start=1)))
