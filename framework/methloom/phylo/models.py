"""Bases for models: the settings that every model of single-site events has."""

from typing import Any, Literal

from methloom.core.lineage import FrequencyPrior, IslandProcess, Model, SubstitutionKernel
from methloom.core.priors import Beta, LogNormal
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

    def prior_or_fixed(self, name: str) -> Any:
        """The value that the user fixed for a parameter, or else its prior."""
        value = getattr(self.fixed, name)
        return getattr(self.priors, name) if value is None else value

    def site_fields(self) -> dict[str, Any]:
        """The fields that every `Process` has."""
        rates = {name: self.prior_or_fixed(name) for name in ("gamma_shape", "invariant_share")}
        return {"substitution": self.substitution, "length": self.priors.length, **rates}


class IslandModel(SiteModel):
    paper_preset = {"frequency_prior": "fixed"}  # noqa: RUF012 (a ClassVar of the interface)

    frequency_prior: Literal["learned", "learned-root", "fixed"] = setting(
        default="learned-root",
        help="The prior of an island's state frequencies: learned from the data for the root and "
        "for events, learned for the root alone, or one fixed Dirichlet.",
    )

    def process(self) -> IslandProcess:
        """With no island-wide events. A subclass adds to it with `dataclasses.replace`."""
        learned = {"learned": ("root_prior", "event_prior"), "learned-root": ("root_prior",)}
        flat = FrequencyPrior.dirichlet([1, 1, 1])
        return IslandProcess(
            **self.site_fields(),
            root_prior=flat,
            event_prior=flat,
            priors_to_learn=learned.get(self.frequency_prior, ()),
        )
