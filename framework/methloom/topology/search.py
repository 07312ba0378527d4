"""Hill climbing by nearest-neighbour interchanges, and each branch's support.

The score is the sum of two log-likelihoods, of single CpGs and of island-wide events. Both read the
same data, so the sum overstates the evidence; support therefore comes from resampling islands.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from methloom.compiled.simd.lanes import CLASSES, SITES, aligned_zeros
from methloom.core.lineage import Evidence, Floats, Process
from methloom.phylo.dynamics import Values
from methloom.phylo.layout import Singles, node_table
from methloom.phylo.likelihood import Likelihood
from methloom.phylo.maximum import as_positive, as_values, maximised, positive_slopes
from methloom.phylo.rate_classes import class_rates
from methloom.phylo.rough_frequencies import EFFECTIVE_SITES, rough_frequencies
from methloom.phylo.workers import Helpers
from methloom.phylo.workspace import Context
from methloom.topology.distances import distances, neighbour_joining
from methloom.topology.island_gains import IslandCharacters
from methloom.topology.site_gains import WAYS, Trials, fill_site_gains
from methloom.topology.unrooted import Unrooted

TRIAL_FACTORS = np.array([0.15, 0.45, 1, 2])
LEAST_GAIN = 0.05
MOST_ROUNDS = 60
RESAMPLES = 1000


class Search:
    """`evidence` is on a tree of the right size, whose observed nodes are the tips."""

    def __init__(self, process: Process, evidence: Evidence, helpers: Helpers) -> None:
        nodes, offsets = sorted(evidence.likelihoods), evidence.islands.offsets
        tips = [evidence.likelihoods[node] for node in nodes]
        rough = rough_frequencies(evidence)[:, nodes]
        counts = (rough[:, :, :EFFECTIVE_SITES] * rough[:, :, EFFECTIVE_SITES:]).mean(axis=1) + 0.2
        frequencies = counts / counts.sum(axis=1, keepdims=True)
        self._likelihood = Likelihood(process, evidence, helpers)
        self._histories = self._likelihood.eventless(frequencies)
        self._characters = IslandCharacters(tips, offsets)
        self._values = Values(np.empty(0), np.empty(0), gamma_shape=2, invariant_share=0.1)
        by_site = np.repeat(frequencies.astype(np.float32), np.diff(offsets), axis=0)
        self.tree = neighbour_joining(distances(tips, by_site))

    def run(self, seed: int, show: Callable[[float], None]) -> Floats:
        """Leave the best tree found in `tree`. Returns the support by node, NaN for a tip."""
        self._fit_lengths(iterations=40)
        rate = self._characters.likeliest_rate(self.tree)
        seen: set[frozenset[int]] = set()
        for step in range(MOST_ROUNDS + 1):
            gains, trial_lengths = self._gains(rate)
            better = _interchanged(self.tree, gains.sum(axis=0, dtype=float), trial_lengths)
            seen.add(_splits(self.tree))
            if step == MOST_ROUNDS or _splits(better) in seen:
                break
            self.tree = better
            self._fit_lengths(iterations=15)
            show(1 - 0.8 ** (step + 1))
        support = np.full(len(self.tree.parents), np.nan)
        support[self.tree.quartets()[:, 0]] = _support(gains, np.random.default_rng(seed))
        return support

    def _fit_lengths(self, iterations: int) -> None:
        tree, likelihood = self.tree, self._likelihood
        tip_nodes = np.argsort(tree.tips)[np.count_nonzero(tree.tips < 0) :]
        nodes = node_table(tree.parents.tolist(), tip_nodes.tolist())
        likelihood.data = likelihood.data._replace(nodes=nodes)

        def log_likelihood(positive: Floats) -> tuple[float, Floats]:
            values = as_values(positive, len(nodes))
            total, slopes = likelihood.with_slopes(values, self._histories)
            return total, positive_slopes(values, slopes)

        start = as_positive(self._values._replace(lengths=tree.lengths.clip(0.002)))
        self._values = as_values(maximised(log_likelihood, start, iterations, 0.05), len(nodes))
        self.tree = replace(tree, lengths=self._values.lengths)

    def _gains(self, rate: float) -> tuple[Singles, Floats]:
        """(islands, quartets, WAYS, lengths), and the lengths tried, (quartets, lengths)."""
        likelihood, quartets, lengths = self._likelihood, self.tree.quartets(), self.tree.lengths
        trial_lengths = lengths[quartets[:, :1]].clip(np.median(lengths) / 4) * TRIAL_FACTORS
        rates = class_rates(self._values.gamma_shape)
        kept = np.exp(-rates[:, None] * trial_lengths[:, None]).astype(np.float32)
        gains = np.empty((likelihood.chunks[-1][1], len(quartets), WAYS, CLASSES), np.float32)

        def fill(context: Context, chunk: int) -> None:
            trials = Trials(quartets, kept, aligned_zeros(len(quartets), WAYS, 2, CLASSES, SITES))
            fill_site_gains(
                context, likelihood.chunks[chunk], self._histories[chunk], trials, gains
            )

        likelihood.each_chunk(self._values, fill)
        self._characters.add_gains(self.tree, rate, trial_lengths, gains)
        return gains, trial_lengths


def _interchanged(tree: Unrooted, totals: Floats, trial_lengths: Floats) -> Unrooted:
    """With the best interchanges made, so far as their branches do not touch."""
    parents, lengths, quartets = tree.parents.copy(), tree.lengths.copy(), tree.quartets()
    scores = totals.max(axis=2)
    advantage = scores.max(axis=1) - scores[:, 0]
    touched: set[int] = set()
    for index in np.argsort(-advantage, kind="stable")[: np.count_nonzero(advantage > LEAST_GAIN)]:
        way = scores[index].argmax()
        node, child, sibling = quartets[index, [0, way, 3]]
        if touched.isdisjoint(ends := {node, tree.parents[node]}):
            touched |= ends
            parents[child], parents[sibling] = tree.parents[node], node
            lengths[node] = trial_lengths[index, totals[index, way].argmax()]
    return Unrooted.ordered(parents, tree.tips, lengths)


def _splits(tree: Unrooted) -> frozenset[int]:
    """The same for equal topologies: each split as the bits of the side without tip 0."""
    below = [1 << int(tip) if tip >= 0 else 0 for tip in tree.tips]
    for node in range(len(below) - 1, 0, -1):
        below[tree.parents[node]] |= below[node]
    return frozenset(bits ^ below[0] if bits & 1 else bits for bits in below[1:])


def _support(gains: Singles, rng: np.random.Generator) -> Floats:
    """The share of resamples of the islands in which a branch beats both its alternatives."""
    islands = len(gains)
    weights = rng.multinomial(islands, np.full(islands, 1 / islands), RESAMPLES).astype(np.float32)
    relative = (gains - gains[:, :, :1, :1]).reshape(islands, -1)
    scores = (weights @ relative).reshape(RESAMPLES, *gains.shape[1:]).max(axis=3)
    return np.mean(scores[:, :, 0] > scores[:, :, 1:].max(axis=2) + LEAST_GAIN, axis=0)
