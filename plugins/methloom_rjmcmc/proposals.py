"""Priors and proposals for an island's state frequencies."""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.special import gammaln

from methloom.compiled.jit import inline, inner
from methloom.core.lineage import Floats, FrequencyPrior
from methloom.phylo.histories import normalised
from methloom.phylo.kernels import Row, as_row
from methloom_rjmcmc.rough_frequencies import EFFECTIVE_SITES

# The prior's share of proposals. Where a branch has another event, that one explains what is seen.
PRIOR_SHARE, LEARNED_PRIOR_SHARE, PRIOR_SHARE_BESIDE_ANOTHER = 0.15, 0.4, 0.3
# Where levels rise or fall, the partly methylated sites go furthest. The model can show that only
# by a further event that empties the partial state, which the prior would seldom propose.
WITHOUT_PARTIAL = 1.0, 0.25, 1.0

WEIGHT, LOG_FACTOR = 3, 4

# A proposal's concentrations are whole multiples of a step, so that a table gives their lgamma.
STEP, MOST_SITES = 0.25, 2000
LOG_GAMMAS = gammaln(STEP * np.arange(1, (MOST_SITES + 5) / STEP))


def mixture_table(prior: FrequencyPrior) -> Floats:
    """A row for each component: 3 concentrations, its WEIGHT, and the log of that over B(a)."""
    a = prior.concentrations
    log_beta = gammaln(a).sum(axis=1) - gammaln(a.sum(axis=1))
    return np.column_stack([a, prior.weights, np.log(prior.weights) - log_beta])


@inline
def _logs(x: Row) -> Row:
    return math.log(x[0]), math.log(x[1]), math.log(x[2])


@inline
def _log_kernel(a: Row, log_x: Row) -> float:
    return (a[0] - 1) * log_x[0] + (a[1] - 1) * log_x[1] + (a[2] - 1) * log_x[2]


@inline
def _lgamma(a: float) -> float:
    return LOG_GAMMAS[int(a / STEP) - 1]  # type: ignore[no-any-return]


@inline
def _around(x: Row, sites: float) -> Row:
    steps = min(sites, MOST_SITES) / STEP
    u, p, m = int(steps * x[0] + 0.5), int(steps * x[1] + 0.5), int(steps * x[2] + 0.5)
    return 1 + STEP * u, 1 + STEP * p, 1 + STEP * m


@inline
def _log_dirichlet(a: Row, log_x: Row) -> float:
    log_beta = _lgamma(a[0]) + _lgamma(a[1]) + _lgamma(a[2]) - _lgamma(a[0] + a[1] + a[2])
    return _log_kernel(a, log_x) - log_beta


@inline
def _log_mixture(prior: Floats, log_x: Row) -> float:
    if len(prior) == 1:
        return float(prior[0, LOG_FACTOR]) + _log_kernel(as_row(prior[0]), log_x)
    density = 0.0
    for component in prior:
        density += math.exp(component[LOG_FACTOR] + _log_kernel(as_row(component), log_x))
    return math.log(density)


@inner
def log_density(prior: Floats, x: Row) -> float:
    if len(prior) == 1 and as_row(prior[0]) == (1.0, 1.0, 1.0):  # the usual one needs no logs
        return prior[0, LOG_FACTOR]  # type: ignore[no-any-return]
    return _log_mixture(prior, _logs(x))


@inline
def _random_component(prior: Floats, rng: Generator) -> Row:
    left, index = rng.random() - prior[0, WEIGHT], 0
    while left > 0 and index < len(prior) - 1:
        index += 1
        left -= prior[index, WEIGHT]
    return as_row(prior[index])


class Proposal(NamedTuple):
    """For an event's frequencies: the prior, or else one of two Dirichlets with equal chance."""

    prior_share: float
    seen: Row
    """Around the frequencies seen at the branch's child."""
    shifted: Row
    """Around the frequencies before the event, plus the change seen along the branch. Beside
    another event, `WITHOUT_PARTIAL`."""


@inline
def proposal(before: Row, parent: Floats, child: Floats, prior: Floats, others: int) -> Proposal:
    """`parent` and `child` are rows of `rough_frequencies`. `others` are on the same branch."""
    shifted = normalised(
        before[0] + child[0] - parent[0],
        before[1] + child[1] - parent[1],
        before[2] + child[2] - parent[2],
    )
    sites, share = child[EFFECTIVE_SITES], LEARNED_PRIOR_SHARE if len(prior) > 1 else PRIOR_SHARE
    if others:
        return Proposal(PRIOR_SHARE_BESIDE_ANOTHER, _around(as_row(child), sites), WITHOUT_PARTIAL)
    return Proposal(share, _around(as_row(child), sites), _around(shifted, sites))


@inner
def draw(mixture: Proposal, prior: Floats, rng: Generator) -> Row:
    if rng.random() < mixture.prior_share:
        a = _random_component(prior, rng)
    else:
        a = mixture.seen if rng.random() < 0.5 else mixture.shifted
    return normalised(rng.standard_gamma(a[0]), rng.standard_gamma(a[1]), rng.standard_gamma(a[2]))


@inline
def prior_over_proposal(mixture: Proposal, prior: Floats, x: Row) -> float:
    log_x = _logs(x)
    log_prior = _log_mixture(prior, log_x)
    seen = math.exp(_log_dirichlet(mixture.seen, log_x) - log_prior)
    shifted = math.exp(_log_dirichlet(mixture.shifted, log_x) - log_prior)
    return 1 / (mixture.prior_share + (1 - mixture.prior_share) * (seen + shifted) / 2)


@inner
def nearby(x: Row, sites: float, prior: Floats, rng: Generator) -> Row:
    """A step that is symmetric in the square roots, whose sampling error is the same everywhere.

    Its Hastings factor is sqrt(prod(new) / prod(x)).
    """
    u, p, m = _random_component(prior, rng)
    step = math.exp(1.6 * rng.random() - 1) / math.sqrt(sites + (u + p + m) / 2)
    return normalised(
        (math.sqrt(x[0]) + step * rng.standard_normal()) ** 2,
        (math.sqrt(x[1]) + step * rng.standard_normal()) ** 2,
        (math.sqrt(x[2]) + step * rng.standard_normal()) ** 2,
    )
