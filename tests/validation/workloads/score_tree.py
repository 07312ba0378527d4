#!/usr/bin/env python3
"""Score a tree against a known one. Usage: score_tree.py TRUTH.nwk TREE.nwk [TRUTH.csv]

Trees are compared unrooted. TRUTH.csv (sample, clone) adds the clones of two or more cells that
are exactly a clade. Needs DendroPy.
"""

import csv
import json
import sys
from collections import defaultdict
from pathlib import Path

import dendropy


def splits(path: str) -> set[frozenset[str]]:
    """Both sides of every inner branch."""
    tree = dendropy.Tree.get(path=path, schema="newick", preserve_underscores=True)
    tips = frozenset(leaf.taxon.label for leaf in tree.leaf_nodes())
    sides = {frozenset(leaf.taxon.label for leaf in node.leaf_iter()) for node in tree.nodes()}
    sides = {side for side in sides if 1 < len(side) < len(tips) - 1}
    return sides | {tips - side for side in sides}


if __name__ == "__main__":
    true, found = splits(sys.argv[1]), splits(sys.argv[2])
    score = {"splits": len(true) // 2, "missed": len(true - found) // 2}
    if len(sys.argv) > 3:
        members = defaultdict(set)
        with Path(sys.argv[3]).open() as lines:
            for row in csv.DictReader(lines):
                members[row["clone"]].add(row["sample"])
        clones = [frozenset(cells) for cells in members.values() if len(cells) > 1]
        score |= {"clones": len(clones), "clones_missed": sum(c not in found for c in clones)}
    print(json.dumps(score))
