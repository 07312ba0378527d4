"""The built-in distributions of read counts."""

from methloom import hookimpl
from methloom.core.settings import Plugin
from methloom_emissions.beta_binomial import BetaBinomial
from methloom_emissions.categorical import Categorical
from methloom_emissions.negative_binomial import NegativeBinomial
from methloom_emissions.poisson import Poisson


@hookimpl
def methloom_plugins() -> list[type[Plugin]]:
    return [BetaBinomial, Categorical, NegativeBinomial, Poisson]
