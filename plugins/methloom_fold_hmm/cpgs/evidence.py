"""What each CpG's reads say of a difference between the groups."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from methloom.compiled.jit import jit
from methloom.core.dmr import Track
from methloom.core.emissions import Floats
from methloom_fold_hmm.chain import BIN_EVIDENCE_LIMIT
from methloom_fold_hmm.cpgs.block import STRATA, CpgBlock
from methloom_fold_hmm.cpgs.counts import MethylatedCounts
from methloom_fold_hmm.design import Design
from methloom_fold_hmm.noise import WindowNoise


class Scores(NamedTuple):
    """The log-likelihood of an effect e at each CpG is about slope * e - information * e^2 / 2."""

    slope: Track
    information: Track

    @classmethod
    def of(
        cls, block: CpgBlock, design: Design, unpermuted: Design, noise: WindowNoise, totals: Floats
    ) -> Scores:
        """`totals` are those of a typical window, (samples, 1).

        Neighbours share their variation, so the CpGs of such a window are scaled down to hold only
        the window's information. A permutation's labels get the `unpermuted` ones' variance.
        """
        quality = noise.regression.quality
        weights = quality * totals
        labels, true = (each.adjusted_label(weights) for each in (design, unpermuted))
        spread = np.sum(weights * true**2)
        labels *= np.sqrt(spread / np.sum(weights * labels**2))
        levels = expit(STRATA)
        shares = noise.information(typical_windows(totals, levels), unpermuted)
        shares /= spread * levels * (1 - levels)
        scale = np.interp(block.local_log_odds, STRATA, shares).astype(np.float32)
        given = (each.ravel().astype(np.float32) for each in (labels, quality))
        slope, information = _scores(block.counts, block.totals, *given)
        return cls(slope * scale, information * scale)

    def log_odds(self, effect: float, cpgs: slice) -> Floats:
        return np.asarray(effect * (self.slope[cpgs] - effect / 2 * self.information[cpgs]), float)

    def evidence(self, effects: Floats, baseline: Floats) -> Floats:
        """(CpGs, states), relative to no change. A loss starts from the lower of the (2, CpGs)
        `baseline`, and a gain from the upper.
        """
        logs = _log_evidence(self, effects, baseline)
        return np.exp(logs, out=logs).astype(np.float64)


def typical_windows(totals: Floats, levels: Floats) -> MethylatedCounts:
    return MethylatedCounts.of(np.array([totals * levels, totals * levels, totals + 0 * levels]))


@jit
def _scores(counts: Track, totals: Track, labels: Track, quality: Track) -> tuple[Track, Track]:
    """The score test of a logistic regression on the labels, at each CpG."""
    size = counts.shape[1]
    reads, methylated = np.zeros(size, np.float32), np.zeros(size, np.float32)
    first, second = np.zeros(size, np.float32), np.zeros(size, np.float32)  # moments of the labels
    slope = np.zeros(size, np.float32)
    for sample in range(len(counts)):
        label, weight = labels[sample], quality[sample]
        for t in range(size):
            count, total = weight * counts[sample, t], weight * totals[sample, t]
            methylated[t] += count
            slope[t] += count * label
            reads[t] += total
            first[t] += total * label
            second[t] += total * label * label
    for t in range(size):
        level = methylated[t] / (reads[t] + np.float32(1e-6))
        slope[t] -= first[t] * level
        variance = second[t] - first[t] ** 2 / (reads[t] + np.float32(1e-6))
        second[t] = max(variance, 0) * level * (1 - level)
    return slope, second


@jit
def _log_evidence(scores: Scores, effects: Floats, baseline: Floats) -> Track:
    logs = np.empty((len(scores.slope), len(effects)), np.float32)
    for t in range(len(logs)):
        for state, effect in enumerate(effects):
            start = baseline[int(effect > 0), t]
            log = effect * (scores.slope[t] - (start + effect / 2) * scores.information[t])
            logs[t, state] = min(max(log, -BIN_EVIDENCE_LIMIT), BIN_EVIDENCE_LIMIT)
    return logs
