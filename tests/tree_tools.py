"""Scoring a result of `methloom tree` against a known tree and known clones."""

from typing import NamedTuple

import dendropy
import numpy as np
from scipy.cluster.hierarchy import linkage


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


def mean_differences(levels):
    return np.nanmean(np.abs(levels[:, None] - levels), axis=2)


def neighbour_joining(distances, names):
    """Saitou and Nei (1987), as Newick without lengths."""
    distances, nodes = np.array(distances, float), list(names)
    while len(nodes) > 3:
        remoteness = distances.sum(axis=1) / (len(nodes) - 2)
        scores = distances - remoteness - remoteness[:, None] + np.diag([np.inf] * len(nodes))
        i, j = sorted(np.unravel_index(scores.argmin(), scores.shape))
        distances[i] = distances[:, i] = (distances[i] + distances[j] - distances[i, j]) / 2
        distances = np.delete(np.delete(distances, j, 0), j, 1)
        nodes[i] = f"({nodes[i]},{nodes.pop(j)})"
    return f"({','.join(nodes)});"


def upgma(distances, names):
    nodes = list(names)
    for i, j, *_ in linkage(distances[np.triu_indices(len(nodes), 1)], "average"):
        nodes.append(f"({nodes[int(i)]},{nodes[int(j)]})")
    return nodes[-1] + ";"
