"""Levels on a grid, and how they move along a branch: a genome-wide shift, then a region's step.

The grid is even in the angle arcsin(sqrt(level)), on which reads are equally precise at any level.
"""

import numpy as np

from methloom.core.lineage import Floats
from methloom.phylo.layout import Singles

POINTS = 80
SPACING = np.pi / 2 / POINTS
ANGLES = (np.arange(POINTS) + 0.5) * SPACING
LEVELS = np.sin(ANGLES) ** 2

# The kinds of step. SDs are in angle, at a level of a half.
DRIFT_SDS = 0.06, 0.2, 0.5  # of single CpGs, which average out over a region
REGIONAL_SDS = 0.025, 0.06
SWITCH_SDS = 0.15, 0.45  # in level, up and then down
USUAL_STEP_SHARES = np.array([0.4, 0.2, 0.1, 0.02, 0.2, 0.05, 0.005, 0.005, 0.005, 0.005])
LEAST_CHANCE = 1e-9

ROOT_KINDS = 11


def _by_rows(weights: Floats) -> Singles:
    return (weights / weights.sum(axis=-1, keepdims=True)).astype(np.float32)


def step_kinds(cpgs: float) -> Singles:
    """(kinds, from, to), for regions of this size: no step, then the kinds listed above."""
    # Regions near 0 or 1 drift less, even in angle.
    reach = 0.3 + 0.7 * np.sin(ANGLES + ANGLES[:, None])
    distance, move = (ANGLES - ANGLES[:, None]) / reach, LEVELS - LEVELS[:, None]
    sds = [*(sd / cpgs**0.5 for sd in DRIFT_SDS), *REGIONAL_SDS]
    small = [np.exp(-((distance / sd) ** 2) / 2) for sd in sds]
    switches = [
        np.exp(-((move / sd) ** 2) / 2) * (sign * move >= 0)
        for sign in (1, -1)
        for sd in SWITCH_SDS
    ]
    return _by_rows(np.array([np.eye(POINTS), *small, *switches]) + LEAST_CHANCE)


def root_kinds(count: int = ROOT_KINDS) -> Singles:
    """(kinds, points): bumps, whose mixture is the distribution of levels at the root."""
    place = np.linspace(0, count - 1, POINTS)
    return _by_rows(np.exp(-((place - np.arange(count)[:, None]) ** 2)) + LEAST_CHANCE)


def unrelated_kinds() -> Singles:
    """Like `step_kinds`, but a node's level owes nothing to its parent's."""
    return np.repeat(root_kinds(len(USUAL_STEP_SHARES))[:, None], POINTS, axis=1)


def shift_matrices(shifts: Floats) -> Singles:
    """(nodes, from, to). A shifted level is shared between the points on either side of it."""
    place = np.interp(LEVELS + shifts, LEVELS, np.arange(POINTS))[:, :, None]
    return (1 - np.abs(place - np.arange(POINTS))).clip(0).astype(np.float32)  # type: ignore[no-any-return]
