"""Hill climbing by nearest-neighbour interchanges, and each branch's support.

The score is the sum of two log-likelihoods, of single CpGs and of stretches. Both read the same
data, so the sum overstates the evidence; support therefore comes from resampling the stretches.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from methloom.core.analysis import Job
from methloom.core.trees import Methylomes
from methloom.threads import in_threads
from methloom.trees.survey import Survey
from methloom_trees.covariance.characters import (
    STATE_MODELS,
    Characters,
    Indices,
    Singles,
    Sites,
    States,
)
from methloom_trees.covariance.pruning import Floats, Scores, Topology, log_likelihood, scores

MOST_SAMPLES, MOST_CALLS, TRIAL_CALLS = 1000, 6_000_000, 300_000  # calls are samples times sites
THINNING, SITES_IN_TRIAL_RUN = 16, 200
LENGTH_STEPS, MOST_SWEEPS, QUIET_SWEEPS = 6, 10, 2
SHORTEST, LONGEST, DAMPING = 1e-4, 3.0, 0.6
LENGTH_SPREAD = 0.7
"""Of the prior of a log length about the median one. It keeps a doubtful branch from shrinking to
nothing, where all three interchanges would tie."""
STRETCH_RATES = 0.003 * 1.6 ** np.arange(14, dtype=np.float32)
LEAST_GAIN, RESAMPLES = 0.01, 1000


class Refined(NamedTuple):
    parents: Indices
    lengths: Floats
    support: Floats


def site_weights(survey: Survey, used: NDArray[np.bool_]) -> Singles | None:
    """None for too large a study. Sites where all calls agree tell little, and may be thinned."""
    samples = len(survey.shared)
    if not 3 < samples <= MOST_SAMPLES:
        return None
    weights = used.astype(np.float32)
    if samples * np.count_nonzero(weights) > MOST_CALLS:
        constant = np.flatnonzero(used & (survey.means % 1 == 0))
        weights[constant] = 0
        weights[constant[::THINNING]] = THINNING
    return weights if samples * np.count_nonzero(weights) <= MOST_CALLS else None


def refined(
    methylomes: Methylomes, weights: Singles, start: Topology, seed: int, job: Job
) -> Refined:
    """`weights` are by site."""
    lengths = start.lengths.clip(max(start.lengths.mean() / 4, SHORTEST), 1)
    with job.display.progress("Refining the tree") as show:
        states, tree = _likeliest_states(methylomes, weights, Topology(start.parents, lengths), job)
        sites = Sites(methylomes, weights, states)
        chunks = sites.chunks()
        tree = _with_fitted_lengths(tree, chunks, LENGTH_STEPS // 2, job)
        if stretches := sites.stretches():
            trials = [stretches._replace(rates=rate[None]) for rate in STRETCH_RATES]
            chunks.append(max(trials, key=lambda each: log_likelihood(tree, each)))
        quiet = 0
        for sweep in range(1, MOST_SWEEPS + 1):
            found = _scored(tree, chunks, sites.stretch_count, job)
            moved = _interchanged(tree, found)
            quiet = quiet + 1 if np.array_equal(moved.parents, tree.parents) else 0
            if quiet == QUIET_SWEEPS or sweep == MOST_SWEEPS:
                break
            tree = moved
            show(sweep / MOST_SWEEPS)
    return Refined(tree.parents, tree.lengths, _support(tree, found, np.random.default_rng(seed)))


def _likeliest_states(
    methylomes: Methylomes, weights: Singles, start: Topology, job: Job
) -> tuple[States, Topology]:
    """Judged on some runs of sites, which also give the scale of the lengths."""
    step = 1 + len(methylomes.samples) * np.count_nonzero(weights) // TRIAL_CALLS
    some = weights * (np.cumsum(weights > 0) // SITES_IN_TRIAL_RUN % step == 0)
    fits = []
    for states in STATE_MODELS:
        chunks = Sites(methylomes, some, states).chunks()
        tree = _with_fitted_lengths(start, chunks, LENGTH_STEPS, job)
        fits.append((sum(log_likelihood(tree, each) for each in chunks), states, tree.lengths))
    _, states, lengths = max(fits, key=lambda fit: fit[0])
    scaled = start.lengths * lengths.sum() / start.lengths.sum()
    return states, Topology(start.parents, (lengths + scaled) / 2)


def _with_fitted_lengths(
    tree: Topology, chunks: list[Characters], steps: int, job: Job
) -> Topology:
    for _ in range(steps):
        tree = Topology(tree.parents, _stepped(tree.lengths, _scored(tree, chunks, 0, job).slopes))
    return tree


def _scored(tree: Topology, chunks: list[Characters], stretches: int, job: Job) -> Scores:
    """With no `stretches`, there are no gains."""
    found = in_threads(lambda chunk: scores(tree, chunk, stretches > 0), chunks, job)
    gains = np.zeros((*found[0].gains.shape[:3], stretches), np.float32)
    for chunk, each in zip(chunks, found, strict=True):
        gains[..., chunk.first_stretch :][..., : each.gains.shape[3]] += each.gains
    return Scores(np.sum([each.slopes for each in found], axis=0), gains)


def _stepped(lengths: Floats, slopes: Floats) -> Floats:
    """Newton's step for each log length alone, damped since its neighbours move too."""
    logs, precision = np.log(lengths), LENGTH_SPREAD**-2
    slope = slopes[0] * lengths - precision * (logs - np.median(logs))
    step = DAMPING * slope / (slopes[1] * lengths**2 + precision)
    return np.asarray(np.exp(logs + step.clip(-1, 1)).clip(SHORTEST, LONGEST))


def _log_priors(tree: Topology) -> Floats:
    """(nodes, 1, trial lengths)"""
    deviations = np.log(tree.trial_lengths / np.median(tree.lengths)) / LENGTH_SPREAD
    return np.asarray(-(deviations[:, None] ** 2) / 2)


def _interchanged(tree: Topology, found: Scores) -> Topology:
    """With the best interchanges made, so far as their branches do not touch."""
    parents, lengths = tree.parents.copy(), _stepped(tree.lengths, found.slopes)
    totals = found.gains.sum(axis=3, dtype=np.float64) + _log_priors(tree)
    best = totals.max(axis=2)
    advantage = best.max(axis=1) - best[:, 0]
    touched: set[int] = set()
    for node in np.argsort(-advantage, kind="stable")[: np.count_nonzero(advantage > LEAST_GAIN)]:
        if touched.isdisjoint(ends := {node, tree.parents[node]}):
            touched |= ends
            way = best[node].argmax()
            parents[tree.children[node][way - 1]] = tree.parents[node]
            parents[tree.others(node)[0]] = node
            lengths[node] = tree.trial_lengths[node, totals[node, way].argmax()]
    return Topology(parents, lengths)


def _support(tree: Topology, found: Scores, rng: np.random.Generator) -> Floats:
    """The share of resamples of the stretches in which a branch beats both its alternatives."""
    stretches = found.gains.shape[3]
    weights = rng.multinomial(stretches, np.full(stretches, 1 / stretches), RESAMPLES)
    resampled = weights.T.astype(np.float32)
    by_node = zip(found.gains, _log_priors(tree)[..., None], strict=True)
    best = np.array([(gains @ resampled + prior).max(axis=1) for gains, prior in by_node])
    return np.mean(best[:, 0] > best[:, 1:].max(axis=1) + LEAST_GAIN, axis=1)
