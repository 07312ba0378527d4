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
from methloom_trees.covariance.characters import Characters, Indices, characters_of, stretch_bounds
from methloom_trees.covariance.pruning import Floats, Scores, Topology, log_likelihood, scores

LENGTH_STEPS, MOST_SWEEPS, QUIET_SWEEPS = 6, 30, 3
SHORTEST, LONGEST, DAMPING = 1e-4, 3.0, 0.5
STRETCH_RATES = 0.002 * 2.5 ** np.arange(8, dtype=np.float32)
LEAST_GAIN, RESAMPLES = 0.01, 1000


class Refined(NamedTuple):
    parents: Indices
    lengths: Floats
    support: Floats


def refined(
    methylomes: Methylomes,
    used: NDArray[np.bool_],
    start: tuple[Indices, Floats],
    seed: int,
    job: Job,
) -> Refined:
    """`used` is by site, and `start` has each node's parent and length."""
    bounds = stretch_bounds(methylomes, used)
    chunks, stretches = characters_of(methylomes, used, bounds)
    parents, lengths = start
    tree = Topology(parents, lengths.clip(max(lengths.mean() / 4, SHORTEST), 1))

    def scored(tree: Topology, parts: list[Characters], with_gains: bool) -> Scores:
        found = in_threads(lambda part: scores(tree, part, with_gains), parts, job)
        gains = np.zeros((*found[0].gains.shape[:3], len(bounds) - 1), np.float32)
        for part, each in zip(parts, found, strict=True):
            gains[..., part.first_stretch :][..., : each.gains.shape[3]] += each.gains
        return Scores(np.sum([each.slopes for each in found], axis=0), gains)

    with job.display.progress("Refining the tree") as show:
        for _ in range(LENGTH_STEPS):
            tree = Topology(parents, _stepped(tree.lengths, scored(tree, chunks, False).slopes))
        if stretches:
            trials = [stretches._replace(rates=rate[None]) for rate in STRETCH_RATES]
            chunks.append(max(trials, key=lambda each: log_likelihood(tree, each)))
        quiet = 0
        for sweep in range(1, MOST_SWEEPS + 1):
            found = scored(tree, chunks, True)
            moved = _interchanged(tree, found)
            quiet = quiet + 1 if np.array_equal(moved.parents, tree.parents) else 0
            if quiet == QUIET_SWEEPS or sweep == MOST_SWEEPS:
                break
            tree = moved
            show(sweep / MOST_SWEEPS)
    return Refined(tree.parents, tree.lengths, _support(found, np.random.default_rng(seed)))


def _stepped(lengths: Floats, slopes: Floats) -> Floats:
    """Newton's step for each length alone, damped since its neighbours move too."""
    stepped = lengths + DAMPING * slopes[0] / (slopes[1] + 1e-9)
    return stepped.clip(lengths / 3, 3 * lengths + 0.01).clip(SHORTEST, LONGEST)  # type: ignore[no-any-return]


def _interchanged(tree: Topology, found: Scores) -> Topology:
    """With the best interchanges made, so far as their branches do not touch."""
    parents, lengths = tree.parents.copy(), _stepped(tree.lengths, found.slopes)
    totals = found.gains.sum(axis=3, dtype=np.float64)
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


def _support(found: Scores, rng: np.random.Generator) -> Floats:
    """The share of resamples of the stretches in which a branch beats both its alternatives."""
    stretches = found.gains.shape[3]
    weights = rng.multinomial(stretches, np.full(stretches, 1 / stretches), RESAMPLES)
    resampled = weights.T.astype(np.float32)
    best = np.array([(gains @ resampled).max(axis=1) for gains in found.gains])
    return np.mean(best[:, 0] > best[:, 1:].max(axis=1) + LEAST_GAIN, axis=1)
