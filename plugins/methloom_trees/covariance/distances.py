"""From a study to its distances, and to those of resampled halves of its genome."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from methloom.core.analysis import Job
from methloom.core.trees import Methylomes
from methloom.threads import in_threads
from methloom.trees.survey import Survey
from methloom_trees.covariance import cell_types
from methloom_trees.covariance.pairs import PairSums, Sums
from methloom_trees.covariance.residuals import Scaling, Singles

FEWEST_BLOCKS, MOST_BLOCKS, HELD_BYTES = 16, 64, 400_000_000
FEWEST_CONCERTED, CONGRUENT = 0.002, 0.5
LOWEST_COVARIANCE = 0.25  # as a share of their range, so that the logarithm stays tame


class Covariances:
    """Those between samples, less what cell type explains."""

    def __init__(self, methylomes: Methylomes, scaling: Scaling, survey: Survey, job: Job) -> None:
        self._job, self._matrix_bytes = job, 4 * len(methylomes.samples) ** 2
        self.used = np.greater(survey.coverage, 1)
        fitting = HELD_BYTES // self._matrix_bytes // 2 * 2
        self.blocks = int(np.clip(fitting, FEWEST_BLOCKS, MOST_BLOCKS))
        self._is_held = fitting >= FEWEST_BLOCKS
        self._sums = PairSums(methylomes, scaling, survey.coverage, self.blocks)
        self._held: list[Sums] = []
        self._of_type: Singles | None = None

    def measured(
        self, concerted: NDArray[np.bool_] | None, types: Sequence[str], seed: int
    ) -> Singles:
        """Those of the whole genome. `concerted` sites are set aside if they tell another story."""
        every, usable = range(self.blocks), self.used
        if concerted is not None and not FEWEST_CONCERTED < concerted[usable].mean() < 0.9:
            concerted = None
        whole = self._on(usable if concerted is None else usable & ~concerted)
        if concerted is not None:
            regional = self._sums.covariances(self._sums.of(every, usable & concerted))
            if cell_types.congruence(regional, whole) > CONGRUENT:
                whole = self._on(usable)
            else:
                self._job.facts["cell_type_share"] = float(concerted[usable].mean())
                self._remove(whole, cell_types.centred(regional), seed)
        if len(set(types)) > 1:
            self._remove(whole, cell_types.type_similarities(whole, types), seed)
        self._job.facts["sites_used"] = int(np.count_nonzero(self.used))
        self._job.facts["cell_type_removed"] = self._of_type is not None
        return whole

    def of(self, blocks: Sequence[int]) -> Singles:
        if self._held:
            pairs, squares = zip(*(self._held[block] for block in blocks), strict=True)
            sums = Sums(sum(pairs[2:], pairs[0] + pairs[1]), np.sum(squares, axis=0))
        else:
            sums = self._sums.of(blocks, self.used)
        covariances = self._sums.covariances(sums)
        if self._of_type is not None:
            covariances -= self._of_type
        return covariances

    def _on(self, used: NDArray[np.bool_]) -> Singles:
        self.used, self._held = used, []
        if self._is_held:
            blocks = [[block] for block in range(self.blocks)]
            self._held = in_threads(
                lambda block: self._sums.of(block, used), blocks, self._job, "Comparing samples"
            )
        return self.of(range(self.blocks))

    def _remove(self, whole: Singles, of_type: Singles, seed: int) -> None:
        if (part := cell_types.without_type(whole, of_type, seed)) is not None:
            whole -= part
            self._of_type = part if self._of_type is None else self._of_type + part


class LogScale:
    """A CpG that is redrawn at some rate forgets its past exponentially, so the logarithm of a
    covariance falls in proportion to the path between two samples."""

    def __init__(self, covariances: Singles, is_shallow: bool) -> None:
        rows = np.arange(0, len(covariances), 1 + len(covariances) // 500)
        others = covariances[rows]
        others[np.arange(len(rows)), rows] = np.nan
        low, high = np.nanquantile(others, 0.02), np.median(np.nanmax(others, axis=1))
        lowest = LOWEST_COVARIANCE * max(float(high - low), 1e-6)
        self._shift, self._floor = np.float32(max(0, lowest - float(low))), np.float32(lowest / 2)
        # A few reads do not show how much of a cell's own variance is noise.
        own = np.full(len(covariances), high) if is_shallow else covariances.diagonal()
        self._halves = (np.log(np.maximum(own + self._shift, self._floor)) / 2).astype(np.float32)

    def distances(self, covariances: Singles) -> Singles:
        """In place."""
        covariances += self._shift
        np.log(np.maximum(covariances, self._floor, out=covariances), out=covariances)
        np.subtract(self._halves, covariances, out=covariances)
        covariances += self._halves[:, None]
        return covariances
