"""From posterior draws of levels to the moves that probably happened."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from methloom.phylo.layout import Indices, Singles
from methloom_lineage.estimates import INTERVAL, PROBABLE
from methloom_lineage.levels.grid import LEVELS
from methloom_lineage.levels.spans import Span

LEAST_ADDED = 0.25  # what a neighbouring branch must add to a move's probability, to be named


class Move(NamedTuple):
    region: int
    node: int
    """The branch under which it is listed."""
    span: Span
    """All the branches on which it may have happened, in the direction of that one."""
    probability: float
    before: float
    after: float
    low: float
    high: float


class Draws(NamedTuple):
    """(nodes, regions, draws), or without the middle axis for one region."""

    levels: Singles
    own_levels: Singles
    """Less all the genome-wide shifts on the way from the root."""

    @classmethod
    def of(cls, points: NDArray[np.uint8], parents: Sequence[int], shifts: Singles) -> Draws:
        """`shifts` is (nodes, points): how far each branch moves a region at each level."""
        levels, shifted = LEVELS.astype(np.float32)[points], np.zeros(points.shape, np.float32)
        for node, parent in enumerate(parents[1:], start=1):
            shifted[node] = shifted[parent] + shifts[node].take(points[parent])
        return cls(levels, levels - shifted)

    def moved(self, start: int, end: int, least: float) -> NDArray[np.bool_]:
        """Whether the level rose by so much, and by so much more than the genome's did."""
        change, own = (each[end] - each[start] for each in self)
        return np.asarray(np.minimum(change, own) >= least)


class _Rise(NamedTuple):
    """The level is higher at the last of these nodes than at the first, in some draws."""

    nodes: tuple[int, ...]
    happened: NDArray[np.bool_]


def probable_moves(
    draws: Draws, regions: Indices, spans: Sequence[Span], least: float
) -> Iterator[Move]:
    rises: dict[int, list[tuple[Span, _Rise]]] = defaultdict(list)
    for span in spans:
        for nodes in (span.nodes, span.nodes[::-1]):
            happened = draws.moved(nodes[0], nodes[-1], least)
            for row in np.flatnonzero(happened.mean(axis=1) >= LEAST_ADDED).tolist():
                rises[row].append((span, _Rise(nodes, happened[row])))
    for row, candidates in rises.items():
        own = Draws(draws.levels[:, row], draws.own_levels[:, row])
        candidates.sort(key=lambda candidate: np.count_nonzero(candidate[1].happened))
        while candidates:
            span, alone = candidates.pop()
            rise = _extended(alone, candidates, own, least)
            if (probability := float(rise.happened.mean())) >= PROBABLE:
                whole = Span(rise.nodes if alone.nodes == span.nodes else rise.nodes[::-1])
                before, after = own.levels[whole.start], own.levels[whole.end]
                low, high = np.quantile(after - before, INTERVAL).tolist()
                means = float(before.mean()), float(after.mean())
                yield Move(int(regions[row]), span.end, whole, probability, *means, low, high)


def _extended(rise: _Rise, others: list[tuple[Span, _Rise]], draws: Draws, least: float) -> _Rise:
    """Extend a rise over the next branches on which it may have been instead, and use those up.

    That happens where the node between two branches has few reads in the region, or none.
    """
    for index, (_, other) in reversed(list(enumerate(others))):
        for first, second in (rise, other), (other, rise):
            if first.nodes[-1] == second.nodes[0] and first.nodes[-2] != second.nodes[1]:
                overall = draws.moved(first.nodes[0], second.nodes[-1], least)
                either = overall & (first.happened | second.happened)
                if either.mean() >= rise.happened.mean() + LEAST_ADDED:
                    del others[index]
                    joined = _Rise(first.nodes + second.nodes[1:], either)
                    return _extended(joined, others, draws, least)
    return rise
