"""A study's likelihood, given every island's history: the compiled passes, as Python calls them.

Islands are cut into chunks that depend on the data alone, and the chunks' results are added in
order. So no result depends on the number of threads.
"""

import math
import threading
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from methloom.compiled.simd.lanes import CLASSES, LANES, SITES, aligned_zeros
from methloom.compiled.simd.processor import flushing_to_zero
from methloom.core.errors import InputError
from methloom.core.lineage import Evidence, Floats, Process
from methloom.phylo.changes import expected_changes
from methloom.phylo.dynamics import Values, dynamics
from methloom.phylo.histories import eventless
from methloom.phylo.kernels import compiled_kernels
from methloom.phylo.layout import Singles, aligned, padded
from methloom.phylo.outside import add_posteriors
from methloom.phylo.rate_classes import class_rates, log_rate_slopes
from methloom.phylo.workers import Helpers
from methloom.phylo.workspace import Context, workspace

# Blocks of so many sites, times nodes. Checkpoints hold histories by chunk, so neither can change.
CHUNK_SITES, CHUNK_WORK = 16, 50_000
MOST_NODES = 4_000  # fitting holds a dense matrix over the branches
MOST_ISLAND_WORK = 30_000_000  # one island's sites times nodes, at 128 bytes each in each thread


class Slopes(NamedTuple):
    """Derivatives by the log of each of `Values`, and by the logit of the invariant share."""

    lengths: Floats
    kernel: Floats
    gamma_shape: float
    invariant_share: float
    frequencies: Floats
    """By the logs of p / u and m / u, without the root's part; empty unless asked for."""
    root_states: Floats
    """The expected number of sites in each state at the root, padding included."""


class Likelihood:
    """Methods take one array of histories for each chunk, and may be called from many threads."""

    def __init__(
        self,
        process: Process,
        evidence: Evidence,
        helpers: Helpers | None = None,
        by_frequencies: bool = False,
    ) -> None:
        _check_size(evidence)
        self.kernels = compiled_kernels(process)
        if by_frequencies:
            self.kernels = self.kernels._replace(redraws=False)
        self.data = aligned(evidence)
        blocks = np.r_[0, np.cumsum(-(-np.diff(evidence.islands.offsets) // CHUNK_SITES))]
        count = math.ceil(blocks[-1] * len(self.data.nodes) / CHUNK_WORK)
        cuts = np.searchsorted(blocks, np.linspace(0, blocks[-1], count + 1))
        self.chunks = list(pairwise(np.unique(cuts).tolist()))
        self.helpers = helpers or Helpers()
        self._offsets = evidence.islands.offsets
        self._variants = 2 + len(process.substitution.parameters()) + 2 * by_frequencies
        self._local = threading.local()

    def eventless(self, root_frequencies: Floats) -> list[Floats]:
        return [eventless(root_frequencies[first:stop]) for first, stop in self.chunks]

    def each_chunk[T](self, values: Values, work: Callable[[Context, int], T]) -> list[T]:
        """`work` gets its thread's context and a chunk's index."""
        model = dynamics(self.kernels, values, self._variants)

        def in_this_thread(chunk: int) -> T:
            if not hasattr(self._local, "work"):
                self._local.work = workspace(self.data, self._variants)
            with flushing_to_zero():
                return work(Context(self.data, model, self._local.work), chunk)

        return self.helpers.map(in_this_thread, len(self.chunks))

    def with_slopes(self, values: Values, histories: Sequence[Floats]) -> tuple[float, Slopes]:
        """The log-likelihood and its derivatives."""
        total, by_class = self._passes(values, histories, np.zeros((0, SITES), np.float32))
        sums, roots = by_class[:-3].reshape(len(values.lengths), -1, CLASSES), by_class[-3:]
        by_time, by_parameter = sums[:, 0], sums[:, 1:].sum(axis=(0, 2))
        return total, Slopes(
            lengths=by_time.sum(axis=1),
            kernel=by_parameter[: len(values.kernel)],
            gamma_shape=float(by_time[:, 1:].sum(axis=0) @ log_rate_slopes(values.gamma_shape)),
            invariant_share=roots[:, 0].sum() - values.invariant_share * roots.sum(),
            frequencies=by_parameter[len(values.kernel) :],
            root_states=roots.sum(axis=1),
        )

    def changes(self, values: Values, histories: Sequence[Floats]) -> Floats:
        """By node: the expected single-site changes of state per CpG."""
        sites, rates = np.diff(self._offsets), class_rates(values.gamma_shape)[1:]
        if self.kernels.is_stationary:  # changes are then proportional to the rate
            rates = rates.mean(keepdims=True)

        def of_chunk(chunk: int) -> Floats:
            these = sites[slice(*self.chunks[chunk])]
            return expected_changes(
                self.kernels, self.data.nodes, values, rates, histories[chunk], these
            )

        by_node: Floats = np.sum(self.helpers.map(of_chunk, len(self.chunks)), axis=0)
        return by_node / int(self._offsets[-1])

    def mean_states(self, draws: Iterator[tuple[Values, Sequence[Floats]]]) -> Singles:
        """(nodes, sites, 3): posterior state probabilities, averaged over draws."""
        packed = aligned_zeros(self.data.first_block[-1], len(self.data.nodes), 3, SITES)
        count = 0
        for values, histories in draws:
            self._passes(values, histories, packed.reshape(-1, SITES))
            count += 1
        packed /= count
        _, block, lane = padded(self._offsets)
        return packed[block, :, :, lane].transpose(1, 0, 2)

    def _passes(
        self, values: Values, histories: Sequence[Floats], states: Singles
    ) -> tuple[float, Floats]:
        """The log-likelihood and, by class, the `slopes` and then `roots` of `add_posteriors`."""
        rows = len(values.lengths) * (self._variants - 1) + 3

        def add_up(context: Context, chunk: int) -> tuple[float, Singles]:
            sums, islands = aligned_zeros(rows, LANES), self.chunks[chunk]
            arrays = sums[:-3], sums[-3:], states
            return add_posteriors(context, islands, histories[chunk], *arrays), sums

        totals, sums = zip(*self.each_chunk(values, add_up), strict=True)
        by_lane = np.sum(sums, axis=0, dtype=float)
        return sum(totals), by_lane.reshape(rows, CLASSES, SITES) @ np.ones(SITES)


def _check_size(evidence: Evidence) -> None:
    nodes, sizes = len(evidence.tree.names), np.diff(evidence.islands.offsets)
    if nodes > MOST_NODES:
        raise InputError(f"a model can be fitted to at most {MOST_NODES:,} nodes, not {nodes:,}")
    if sizes.max() * nodes > MOST_ISLAND_WORK:
        raise InputError(
            f"the region '{evidence.islands.names[sizes.argmax()]}' has {sizes.max():,} CpGs, and "
            f"on this tree the limit is {MOST_ISLAND_WORK // nodes:,}. Split it, or leave it out."
        )
