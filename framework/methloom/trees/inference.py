"""What happens around any tree builder: poor samples go before it, and root and support after."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from methloom.core.analysis import Job
from methloom.core.data import Tree
from methloom.core.errors import InputError, PluginError, suggestion
from methloom.core.trees import BuiltTree, Methylomes, TreeBuilder
from methloom.text.sheet import name_key
from methloom.trees.reading import all_named
from methloom.trees.shaping import joined_tree, lengths_of, midpoint_rooted, outgroup_rooted
from methloom.trees.splits import Splits, is_informative
from methloom.trees.survey import Survey, surveyed

MOST_SAMPLES = 12_000
FEWEST_SHARED, AMPLE_SHARED, SHARE_OF_USUAL = 20, 1000, 0.1
LEAST_AGREEMENT, CLEAR_AGREEMENT = 0.25, 0.2
TOO_FEW = "too few CpGs shared with the other samples"
UNLIKE = "levels unrelated to the other samples', as when conversion fails"


@dataclass(frozen=True)
class InferredTree:
    tree: Tree
    """Rooted, with every node named."""
    support: NDArray[np.float64]
    """By node; NaN for the root and for a branch that parts off one tip."""
    built: BuiltTree
    survey: Survey
    """Of all samples, without its arrays by site."""
    left_out: dict[str, str]
    """The reason, by sample."""
    anchors: frozenset[str]
    """The samples that may decide where the midpoint is."""


def checked_outgroup(names: Sequence[str], outgroup: Sequence[str]) -> set[str]:
    """Spelled as in `names`. Call this early, to refuse a study before it is read."""
    if not 2 <= len(names) <= MOST_SAMPLES:
        raise InputError(f"a tree needs 2 to {MOST_SAMPLES:,} tips, and there are {len(names):,}")
    spelling = {name_key(name): name for name in names}
    for name in outgroup:
        if name_key(name) not in spelling:
            raise InputError(
                f"the outgroup '{name}' is not in the sheet. {suggestion(name, names)}"
            )
    chosen = {spelling[name_key(name)] for name in outgroup}
    if len(chosen) == len(names):
        raise InputError("the outgroup cannot be all of the samples")
    return chosen


def infer_tree(
    builder: TreeBuilder,
    methylomes: Methylomes,
    outgroup: Sequence[str],
    seed: int,
    job: Job,
    keep_poor: bool = False,
) -> InferredTree:
    names = [sample.name for sample in methylomes.samples]
    outside, survey = checked_outgroup(names, outgroup), surveyed(methylomes)
    survey = survey._replace(coverage=np.empty(0, "f4"), means=np.empty(0, "f4"))  # they are large
    poor = _poor_samples(methylomes, survey)
    left_out = {} if keep_poor else poor
    for cause in sorted(set(poor.values())):
        listed = ", ".join(f"'{name}'" for name in poor if poor[name] == cause)
        job.warn(f"{'Kept in' if keep_poor else 'Left out of'} the tree, with {cause}: {listed}.")
    kept = np.array([name not in left_out for name in names])
    tips = list(compress(names, kept))
    if len(tips) < 2 or (outside and not 0 < len(outside - left_out.keys()) < len(tips)):
        raise InputError(
            f"too few samples are left for a tree{' with this outgroup' * bool(outside)}. "
            f"'{min(left_out)}' has {left_out[min(left_out)]}. To use such samples all the "
            "same, add --suspect-samples keep."
        )
    if len(tips) == 2:
        built = BuiltTree(joined_tree([2, 2, -1], [1, 1, 0], tips), np.eye(2, dtype=np.float32))
    else:
        built = builder.build(methylomes.subset(kept), seed, job)
        _check(built, tips, builder.name)
    well_covered = set(compress(names, survey.is_well_covered())) - poor.keys() - outside
    anchors = _anchors(built.tree, well_covered if len(well_covered) > 1 else set(tips))
    tree = _rooted(built.tree, outside - left_out.keys(), anchors, job)
    splits = Splits(tips)
    given = splits.shares(built.tree, built.replicates) if built.support is None else built.support
    given = given * (lengths_of(built.tree) > 0)  # ties are broken alike in every replicate
    by_split = dict(sorted(zip(splits.of(built.tree), given, strict=True)))
    support = np.array([by_split.get(split, np.nan) for split in splits.of(tree)])
    support[~is_informative(tree, set(tips))] = np.nan
    tree = replace(tree, names=all_named(tree.names, tree.parents))
    return InferredTree(tree, support, built, survey, left_out, anchors)


def _poor_samples(methylomes: Methylomes, survey: Survey) -> dict[str, str]:
    """Arrays of fluctuating CpGs need not agree, so only reads are judged by agreement."""
    usual = np.median(survey.agreement)
    are_few = survey.shared < min(AMPLE_SHARED, SHARE_OF_USUAL * np.median(survey.shared))
    are_few |= survey.shared * (len(survey.shared) - 1) < FEWEST_SHARED
    # A correlation over n sites has a standard error of about 1 / sqrt(n).
    errors = 1 / np.sqrt([1 + len(sample.sites) for sample in methylomes.samples])
    are_unlike = survey.agreement < np.minimum(LEAST_AGREEMENT * usual, usual - 5 * errors)
    return {
        sample.name: TOO_FEW if is_few else UNLIKE
        for sample, is_few, is_unlike in zip(methylomes.samples, are_few, are_unlike, strict=True)
        if is_few or (is_unlike and usual > CLEAR_AGREEMENT and sample.depth is not None)
    }


def _check(built: BuiltTree, tips: Sequence[str], plugin: str) -> None:
    for tree in built.tree, *built.replicates:
        inner = set(tree.parents)
        ends = [name for node, name in enumerate(tree.names) if node not in inner]
        if sorted(ends) != sorted(tips) or sum(map(bool, tree.names)) != len(tips):
            raise PluginError(plugin, "a tree must name each sample on one tip, and no other node")
        if tree.lengths is None or not (lengths_of(tree) >= 0).all():
            raise PluginError(plugin, "a tree needs branch lengths of 0 or more")
    if built.similarities.shape != (len(tips), len(tips)):
        raise PluginError(plugin, "the similarities need a row and a column for each sample")


def _anchors(tree: Tree, candidates: set[str]) -> frozenset[str]:
    """Noise lengthens a tip, so the longest twentieth are passed over."""
    lengths = dict(zip(tree.names, lengths_of(tree), strict=True))
    limit = np.quantile([lengths[name] for name in candidates], 0.95, method="higher")
    return frozenset(name for name in candidates if lengths[name] <= limit)


def _rooted(tree: Tree, outgroup: set[str], anchors: frozenset[str], job: Job) -> Tree:
    job.facts["rooting"] = "outgroup" if outgroup else "midpoint"
    if not outgroup:
        return midpoint_rooted(tree, anchors)
    tree, misplaced = outgroup_rooted(tree, outgroup)
    if misplaced:
        job.note(
            "The outgroup is no clade: the nearest split, used as the root, misplaces "
            f"{misplaced} of the tips."
        )
    return tree
