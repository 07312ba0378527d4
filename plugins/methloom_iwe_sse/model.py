"""Single-site events and island-wide events, put together."""

from dataclasses import replace

from methloom.core.lineage import FrequencyPrior, IslandProcess, IweKernel
from methloom.core.priors import LogNormal
from methloom.core.settings import setting
from methloom.phylo.models import FixedSiteParameters, IslandModel, SitePriors


class Priors(SitePriors):
    iwe_rate: LogNormal = setting(default={"log_mean": -2.0}, help="Prior of the IWE rate.")
    iwe_rate_spread: LogNormal = setting(
        default={"log_mean": -0.7}, help="Prior of the branch rates' coefficient of variation."
    )


class FixedParameters(FixedSiteParameters):
    iwe_rate: float | None = setting(
        default=None,
        minimum=0,
        maximum=100,
        help="Fix the island-wide events per island and unit length.",
    )


class IweSse(IslandModel):
    """Single CpGs change, and island-wide events switch whole islands."""

    name = "iwe-sse"

    priors: Priors = setting(default={}, help="Priors of the parameters.")
    fixed: FixedParameters = setting(default={}, help="Parameters to fix, not estimate.")
    iwe_kernel: IweKernel = setting(
        default="minimal-change", help="How CpGs move in an island-wide event."
    )
    branch_rates: bool = setting(
        default=False, help="Give each branch its own IWE rate, under a hierarchical prior."
    )

    def process(self) -> IslandProcess:
        prior = FrequencyPrior.dirichlet(self.iwe_kernel.concentration())
        rate = self.prior_or_fixed("iwe_rate")
        return replace(
            super().process(),
            root_prior=prior,
            event_prior=prior,
            iwe_kernel=self.iwe_kernel,
            iwe_rate=rate,
            iwe_rate_spread=self.priors.iwe_rate_spread
            if self.branch_rates and rate != 0
            else None,
        )
