"""The steps of the default tree builder."""

from itertools import compress
from typing import Literal

import numpy as np

from methloom.core.analysis import Job
from methloom.core.data import Tree
from methloom.core.trees import BuiltTree, Methylome, Methylomes
from methloom.threads import in_threads
from methloom.trees.shaping import joined_tree, preorder
from methloom.trees.splits import Splits
from methloom.trees.survey import surveyed
from methloom_trees.covariance.cell_types import concerted_sites
from methloom_trees.covariance.distances import Covariances, LogScale
from methloom_trees.covariance.joining import neighbour_joining
from methloom_trees.covariance.refining import refined
from methloom_trees.covariance.residuals import scaling_of

MOST_CELL_DEPTH, LEAST_CELL_EXTREMES = 4, 0.7
CLONAL = 0.15
MOST_REFINED, MOST_REFINED_SAMPLES = 4_000_000, 1000  # the first counts samples times sites
REPLICATES, FEWER_REPLICATES, MANY_SAMPLES = 100, 20, 2500


def built_tree(
    methylomes: Methylomes,
    single_cells: Literal["auto", "yes", "no"],
    replicates: int | None,
    seed: int,
    job: Job,
) -> BuiltTree:
    names = [sample.name for sample in methylomes.samples]
    survey = surveyed(methylomes)
    scaling = scaling_of(methylomes, survey)
    is_shallow = np.mean(list(map(_looks_like_a_cell, methylomes.samples))) > 0.5
    are_cells = bool(is_shallow) if single_cells == "auto" else single_cells == "yes"
    job.facts.update(single_cells=are_cells, clonality=float(scaling.clonality))

    can_look = are_cells and methylomes.gaps is not None
    concerted = concerted_sites(methylomes, scaling, survey) if can_look else None
    covariances = Covariances(methylomes, scaling, survey, job)
    whole = covariances.measured(concerted, [each.cell_type for each in methylomes.samples], seed)
    scale = LogScale(whole, bool(is_shallow))
    distances = scale.distances(whole)
    parents, lengths = neighbour_joining(distances.copy())

    def replicate(number: int) -> Tree:
        """A random half of the blocks strays from the whole as far as a bootstrap sample does."""
        order = np.random.default_rng([seed, number]).permutation(covariances.blocks)
        half = covariances.of(sorted(order[: covariances.blocks // 2].tolist()))
        return joined_tree(*neighbour_joining(scale.distances(half)), names)

    count = replicates or (REPLICATES if len(names) <= MANY_SAMPLES else FEWER_REPLICATES)
    trees = in_threads(replicate, range(count), job, "Resampling", bytes_each=3 * whole.nbytes // 2)
    similarities = np.exp(np.negative(distances, out=distances), out=distances)
    np.fill_diagonal(similarities, 1)
    tree = joined_tree(parents, lengths, names)

    is_small = len(names) * job.facts["sites_used"] <= MOST_REFINED
    job.facts["refined"] = bool(
        (are_cells or (scaling.clonality > CLONAL and methylomes.samples[0].depth is not None))
        and is_small
        and 3 < len(names) <= MOST_REFINED_SAMPLES
        and not job.facts["cell_type_removed"]
        and Splits(names).shares(tree, trees).min() < 1
    )
    if not job.facts["refined"]:
        return BuiltTree(tree, similarities, trees)
    found = refined(methylomes, covariances.used, (parents, lengths), seed, job)
    tree = joined_tree(found.parents, found.lengths, names)
    support = found.support[preorder(found.parents)]
    if not (is_sure := survey.is_well_covered()).all():
        # An interchange moves a sample by one branch, and a sparse one may belong farther away.
        among_sure = Splits(list(compress(names, is_sure))).shares(tree, trees)
        support *= (Splits(names).shares(tree, trees) + 0.01) / (among_sure + 0.01)
    return BuiltTree(tree, similarities, trees, support)


def _looks_like_a_cell(sample: Methylome) -> bool:
    """It has few reads at a CpG, or levels that are mostly 0 or 1."""
    if sample.depth is not None:
        return bool(sample.depth.sum() < MOST_CELL_DEPTH * len(sample.depth))
    return bool(np.sum(sample.methylated % 1 == 0) > LEAST_CELL_EXTREMES * len(sample.sites))
