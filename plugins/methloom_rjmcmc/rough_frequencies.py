"""A quick estimate of each island's frequencies at each node, for starts and proposals."""

import numpy as np

from methloom.core.lineage import Evidence, Floats

EM_STEPS = 6
EFFECTIVE_SITES = 3  # the column after the frequencies


def rough_frequencies(evidence: Evidence) -> Floats:
    """(islands, nodes, 4): estimated frequencies, then the effective number of sites behind them.

    A node that has little data borrows from its children, and failing that from its parent.
    """
    offsets, parents = evidence.islands.offsets, evidence.tree.parents
    counts = np.zeros((len(parents), len(offsets) - 1, 3))
    for node, likelihoods in evidence.likelihoods.items():
        counts[node] = _state_counts(likelihoods.T, offsets).T
    for node, children in reversed(list(enumerate(evidence.tree.children()))):
        if children:
            counts[node] += _borrowed(counts[node], counts[children].mean(axis=0))
    for node, parent in enumerate(parents[1:], start=1):
        counts[node] += _borrowed(counts[node], counts[parent])
    sites = counts.sum(axis=-1, keepdims=True)
    rough = np.concatenate([(counts + 0.1) / (sites + 0.3), sites], axis=-1)
    return np.ascontiguousarray(rough.transpose(1, 0, 2))


def _state_counts(likelihoods: np.ndarray, offsets: np.ndarray) -> Floats:
    """(3, islands): mixture weights by EM, times the number of sites that tell states apart."""
    likelihoods = np.ascontiguousarray(likelihoods / likelihoods.sum(axis=0))
    clarity = 1.5 * (likelihoods**2).sum(axis=0) - 0.5  # 0 for a missing site, 1 for a hard call
    posterior = likelihoods
    for _ in range(EM_STEPS):
        counts = np.add.reduceat(posterior * clarity.clip(0), offsets[:-1], axis=1)
        posterior = likelihoods * np.repeat(counts + 0.1, np.diff(offsets), axis=1)
        posterior /= posterior.sum(axis=0)
    return counts


def _borrowed(own: Floats, other: Floats) -> Floats:
    """The part of `other` that brings `own` up to half as many sites."""
    own_sites, other_sites = own.sum(-1, keepdims=True), other.sum(-1, keepdims=True)
    return other * (0.5 - own_sites / (other_sites + 1e-9)).clip(0)  # type: ignore[no-any-return]
