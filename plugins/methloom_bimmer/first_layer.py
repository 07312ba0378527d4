"""The first layer: Baum-Welch on one group's unmethylated and methylated states."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from methloom.bins.packed import stacked
from methloom.compiled.jit import jit
from methloom.core.dmr import Track
from methloom.core.emissions import EmissionFamily, Floats, Parameters
from methloom.core.errors import InputError
from methloom.hmm.chain import LOG_EVIDENCE_RANGE, Chain, normalised
from methloom_bimmer.em import Em

LARGEST_COUNT = np.iinfo(np.uint16).max
FIRST_CHAIN = Chain(np.array([0.5, 0.5]), np.array([[0.9, 0.1], [0.1, 0.9]]))


class StateEmission(NamedTuple):
    mean: float
    parameters: Parameters


@dataclass(frozen=True)
class FirstLayer:
    """State 1 is the richer."""

    chain: Chain
    emissions: list[StateEmission]
    log_odds: Track
    """(bins,): log P(the group's counts | state 1) - log P(them | state 0)."""
    signal: Track
    """(bins,): the group's mean count."""

    def evidence(self, bins: slice) -> Floats:
        return _evidence(self.log_odds[bins])


def fit_first_layer(em: Em, is_case: bool, family: EmissionFamily) -> FirstLayer:
    study, name = em.study, f"group {em.study.groups[is_case]}"
    samples = [sample.counts for sample in study.samples if sample.is_case == is_case]
    signal, log_odds = np.empty((2, len(study.grid)), np.float32)

    def counts(bins: slice) -> NDArray[np.uint16]:
        block = stacked(samples, bins) * study.usable[bins]
        return (block.clip(max=LARGEST_COUNT) if block.itemsize > 2 else block).astype(np.uint16)

    def survey(bins: slice) -> int:
        block = counts(bins)
        signal[bins] = block.mean(axis=0)
        return int(block.max())

    values = np.arange(max(study.map_blocks(survey, em.job)) + 1.0)
    if len(values) == 1:
        raise InputError(f"there is no usable data: {name} has no reads")
    rich = np.where(signal > signal.mean(where=study.usable), np.float32(0.9), np.float32(0.1))

    def histograms() -> Floats:
        def work(bins: slice) -> Floats:
            weights = np.array([1 - rich[bins], rich[bins]]) * study.usable[bins]
            return _histograms(counts(bins), weights, len(values))

        return sum(study.map_blocks(work, em.job), np.zeros((2, len(values))))

    def fitted(weights: Floats) -> StateEmission:
        weights = weights + 1e-300
        mean = max(np.average(values, weights=weights), 1e-9)
        return StateEmission(mean, family.fit(values, np.full_like(values, mean), weights))

    def step(
        model: tuple[Chain, list[StateEmission]],
    ) -> tuple[tuple[Chain, list[StateEmission]], float]:
        chain, emissions = model
        tables = [family.log_likelihood(values, np.full_like(values, m), p) for m, p in emissions]

        def score(bins: slice) -> float:
            """Returns the log-likelihood that `_evidence` scales away."""
            poor, richer = _summed(counts(bins), np.column_stack(tables)) * study.usable[bins]
            log_odds[bins] = richer - poor
            return float(np.maximum(poor, richer).sum())

        scaled_away = sum(study.map_blocks(score, em.job))
        seen = em.expect(chain, lambda bins: _evidence(log_odds[bins]), rich)
        following = Chain(normalised(seen.starts), normalised(seen.steps))
        return (following, list(map(fitted, histograms()))), seen.log_likelihood + scaled_away

    chain, emissions = em.converge(name, (FIRST_CHAIN, list(map(fitted, histograms()))), step)
    if emissions[0].mean > emissions[1].mean:
        chain = Chain(chain.initial[::-1].copy(), chain.transition[::-1, ::-1].copy())
        return FirstLayer(chain, emissions[::-1], -log_odds, signal)
    return FirstLayer(chain, emissions, log_odds, signal)


def _evidence(log_odds: Track) -> Floats:
    """(bins, 2), with the likelier state at 1."""
    logs = np.empty((len(log_odds), 2))
    _relative_logs(log_odds, logs)
    return np.exp(logs, out=logs)


@jit
def _relative_logs(log_odds: Track, logs: Floats) -> None:
    for t in range(len(log_odds)):
        logs[t, 0] = min(max(-log_odds[t], -LOG_EVIDENCE_RANGE), 0.0)
        logs[t, 1] = min(max(log_odds[t], -LOG_EVIDENCE_RANGE), 0.0)


@jit
def _summed(counts: NDArray[np.uint16], table: Floats) -> Floats:
    """(2, bins): the sum over samples of table[count, state]."""
    sums = np.zeros((2, counts.shape[1]))
    for sample in range(len(counts)):
        for t in range(counts.shape[1]):
            for state in range(2):
                sums[state, t] += table[counts[sample, t], state]
    return sums


@jit
def _histograms(counts: NDArray[np.uint16], weights: Track, size: int) -> Floats:
    """(2, size): how often each count was seen, weighted by each state's probability."""
    histograms = np.zeros((2, size))
    for sample in range(len(counts)):
        for t in range(counts.shape[1]):
            for state in range(2):
                histograms[state, counts[sample, t]] += weights[state, t]
    return histograms
