"""Rate matrices of single-site events."""

import math

from methloom.core.lineage import Floats, SubstitutionKernel
from methloom.core.priors import LogNormal
from methloom.core.settings import setting


class F81(SubstitutionKernel):
    """Each event redraws the CpG's state from its island's frequencies."""

    name = "f81"
    redraws = True

    @staticmethod
    def fill_rates(frequencies: Floats, parameters: Floats, rates: Floats) -> None:
        for i in range(3):
            for j in range(3):
                if j != i:
                    rates[i, j] = frequencies[j]
                    rates[i, i] -= frequencies[j]


class Gtr(SubstitutionKernel):
    """Any reversible matrix: each pair of states has its own exchangeability.

    The three are scaled to a mean of 1, so that equal ones give `f81` in the same unit.
    """

    name = "gtr"

    exchange_um: float = setting(
        default=1.0,
        minimum=1e-4,
        maximum=1e4,
        help="Prior median of the u-m exchangeability, relative to u-p.",
    )
    exchange_pm: float = setting(default=1.0, minimum=1e-4, maximum=1e4, help="The same for p-m.")
    log_sd: float = setting(
        default=1.0, minimum=0, maximum=5, help="Prior SD of their logs; 0 fixes them."
    )

    def parameters(self) -> dict[str, LogNormal | float]:
        medians = {"exchange_um": self.exchange_um, "exchange_pm": self.exchange_pm}
        return {name: _around(median, self.log_sd) for name, median in medians.items()}

    @staticmethod
    def fill_rates(frequencies: Floats, parameters: Floats, rates: Floats) -> None:
        scale = 3 / (1 + parameters[0] + parameters[1])
        for i, j, exchange in ((0, 1, 1.0), (0, 2, parameters[0]), (1, 2, parameters[1])):
            rates[i, j] = scale * exchange * frequencies[j]
            rates[j, i] = scale * exchange * frequencies[i]
            rates[i, i] -= rates[i, j]
            rates[j, j] -= rates[j, i]


class GainLoss(SubstitutionKernel):
    """As f81, with one rate for gains of methylation and another for losses.

    The two are scaled to a mean of 1, since the branch lengths hold the overall rate. Unless they
    are equal, an island drifts away from the frequencies that it had at the root.
    """

    name = "gain-loss"

    ratio: float = setting(
        default=1.0,
        minimum=1e-4,
        maximum=1e4,
        help="Prior median of the gain rate over the loss rate.",
    )
    log_sd: float = setting(
        default=1.5, minimum=0, maximum=5, help="Prior SD of its log; 0 fixes the ratio."
    )

    def parameters(self) -> dict[str, LogNormal | float]:
        return {"gain_loss_ratio": _around(self.ratio, self.log_sd)}

    @staticmethod
    def fill_rates(frequencies: Floats, parameters: Floats, rates: Floats) -> None:
        loss = 2 / (1 + parameters[0])
        gain = loss * parameters[0]
        for i in range(3):
            for j in range(3):
                if j != i:
                    rates[i, j] = (gain if j > i else loss) * frequencies[j]
                    rates[i, i] -= rates[i, j]


def _around(median: float, log_sd: float) -> LogNormal | float:
    return LogNormal(log_mean=math.log(median), log_sd=log_sd) if log_sd else median
