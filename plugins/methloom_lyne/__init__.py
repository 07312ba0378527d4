"""The independent-sites model of Capra and Kostka (2014), and its fit by maximum likelihood."""

from methloom import hookimpl
from methloom.core.errors import InputError
from methloom.core.lineage import Evidence, SiteProcess, SubstitutionKernel
from methloom.core.sampling import Posterior, Run, Sampler
from methloom.core.settings import Plugin, setting
from methloom.phylo.models import SiteModel


class Lyne(SiteModel):
    """Independent CpGs with one rate matrix and no islands, as in the R package lyne."""

    name = "lyne"
    usual_sampler = "maximum-likelihood"
    needs_islands = False

    substitution: SubstitutionKernel = setting(default="gtr", help="How single CpGs change.")
    frequencies: tuple[float, ...] = setting(
        default=(), above=0, help="Fix the proportions of u, p and m; by default they are fitted."
    )

    def __post_init__(self) -> None:
        if len(self.frequencies) not in (0, 3):
            raise InputError("model.frequencies needs three numbers, such as 0.7,0.1,0.2")
        super().__post_init__()

    def process(self) -> SiteProcess:
        shares = tuple(each / sum(self.frequencies) for each in self.frequencies)
        return SiteProcess(**self.site_fields(), frequencies=shares or None)


class MaximumLikelihood(Sampler):
    """The most likely parameters, with standard errors. A slight penalty stands in for priors."""

    name = "maximum-likelihood"
    fits = (SiteProcess,)

    def fit(self, process: SiteProcess, evidence: Evidence, run: Run) -> Posterior:
        from methloom_lyne.fitting import fit

        return fit(process, evidence, run)


@hookimpl
def methloom_plugins() -> list[type[Plugin]]:
    return [Lyne, MaximumLikelihood]
