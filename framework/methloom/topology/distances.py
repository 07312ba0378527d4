"""The starting tree: neighbour joining on distances that allow for gaps and shallow reads."""

from collections.abc import Sequence

import numpy as np

from methloom.core.lineage import Floats
from methloom.phylo.layout import Singles
from methloom.topology.unrooted import INNER, Unrooted

SITES_AT_ONCE = 20_000
# Frequencies come from the tips themselves, so distant tips seem slightly anticorrelated.
CENTRING = 0.4


def distances(tips: Sequence[Singles], frequencies: Singles) -> Floats:
    """Minus the log of each pair's correlation of states. `frequencies` is by site, (sites, 3).

    With s a site's posterior minus its frequencies, and h = 1 - sum(frequencies ** 2), two tips
    with correlation c have E[s . s'] = c E|s|^2 E|s'|^2 / h. A missing site has s = 0.
    """
    together, expected = np.zeros((2, len(tips), len(tips)))
    for start in range(0, len(frequencies), SITES_AT_ONCE):
        prior = frequencies[start : start + SITES_AT_ONCE]
        posterior = np.array([each[start : start + SITES_AT_ONCE] * prior for each in tips])
        surprise = posterior / posterior.sum(axis=2, keepdims=True) - prior
        clarity = (surprise**2).sum(axis=2) / np.sqrt(1 - (prior**2).sum(axis=1))
        flat = surprise.reshape(len(tips), -1)
        together += flat @ flat.T
        expected += clarity @ clarity.T
    correlation = together / (expected + 0.1)
    result: Floats = -np.log(((correlation + CENTRING) / (1 + CENTRING)).clip(0.02, 1))
    np.fill_diagonal(result, 0)
    return result


def neighbour_joining(distance: Floats) -> Unrooted:
    """Saitou and Nei (1987). It needs three tips or more."""
    count = len(distance)
    parents, lengths = np.full(2 * count - 2, -1), np.zeros(2 * count - 2)
    nodes = np.arange(count)
    for joined in range(count, 2 * count - 3):
        remoteness = distance.sum(axis=1) / (len(nodes) - 2)
        score = distance - remoteness - remoteness[:, None]
        np.fill_diagonal(score, np.inf)
        i, j = pair = list(np.unravel_index(score.argmin(), score.shape))
        parents[nodes[pair]] = joined
        lengths[nodes[pair]] = (distance[i, j] + remoteness[pair] - remoteness[pair[::-1]]) / 2
        distance = distance.copy()
        distance[i] = distance[:, i] = (distance[i] + distance[j] - distance[i, j]) / 2
        nodes[i] = joined
        distance, nodes = np.delete(np.delete(distance, j, 0), j, 1), np.delete(nodes, j)
    parents[nodes], lengths[nodes] = len(parents) - 1, distance.sum(axis=1) - distance.sum() / 4
    tips = np.r_[np.arange(count), [INNER] * (count - 2)]
    return Unrooted.ordered(parents, tips, lengths.clip(0))
