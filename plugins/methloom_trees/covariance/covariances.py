"""A study's covariances less what cell type explains, and those of parts of its genome."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from methloom.core.analysis import Job
from methloom.core.trees import Methylomes
from methloom.threads import in_threads
from methloom.trees.survey import Survey
from methloom_trees.covariance.cell_types import centred, type_part, type_similarities
from methloom_trees.covariance.hidden_types import hidden_type
from methloom_trees.covariance.linkage import Floats
from methloom_trees.covariance.pairs import PairSums, Sums
from methloom_trees.covariance.residuals import Scaling, Singles

FEWEST_BLOCKS, MOST_BLOCKS, HELD_BYTES = 16, 64, 300_000_000
TASK = "Comparing samples"
CONCERTED_SHARES = 0.002, 0.9
CLEAR_IMPROVEMENT, SOME_IMPROVEMENT = 0.15, 0.03


class Covariances:
    """Each block's sums are held if they fit in memory, and are otherwise taken again."""

    def __init__(self, methylomes: Methylomes, scaling: Scaling, survey: Survey, job: Job) -> None:
        fitting = HELD_BYTES // (4 * len(methylomes.samples) ** 2) // 2 * 2
        self.blocks = min(max(fitting, FEWEST_BLOCKS), MOST_BLOCKS)
        self.of_type: Singles | None = None
        """What has been taken off for cell type."""
        self.set_aside = 0.0
        """The share of the sites that mark cell type."""
        self._job, self._is_held = job, fitting >= FEWEST_BLOCKS
        self._sums = PairSums(methylomes, scaling, survey.coverage, self.blocks)
        self._measure(np.greater(survey.coverage, 1))

    def set_aside_if_typed(self, concerted: NDArray[np.bool_], seed: int) -> None:
        """Stretches that change together are lineage too, unless they contradict the tree."""
        concerted = concerted & self.used
        share = np.count_nonzero(concerted) / np.count_nonzero(self.used)
        if not CONCERTED_SHARES[0] < share < CONCERTED_SHARES[1]:
            return
        regional = centred(self._sums.covariances(self._sums.of(range(self.blocks), concerted)))
        if type_part(self.whole, regional, CLEAR_IMPROVEMENT, seed) is not None:
            self.set_aside = float(share)
            self._measure(self.used & ~concerted)
            self._take_off(regional, seed)

    def take_off_types(self, types: Sequence[str], seed: int) -> None:
        self._take_off(type_similarities(self.whole, types), seed)

    def take_off_hidden_types(self, weights: Floats) -> bool:
        part = hidden_type(self.whole, weights)
        self._subtract(part)
        return part is not None

    def of(self, blocks: Sequence[int]) -> Singles:
        if self._held:
            pairs, squares = zip(*(self._held[block] for block in blocks), strict=True)
            sums = Sums(sum(pairs[2:], pairs[0] + pairs[1]), np.sum(squares, axis=0))
        else:
            sums = self._sums.of(blocks, self.used)
        covariances = self._sums.covariances(sums)
        if self.of_type is not None:
            covariances -= self.of_type
        return covariances

    def _measure(self, used: NDArray[np.bool_]) -> None:
        self.used = used
        self._held: list[Sums] = []
        blocks = range(self.blocks)
        if self._is_held:
            self._held = in_threads(lambda one: self._sums.of([one], used), blocks, self._job, TASK)
            self.whole = self.of(blocks)
        else:
            self.whole = self._sums.covariances(self._sums.of(self._with_progress(blocks), used))

    def _with_progress(self, blocks: range) -> Iterator[int]:
        with self._job.display.progress(TASK) as show:
            for block in blocks:
                yield block
                show((block + 1) / len(blocks))

    def _take_off(self, similarities: Singles, seed: int) -> None:
        self._subtract(type_part(self.whole, similarities, SOME_IMPROVEMENT, seed))

    def _subtract(self, part: Singles | None) -> None:
        if part is not None:
            self.whole -= part
            self.of_type = part if self.of_type is None else self.of_type + part
