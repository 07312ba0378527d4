"""The model of levels: its parameters, their posterior density, and the levels that they imply."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from methloom.core.lineage import Floats
from methloom.phylo.layout import Singles
from methloom_lineage.levels import grid
from methloom_lineage.levels.noise import USUAL_NOISE, Emissions
from methloom_lineage.levels.passes import Pruned, marginals, pruned


class Parameters(NamedTuple):
    """Each is the log of a factor on a usual value."""

    noise: Floats
    sample_noise: Floats
    """See `Emissions.logs`."""
    root: Floats
    """On the shares of `grid.root_kinds`."""
    steps: Floats
    branch_steps: Floats
    """(kinds,) and (nodes, kinds): on the shares of `grid.step_kinds`."""

    @classmethod
    def usual(cls, samples: int, nodes: int) -> Parameters:
        kinds = len(grid.USUAL_STEP_SHARES)
        shapes = len(USUAL_NOISE), samples, grid.ROOT_KINDS, kinds, (nodes, kinds)
        return cls(*(np.zeros(shape) for shape in shapes))

    def flat(self) -> Floats:
        return np.concatenate([np.ravel(each) for each in self])

    def filled(self, flat: Floats) -> Parameters:
        pieces = np.split(flat, np.cumsum([each.size for each in self[:-1]]))
        return Parameters(*(x.reshape(each.shape) for x, each in zip(pieces, self, strict=True)))


class LevelModel:
    """Of regions that have one set of `kinds` of step. `shifts` are `grid.shift_matrices`."""

    def __init__(
        self, parameters: Parameters, parents: Sequence[int], shifts: Singles, kinds: Singles
    ) -> None:
        self._parents, self._shifts, self._kinds = parents, shifts, kinds
        self._noise = USUAL_NOISE + parameters.noise, parameters.sample_noise
        logs = np.log(grid.USUAL_STEP_SHARES) + parameters.steps + parameters.branch_steps
        self._shares = softmax(logs, axis=1).astype(np.float32)
        self._root_shares, self._root_kinds = softmax(parameters.root), grid.root_kinds()
        self.transitions: Singles = shifts @ np.tensordot(self._shares, kinds, 1)
        self.transitions[0] = self._root_shares @ self._root_kinds

    def pruned(self, emissions: Emissions) -> Pruned:
        constant, logs = emissions.logs(*self._noise)
        up = pruned(self._parents, self.transitions, logs)
        return up._replace(log_likelihood=up.log_likelihood + constant)

    def means(self, up: Pruned) -> Singles:
        """(nodes, regions)"""
        posterior, _ = marginals(self._parents, self.transitions, up)
        return posterior @ grid.LEVELS.astype(np.float32)

    def with_slopes(self, emissions: Emissions) -> tuple[float, Parameters]:
        """A share's slope is its kind's expected count, less its share of all counts."""
        up = self.pruned(emissions)
        posterior, slopes = marginals(self._parents, self.transitions, up)
        roots = self._root_shares * (self._root_kinds @ slopes[0].sum(axis=0))
        slopes[0] = 0
        steps = self._shares * np.tensordot(self._shifts.mT @ slopes, self._kinds, ((1, 2), (1, 2)))
        by_steps = steps - self._shares * steps.sum(axis=1, keepdims=True)
        by_root = roots - self._root_shares * roots.sum()
        by_noise = emissions.slopes(posterior)
        return up.log_likelihood, Parameters(*by_noise, by_root, by_steps.sum(axis=0), by_steps)
