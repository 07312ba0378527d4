"""What the data suggest about each island's frequencies, and proposals that follow it.

The guides depend on the data alone, so they affect only how fast a chain mixes.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from methloom.compiled.jit import inline, inner
from methloom.core.lineage import Evidence, Floats
from methloom.phylo.kernels import Row

EM_STEPS = 6
# The prior's share of proposals. Where a branch has another event, that one explains what is seen.
PRIOR_SHARE, PRIOR_SHARE_BESIDE_ANOTHER = 0.15, 0.7
SMALLEST = 1e-12  # frequencies stay inside the simplex


def suggested_frequencies(evidence: Evidence) -> Floats:
    """(islands, nodes, 4): estimated frequencies, then the number of sites that they are worth.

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
    worth = counts.sum(axis=-1, keepdims=True)
    guides = np.concatenate([(counts + 0.1) / (worth + 0.3), worth], axis=-1)
    return np.ascontiguousarray(guides.transpose(1, 0, 2))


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
    """The part of `other` that brings `own` up to half its worth."""
    own_worth, other_worth = own.sum(-1, keepdims=True), other.sum(-1, keepdims=True)
    return other * (0.5 - own_worth / (other_worth + 1e-9)).clip(0)  # type: ignore[no-any-return]


class Dirichlet(NamedTuple):
    concentration: Row
    log_normaliser: float


@inline
def dirichlet(a: Row) -> Dirichlet:
    log_beta = (
        math.lgamma(a[0]) + math.lgamma(a[1]) + math.lgamma(a[2]) - math.lgamma(a[0] + a[1] + a[2])
    )
    return Dirichlet(a, -log_beta)


@inline
def logs(x: Row) -> Row:
    return math.log(x[0]), math.log(x[1]), math.log(x[2])


@inline
def log_density(distribution: Dirichlet, log_x: Row) -> float:
    a = distribution.concentration
    return (
        distribution.log_normaliser
        + (a[0] - 1) * log_x[0]
        + (a[1] - 1) * log_x[1]
        + (a[2] - 1) * log_x[2]
    )


@inline
def normalised(u: float, p: float, m: float) -> Row:
    u, p, m = max(u, SMALLEST), max(p, SMALLEST), max(m, SMALLEST)
    scale = 1 / (u + p + m)
    return u * scale, p * scale, m * scale


@inline
def _around(centre: Row, worth: float, prior: Dirichlet) -> Dirichlet:
    a = prior.concentration
    return dirichlet((a[0] + worth * centre[0], a[1] + worth * centre[1], a[2] + worth * centre[2]))


class Proposal(NamedTuple):
    """A mixture from which an event's frequencies are proposed."""

    prior_share: float
    """The rest is split evenly."""
    prior: Dirichlet
    seen: Dirichlet
    """Around the frequencies seen at the branch's child."""
    shifted: Dirichlet
    """Around the frequencies before the event, plus the change seen along the branch."""


@inner
def proposal(prior: Dirichlet, before: Row, parent: Floats, child: Floats, alone: bool) -> Proposal:
    """`parent` and `child` are rows of `suggested_frequencies`."""
    shifted = normalised(
        before[0] + child[0] - parent[0],
        before[1] + child[1] - parent[1],
        before[2] + child[2] - parent[2],
    )
    seen = child[0], child[1], child[2]
    share = PRIOR_SHARE if alone else PRIOR_SHARE_BESIDE_ANOTHER
    return Proposal(share, prior, _around(seen, child[3], prior), _around(shifted, child[3], prior))


@inner
def draw(mixture: Proposal, rng: Generator) -> Row:
    a = mixture.prior.concentration
    if rng.random() >= mixture.prior_share:
        a = mixture.seen.concentration if rng.random() < 0.5 else mixture.shifted.concentration
    return normalised(rng.standard_gamma(a[0]), rng.standard_gamma(a[1]), rng.standard_gamma(a[2]))


@inner
def prior_over_proposal(mixture: Proposal, x: Row) -> float:
    log_x = logs(x)
    prior = log_density(mixture.prior, log_x)
    seen = math.exp(log_density(mixture.seen, log_x) - prior)
    shifted = math.exp(log_density(mixture.shifted, log_x) - prior)
    return 1 / (mixture.prior_share + (1 - mixture.prior_share) * (seen + shifted) / 2)


@inner
def nearby(x: Row, worth: float, rng: Generator) -> Row:
    """A step that is symmetric in the square roots, whose sampling error is the same everywhere.

    Its Hastings factor is sqrt(prod(new) / prod(x)).
    """
    step = math.exp(1.6 * rng.random() - 1) / math.sqrt(1 + worth)
    return normalised(
        (math.sqrt(x[0]) + step * rng.standard_normal()) ** 2,
        (math.sqrt(x[1]) + step * rng.standard_normal()) ** 2,
        (math.sqrt(x[2]) + step * rng.standard_normal()) ** 2,
    )
