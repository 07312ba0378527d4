"""Redrawing how a path's length is split, as between the two branches at an unobserved root.

The data do not say how a path's length is split among its branches, but the number of events on
each does, so the two would hold each other in place. This move redraws the split while the events
stay where they are.
"""

import numpy as np

from methloom.core.lineage import Floats
from methloom.core.priors import LogNormal
from methloom.phylo.histories import FREQUENCIES, NODE, POSITION
from methloom.phylo.layout import Indices
from methloom.trees.paths import TreePath

PRIOR_STEPS = 8


def redrawn(
    path: TreePath, lengths: Floats, prior: LogNormal, rng: np.random.Generator
) -> tuple[Floats, float]:
    """New lengths with the same sum, by steps that keep the prior; and its gain in log."""

    def log_prior(own: Floats) -> float:
        return -float(np.sum((np.log(own) - prior.log_mean) ** 2)) / (2 * prior.log_sd**2)

    own = lengths[path.nodes]
    start = density = log_prior(own)
    for factors in rng.lognormal(0, 1.5 * prior.log_sd, (PRIOR_STEPS, len(own))):
        trial = own * factors * own.sum() / (own @ factors)
        if -rng.standard_exponential() < (trial_density := log_prior(trial)) - density:
            own, density = trial, trial_density
    new = lengths.copy()
    new[path.nodes] = own
    return new, density - start


def recut(path: TreePath, histories: Floats, old: Floats, new: Floats) -> Floats:
    """The same stretches of frequencies along the path, under new branch lengths."""
    is_root = histories[:, NODE] == 0
    island = is_root.cumsum()
    on_path = histories[:, NODE, None] == path.nodes
    events, branch = np.nonzero(on_path)
    before, after = (np.append(0, lengths[path.nodes].cumsum()) for lengths in (old, new))

    def along(branch: Indices, position: Floats) -> Floats:  # its own inverse
        return np.where(branch < path.rising, 1 - position, position)

    place = before[branch] + np.diff(before)[branch] * along(branch, histories[events, POSITION])
    branch = np.searchsorted(after[1:-1], place)
    result = histories.copy()
    result[events, NODE] = path.nodes[branch]
    result[events, POSITION] = along(branch, (place - after[branch]) / np.diff(after)[branch])
    if path.rising:
        # Each row holds one stretch. They keep their order as the root passes between events.
        rows = np.append(events, np.flatnonzero(is_root))
        was, becomes = (
            rows[np.lexsort((np.append(place, [cuts[path.rising]] * island[-1]), island[rows]))]
            for cuts in (before, after)
        )
        result[becomes, FREQUENCIES:] = histories[was, FREQUENCIES:]
    return result[np.lexsort((result[:, POSITION], result[:, NODE], island))]
