"""A rate matrix in which methylation is gained and lost one step at a time."""

from methloom.core.lineage import Floats, SubstitutionKernel
from methloom.core.priors import LogNormal
from methloom.core.settings import setting


class Stepwise(SubstitutionKernel):
    """A CpG passes through the partial state on its way between the other two."""

    name = "stepwise"

    log_sd: float = setting(
        default=1.0, minimum=0.01, maximum=5, help="Prior SD of the log of step_ratio."
    )

    def parameters(self) -> dict[str, LogNormal | float]:
        """`step_ratio` is the exchangeability of the upper step, relative to the lower."""
        return {"step_ratio": LogNormal(log_mean=0.0, log_sd=self.log_sd)}

    @staticmethod
    def fill_rates(frequencies: Floats, parameters: Floats, rates: Floats) -> None:
        # The steps' exchangeabilities sum to 3, like the three of f81, so lengths are comparable.
        lower = 3 / (1 + parameters[0])
        for state, exchange in ((0, lower), (1, 3 - lower)):
            up, down = exchange * frequencies[state + 1], exchange * frequencies[state]
            rates[state, state + 1] = up
            rates[state, state] -= up
            rates[state + 1, state] = down
            rates[state + 1, state + 1] -= down
