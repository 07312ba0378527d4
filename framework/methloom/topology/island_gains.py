"""How shared island-wide events favour the three ways to join the subtrees around a branch.

An island's frequencies are treated as one character, on a grid, which each event redraws. Unlike
single CpGs, that links two cells even where they cover different CpGs of the island.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from methloom.core.lineage import Floats, is_observed
from methloom.phylo.layout import Indices, Singles
from methloom.topology.unrooted import INNER, Unrooted, children_of

GRID_STEPS = 8
MOST_SITES = 40  # an island counts as no more, since the grid cannot resolve more
ISLANDS_AT_ONCE = 250
RATES = 0.01 * 2.0 ** np.arange(9)


class IslandCharacters:
    def __init__(self, tips: Sequence[Singles], offsets: Indices) -> None:
        corners = [
            (i, j, GRID_STEPS - i - j)
            for i in range(GRID_STEPS + 1)
            for j in range(GRID_STEPS + 1 - i)
        ]
        grid = (np.array(corners, np.float32) + 0.3) ** 1.5  # finer towards the edges
        grid /= grid.sum(axis=1, keepdims=True)
        self._evidence = np.array([_grid_likelihoods(each, offsets, grid) for each in tips])
        self._weights = np.full(len(grid), 1 / len(grid), np.float32)
        some = self._evidence.reshape(-1, len(grid))[:: 1 + self._evidence[:, :, 0].size // 20_000]
        for _ in range(20):
            members = self._weights * (1 / (some @ self._weights) @ some) + 1
            self._weights = members / members.sum()

    def likeliest_rate(self, tree: Unrooted) -> float:
        """Events per island and unit length."""
        evidence = self._evidence[:, :: 1 + self._evidence.shape[1] // ISLANDS_AT_ONCE]
        return float(max(RATES, key=lambda rate: self._messages(tree, evidence, rate)[1]))

    def add_gains(self, tree: Unrooted, rate: float, trial_lengths: Floats, gains: Singles) -> None:
        """`gains` is as for `fill_site_gains`, and `trial_lengths` is (quartets, lengths)."""
        kept = np.exp(-rate * trial_lengths)
        for start in range(0, len(gains), ISLANDS_AT_ONCE):
            islands = slice(start, start + ISLANDS_AT_ONCE)
            terms = self._terms(tree, self._evidence[:, islands], rate)
            for quartet, (joined, apart) in enumerate(terms):
                e = kept[quartet]
                by_length = e * joined[:, None, None] + (1 - e) * apart.T[:, :, None]
                gains[islands, quartet] += np.log(by_length)

    def _messages(
        self, tree: Unrooted, evidence: Singles, rate: float
    ) -> tuple[list[Singles], float]:
        """Each branch's message, scaled to a prior mean of 1, and the log-likelihood."""
        inside = [np.ones_like(evidence[0]) if tip == INNER else evidence[tip] for tip in tree.tips]
        messages, log_likelihood = list(inside), 0.0
        for node in reversed(range(len(inside))):
            mean, kept = inside[node] @ self._weights, float(np.exp(-rate * tree.lengths[node]))
            log_likelihood += np.log(mean).sum(dtype=float)
            messages[node] = inside[node] * (kept / mean)[:, None] + (1 - kept)
            if node:
                inside[tree.parents[node]] *= messages[node]
        return messages, log_likelihood

    def _terms(
        self, tree: Unrooted, evidence: Singles, rate: float
    ) -> Iterator[tuple[Singles, Singles]]:
        """By quartet: the likelihood with no event on its branch, and each way's with one."""
        messages, children = self._messages(tree, evidence, rate)[0], children_of(tree.parents)
        from_above = {0: self._weights}
        for node, first, second, sibling in tree.quartets():
            rest = from_above[tree.parents[node]]
            for other in set(children[tree.parents[node]]) - {node, sibling}:
                rest = rest * messages[other]
            outside = rest * messages[sibling]
            scale, kept = outside.sum(axis=1), float(np.exp(-rate * tree.lengths[node]))
            from_above[node] = outside * (kept / scale)[:, None] + (1 - kept) * self._weights
            ways = (sibling, first, second), (first, sibling, second), (second, sibling, first)
            apart = [
                (rest * messages[a]).sum(axis=1) * (messages[b] * messages[c] @ self._weights)
                for a, b, c in ways
            ]
            yield (outside * messages[first] * messages[second]).sum(axis=1), np.array(apart)


def _grid_likelihoods(likelihoods: Singles, offsets: Indices, grid: Singles) -> Singles:
    """(islands, grid points), at most 1."""
    covered = is_observed(likelihoods)
    bounds = np.append(0, covered.cumsum())[offsets]
    by_site = np.log(np.vstack([likelihoods[covered], np.ones(3, np.float32)]) @ grid.T)
    counts = np.diff(bounds)[:, None]
    weights = (counts > 0) * MOST_SITES / counts.clip(MOST_SITES)
    logs = weights * np.add.reduceat(by_site, bounds[:-1])
    return np.exp(logs - logs.max(axis=1, keepdims=True)).astype(np.float32)  # type: ignore[no-any-return]
