"""A rate matrix and an emission family for methloom."""

from methloom import hookimpl
from methloom.core.settings import Plugin
from methloom_example.generalised_poisson import GeneralisedPoisson
from methloom_example.stepwise import Stepwise


@hookimpl
def methloom_plugins() -> list[type[Plugin]]:
    return [Stepwise, GeneralisedPoisson]
