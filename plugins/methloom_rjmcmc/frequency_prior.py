"""Learning the prior of an island's state frequencies from the data (empirical Bayes).

Real islands are nothing like Dirichlet(1, 1, 1): most are almost wholly unmethylated, and most of
the rest almost wholly methylated. The prior is therefore a mixture of fixed Dirichlet components,
whose weights are fitted by EM. That needs no tree, since at any one node an island's sites are
independent draws from its frequencies.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import betaincinv

from methloom.core.lineage import Evidence, Floats, FrequencyPrior, IslandProcess, is_observed

# None is below 1, so no density is infinite at an edge.
COMPONENTS = np.array(
    [[1, 1, 1], [8, 1, 1], [50, 1, 1], [400, 1, 1], [1, 1, 8], [1, 1, 50], [1, 1, 400],
     [1, 8, 1], [12, 5, 1], [1, 5, 12], [12, 1, 5], [5, 1, 12]],
    float,
)  # fmt: skip
POINTS, LATTICE_STEP = 55, 34  # a Fibonacci lattice, to integrate over each component
MOST_VIEWS, MOST_SITES = 1500, 40
LEAST_WEIGHT = 0.01
EM_STEPS = 300


def with_learned_prior(process: IslandProcess, evidence: Evidence) -> IslandProcess:
    """The process with its prior filled in. The given prior stays unless BIC favours a mixture."""
    if not process.priors_to_learn or not evidence.likelihoods:
        return process
    components = np.vstack([process.root_prior.concentrations, COMPONENTS])
    likelihoods, shares = _view_likelihoods(evidence, components)
    weights = np.full(len(components), 1 / len(components))
    for _ in range(EM_STEPS * bool(len(shares))):
        weights *= shares / (likelihoods @ weights) @ likelihoods / shares.sum()
    weights[weights < LEAST_WEIGHT] = 0
    weights[1] = max(weights[1], LEAST_WEIGHT)  # the flat component rules nothing out
    weights /= weights.sum()
    gain = shares @ np.log(likelihoods @ weights / likelihoods[:, 0].clip(1e-300))
    if gain <= np.count_nonzero(weights) / 2 * np.log(1 + shares.sum()):
        return replace(process, priors_to_learn=())
    learned = FrequencyPrior(components[weights > 0], weights[weights > 0])
    fields: dict[str, Any] = dict.fromkeys(process.priors_to_learn, learned)
    return replace(process, priors_to_learn=(), **fields)


def _view_likelihoods(evidence: Evidence, components: Floats) -> tuple[Floats, Floats]:
    """(views, components) and each view's share of its island. A view is an island at one node."""
    rng = np.random.default_rng(0)
    offsets, nodes = evidence.islands.offsets, sorted(evidence.likelihoods)
    points = _lattice(components).reshape(-1, 3).T.astype(np.float32)
    count = (len(offsets) - 1) * len(nodes)
    rows, islands = [], []
    for view in rng.choice(count, min(count, MOST_VIEWS), replace=False):
        island, node = divmod(view, len(nodes))
        sites = evidence.likelihoods[nodes[node]][offsets[island] : offsets[island + 1]]
        sites = sites[is_observed(sites)]
        if len(sites):
            stride = math.ceil(len(sites) / MOST_SITES)
            by_point = np.log(sites[::stride] @ points).sum(axis=0, dtype=float)
            rows.append(np.exp(by_point - by_point.max()).reshape(-1, POINTS).mean(axis=1))
            islands.append(island)
    return np.reshape(rows, (-1, len(components))), 1 / np.bincount(np.array(islands, int))[islands]


def _lattice(components: Floats) -> Floats:
    """(components, POINTS, 3): evenly spread quantiles of each Dirichlet, by stick breaking."""
    index = np.arange(POINTS)
    a, b, c = components.T[:, :, None]
    u = betaincinv(a, b + c, (index + 0.5) / POINTS)
    p = (1 - u) * betaincinv(b, c, (index * LATTICE_STEP % POINTS + 0.5) / POINTS)
    return np.stack([u, p, 1 - u - p], axis=-1).clip(1e-12)
