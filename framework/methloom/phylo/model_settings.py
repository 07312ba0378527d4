"""The settings that every model of single-site events has."""

from collections.abc import Mapping
from typing import Literal

from methloom.core.lineage import Model, SubstitutionKernel
from methloom.core.priors import Beta, LogNormal, Prior
from methloom.core.settings import Settings, setting


class SitePriors(Settings):
    """The defaults are those of IWEinference."""

    length: LogNormal = setting(default={"log_mean": -2.0}, help="Prior of each branch length.")
    gamma_shape: LogNormal = setting(default={"log_mean": 2.0}, help="Prior of the gamma shape.")
    invariant_share: Beta = setting(default={}, help="Prior of the share of invariant CpGs.")


class FixedSiteParameters(Settings):
    gamma_shape: float | None = setting(
        default=None,
        minimum=0.01,
        maximum=1e6,
        help="Fix the shape of the rates' gamma distribution.",
    )
    invariant_share: float | None = setting(
        default=None, minimum=0, below=1, help="Fix the share of CpGs without single-site events."
    )


class SiteModel(Model):
    substitution: SubstitutionKernel = setting(default="f81", help="How single CpGs change.")
    priors: SitePriors = setting(default={}, help="Priors of the parameters.")
    fixed: FixedSiteParameters = setting(default={}, help="Parameters to fix, not estimate.")

    def parameters(self) -> Mapping[str, Prior | float]:
        """Each parameter's fixed value or else its prior, the kernel's own included."""
        own = {
            name: getattr(self.priors, name) if value is None else value
            for name, value in self.fixed.resolved().items()
        }
        return {**own, **self.substitution.parameters()}


class IslandModel(SiteModel):
    paper_preset = {"frequency_prior": "fixed"}  # noqa: RUF012 (a ClassVar of the interface)

    frequency_prior: Literal["learned", "learned-root", "fixed"] = setting(
        default="learned-root",
        help="The prior of an island's state frequencies: learned from the data for the root and "
        "for events, learned for the root alone, or one fixed Dirichlet.",
    )

    def priors_to_learn(self) -> tuple[str, ...]:
        choices = {"learned": ("root_prior", "event_prior"), "learned-root": ("root_prior",)}
        return choices.get(self.frequency_prior, ())
