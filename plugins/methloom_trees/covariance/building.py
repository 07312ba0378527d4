"""The steps of the default tree builder."""

from typing import Literal, NamedTuple

import numpy as np

from methloom.core.analysis import Job
from methloom.core.data import Tree
from methloom.core.trees import BuiltTree, Methylome, Methylomes
from methloom.report.wording import percent
from methloom.threads import in_threads
from methloom.trees.shaping import joined_tree, preorder
from methloom.trees.splits import Splits
from methloom.trees.survey import Survey, surveyed
from methloom_trees.covariance.cell_types import concerted_sites
from methloom_trees.covariance.covariances import Covariances
from methloom_trees.covariance.linkage import Floats, Lift, Linkage, fitted_linkage
from methloom_trees.covariance.pruning import Topology
from methloom_trees.covariance.refining import refined, site_weights
from methloom_trees.covariance.residuals import Scaling, Singles, scaling_of

MOST_CELL_DEPTH, LEAST_CELL_EXTREMES = 4, 0.7
CLONALITY_FOR_STATES = 0.15  # above it, the CpGs of bulk samples have states, as cells' do
REPLICATES, FEWER_REPLICATES, MANY_SAMPLES = 100, 20, 2500
ROUNDS, REPLICATE_ROUNDS, MOST_ROUNDS, PAIRS_IN_ROUNDS = 8, 3, 100, 20_000_000
SHARE_POWER = 0.25
"""Interchanges test only the nearest trees, and overrate a branch among sparse cells. So a split
also loses support if the replicates lack it: it needs four in five of them to reach 0.95."""


class Fit(NamedTuple):
    lift: Lift
    variances: Floats
    linkage: Linkage


def built_tree(
    methylomes: Methylomes,
    single_cells: Literal["auto", "yes", "no"],
    replicates: int | None,
    refine: bool,
    seed: int,
    job: Job,
) -> BuiltTree:
    names = [sample.name for sample in methylomes.samples]
    survey = surveyed(methylomes)
    scaling = scaling_of(methylomes, survey)
    is_shallow = 2 * sum(map(_looks_like_a_cell, methylomes.samples)) > len(names)
    are_cells = is_shallow if single_cells == "auto" else single_cells == "yes"

    covariances = _lineage_covariances(methylomes, scaling, survey, are_cells, seed, job)
    weights = survey.weights()
    fits = [_fit(covariances.whole, weights, is_shallow, each) for each in (False, True)]

    def replicate(number: int) -> Tree:
        """A random half of the blocks strays from the whole as far as a bootstrap sample does."""
        order = np.random.default_rng([seed, number]).permutation(covariances.blocks)
        lift, variances, linkage = fits[number % 2]
        half = lift.raised(covariances.of(sorted(order[: covariances.blocks // 2].tolist())))
        found = fitted_linkage(half, weights, linkage.factors, REPLICATE_ROUNDS)
        return joined_tree(*found.unrooted(variances), names)

    count = replicates or (REPLICATES if len(names) <= MANY_SAMPLES else FEWER_REPLICATES)
    trees = in_threads(replicate, range(count), job, "Resampling", 2 * covariances.whole.nbytes)
    parents, lengths = fits[0].linkage.unrooted(fits[0].variances)
    tree = unrefined = joined_tree(parents, lengths, names)
    support = None

    sites = int(np.count_nonzero(covariances.used))
    has_states = are_cells or (
        scaling.clonality > CLONALITY_FOR_STATES and methylomes.samples[0].depth is not None
    )
    is_in_doubt = Splits(names).shares(tree, trees).min() < 1
    can_refine = refine and has_states and is_in_doubt and covariances.of_type is None
    if can_refine and (by_site := site_weights(survey, covariances.used)) is not None:
        found = refined(methylomes, by_site, Topology(parents, lengths), seed, job)
        tree = joined_tree(found.parents, found.lengths, names)
        shares = Splits(names).shares(tree, trees)
        support = found.support[preorder(found.parents)] * shares**SHARE_POWER

    job.facts.update(single_cells=are_cells, sites_used=sites, refined=support is not None)
    _describe_method(covariances, count, job)
    return BuiltTree(tree, _correlations(covariances.whole), trees, support, unrefined)


def _fit(covariances: Singles, weights: Floats, is_shallow: bool, is_saturated: bool) -> Fit:
    """The tree is that of the plain fit. Half of the replicates start from the saturated one, so
    that a split which rests on how fast covariances fall gets no high support."""
    lift, count = Lift.of(covariances, is_saturated), len(covariances)
    # A few reads do not show how much of a cell's own variance is noise.
    own = np.full(count, lift.highest) if is_shallow else covariances.diagonal()
    raised, factors, rounds = lift.raised(covariances.copy()), np.ones(count), ROUNDS
    if is_saturated:  # the factors then differ more, and take longer to find
        factors = (raised.sum(axis=1) - raised.diagonal()).astype(float) / (count - 1)
        rounds = max(ROUNDS, min(MOST_ROUNDS, PAIRS_IN_ROUNDS // count**2))
    linkage = fitted_linkage(raised, weights, factors, rounds)
    return Fit(lift, lift.raised(own.astype(np.float32)).astype(float), linkage)


def _lineage_covariances(
    methylomes: Methylomes, scaling: Scaling, survey: Survey, are_cells: bool, seed: int, job: Job
) -> Covariances:
    """Less what cell type explains. Among bulk samples without labels, that is the signal."""
    concerted = None
    if are_cells and methylomes.gaps is not None:
        concerted = concerted_sites(methylomes, scaling, survey)
    covariances = Covariances(methylomes, scaling, survey, job)
    if concerted is not None:
        covariances.set_aside_if_typed(concerted, seed)
    if len(set(types := [sample.cell_type for sample in methylomes.samples])) > 1:
        covariances.take_off_types(types, seed)
    elif are_cells and covariances.take_off_hidden_types(survey.weights()):
        job.warn(
            "A strong pattern cuts across the tree, and was taken for cell type or batch. That is "
            "a guess: if you know the cells' types, add a 'cell_type' column to the sheet."
        )
    return covariances


def _looks_like_a_cell(sample: Methylome) -> bool:
    """It has few reads at a CpG, or levels that are mostly 0 or 1."""
    if sample.depth is not None:
        return bool(sample.depth.sum() < MOST_CELL_DEPTH * len(sample.depth))
    return bool(np.sum(sample.methylated % 1 == 0) > LEAST_CELL_EXTREMES * len(sample.sites))


def _correlations(covariances: Singles) -> Singles:
    """In place."""
    variances = covariances.diagonal()
    spreads = np.sqrt(variances.clip(max(float(np.median(variances)) / 4, 1e-9)))
    covariances /= spreads
    covariances /= spreads[:, None]
    np.fill_diagonal(covariances, 1)
    return np.clip(covariances, -1, 1, out=covariances)


def _describe_method(covariances: Covariances, replicates: int, job: Job) -> None:
    """Cell type in notes, and the whole method in sentences for the report."""
    notes = []
    if covariances.set_aside:
        share = percent(covariances.set_aside)
        notes.append(f"Stretches that mark cell type, with {share} of the CpGs, were set aside.")
    if covariances.of_type is not None:
        notes.append("The similarity that cell type explains was taken off.")
    for note in notes:
        job.note(note)
    support = (
        "Nearest-neighbour interchanges then raised its likelihood. Support is the share of "
        "resampled genomes in which a branch beats its interchanges, lowered where random halves "
        "of the genome give another split."
        if job.facts["refined"]
        else f"Support is the share of {replicates} random halves of the genome that give a split."
    )
    job.facts["tree_method"] = [
        f"The samples were taken as {'single cells' if job.facts['single_cells'] else 'bulk'}, and "
        f"compared at {job.facts['sites_used']:,} sites.",
        *notes,
        "The tree is that of average linkage on their covariances, with a factor for each sample.",
        support,
    ]
