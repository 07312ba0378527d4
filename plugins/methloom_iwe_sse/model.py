"""Single-site events and island-wide events, put together."""

from methloom.core.lineage import IslandProcess, IweKernel
from methloom.core.priors import LogNormal
from methloom.core.settings import setting
from methloom.phylo.model_settings import FixedSiteParameters, SiteModel, SitePriors


class Priors(SitePriors):
    iwe_rate: LogNormal = setting(default={"log_mean": -2.0}, help="Prior of the IWE rate.")


class FixedParameters(FixedSiteParameters):
    iwe_rate: float | None = setting(
        default=None,
        minimum=0,
        maximum=100,
        help="Fix the island-wide events per island and unit length.",
    )


class IweSse(SiteModel):
    """Single CpGs change, and island-wide events switch whole islands."""

    name = "iwe-sse"

    priors: Priors = setting(default={}, help="Priors of the parameters.")
    fixed: FixedParameters = setting(default={}, help="Parameters to fix, not estimate.")
    iwe_kernel: IweKernel = setting(
        default="minimal-change", help="How CpGs move in an island-wide event."
    )

    def process(self) -> IslandProcess:
        return IslandProcess(
            self.substitution, self.priors.length, self.parameters(), self.iwe_kernel
        )
