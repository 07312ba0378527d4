"""Scoring a result of `methloom tree` against a known tree and known clones."""

from typing import NamedTuple

import dendropy
import numpy as np


class Score(NamedTuple):
    missed: int
    supported: int
    """Splits with a support of 0.95 or more."""
    supported_and_true: int


def splits_in(newick, tips=None):
    """The inner splits among `tips`, each as the side without the first tip, with their labels."""
    tree = dendropy.Tree.get(data=newick, schema="newick", preserve_underscores=True)
    tips = frozenset(tips or (leaf.taxon.label for leaf in tree.leaf_nodes()))
    splits = {}
    for node in tree.internal_nodes():
        side = tips & {leaf.taxon.label for leaf in node.leaf_iter()}
        if 1 < len(side) < len(tips) - 1:
            splits[tips - side if min(tips) in side else side] = node.label
    return splits


def scored(result, true_newick):
    found = splits_in((result.out / "tree.nwk").read_text())
    true = splits_in(true_newick, result.table("clones")["sample"].to_list())
    supported = {split for split, label in found.items() if float(label) >= 0.95}
    return Score(len(true.keys() - found.keys()), len(supported), len(supported & true.keys()))


def adjusted_rand_index(first, second):
    def pairs(*labels):
        counts = np.unique(np.array(labels, str), axis=1, return_counts=True)[1]
        return np.sum(counts * (counts - 1) / 2)

    chance = pairs(first) * pairs(second) / pairs([0] * len(first))
    return (pairs(first, second) - chance) / ((pairs(first) + pairs(second)) / 2 - chance)
