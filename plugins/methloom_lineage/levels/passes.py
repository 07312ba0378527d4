"""Felsenstein's pruning over a grid of levels, for many regions at once, and posterior draws.

`transitions` is (nodes, from, to). Each row of the root's entry is the root's distribution.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from methloom.compiled.jit import jit
from methloom.core.lineage import Floats
from methloom.phylo.layout import Indices, Singles


class Pruned(NamedTuple):
    log_likelihood: float
    inside: Singles
    """(nodes, regions, points): the likelihood of the data at and below a node, up to a factor."""
    messages: Singles
    """The same, by the level of the node's parent."""


def pruned(parents: Sequence[int], transitions: Singles, log_emissions: Singles) -> Pruned:
    peaks = log_emissions.max(axis=2, keepdims=True)
    inside, total = np.exp(log_emissions - peaks), peaks.sum(dtype=float)
    messages, ones = np.empty_like(inside), np.ones(inside.shape[2], np.float32)
    for node in range(len(parents) - 1, 0, -1):
        above = inside[parents[node]]
        above *= np.matmul(inside[node], transitions[node].T, out=messages[node])
        scale = above @ ones
        above /= scale[:, None]
        total += np.log(scale).sum(dtype=float)
    np.matmul(inside[0], transitions[0].T, out=messages[0])
    return Pruned(float(total + np.log(messages[0, :, 0]).sum(dtype=float)), inside, messages)


def marginals(parents: Sequence[int], transitions: Singles, up: Pruned) -> tuple[Singles, Singles]:
    """The posterior, (nodes, regions, points), and the log-likelihood's slopes by `transitions`."""
    posterior, slopes = np.empty_like(up.inside), np.empty_like(transitions)
    for node, parent in enumerate(parents):
        above = posterior[parent] if node else np.float32(1 / up.inside.shape[2])
        outside = above / up.messages[node]
        np.multiply(outside @ transitions[node], up.inside[node], out=posterior[node])
        np.matmul(outside.T, up.inside[node], out=slopes[node])
    return posterior, slopes


@jit
def drawn_points(
    parents: Indices, transitions: Singles, inside: Singles, uniforms: Floats
) -> NDArray[np.uint8]:
    """(nodes, regions, draws): joint draws from the posterior. `uniforms` is (nodes, draws)."""
    nodes, regions, points = inside.shape
    drawn = np.zeros((nodes, regions, uniforms.shape[1]), np.uint8)
    cumulative, is_summed = np.empty((points, points), np.float32), np.empty(points, np.bool_)
    for node in range(nodes):
        for region in range(regions):
            is_summed[:] = False
            for draw, uniform in enumerate(uniforms[node]):
                start = int(drawn[parents[node], region, draw]) if node else 0
                sums = cumulative[start]
                if not is_summed[start]:
                    is_summed[start], total = True, np.float32(0)
                    for point in range(points):
                        total += transitions[node, start, point] * inside[node, region, point]
                        sums[point] = total
                goal, end = np.float32(uniform * sums[-1]), 0
                for point in range(points - 1):  # counting vectorises, where a search would branch
                    end += sums[point] < goal
                drawn[node, region, draw] = end
    return drawn
