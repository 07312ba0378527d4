"""Comparing trees by their splits: the two sets of tips that each branch parts."""

from collections import Counter
from collections.abc import Collection, Iterable

import numpy as np
from numpy.typing import NDArray

from methloom.core.data import Tree
from methloom.trees.shaping import sums_below


class Splits:
    """Gives each split of some tips a number, which is the same in every tree that has it.

    Each tip has a random 64-bit number, and a side has their sum. Other tips are passed over.
    """

    def __init__(self, tips: Collection[str]) -> None:
        numbers = np.random.default_rng(0).integers(-(2**63), 2**63 - 1, len(tips))
        self._numbers = dict(zip(sorted(tips), numbers.tolist(), strict=True))

    def of(self, tree: Tree) -> list[int]:
        """By node, for the branch above it."""
        sides = sums_below(tree, [self._numbers.get(name, 0) for name in tree.names])
        return np.minimum(sides, sides[0] - sides).tolist()  # type: ignore[no-any-return]

    def shares(self, tree: Tree, others: Iterable[Tree]) -> NDArray[np.float64]:
        """By node of `tree`: the share of the other trees that have its split."""
        seen: Counter[int] = Counter()
        total = 0
        for other in others:
            seen.update(set(self.of(other)))
            total += 1
        return np.array([seen[split] / (total or np.nan) for split in self.of(tree)])


def is_informative(tree: Tree, tips: Collection[str]) -> NDArray[np.bool_]:
    """By node: whether its branch has two tips or more on each side."""
    below = sums_below(tree, [name in tips for name in tree.names])
    return np.asarray(np.minimum(below, below[0] - below) > 1)
