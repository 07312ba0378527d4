"""A mixture of three beta-binomials, fitted to the data's own histogram of (methylated, depth).

It is fitted to all samples together, and then to each sample with that fit as its prior. A sample's
own conversion rate therefore moves its states' levels, and does not read as a change of state.
"""

from collections.abc import Mapping
from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import betaln, digamma, expit, logit, softmax

from methloom.core.analysis import Job
from methloom.core.data import STATES, ReadCounts
from methloom.core.lineage import Floats, StateEvidence
from methloom.threads import in_threads

# A state's methylation level is beta distributed. Its shape is (logit mean, log concentration).


def _shapes(means: list[float], concentrations: list[float]) -> Floats:
    return np.array([logit(means), np.log(concentrations)])


# The bounds keep each state's meaning: the partial state stays a hump between the other two, and
# cannot become a U-shaped bin for outliers. The typical shapes hold a state that is nearly absent.
LOWEST = _shapes([0.0005, 0.3, 0.8], [8, 6, 6])
TYPICAL = _shapes([0.02, 0.45, 0.95], [20, 10, 15])
HIGHEST = _shapes([0.15, 0.65, 0.9995], [1000, 60, 1000])
STUDY_SD = np.array([[1.0, 0.3, 1.0], [1.0, 0.5, 1.0]])
SAMPLE_SD = np.array([[0.5, 0.05, 0.5], [0.5, 0.05, 0.5]])


class Histogram(NamedTuple):
    """Distinct pairs of counts, as methylated * 2^32 + unmethylated, and the sites with each."""

    pairs: NDArray[np.uint64]
    sites: Floats

    def reads(self) -> tuple[Floats, Floats]:
        """Methylated and unmethylated, as columns."""
        methylated, unmethylated = np.divmod(self.pairs[:, None], 2**32)
        return methylated.astype(float), unmethylated.astype(float)


class Mixture(NamedTuple):
    shapes: Floats
    """(2, 3)"""
    weights: Floats


def soft_calls(reads: Mapping[int, Mapping[str, ReadCounts]], job: Job) -> StateEvidence:
    samples = {name: counts for each in reads.values() for name, counts in each.items()}
    histograms = dict(zip(samples, in_threads(_histogram, [*samples.values()], job), strict=True))
    shared = fit(_pooled(list(histograms.values())), TYPICAL, STUDY_SD)
    mixtures = {name: fit(each, shared.shapes, SAMPLE_SD) for name, each in histograms.items()}

    def by_site(name: str) -> NDArray[np.float32]:
        by_pair = log_likelihoods(histograms[name], mixtures[name].shapes)
        by_pair -= by_pair.max(axis=1, keepdims=True)
        places = np.searchsorted(histograms[name].pairs, _pairs(samples[name]))
        return by_pair.astype(np.float32).take(places, axis=0)

    def of_node(node: int) -> NDArray[np.float32]:
        logs = reduce(np.add, map(by_site, reads[node]))
        # numpy reduces a short last axis slowly, so this goes by columns.
        shares: NDArray[np.float32] = np.exp(logs - reduce(np.maximum, logs.T)[:, None])
        shares /= reduce(np.add, shares.T)[:, None]
        return shares

    return StateEvidence(
        dict(zip(reads, in_threads(of_node, list(reads), job), strict=True)),
        [row for name, mixture in mixtures.items() for row in _rows(name, mixture)],
        {name: np.column_stack(_beta_parameters(each.shapes)) for name, each in mixtures.items()},
    )


def _pairs(counts: ReadCounts) -> NDArray[np.uint64]:
    return counts.methylated * np.uint64(2**32) + (counts.depth - counts.methylated)


def _histogram(counts: ReadCounts) -> Histogram:
    pairs, sites = np.unique(_pairs(counts), return_counts=True)
    return Histogram(pairs, sites * (pairs > 0).astype(float))


def _pooled(histograms: list[Histogram]) -> Histogram:
    pairs, place = np.unique(np.concatenate([h.pairs for h in histograms]), return_inverse=True)
    sites = np.bincount(place, np.concatenate([h.sites for h in histograms]))
    return Histogram(pairs, sites.astype(float))


def _beta_parameters(shapes: Floats) -> tuple[Floats, Floats]:
    mean, concentration = expit(shapes[0]), np.exp(shapes[1])
    return mean * concentration, (1 - mean) * concentration


def log_likelihoods(histogram: Histogram, shapes: Floats) -> Floats:
    """(pairs, 3), without the binomial coefficient, which all states share."""
    (methylated, unmethylated), (a, b) = histogram.reads(), _beta_parameters(shapes)
    return betaln(methylated + a, unmethylated + b) - betaln(a, b)


def fit(histogram: Histogram, centre: Floats, sd: Floats) -> Mixture:
    """The most probable mixture, given normal priors on shapes and Dirichlet(2) on weights."""
    methylated, unmethylated = histogram.reads()
    sites = histogram.sites
    total = sites.sum() + 3

    def cost(point: Floats) -> tuple[float, Floats]:
        shapes, weights = point[:6].reshape(2, 3), softmax(point[6:])
        joint = log_likelihoods(histogram, shapes) + np.log(weights)
        marginal = np.logaddexp.reduce(joint, axis=1)
        members = sites[:, None] * np.exp(joint - marginal[:, None])
        a, b = _beta_parameters(shapes)
        both = digamma(a + b) - digamma(methylated + unmethylated + a + b)
        by_a = (members * (digamma(methylated + a) - digamma(a) + both)).sum(axis=0)
        by_b = (members * (digamma(unmethylated + b) - digamma(b) + both)).sum(axis=0)
        standard = (shapes - centre) / sd
        by_shapes = np.array([(by_a - by_b) * a * b / (a + b), by_a * a + by_b * b]) - standard / sd
        by_weights = members.sum(axis=0) + 1 - total * weights
        value = (sites * marginal).sum() + np.log(weights).sum() - (standard**2).sum() / 2
        return -value / total, -np.append(by_shapes, by_weights) / total

    bounds = np.c_[np.append(LOWEST, [-20] * 3), np.append(HIGHEST, [20] * 3)]
    best = minimize(
        cost,
        np.append(centre, [0] * 3),
        jac=True,
        method="L-BFGS-B",
        bounds=bounds,
        options={"ftol": 1e-5 / total, "gtol": 1e-2 / total, "maxcor": 20},
    ).x
    return Mixture(best[:6].reshape(2, 3), softmax(best[6:]))


def _rows(sample: str, mixture: Mixture) -> list[dict[str, str | float]]:
    a, b = _beta_parameters(mixture.shapes)
    return [
        {
            "sample": sample,
            "state": state,
            "share": mixture.weights[k],
            "level": a[k] / (a[k] + b[k]),
            "beta_a": a[k],
            "beta_b": b[k],
        }
        for k, state in enumerate(STATES)
    ]
