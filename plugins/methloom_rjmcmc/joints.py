"""Sliding an unobserved node with two neighbours, such as the root of a tree of tips.

The branches that meet there form one path, and the data fix only its total length. But given the
events on each branch, so is the way in which it is split, and the split and the events would each
hold the other in place. This move redraws the split while the events stay where they are.
"""

from dataclasses import dataclass

import numpy as np

from methloom.core.lineage import Evidence, Floats
from methloom.core.priors import LogNormal
from methloom.phylo.histories import FREQUENCIES, NODE, POSITION
from methloom.phylo.layout import Indices

PRIOR_STEPS = 8


@dataclass(frozen=True)
class Path:
    """Branches in order from one end to the other. The first `rising` of them lead to the root."""

    nodes: Indices
    rising: int

    def redrawn(
        self, lengths: Floats, prior: LogNormal, rng: np.random.Generator
    ) -> tuple[Floats, float]:
        """New lengths with the same sum, by steps that keep the prior; and its gain in log."""

        def log_prior(own: Floats) -> float:
            return -float(np.sum((np.log(own) - prior.log_mean) ** 2)) / (2 * prior.log_sd**2)

        own = lengths[self.nodes]
        start = density = log_prior(own)
        for factors in rng.lognormal(0, 1.5 * prior.log_sd, (PRIOR_STEPS, len(own))):
            trial = own * factors * own.sum() / (own @ factors)
            if -rng.standard_exponential() < (trial_density := log_prior(trial)) - density:
                own, density = trial, trial_density
        new = lengths.copy()
        new[self.nodes] = own
        return new, density - start

    def recut(self, histories: Floats, old: Floats, new: Floats) -> Floats:
        """The same stretches of frequencies along the path, under new branch lengths."""
        is_root = histories[:, NODE] == 0
        island = is_root.cumsum()
        on_path = histories[:, NODE, None] == self.nodes
        events, branch = np.nonzero(on_path)
        before, after = (np.append(0, lengths[self.nodes].cumsum()) for lengths in (old, new))

        def along(branch: Indices, position: Floats) -> Floats:  # its own inverse
            return np.where(branch < self.rising, 1 - position, position)

        place = before[branch] + np.diff(before)[branch] * along(
            branch, histories[events, POSITION]
        )
        branch = np.searchsorted(after[1:-1], place)
        result = histories.copy()
        result[events, NODE] = self.nodes[branch]
        result[events, POSITION] = along(branch, (place - after[branch]) / np.diff(after)[branch])
        if self.rising:
            # Each row holds one stretch. They keep their order as the root passes between events.
            rows = np.append(events, np.flatnonzero(is_root))
            was, becomes = (
                rows[np.lexsort((np.append(place, [cuts[self.rising]] * island[-1]), island[rows]))]
                for cuts in (before, after)
            )
            result[becomes, FREQUENCIES:] = histories[was, FREQUENCIES:]
        return result[np.lexsort((result[:, POSITION], result[:, NODE], island))]


def paths(evidence: Evidence) -> list[Path]:
    """The runs of two or more branches that the data see as one."""
    children = evidence.tree.children()

    def is_joint(node: int) -> bool:
        return node not in evidence.likelihoods and len(children[node]) + (node > 0) == 2

    def run_from(node: int) -> list[int]:
        run = [node]
        while is_joint(run[-1]):
            run += children[run[-1]]
        return run

    found = [
        Path(np.array(run_from(node)), 0)
        for node, parent in enumerate(evidence.tree.parents[1:], start=1)
        if is_joint(node) and not is_joint(parent)
    ]
    if is_joint(0):
        left, right = map(run_from, children[0])
        found.append(Path(np.array([*reversed(left), *right]), len(left)))
    return found
